#include "shim/cli/report/merge.h"

#include "policy/base/array.h"
#include "shim/common/record/identity.h"

enum {
    SEVERAL = 1
};

/* What a counter is for. */
enum counter_kind {
    FIRST_SUMMARY,
    FIRST_START,
    RESTART_TIME,
    SEEN,
    FINISHED,
    SUMMARISED,
    ACTIVE,
    FAULT_INDEX,
    SAVED_INDEX,
    SAW_FAULT,
    OCCURRENCES,
    ONLY_SERIES, /* of a process: its one series, or SEVERAL */
    ONLY_FAULT,
    ERRORS_SEEN,
    ERRORS_REPORTED,
    REPEATS_REPORTED,
    FIRST_TOTAL /* and one more for each total of a summary */
};

static uint64_t get(const struct merge *merge, uint64_t key, enum counter_kind kind)
{
    return counters_get(&merge->counters, key_number(key, kind));
}

static void set(struct merge *merge, uint64_t key, enum counter_kind kind, uint64_t value)
{
    counters_set(&merge->counters, key_number(key, kind), value);
}

static uint64_t raise_to(struct merge *merge, uint64_t key, uint64_t kind, uint64_t value)
{
    return counters_raise(&merge->counters, key_number(key, kind), value);
}

static bool out_of_memory(struct error *error)
{
    return error_set(error, "out of memory");
}

static bool add_names(struct string_table *table, struct name_list names, struct ranges *numbers)
{
    for (size_t i = 0, number; i < names.count; i++) {
        if (!string_table_add(table, names.items[i], &number))
            return false;
        if (numbers)
            ranges_add(numbers, (uint32_t)number, (uint32_t)number);
    }
    return true;
}

static struct name_list host_of(const struct log_record *record)
{
    return (struct name_list){&record->origin.host, record->origin.host != NULL};
}

/*
 * A key for whoever wrote a record. A restarted container can keep the same host and pid,
 * so each start record with another time begins another process. An audit or a report has no pid:
 * each of its records stands for itself.
 */
static uint64_t source_of(struct merge *merge, const struct log_record *record)
{
    if (!record->from_process)
        return key_bytes(0, record->json);
    const struct origin *origin = &record->origin;
    const uint64_t pid = key_number(key_number(key_string(1, origin->host), (uint64_t)origin->pid),
                                    (uint64_t)origin->rank);
    const uint64_t now = (uint64_t)max64(origin->time_ms, 0) + 1;
    merge->processes += raise_to(merge, pid, SEEN, 1);
    if (record->type == LOG_SUMMARY && !get(merge, pid, FIRST_SUMMARY))
        set(merge, pid, FIRST_SUMMARY, now);
    if (record->type == LOG_START) {
        /* Events and findings can come before a process's start record, but no summary can. */
        const uint64_t summarised = get(merge, pid, FIRST_SUMMARY);
        if (!get(merge, pid, FIRST_START) && (!summarised || now <= summarised))
            set(merge, pid, FIRST_START, now);
        const bool is_first = get(merge, pid, FIRST_START) == now;
        set(merge, pid, RESTART_TIME, is_first ? 0 : now);
        if (!is_first)
            merge->processes += raise_to(merge, key_number(pid, now), SEEN, 1);
    }
    return key_number(pid, get(merge, pid, RESTART_TIME));
}

/* Which record of a fault is shown: the most severe, then a real device's, then one with a stack.
 */
static uint8_t example_priority(const struct finding *finding)
{
    return (uint8_t)(8 * finding->severity + 2 * (ROLE_TARGET - finding->role) +
                     (finding->stack_depth ? 1U : 0U));
}

