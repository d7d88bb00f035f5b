#include "shim/preload/log/findings.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <uthash.h>

#include "shim/common/record/identity.h"
#include "shim/common/system/abandon.h"
#include "shim/preload/log/allowance.h"
#include "shim/preload/log/call_site.h"
#include "shim/preload/log/folding.h"
#include "shim/preload/log/pytest.h"
#include "shim/preload/log/writer.h"

struct logged_finding {
    _Atomic uint64_t count;
    uint32_t generation; /* of forks; 0 for the two entries that stand for dropped findings */
    bool is_violation;
    enum disposition disposition;
    uint64_t written; /* the count that the log last gave */
    struct finding finding;
    struct finding *copy; /* holds all that `finding` points to */
    char *key;
    UT_hash_handle hh;
};

static struct {
    uint32_t generation;
    struct logged_finding *entries;
    struct allowance allowances[ALLOWANCE_COUNT];
    uint64_t by_severity[SEVERITY_ERROR + 1];
    uint64_t suppressed;
} table;

/* For findings that are not kept. --on-violation still works on them. */
static struct logged_finding dropped_violation = {.is_violation = true};
static struct logged_finding dropped;

static void reset_after_fork(void)
{
    if (table.generation == fork_generation())
        return;
    abandon(table.entries);
    for (size_t i = 0; i < ALLOWANCE_COUNT; i++)
        abandon(table.allowances[i].seen);
    table = (__typeof__(table)){.generation = fork_generation()};
}

static void write_finding(struct text *out, const struct record_style *style, const void *finding)
{
    record_finding(out, style, finding);
}

static void write_count(struct logged_finding *entry, uint64_t count)
{
    if (entry->disposition != FINDING_SHOWN || count <= entry->written)
        return;
    struct finding finding = entry->finding;
    entry->written = finding.count = count;
    if (!folding_hold(&finding))
        writer_put(write_finding, &finding);
}

static bool is_milestone(uint64_t count)
{
    while (count >= 10 && count % 10 == 0)
        count /= 10;
    return count == 1;
}

/* Another thread may reach 100 before this one has written 10. */
static void write_milestones(struct logged_finding *entry, uint64_t count)
{
    for (uint64_t milestone = 10; milestone <= count && milestone < UINT64_MAX / 10;
         milestone *= 10)
        write_count(entry, milestone);
}

static void add_part(struct text *key, const char *part)
{
    text_append(key, part ? part : "", part ? strlen(part) + 1 : 1);
}

static void make_key(struct text *key, const struct finding *finding)
{
    const char kind[] = {(char)finding->rule, (char)finding->role};
    const uint64_t variant = identity_variant(finding);
    text_append(key, kind, sizeof kind);
    text_append(key, &variant, sizeof variant);
    add_part(key, finding->device);
    add_part(key, finding->symbol ? finding->symbol : finding->api);
    add_part(key, finding->object);
    add_part(key, finding->test);
    add_part(key, finding->rule == RULE_UNCHECKED ? finding->message : NULL);
}

static struct logged_finding *keep_entry(const struct logged_finding *made, const struct text *key,
                                         struct allowance *allowance)
{
    struct logged_finding *entry = key->failed ? NULL : malloc(sizeof *entry);
    if (!entry)
        return NULL;
    size_t bytes = 0;
    *entry = *made;
    entry->key = malloc(key->size);
    entry->copy = finding_copy(&made->finding, &bytes);
    if (entry->key && entry->copy) {
        entry->finding = *entry->copy;
        memcpy(entry->key, key->data, key->size);
        HASH_ADD_KEYPTR(hh, table.entries, entry->key, (uint32_t)key->size, entry);
        if (entry->hh.tbl) {
            allowance->bytes += sizeof *entry + key->size + bytes;
            return entry;
        }
    }
    free(entry->copy);
    free(entry->key);
    free(entry);
    return NULL;
}

static struct logged_finding judge(const struct finding *finding)
{
    struct logged_finding made = {.count = 1, .generation = table.generation, .finding = *finding};
    made.disposition = filter_judge(writer_filter(), &made.finding);
    const bool shown = made.disposition == FINDING_SHOWN;
    made.is_violation =
        shown && made.finding.severity == SEVERITY_ERROR && finding->role != ROLE_TARGET;
    if (shown && filter_fails(options_of_process(), &made.finding))
        writer_mark_failing();
    return made;
}

static void count_distinct(const struct logged_finding *made)
{
    table.by_severity[made->finding.severity] += made->disposition == FINDING_SHOWN;
    table.suppressed += made->disposition == FINDING_SUPPRESSED;
    if (made->disposition == FINDING_SHOWN && filter_fails(options_of_process(), &made->finding))
        pytest_pass_on(&made->finding);
}

static void tell_overflow(enum severity severity)
{
    char message[96];
    snprintf(message, sizeof message,
             "there are too many distinct %ss; further ones are counted, but not logged",
             severity_name(severity));
    writer_trouble(message);
}

