#include "shim/cli/audit/answer.h"

#include "policy/audit/find_variants.h"
#include "policy/base/vendor.h"
#include "shim/cli/audit/families.h"
#include "shim/common/system/path.h"

static bool concerns(const struct question *question, const struct held_finding *held)
{
    return held->device == question->index || held->device == AUDIT_DEVICES;
}

static bool is_failing(const struct question *question, const struct held_finding *held)
{
    return held->disposition == FINDING_SHOWN && filter_fails(question->options, &held->finding);
}

static bool is_loss(const struct question *question, const struct held_finding *held)
{
    return held->device == question->index && held->is_lack && held->variant != VARIANT_NAMED;
}

static void count_losses(const struct question *question, const struct audited_file *file,
                         struct answer *answer)
{
    const struct held_finding *findings = question->collected->findings + file->first_finding;
    struct families families = {0};
    for (size_t i = 0; i < file->finding_count; i++) {
        if (is_loss(question, &findings[i])) {
            answer->lacking++;
            /* If memory runs out, the example is only a less typical one. */
            families_add(&families, findings[i].finding.kernel, 0);
        }
    }
    answer->example = families_largest(&families, &answer->example_count);
    families_close(&families);
}

/* With a driver that is too old, nothing else matters. */
static bool is_better_cause(const struct held_finding *held, const struct held_finding *cause)
{
    const enum rule_id rule = held->finding.rule;
    return !cause || rule == RULE_DRIVER_TOO_OLD ||
           (rule == RULE_NO_KERNEL_IMAGE && cause->finding.rule != RULE_DRIVER_TOO_OLD);
}

struct answer answer_for_file(const struct question *question, const struct audited_file *file)
{
    struct answer answer = {.count = 1, .file = file, .libraries = !file->is_host_code};
    const enum support cell = file->cells[question->index];
    const struct held_finding *unchecked = NULL;
    for (size_t i = 0; i < file->finding_count; i++) {
        const struct held_finding *held = &question->collected->findings[file->first_finding + i];
        if (!concerns(question, held))
            continue;
        if (held->finding.rule == RULE_UNCHECKED) {
            unchecked = unchecked ? unchecked : held;
        } else if (held->is_fatal || (cell == SUPPORT_FAILS && held->is_lack)) {
            answer.cause = is_better_cause(held, answer.cause) ? held : answer.cause;
            answer.is_failing |= is_failing(question, held);
        }
    }
    const bool is_vendor = vendor_library(file->object);
    if (answer.cause || (cell == SUPPORT_FAILS && !question->options->reference.count)) {
        answer.result = RESULT_FAILS;
    } else if (cell == SUPPORT_FAILS) {
        answer.also_lost = file;
    } else if (file->kind == FILE_UNREAD || cell == SUPPORT_UNKNOWN ||
               (file->facts.has_unknown >> question->index & 1 && !is_vendor)) {
        answer.result = RESULT_UNKNOWN;
        answer.cause = unchecked;
    } else if (!is_vendor) {
        answer.kernels = file->facts.kernel_count;
        count_losses(question, file, &answer);
    }
    answer.from_ptx = file->facts.has_jit >> question->index & 1 && !is_vendor;
    return answer;
}

static bool is_better(const struct answer *a, const struct answer *b)
{
    if (a->result != b->result)
        return a->result < b->result;
    if (!a->also_lost != !b->also_lost)
        return !a->also_lost;
    return a->lacking != b->lacking ? a->lacking < b->lacking : a->from_ptx < b->from_ptx;
}

static struct answer answer_for_builds(const struct question *question, const struct group *group)
{
    struct answer best = {0};
    bool some_fail = false;
    for (size_t i = 0; i < group->count; i++) {
        const struct answer answer = answer_for_file(question, group->files[i]);
        some_fail |= answer.result == RESULT_FAILS;
        if (!i || is_better(&answer, &best))
            best = answer;
    }
    if (some_fail && best.result == RESULT_OK && !best.also_lost)
        best.only_build = best.file;
    return best;
}

struct answer answer_for_group(const struct question *question, const struct group *group)
{
    if (!group->target.arch)
        return answer_for_builds(question, group);
    const struct device_list reference = question->options->reference;
    struct answer total = {0};
    for (size_t i = 0; i < group->count; i++) {
        struct answer answer = {.other_files = 1, .other_target = group->target};
        if (group_serves(group->files[i], question->device)) {
            answer = answer_for_file(question, group->files[i]);
            answer.libraries = 0;
            answer.own_files = 1;
        } else if (reference.count && group_serves(group->files[i], reference.items)) {
            answer.other_kernels = group->files[i]->facts.kernel_count;
        }
        answer_add(&total, &answer);
    }
    return total;
}