static struct fault *fault_for(struct merge *merge, uint64_t key)
{
    const uint64_t index = get(merge, key, FAULT_INDEX);
    if (index)
        return &merge->faults[index - 1];
    if (!ARRAY_RESERVE(merge->faults, merge->fault_capacity, merge->fault_count + 1))
        return NULL;
    struct fault *fault = &merge->faults[merge->fault_count++];
    *fault =
        (struct fault){.first_ms = NO_NUMBER, .last_ms = NO_NUMBER, .disposition = FINDING_HIDDEN};
    set(merge, key, FAULT_INDEX, merge->fault_count);
    return fault;
}

static bool offer_example(struct merge *merge, struct fault *fault, const struct log_record *record,
                          struct error *error)
{
    struct finding finding = record->finding;
    const bool shown = fault->disposition == FINDING_SHOWN;
    if (shown && example_priority(&finding) <= fault->priority)
        return true;
    /* A filter may hide only some records of a fault, by their path. Any other one is shown.
     */
    const enum disposition disposition = filter_judge(merge->filter, &finding);
    if (disposition < fault->disposition)
        fault->disposition = (uint8_t)disposition;
    if (disposition != FINDING_SHOWN)
        return true;
    fault->priority = example_priority(&record->finding);
    fault->severity = (uint8_t)finding.severity;
    return spool_put(&merge->spool, record->json, &fault->example, error);
}

static void add_time(struct fault *fault, int64_t time_ms)
{
    if (time_ms == NO_NUMBER)
        return;
    fault->first_ms = fault->first_ms == NO_NUMBER ? time_ms : min64(fault->first_ms, time_ms);
    fault->last_ms = max64(fault->last_ms, time_ms);
}

static bool add_seen_by(struct merge *merge, struct fault *fault, const struct seen_by *seen_by)
{
    count_up(&fault->processes, seen_by->processes);
    add_time(fault, seen_by->first_ms);
    add_time(fault, seen_by->last_ms);
    if (seen_by->ranks)
        ranges_parse(&fault->ranks, seen_by->ranks);
    return add_names(&merge->hosts, seen_by->hosts, &fault->hosts);
}

static bool add_process(struct merge *merge, struct fault *fault, const struct log_record *record)
{
    const int64_t rank = record->origin.rank;
    count_up(&fault->processes, 1);
    if (rank >= 0 && rank <= UINT32_MAX)
        ranges_add(&fault->ranks, (uint32_t)rank, (uint32_t)rank);
    return add_names(&merge->hosts, host_of(record), &fault->hosts);
}

/* A process keeps separate counts under one id for two GPUs of one model, or two static kernels. */
static uint64_t series_of(uint64_t key, const struct finding *finding)
{
    key = key_number(key_number(key, (uint64_t)finding->device_number), finding->role);
    key = key_string(key_string(key, finding->symbol), finding->object);
    return key_string(key, finding->rule == RULE_UNCHECKED ? finding->message : NULL);
}

static void count_error(struct merge *merge, uint64_t source)
{
    const uint64_t seen = get(merge, source, ERRORS_SEEN) + 1;
    set(merge, source, ERRORS_SEEN, seen);
    merge->errors_seen++;
    if (seen > get(merge, source, ERRORS_REPORTED))
        count_up(&merge->errors_reported, 1);
}

static void take_reported_errors(struct merge *merge, uint64_t source, uint64_t reported)
{
    const uint64_t seen = get(merge, source, ERRORS_SEEN);
    const uint64_t before = get(merge, source, ERRORS_REPORTED);
    const uint64_t counted = seen > before ? seen : before;
    if (reported > counted) {
        set(merge, source, ERRORS_REPORTED, reported);
        count_up(&merge->errors_reported, reported - counted);
    }
}

static void count_occurrences(struct merge *merge, struct fault *fault, uint64_t series,
                              uint64_t count, bool from_process)
{
    const bool is_new = !get(merge, series, OCCURRENCES);
    const uint64_t more = raise_to(merge, series, OCCURRENCES, count);
    count_up(&fault->count, more);
    if (from_process && more)
        count_up(&merge->repeats_seen, more - is_new);
}

