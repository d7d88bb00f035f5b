#include "shim/cli/audit/compilation.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "policy/base/array.h"
#include "policy/code/ptx/frames.h"
#include "policy/device/image_choice.h"
#include "shim/cli/audit/pool.h"
#include "shim/common/compiler/compiler.h"

enum {
    MOST_UNLESS_ASKED = 100 /* compilations, without --ptx-compiler */
};

/* One kernel for one device. */
struct job {
    const char *symbol;
    int32_t arch;
    struct kernel_facts *facts;
    char *failure;
};

/* The jobs of one PTX entry. */
struct batch {
    struct compilation *compilation;
    struct results *results;
    const char *object;
    struct library *library;
    struct ptx_source *source;
    struct job *jobs;
    size_t count, capacity;
    _Atomic size_t next;
};

static void say_once(const struct batch *batch, const char *why)
{
    if (string_list_has(&batch->compilation->said, why))
        return;
    string_list_add(&batch->compilation->said, why);
    library_add_unchecked(batch->library, why);
}

static bool wants_all(const struct options *options)
{
    return options->ptx_compiler || (options->kernels && options->targets.count);
}

static const struct code_entry *ptx_of(const struct survey *survey, size_t device)
{
    const struct image_choice choice =
        image_choose(&survey->module, &survey->plan->devices[device]);
    return choice.outcome == CHOICE_PTX && survey_image_of(survey, choice.entry) ? choice.entry
                                                                                 : NULL;
}

/* The first device that compiles the same PTX for the same architecture. */
static size_t first_alike(const struct survey *survey, size_t device)
{
    size_t first = 0;
    while (survey->plan->devices[first].arch != survey->plan->devices[device].arch ||
           ptx_of(survey, first) != ptx_of(survey, device))
        first++;
    return first;
}

static void add_job(struct batch *batch, struct job job)
{
    if (!batch->results->options->ptx_compiler && batch->compilation->done++ >= MOST_UNLESS_ASKED)
        say_once(batch, "registers and shared memory of further PTX went unchecked, to save time; "
                        "--ptx-compiler auto compiles it all");
    else if (ARRAY_RESERVE(batch->jobs, batch->capacity, batch->count + 1))
        batch->jobs[batch->count++] = job;
    else
        say_once(batch, "out of memory");
}

static void add_jobs(struct batch *batch, struct survey *survey, const struct code_entry *entry)
{
    const struct code_image *image = survey_image_of(survey, entry);
    struct ptx_index index;
    const bool is_choosy = !wants_all(batch->results->options) &&
                           ptx_index_open(text_span(&batch->source->text), &index, NULL);
    for (size_t k = 0; k < image->kernel_count; k++) {
        const char *symbol = image->kernels[k].symbol;
        if (survey_ignores(symbol) || (is_choosy && !ptx_reaches_large_frame(&index, symbol)))
            continue;
        for (size_t i = 0; i < survey->plan->device_count; i++) {
            const struct survey_estimates *estimates = &survey->estimates[i];
            if (estimates->image == image && first_alike(survey, i) == i)
                add_job(batch, (struct job){symbol, survey->plan->devices[i].arch,
                                            &estimates->facts[k], NULL});
        }
    }
    if (is_choosy)
        ptx_index_close(&index);
}

/* False if none was left. */
static bool do_one_job(struct batch *batch)
{
    const size_t at = batch->next++;
    if (at >= batch->count)
        return false;
    struct job *job = &batch->jobs[at];
    struct error error;
    if (!compiler_measure(batch->results->options->ptx_compiler, batch->source, job->symbol,
                          job->arch, job->facts, &error))
        job->failure = strdup(error.message);
    return true;
}

static void *do_jobs(void *batch)
{
    while (do_one_job(batch))
        continue;
    return NULL;
}

static void run_batch(struct batch *batch)
{
    pthread_t threads[POOL_MOST_THREADS];
    const int64_t wanted =
        min64(pool_threads(batch->results->options->jobs), (int64_t)batch->count);
    int64_t started = 0;
    while (started + 1 < wanted && pthread_create(&threads[started], NULL, do_jobs, batch) == 0)
        started++;
    while (do_one_job(batch))
        progress_show(&batch->results->progress, batch->object,
                      (uint64_t)min64((int64_t)batch->next, (int64_t)batch->count), batch->count);
    while (started)
        pthread_join(threads[--started], NULL);
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->jobs[i].failure)
            say_once(batch, batch->jobs[i].failure);
        free(batch->jobs[i].failure);
    }
}

/* Makes room for the answers of each device that loads this entry. */
static bool add_estimates(struct survey *survey, const struct code_entry *entry)
{
    const struct code_image *image = survey_image_of(survey, entry);
    if (!survey->estimates)
        survey->estimates = calloc(survey->plan->device_count, sizeof *survey->estimates);
    for (size_t i = 0; survey->estimates && i < survey->plan->device_count; i++) {
        if (ptx_of(survey, i) != entry)
            continue;
        struct kernel_facts *facts = calloc(image->kernel_count + 1, sizeof *facts);
        if (!facts)
            return false;
        survey->estimates[i] = (struct survey_estimates){image, facts};
    }
    return survey->estimates != NULL;
}

static void compile_entry(struct batch *batch, struct survey *survey,
                          const struct code_entry *entry)
{
    batch->source = add_estimates(survey, entry) ? ptx_source_open(entry, NULL) : NULL;
    if (!batch->source) {
        say_once(batch, "out of memory");
        return;
    }
    add_jobs(batch, survey, entry);
    run_batch(batch);
    free(batch->jobs);
    ptx_source_close(batch->source);
}

void compilation_add(struct compilation *compilation, struct results *results, const char *object,
                     struct library *library, struct survey *survey)
{
    const struct options *options = results->options;
    if (compiler_is_off(options->ptx_compiler) ||
        (!options->ptx_compiler &&
         (survey->plan->is_vendor || compilation->done > MOST_UNLESS_ASKED)))
        return;
    for (size_t i = 0; i < survey->plan->device_count; i++) {
        const struct code_entry *entry = ptx_of(survey, i);
        if (!entry ||
            !(wants_all(options) || survey->images[entry - survey->module.entries].has_large_frame))
            continue;
        if (!survey->estimates || !survey->estimates[i].image)
            compile_entry(&(struct batch){.compilation = compilation,
                                          .results = results,
                                          .object = object,
                                          .library = library},
                          survey, entry);
        const size_t first = first_alike(survey, i);
        if (first != i && survey->estimates && survey->estimates[i].facts) {
            const struct survey_estimates *done = &survey->estimates[first];
            memcpy(survey->estimates[i].facts, done->facts,
                   done->image->kernel_count * sizeof *done->facts);
        }
    }
}

void compilation_close(struct compilation *compilation)
{
    string_list_close(&compilation->said);
}