static struct logged_finding *add_entry(struct logged_finding *made, const struct text *key,
                                        struct call_site *site)
{
    static bool keeping_has_failed;
    const bool shown = made->disposition == FINDING_SHOWN;
    const size_t index = allowance_index(made->disposition, made->finding.severity);
    const bool has_room = !allowance_is_spent(table.allowances, index);
    if (site && shown && has_room) {
        call_site_describe(site, made->finding.symbol);
        made->finding.stack = site->frames;
        made->finding.stack_depth = site->frame_count;
    }
    struct logged_finding *entry =
        has_room ? keep_entry(made, key, &table.allowances[index]) : NULL;
    /* What is not kept cannot be folded, and must not flood the log. */
    if (entry || (has_room && !keeping_has_failed)) {
        count_distinct(made);
        write_count(entry ? entry : made, 1);
    } else if (allowance_count_overflow(&table.allowances[index], text_span(key))) {
        count_distinct(made);
    }
    if (!has_room && shown) {
        tell_overflow(made->finding.severity);
    } else if (has_room && !entry) {
        keeping_has_failed = true;
        writer_trouble("out of memory: some findings are not logged");
    }
    return entry ? entry : made->is_violation ? &dropped_violation : &dropped;
}

/* Counts one more if the fault is known. */
static struct logged_finding *find_entry(const struct text *key)
{
    struct logged_finding *entry = NULL;
    reset_after_fork();
    if (!key->failed)
        HASH_FIND(hh, table.entries, key->data, (uint32_t)key->size, entry);
    if (entry)
        write_milestones(entry, ++entry->count);
    return entry;
}

static struct logged_finding *first_finding(struct finding finding, const struct text *key)
{
    const struct options *options = options_of_process();
    struct text kernel = {0};
    if (finding.symbol && !finding.kernel) {
        record_demangle(&kernel, finding.symbol);
        finding.kernel = kernel.failed ? finding.symbol : kernel.data;
    }
    /* Outside the lock, because the unwinder takes the loader's. */
    struct call_site *site = !finding.stack && filter_wants_object(options, finding.object)
                                 ? call_site_open(CALL_SITE_RETURNS)
                                 : NULL;
    struct logged_finding *entry = &dropped;
    struct saved_state saved;
    if (writer_enter(&saved)) {
        entry = find_entry(key);
        if (!entry) {
            struct logged_finding made = judge(&finding);
            entry = add_entry(&made, key, site);
        }
        writer_leave(&saved);
    }
    call_site_close(site);
    text_close(&kernel);
    return entry;
}

struct logged_finding *log_finding(const struct finding *given)
{
    if (!filter_wants_rule(options_of_process(), given->rule))
        return &dropped;
    const int saved_errno = errno;
    struct finding finding = *given;
    struct text object = {0};
    struct text key = {0};
    struct text test = {0};
    if (!finding.object) {
        struct call_site *caller = call_site_open(1);
        call_site_object(&object, caller);
        call_site_close(caller);
        finding.object = object.size ? object.data : NULL;
    }
    finding.test = pytest_current_test(&test);
    make_key(&key, &finding);

    struct logged_finding *entry = &dropped;
    struct saved_state saved;
    if (writer_enter(&saved)) {
        entry = find_entry(&key);
        writer_leave(&saved);
    }
    if (!entry)
        entry = first_finding(finding, &key);
    text_close(&key);
    text_close(&test);
    text_close(&object);
    errno = saved_errno;
    return entry;
}

void log_repeat(struct logged_finding *entry)
{
    if (!entry || !entry->generation)
        return;
    /* A forked child keeps its own log, and counts from 1. */
    if (entry->generation != fork_generation()) {
        log_finding(&entry->finding);
        return;
    }
    /* Each test gets a finding of its own, with its own call site. */
    if (entry->finding.test && !pytest_is_current(entry->finding.test)) {
        struct finding again = entry->finding;
        again.stack = NULL;
        again.stack_depth = 0;
        log_finding(&again);
        return;
    }
    const uint64_t count = atomic_fetch_add_explicit(&entry->count, 1, memory_order_relaxed) + 1;
    struct saved_state saved;
    if (is_milestone(count) && writer_enter(&saved)) {
        write_milestones(entry, count);
        writer_leave(&saved);
    }
}

bool log_is_violation(const struct logged_finding *entry)
{
    return entry && entry->is_violation;
}

void findings_count(struct summary *summary)
{
    reset_after_fork();
    summary->errors = table.by_severity[SEVERITY_ERROR];
    summary->warnings = table.by_severity[SEVERITY_WARNING];
    summary->suppressed = table.suppressed;
    for (enum severity severity = SEVERITY_NOTE; severity <= SEVERITY_ERROR; severity++)
        summary->not_logged[severity] = table.allowances[severity].overflow;
    summary->repeats = 0;
    for (const struct logged_finding *entry = table.entries; entry; entry = entry->hh.next) {
        if (entry->disposition == FINDING_SHOWN)
            summary->repeats += entry->count - 1;
    }
}

void findings_write_counts(void)
{
    reset_after_fork();
    for (struct logged_finding *entry = table.entries; entry; entry = entry->hh.next)
        write_count(entry, entry->count);
}