static void begin_series(struct merge *merge, uint64_t source, uint64_t series,
                         const struct fault *fault)
{
    const bool is_first = !get(merge, source, ONLY_SERIES);
    set(merge, source, ONLY_SERIES, is_first ? series : SEVERAL);
    if (is_first)
        set(merge, source, ONLY_FAULT, (uint64_t)(fault - merge->faults));
}

/* Counts are logged only at 10, 100... If a process has one finding, its summary is exact.
 */
static void take_reported_repeats(struct merge *merge, uint64_t source,
                                  const struct summary *reported)
{
    const uint64_t series = get(merge, source, ONLY_SERIES);
    count_up(&merge->repeats_reported,
             raise_to(merge, source, REPEATS_REPORTED, reported->repeats));
    if (series > SEVERAL && reported->errors + reported->warnings <= 1)
        count_occurrences(merge, &merge->faults[get(merge, source, ONLY_FAULT)], series,
                          reported->repeats + 1, true);
}

static bool take_finding(struct merge *merge, uint64_t source, const struct log_record *record,
                         struct error *error)
{
    const struct finding *finding = &record->finding;
    uint64_t key = identity_of(finding);
    if (!key)
        return out_of_memory(error);
    if (finding->test)
        key = key_string(key, finding->test);
    /* An audit repeats nothing: findings of it that share an identity are about different files. */
    if (!record->from_process && !record->seen_by.processes) {
        key = key_string(key_string(key_string(key, finding->object), finding->symbol),
                         finding->message);
        source = 0;
    }
    struct fault *fault = fault_for(merge, key);
    if (!fault)
        return out_of_memory(error);

    const uint64_t pair = key_number(source, key);
    const uint64_t series = series_of(pair, finding);
    const bool is_new = !get(merge, series, OCCURRENCES);
    count_occurrences(merge, fault, series, finding->count, record->from_process);
    merge->counts_are_lower_bounds |= record->seen_by.at_least;
    if (is_new && record->from_process)
        begin_series(merge, source, series, fault);
    add_time(fault, record->origin.time_ms);
    if (is_new && record->from_process && finding->severity == SEVERITY_ERROR)
        count_error(merge, source);
    if (is_new && raise_to(merge, pair, SAW_FAULT, 1) &&
        !(record->from_process ? add_process(merge, fault, record)
                               : add_seen_by(merge, fault, &record->seen_by)))
        return out_of_memory(error);
    return (!is_new && fault->disposition != FINDING_SHOWN) ||
           offer_example(merge, fault, record, error);
}

/* The entry with this key, which is zeroed if it is new. */
static struct saved_record *saved_record_for(struct merge *merge, struct saved_records *list,
                                             enum log_type type, uint64_t key)
{
    key = key_number(key, type);
    const uint64_t index = get(merge, key, SAVED_INDEX);
    if (index)
        return &list->items[index - 1];
    if (!ARRAY_RESERVE(list->items, list->capacity, list->count + 1))
        return NULL;
    list->items[list->count++] = (struct saved_record){0};
    set(merge, key, SAVED_INDEX, list->count);
    return &list->items[list->count - 1];
}

static bool take_event(struct merge *merge, uint64_t source, const struct log_record *record,
                       struct error *error)
{
    const struct event *event = &record->event;
    const char *const parts[] = {event->action, event->kernel, event->object, event->message};
    uint64_t key = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        key = key_string(key, parts[i]);
    struct saved_record *saved_record = saved_record_for(merge, &merge->events, LOG_EVENT, key);
    if (!saved_record)
        return out_of_memory(error);
    count_up(&saved_record->number,
             raise_to(merge, key_number(source, key), OCCURRENCES, record->event_count));
    return saved_record->record.size ||
           spool_put(&merge->spool, record->json, &saved_record->record, error);
}

