/* Puts each kernel of a module to the rules, for each device. */
#include "policy/audit/ledger.h"
#include "policy/fallback/fallback.h"
#include "policy/rules/advice.h"
#include "policy/rules/behaviour.h"
#include "policy/rules/code.h"

/* One module on one device. */
struct trial {
    struct library *library;
    const struct survey *survey;
    const struct device *device;
    uint32_t index; /* of the device */
    struct image_choice choice;
    const struct code_image *loaded;   /* NULL if there is none, or it could not be read */
    const struct verdict *refusals[2]; /* the module's verdict, without and with a fallback */
    bool relinks;                      /* the driver links it anew from PTX */
    bool is_unknown;
};

static void note_unchecked(struct library *library, const char *message)
{
    struct verdicts verdicts = {.count = 0};
    verdicts_add(&verdicts, RULE_UNCHECKED, 0, NO_NUMBER, NO_NUMBER, "%s", message);
    ledger_notes(library, (struct ledger_note){.device = ANY_DEVICE}, &verdicts);
}

/* NULL if the device has machine code in the module. */
static const struct verdict *module_verdict(struct library *library, const struct device *device,
                                            const struct code_module *module, bool fallback_runs)
{
    struct verdicts verdicts;
    verdicts.count = 0;
    code_judge_module(device, module, fallback_runs, &verdicts);
    return verdicts.count ? ledger_cause(library, &verdicts.items[0]) : NULL;
}

static void add_link_input(struct library *library, const struct code_module *module)
{
    for (size_t i = 0; i < library->plan->device_count; i++) {
        const struct device *device = &library->plan->devices[i];
        const enum choice_outcome outcome = image_choose(module, device).outcome;
        if (outcome > library->links[i].outcome)
            library->links[i] =
                (struct ledger_link){outcome, module_verdict(library, device, module, false)};
    }
}

/* Whether it has what a link or a tool that we cannot follow may turn into code for the device. */
static bool has_other_code(const struct code_module *module, const struct device *device)
{
    for (size_t i = 0; i < module->count; i++)
        if (module->entries[i].kind == CODE_OTHER &&
            image_fits(CODE_PTX, module->entries[i].target, device->arch))
            return true;
    return false;
}

static struct trial open_trial(struct library *library, const struct survey *survey, uint32_t index)
{
    const struct code_module *module = &survey->module;
    const struct device *device = &library->plan->devices[index];
    const struct ledger_link *link = &library->links[index];
    struct trial trial = {library, survey, device, index, .choice = image_choose(module, device)};
    const struct verdict *verdict = module_verdict(library, device, module, false);

    if (trial.choice.outcome == CHOICE_CUBIN || trial.choice.outcome == CHOICE_PTX) {
        trial.loaded = survey_image_of(survey, trial.choice.entry);
        trial.is_unknown = !trial.loaded;
    } else if (survey->place == PLACE_LINKED &&
               (link->outcome == CHOICE_PTX || link->outcome == CHOICE_PTX_TOO_NEW)) {
        trial.relinks = link->outcome == CHOICE_PTX;
        verdict = link->verdict;
    } else if (has_other_code(module, device)) {
        trial.is_unknown = true;
        note_unchecked(library, "some of its code is only there as LTO-IR, or in another form that "
                                "cannot be read");
    } else {
        trial.refusals[true] = module_verdict(library, device, module, true);
    }
    trial.refusals[false] = verdict;
    return trial;
}

static const struct code_kernel *kernel_in(const struct code_image *image, const char *symbol)
{
    return image && symbol ? image_kernel(image, symbol) : NULL;
}

static struct ledger_note note_for(const struct trial *trial, const struct ledger_kernel *kernel,
                                   bool is_absence)
{
    return (struct ledger_note){.kernel = kernel, .device = trial->index, .is_absence = is_absence};
}