/* A package of Python kernels may ship a PTX file for its tests, which says nothing of the rest. */
static bool has_only_test_data(const struct package *package)
{
    for (size_t i = 0; i < package->group_count; i++) {
        const struct audited_file *file = package->groups[i].files[0];
        if (file->is_host_code)
            continue;
        if (!file->is_bare ||
            !strstr(file->object + file->own_part - (file->own_part > 0), "/tests/"))
            return false;
    }
    return true;
}

struct answer answer_for_package(const struct question *question, const struct package *package)
{
    struct answer total = {0};
    bool has_unseen = false;
    for (size_t i = 0; i < package->file_count; i++) {
        has_unseen |= package->files[i]->kind == FILE_UNSEEN;
        if (package->files[i]->kind != FILE_UNREAD)
            continue;
        const struct answer unread = answer_for_file(question, package->files[i]);
        answer_add(&total, &unread);
    }
    for (size_t i = 0; i < package->group_count; i++) {
        const struct answer answer = answer_for_group(question, &package->groups[i]);
        answer_add(&total, &answer);
    }
    total.lacking += total.own_files ? 0 : total.other_kernels;
    if (total.result != RESULT_OK ||
        (total.libraries && !(has_unseen && has_only_test_data(package))))
        return total;
    if (has_unseen)
        return (struct answer){.result = RESULT_UNKNOWN,
                               .count = 1,
                               .file = package->files[0],
                               .other_files = total.other_files,
                               .other_target = total.other_target,
                               .compiles_its_own = true};
    /* There is nothing for the device, so the files for others are no mere variants. */
    for (size_t i = 0; !total.own_files && i < package->group_count; i++)
        if (!package->groups[i].files[0]->is_host_code)
            return answer_for_file(question, package->groups[i].files[0]);
    return total;
}

struct answer answer_for_packages(const struct question *question, const struct package *packages,
                                  size_t count)
{
    struct answer judged = {0}, others = {0};
    for (size_t i = 0; i < count; i++) {
        const struct answer answer = answer_for_package(question, &packages[i]);
        answer_add(answer.compiles_its_own ? &others : &judged, &answer);
    }
    judged.unjudged_packages = others.count;
    return judged.count ? judged : others;
}

void answer_add(struct answer *total, const struct answer *part)
{
    if (part->result > total->result || (part->result == total->result && !total->count)) {
        total->result = part->result;
        total->file = part->file;
        total->cause = part->cause;
        total->compiles_its_own = part->compiles_its_own;
        total->count = 0;
        total->is_failing = false;
    }
    if (part->result == total->result) {
        total->count += part->count;
        total->is_failing |= part->is_failing;
    }
    if (part->example_count > total->example_count) {
        total->example = part->example;
        total->example_count = part->example_count;
    }
    if (part->other_files && !total->other_files)
        total->other_target = part->other_target;
    else if (part->other_files && (part->other_target.arch != total->other_target.arch ||
                                   part->other_target.suffix != total->other_target.suffix))
        total->other_target = (struct code_target){0};
    total->libraries += part->libraries;
    total->own_files += part->own_files;
    total->other_files += part->other_files;
    total->other_kernels += part->other_kernels;
    total->kernels += part->kernels;
    total->lacking += part->lacking;
    total->from_ptx += part->from_ptx;
    total->only_build = total->only_build ? total->only_build : part->only_build;
    total->also_lost = total->also_lost ? total->also_lost : part->also_lost;
}

/* Without its namespaces. All of CUTLASS's kernels have one of a few names, which say nothing. */
static void put_kernel(struct text *out, const char *kernel)
{
    const char *name = kernel + families_stem(kernel), *end = name;
    while (name > kernel && name[-1] != ':')
        name--;
    if (!words_start(kernel, "cutlass::"))
        text_append(out, name, (size_t)(end - name));
    else if (arch_newest_named(kernel))
        text_printf(out, "a CUTLASS kernel for sm_%d", arch_newest_named(kernel));
    else
        text_puts(out, "a CUTLASS kernel");
}