static bool take_inventory(struct merge *merge, uint64_t source, const struct log_record *record,
                           struct error *error)
{
    const char *object =
        record->type == LOG_KERNEL ? record->kernel.object : record->support.object;
    if (!filter_wants_object(merge->options, object))
        return true;
    struct saved_record *saved_record =
        saved_record_for(merge, &merge->inventory, record->type,
                         record->from_process ? key_bytes(0, record->json) : source);
    if (!saved_record)
        return out_of_memory(error);
    return saved_record->record.size ||
           spool_put(&merge->spool, record->json, &saved_record->record, error);
}

/* A kernel that had never run may run later, so only a process's latest lists count. */
static bool keep_lists(struct merge *merge, uint64_t source, const struct log_record *record,
                       struct error *error)
{
    const struct summary *summary = &record->summary;
    const struct name_list lists[] = {summary->never_ran, summary->never_launched,
                                      summary->unused_suppressions};
    uint64_t key = 0;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (size_t j = 0; j < lists[i].count; j++)
            key = key_string(key_number(key, i), lists[i].items[j]);
    }
    if (!key && !get(merge, key_number(source, LOG_SUMMARY), SAVED_INDEX))
        return true;
    struct saved_record *saved_record =
        saved_record_for(merge, &merge->summaries, LOG_SUMMARY, source);
    if (!saved_record)
        return out_of_memory(error);
    if (saved_record->number == key)
        return true;
    saved_record->number = key;
    return spool_put(&merge->spool, record->json, &saved_record->record, error);
}

/* Keeps the fullest device and, so that the order of logs does not matter, the least string. */
static bool take_dry_run(struct merge *merge, const struct summary *reported)
{
    struct summary *totals = &merge->totals;
    totals->left_recording |= reported->left_recording;
    totals->stopped |= reported->stopped;
    if (memory_is_fuller(reported->estimated_memory, reported->capacity, totals->estimated_memory,
                         totals->capacity)) {
        totals->estimated_memory = reported->estimated_memory;
        totals->estimated_overhead = reported->estimated_overhead;
        totals->capacity = reported->capacity;
    }
    const char *read = reported->first_uncomputed_read;
    if (!read || (merge->first_read && strcmp(merge->first_read, read) <= 0))
        return true;
    free(merge->first_read);
    totals->first_uncomputed_read = merge->first_read = strdup(read);
    return merge->first_read;
}

static bool take_summary(struct merge *merge, uint64_t source, const struct log_record *record,
                         struct error *error)
{
    const struct summary *reported = &record->summary;
    const struct {
        uint64_t *total;
        uint64_t reported;
    } totals[] = {
        {&merge->totals.launches, reported->launches},
        {&merge->totals.graph_launches, reported->graph_launches},
        {&merge->totals.allocations, reported->allocations},
        {&merge->totals.suppressed, reported->suppressed},
        {&merge->totals.not_logged[SEVERITY_ERROR], reported->not_logged[SEVERITY_ERROR]},
        {&merge->totals.not_logged[SEVERITY_WARNING], reported->not_logged[SEVERITY_WARNING]},
        {&merge->totals.not_logged[SEVERITY_NOTE], reported->not_logged[SEVERITY_NOTE]},
        {&merge->totals.substituted, reported->substituted},
        {&merge->totals.uncomputed_reads, reported->uncomputed_reads},
        {&merge->totals.recorded_reads, reported->recorded_reads},
        {&merge->totals.replayed_reads, reported->replayed_reads},
        {&merge->coverage.processes, record->coverage.processes},
        {&merge->coverage.unfinished, record->coverage.unfinished},
        {&merge->coverage.hosts, record->coverage.hosts}};
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        count_up(totals[i].total, raise_to(merge, source, FIRST_TOTAL + i, totals[i].reported));
    if (reported->peak_memory > merge->totals.peak_memory)
        merge->totals.peak_memory = reported->peak_memory;
    merge->summarised += raise_to(merge, source, SUMMARISED, 1);
    merge->active +=
        raise_to(merge, source, ACTIVE, reported->launches || reported->never_launched.count);
    const bool is_stale = !reported->final && get(merge, source, FINISHED);
    if (record->from_process) {
        merge->finished += raise_to(merge, source, FINISHED, reported->final);
        const uint64_t not_logged = reported->not_logged[SEVERITY_ERROR];
        take_reported_errors(merge, source,
                             reported->errors > not_logged ? reported->errors - not_logged : 0);
        take_reported_repeats(merge, source, reported);
    }
    if (!take_dry_run(merge, reported) || !add_names(&merge->unchecked, reported->unchecked, NULL))
        return out_of_memory(error);
    return is_stale || keep_lists(merge, source, record, error);
}

