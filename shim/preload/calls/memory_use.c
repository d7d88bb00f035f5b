#include "shim/preload/calls/memory_use.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "shim/common/record/formats.h"
#include "shim/common/system/clock.h"
#include "shim/preload/log/log.h"
#include "shim/preload/log/site_key.h"
#include "shim/preload/log/writer.h"

/*
 * Tracing takes some microseconds, and an allocation from a pool takes less. So a process may trace
 * only so many at its start, where peaks are usually reached, and a few each second after that.
 */
enum {
    LARGE_BLOCK = 1 << 20,
    TRACES_OF_SMALL_BLOCKS = 64,
    TRACES_ON_A_GPU = 1024,
    TRACES_IN_A_DRY_RUN = 4096,
    MS_FOR_ONE_MORE = 100
};

static bool may_trace(const struct options *options, uint64_t size)
{
    static _Atomic int64_t start_ms, traced;
    const int64_t now = clock_ms(CLOCK_MONOTONIC_COARSE);
    if (!start_ms)
        start_ms = now;
    const int64_t at_start = size < LARGE_BLOCK       ? TRACES_OF_SMALL_BLOCKS
                             : options->dry_run.count ? TRACES_IN_A_DRY_RUN
                                                      : TRACES_ON_A_GPU;
    if (traced >= at_start + (now - start_ms) / MS_FOR_ONE_MORE)
        return false;
    traced++;
    return true;
}

struct allocation_site *memory_use_site(const struct process_state *process, int32_t device,
                                        uint64_t size)
{
    const struct options *options = process->options;
    if (options->format != FORMAT_JSONL || !may_trace(options, size))
        return NULL;
    const int saved_errno = errno;
    struct text key = {0};
    struct allocation_site *site = NULL;
    /* Naming native code reads its debug information at exit, which a plain run must not pay for.
     */
    site_key_take(&key, options->dry_run.count || options->targets.count || process->simulating);
    if (key.size && !key.failed) {
        registry_lock();
        site = memory_history_site(device, text_span(&key));
        registry_unlock();
    }
    text_close(&key);
    errno = saved_errno;
    return site;
}

void memory_use_refused(const struct process_state *process, int32_t device, uint64_t size)
{
    const struct allocation_site *site = memory_use_site(process, device, size);
    registry_lock();
    memory_history_refuse(device, site, size);
    registry_unlock();
}

struct description {
    struct memory_record record;
    struct peak_shares shares;
    struct memory_site sites[LARGEST_SHARES];
    struct site_names names[LARGEST_SHARES + 1]; /* the last is for the refused request */
};

static bool is_same_string(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool is_same_place(const struct memory_site *a, const struct memory_site *b)
{
    for (size_t i = 0; i < MEMORY_SITE_FRAMES; i++) {
        const struct frame *x = &a->stack[i], *y = &b->stack[i];
        if (!is_same_string(x->file, y->file) || !is_same_string(x->object, y->object) ||
            x->line != y->line || (!x->file && x->offset != y->offset))
            return false;
    }
    return true;
}

static int largest_first(const void *left, const void *right)
{
    const struct memory_site *a = left, *b = right;
    return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

/* Stacks that differ only in frames that are not shown make one site. */
static void describe_sites(struct description *described)
{
    struct memory_record *record = &described->record;
    size_t count = 0;
    for (size_t i = 0; i < described->shares.count; i++) {
        const struct site_share *share = &described->shares.items[i];
        struct memory_site *site = described->sites, *last = site + count;
        *last = (struct memory_site){0};
        site_key_describe(share->key, last, &described->names[i]);
        if (!last->stack_depth)
            continue;
        while (!is_same_place(site, last))
            site++;
        count += site == last;
        site->bytes += share->bytes;
        site->blocks += share->blocks;
    }
    qsort(described->sites, count, sizeof *described->sites, largest_first);
    record->site_count = count < MEMORY_SITES ? count : MEMORY_SITES;
    memcpy(record->sites, described->sites, record->site_count * sizeof *record->sites);
    site_key_describe(described->shares.refused, &record->refused,
                      &described->names[LARGEST_SHARES]);
}

static void describe_devices(const struct process_state *process, int32_t gpu,
                             struct memory_record *record)
{
    const struct device *own = &process->gpus[gpu].real;
    record->device = own->name;
    record->device_number = gpu;
    record->dry_run = process->options->dry_run.count > 0;
    record->capacity = own->total_memory;
    for (size_t i = 1; i < judged_device_count(process, false) && i <= MEMORY_TARGETS; i++) {
        const struct device *device = judged_device_at(process, gpu, i).device;
        record->targets[record->target_count].name = device->name;
        record->targets[record->target_count++].capacity = device->total_memory;
    }
}

static void format_record(struct text *out, const struct record_style *style, const void *record)
{
    struct json_writer json = jsonl_begin(out, style->origin, "memory");
    jsonl_memory(&json, record);
    jsonl_end(&json);
}

static void write_for(const struct process_state *process, int32_t gpu,
                      const struct summary *summary, struct description *described)
{
    registry_lock();
    const bool has_news = memory_history_read(gpu, &described->record, &described->shares);
    registry_unlock();
    if (!has_news)
        return;
    describe_devices(process, gpu, &described->record);
    describe_sites(described);
    described->record.overhead =
        summary->estimated_memory && process->gpu_count == 1
            ? max64((int64_t)(summary->estimated_memory - described->record.peak), 0)
            : NO_NUMBER;
    struct saved_state saved;
    if (writer_enter(&saved)) {
        writer_put(format_record, &described->record);
        writer_leave(&saved);
    }
    for (size_t i = 0; i < COUNT_OF(described->names); i++)
        site_names_close(&described->names[i]);
}

void memory_use_write(const struct process_state *process, const struct summary *summary)
{
    for (int32_t gpu = 0; process->options->format == FORMAT_JSONL && gpu < process->gpu_count;
         gpu++) {
        struct description *described = calloc(1, sizeof *described);
        if (described)
            write_for(process, gpu, summary, described);
        else
            log_out_of_memory();
        free(described);
    }
}