static void put_failure(struct text *out, const struct question *question,
                        const struct answer *answer)
{
    const struct audited_file *file = answer->file;
    const struct finding *cause = answer->cause ? &answer->cause->finding : NULL;
    const enum support cell = file->cells[question->index];
    const bool runs_nothing = !(file->facts.runs >> question->index & 1);
    text_puts(out, path_base(file->object));
    if (runs_nothing && (!cause || cause->rule == RULE_NO_KERNEL_IMAGE)) {
        text_printf(out, " has no code for sm_%d", question->device->arch);
    } else if (runs_nothing && cause->rule == RULE_STUB_KERNEL) {
        text_printf(out, " has only empty kernels for sm_%d", question->device->arch);
    } else if (cause) {
        text_puts(out, ": ");
        if (cause->kernel) {
            put_kernel(out, cause->kernel);
            text_puts(out, ": ");
        }
        text_puts(out, cause->message);
    }
    text_puts(out, cell == SUPPORT_FALLBACK ? "; it runs with --fallback auto" : "");
    if (answer->count > 1)
        text_printf(out, "; %zu more %s", answer->count - 1,
                    answer->count == 2 ? "library fails" : "libraries fail");
    if (cause && !answer->is_failing)
        text_puts(out, " (accepted by a baseline, a suppression or --severity)");
}

static void put_other_files(struct text *out, const struct answer *answer)
{
    if (answer->other_files)
        text_printf(out, "%s%zu %s only for %s", out->size ? "; " : "", answer->other_files,
                    answer->other_files == 1 ? "file is" : "files are",
                    answer->other_target.arch ? code_target_name(answer->other_target).text
                                              : "other GPUs");
}

static void put_unknown(struct text *out, const struct answer *answer, bool names_package)
{
    const struct audited_file *file = answer->file;
    if (!answer->compiles_its_own) {
        text_printf(out, "%s: %s", path_base(file->object),
                    file->why_unread ? file->why_unread
                    : answer->cause  ? answer->cause->finding.message
                                     : "a part of it could not be read");
        if (answer->count > 1)
            text_printf(out, " (and %zu more)", answer->count - 1);
        return;
    }
    if (names_package && file->package) {
        const char *slash = memrchr(file->object, '/', file->package);
        const char *name = slash ? slash + 1 : file->object;
        text_printf(out, "%.*s", (int)(file->object + file->package - name), name);
        if (answer->count > 1)
            text_printf(out, " (and %zu more)", answer->count - 1);
        text_puts(out, " ");
    }
    text_puts(out, "compiles its kernels at run time: try it with cuvet check");
}

static void put_success(struct text *out, const struct question *question,
                        const struct answer *answer)
{
    const struct device_list reference = question->options->reference;
    if (answer->lacking && reference.count)
        text_printf(out, "lacks %zu %s that %s has", answer->lacking,
                    answer->lacking == 1 ? "kernel" : "kernels", reference.items[0].name);
    else if (answer->lacking)
        text_printf(out, "lacks %zu of %zu kernels", answer->lacking, answer->kernels);
    else if (reference.count)
        text_printf(out, "lacks nothing that %s has", reference.items[0].name);
    else if (!answer->from_ptx && (answer->libraries || answer->own_files))
        text_printf(out, "has machine code for sm_%d", question->device->arch);
    else if (!answer->from_ptx && answer->file && answer->file->is_host_code)
        text_puts(out, "has no kernels, and the driver supports its CUDA version");
    if (answer->example) {
        text_puts(out, answer->lacking == 1 ? ": " : ", such as ");
        put_kernel(out, answer->example);
    }
    if (answer->from_ptx)
        text_printf(out, "%scompiles PTX at start-up", out->size ? "; " : "");
    if (answer->only_build)
        text_printf(out, "; needs the right build, such as %s",
                    answer->only_build->object + answer->only_build->own_part);
    if (answer->also_lost)
        text_printf(out, "; %s runs on neither", path_base(answer->also_lost->object));
    put_other_files(out, answer);
    if (answer->unjudged_packages)
        text_printf(out, "; %zu %s only at run time", answer->unjudged_packages,
                    answer->unjudged_packages == 1 ? "package compiles its kernels"
                                                   : "packages compile their kernels");
}

void answer_put_reason(struct text *out, const struct question *question,
                       const struct answer *answer, bool is_input)
{
    if (answer->result == RESULT_FAILS)
        put_failure(out, question, answer);
    else if (answer->result == RESULT_UNKNOWN)
        put_unknown(out, answer, is_input);
    else
        put_success(out, question, answer);
}