/* The same verdict in two logs is one row. */
static bool take_verdict(struct merge *merge, const struct log_record *record, struct error *error)
{
    return !raise_to(merge, key_number(key_bytes(0, record->json), LOG_VERDICT), SEEN, 1) ||
           verdict_store_add(&merge->verdicts, &record->verdict) || out_of_memory(error);
}

/* Of all the processes on one model of GPU, the one that asked for most; and of that, its latest.
 */
static bool take_memory(struct merge *merge, const struct log_record *record, struct error *error)
{
    const struct memory_record *memory = record->memory;
    uint64_t height = memory->refused_at.bytes;
    count_up(&height, memory->refused.bytes);
    height = memory->peak > height ? memory->peak : height;
    const uint64_t key = key_number(key_string(0, memory->device), memory->dry_run);
    struct saved_record *saved_record = saved_record_for(merge, &merge->memories, LOG_MEMORY, key);
    if (!saved_record)
        return out_of_memory(error);
    if (height < saved_record->number)
        return true;
    saved_record->number = height;
    return spool_put(&merge->spool, record->json, &saved_record->record, error);
}

static bool take(struct merge *merge, const struct log_record *record, struct error *error)
{
    const uint64_t source = source_of(merge, record);
    merge->totals.dry_run |= record->summary.dry_run;
    if (!add_names(&merge->hosts, host_of(record), NULL) ||
        !add_names(&merge->devices, record->coverage.devices, NULL))
        return out_of_memory(error);
    switch (record->type) {
    case LOG_START:
        return true;
    case LOG_FINDING:
        return take_finding(merge, source, record, error);
    case LOG_SUMMARY:
        return take_summary(merge, source, record, error);
    case LOG_EVENT:
        return take_event(merge, source, record, error);
    case LOG_VERDICT:
    case LOG_PART:
        return take_verdict(merge, record, error);
    case LOG_MEMORY:
        return take_memory(merge, record, error);
    default:
        return take_inventory(merge, source, record, error);
    }
}

bool merge_take(void *context, const struct log_record *record, struct error *error)
{
    struct merge *merge = context;
    merge->failed =
        !take(merge, record, error) || (merge->counters.failed && !out_of_memory(error));
    return !merge->failed;
}

bool merge_unchecked(struct merge *merge, const char *format, ...)
{
    struct text sentence = {0};
    size_t number;
    va_list args;
    va_start(args, format);
    text_vprintf(&sentence, format, args);
    va_end(args);
    const bool added =
        !sentence.failed && string_table_add(&merge->unchecked, text_string(&sentence), &number);
    text_close(&sentence);
    merge->failed |= !added;
    return added;
}

void merge_close(struct merge *merge)
{
    for (size_t i = 0; i < merge->fault_count; i++) {
        ranges_close(&merge->faults[i].ranks);
        ranges_close(&merge->faults[i].hosts);
    }
    free(merge->faults);
    verdict_store_close(&merge->verdicts);
    free(merge->first_read);
    free(merge->inventory.items);
    free(merge->events.items);
    free(merge->memories.items);
    free(merge->summaries.items);
    counters_close(&merge->counters);
    spool_close(&merge->spool);
    string_table_close(&merge->hosts);
    string_table_close(&merge->devices);
    string_table_close(&merge->unchecked);
}