static void advise(const struct device *device, const struct code_kernel *kernel,
                   struct verdicts *verdicts)
{
    advice_judge_fp64(device, &kernel->behaviour, verdicts);
    /* A required block is all that is known of a launch. The grid is taken to fill any GPU. */
    const struct launch launch = {.grid = {INT32_MAX, 1, 1}, .block = kernel->facts.required_block};
    if (launch.block.x)
        advice_judge_launch(device, &kernel->facts, &launch, verdicts);
}

static enum support judge_loaded(struct trial *trial, const struct ledger_kernel *entry,
                                 const struct code_kernel *kernel)
{
    enum support support = trial->choice.outcome == CHOICE_PTX ? SUPPORT_JIT : SUPPORT_NATIVE;
    struct verdicts verdicts;
    verdicts.count = 0;
    const struct code_image *working =
        kernel->behaviour.is_stub ? survey_working_image(trial->survey, kernel->symbol) : NULL;
    if (working) {
        code_judge_stub(&kernel->behaviour, &image_kernel(working, kernel->symbol)->behaviour,
                        working->target, &verdicts);
        support = SUPPORT_STUB;
    }
    launch_judge_kernel(trial->device, &kernel->facts, &verdicts);
    if (verdicts_status(&verdicts))
        support = SUPPORT_FAILS;
    if (trial->library->plan->advice)
        advise(trial->device, kernel, &verdicts);
    ledger_notes(trial->library, note_for(trial, entry, false), &verdicts);
    return support;
}

static enum support judge_left_out(struct trial *trial, const struct ledger_kernel *entry,
                                   const struct code_image *holder)
{
    struct verdicts verdicts;
    verdicts.count = 0;
    verdict_fix(verdicts_add(&verdicts, RULE_NO_KERNEL_IMAGE, 0, NO_NUMBER, NO_NUMBER,
                             "the code for %s, which this device loads, lacks a kernel that the "
                             "code for %s has",
                             code_target_name(trial->loaded->target).text,
                             code_target_name(holder->target).text),
                "define the kernel outside #if __CUDA_ARCH__, or keep the host from choosing it "
                "on sm_%d",
                trial->device->arch);
    ledger_notes(trial->library, note_for(trial, entry, true), &verdicts);
    return SUPPORT_MISSING;
}

static enum support judge_unloadable(struct trial *trial, const struct ledger_kernel *entry)
{
    const struct survey *survey = trial->survey;
    const struct device *device = trial->device;
    const struct code_image *image =
        survey_image_of(survey, fallback_source(&survey->module, device->arch));
    const struct code_kernel *kernel = kernel_in(image, entry->symbol);
    const bool lowers = kernel && trial->refusals[true] &&
                        fallback_would_run(&kernel->behaviour, image->target, device->arch);
    struct ledger_note note = note_for(trial, entry, true);
    note.verdict = trial->refusals[lowers];
    ledger_note(trial->library, note);

    if (!lowers) {
        image = survey_image_of(survey, survey_nearest(survey, device));
        kernel = kernel_in(image, entry->symbol);
    }
    if (kernel) {
        struct verdicts verdicts;
        verdicts.count = 0;
        behaviour_judge_support(device, &kernel->behaviour, image->target, &verdicts);
        ledger_notes(trial->library, note, &verdicts);
    }
    return lowers ? SUPPORT_FALLBACK : SUPPORT_MISSING;
}

static enum support judge_kernel(struct trial *trial, const struct ledger_kernel *entry,
                                 const struct code_image *holder)
{
    if (trial->is_unknown)
        return SUPPORT_UNKNOWN;
    if (trial->relinks)
        return SUPPORT_JIT;
    if (!trial->loaded)
        return judge_unloadable(trial, entry);
    if (!holder)
        return trial->choice.outcome == CHOICE_PTX ? SUPPORT_JIT : SUPPORT_NATIVE;
    const struct code_kernel *kernel = image_kernel(trial->loaded, entry->symbol);
    return kernel ? judge_loaded(trial, entry, kernel) : judge_left_out(trial, entry, holder);
}

/* `holder` is an image that has the kernel; with neither, this is code that has no names. */
static void add_kernel(struct trial *trials, const char *symbol, const struct code_image *holder)
{
    struct library *library = trials->library;
    struct ledger_kernel *entry = ledger_kernel(library, symbol);
    if (!entry)
        return;
    entry->has_choice |= trials->survey->place != PLACE_REGISTERED;
    for (size_t i = 0; i < library->plan->device_count; i++) {
        const uint8_t cell = (uint8_t)judge_kernel(&trials[i], entry, holder);
        uint8_t *kept = &entry->cells[i];
        if (*kept == NO_CELL || (entry->has_choice ? cell < *kept : cell > *kept))
            *kept = cell;
    }
}

static bool is_in_earlier_roster(const struct survey *survey, size_t index, const char *symbol)
{
    for (size_t i = 0; i < index; i++)
        if (survey->images[i].is_roster && image_kernel(&survey->images[i].image, symbol))
            return true;
    return false;
}

/* Returns how many there are. */
static size_t add_roster(struct trial *trials)
{
    const struct survey *survey = trials->survey;
    size_t count = 0, read = 0;
    bool has_functions = false;
    for (size_t i = 0; i < survey->module.count; i++) {
        const struct code_image *image = &survey->images[i].image;
        if (!survey->images[i].is_roster || survey->images[i].state != IMAGE_READ)
            continue;
        read++;
        has_functions |= survey->images[i].has_only_functions;
        /* The driver compiles bare PTX by its version, whatever wrote it. */
        if (image->kind == CODE_CUBIN || survey->module.entries[i].record.size)
            trials->library->toolkit = max64(trials->library->toolkit, image->toolkit);
        for (size_t k = 0; k < image->kernel_count; k++) {
            const char *symbol = image->kernels[k].symbol;
            if (!is_in_earlier_roster(survey, i, symbol) && !survey_ignores(symbol)) {
                add_kernel(trials, symbol, image);
                count++;
            }
        }
    }
    if (count || (read && !has_functions) || !survey->module.count)
        return count;
    add_kernel(trials, NULL, NULL);
    return 1;
}

static void add_faults(struct library *library, const struct survey *survey)
{
    const struct code_image *image = survey_image_of(survey, survey_fault_source(survey));
    for (size_t i = 0; image && i < image->kernel_count; i++) {
        struct verdicts verdicts;
        verdicts.count = 0;
        behaviour_judge_faults(&image->kernels[i].behaviour, &verdicts);
        if (verdicts.count)
            ledger_notes(
                library,
                (struct ledger_note){.kernel = ledger_kernel(library, image->kernels[i].symbol),
                                     .device = ANY_DEVICE},
                &verdicts);
    }
}

/* What is said of the module as a whole, once it is known to have kernels. */
static void close_trial(const struct trial *trial)
{
    struct library *library = trial->library;
    if (trial->relinks || trial->choice.outcome == CHOICE_PTX)
        ledger_note(library, (struct ledger_note){.verdict = trial->refusals[false],
                                                  .device = trial->index});
    if (trial->choice.entry && trial->choice.entry->codec == CODEC_OPAQUE)
        note_unchecked(library, "some of its code is obfuscated, or compressed in an unknown way");
    for (size_t i = 0; trial->loaded && i < trial->loaded->kernel_count; i++) {
        if (trial->loaded->kernels[i].behaviour.known)
            continue;
        struct error words;
        error_write(&words,
                    "the instructions for %s were not decoded, so an empty kernel would "
                    "go unseen",
                    code_target_name(trial->loaded->target).text);
        note_unchecked(library, words.message);
        break;
    }
}

void library_add(struct library *library, const struct survey *survey)
{
    if (survey->place == PLACE_LINK_INPUT) {
        add_link_input(library, &survey->module);
        return;
    }
    struct trial trials[AUDIT_DEVICES];
    const uint32_t count = (uint32_t)library->plan->device_count;
    if (!count)
        return;
    for (uint32_t i = 0; i < count; i++)
        trials[i] = open_trial(library, survey, i);
    if (!add_roster(trials))
        return;
    add_faults(library, survey);
    for (uint32_t i = 0; i < count; i++)
        close_trial(&trials[i]);
}
