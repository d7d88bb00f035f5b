/* Records as text, for people. plain_finding.c has the findings. */
#include "policy/base/words.h"
#include "shim/common/record/plain_parts.h"
#include "shim/common/system/path.h"

enum {
    LISTED_NAMES = 20 /* of a summary's lists; JSON Lines has them all */
};

void plain_line(struct text *out, const char *label, const char *value)
{
    if (value) {
        put_label(out, label);
        escape_terminal(out, value);
        text_puts(out, "\n");
    }
}

void plain_count(struct text *out, uint64_t count, const char *one, const char *many)
{
    text_printf(out, "%" PRIu64 " %s", count, count == 1 ? one : many);
}

/* "8 x NVIDIA H100, T4". */
static void put_devices(struct text *out, const struct device *devices, size_t count)
{
    for (size_t i = 0, alike; i < count; i += alike) {
        for (alike = 1; i + alike < count && !strcmp(devices[i].name, devices[i + alike].name);)
            alike++;
        text_puts(out, i ? ", " : "");
        if (alike > 1)
            text_printf(out, "%zu x ", alike);
        escape_terminal(out, devices[i].name);
    }
    if (!count)
        text_puts(out, "no device");
}

static bool has_unlike_devices(const struct start_record *start)
{
    for (size_t i = 1; i < start->device_count; i++) {
        if (strcmp(start->devices[i].name, start->devices->name) != 0)
            return true;
    }
    return false;
}

void plain_start(struct text *out, const struct record_style *style,
                 const struct start_record *start)
{
    put_heading(out, style, "start", "1");
    text_puts(out, start->dry_run ? "dry run for " : "checking on ");
    put_devices(out, start->devices, start->device_count);
    if (start->dry_run)
        text_puts(out, "; kernels are checked, not executed, so files that the program writes will "
                       "hold meaningless values");
    else if (start->driver > 0)
        text_printf(out, ", driver for CUDA %" PRId64 ".%" PRId64, start->driver / 1000,
                    start->driver % 1000 / 10);
    if (start->cupti)
        text_puts(out, "; CUPTI is on, for a static runtime");
    if (start->dry_run && has_unlike_devices(start))
        text_puts(out, ". This is one machine with all these GPUs; for a verdict on each, use "
                       "`cuvet check --target`");
    end_headline(out, style);
}

static void put_names(struct text *out, const char *label, struct name_list names)
{
    for (size_t i = 0; i < names.count && i < LISTED_NAMES; i++) {
        text_printf(out, "  %s  ", label);
        escape_terminal(out, names.items[i]);
        text_puts(out, "\n");
    }
    if (names.count > LISTED_NAMES)
        text_printf(out, "  %s  and %zu more; --format jsonl lists all\n", label,
                    names.count - LISTED_NAMES);
}

static void put_count_if_any(struct text *out, uint64_t count, const char *one, const char *many)
{
    if (count) {
        text_puts(out, ", ");
        plain_count(out, count, one, many);
    }
}

static void put_estimate(struct text *out, const struct summary *summary)
{
    if (!summary->estimated_memory)
        return;
    text_printf(out, "  memory  %s", words_size(summary->estimated_memory).text);
    if (summary->capacity)
        text_printf(out, " of %s", words_size(summary->capacity).text);
    text_printf(out, " at the peak, with an estimated %s for the context and code\n",
                words_size(summary->estimated_overhead).text);
}

static void put_reads(struct text *out, const struct summary *summary)
{
    if (summary->uncomputed_reads) {
        text_puts(out, "  uncomputed  ");
        plain_count(out, summary->uncomputed_reads, "read of a result", "reads of results");
        text_puts(out, " that no kernel computed; a GPU may take another path");
        put(out, "\n  first read  ", summary->first_uncomputed_read);
        text_puts(out, "\n");
    }
    if (!summary->recorded_reads && !summary->left_recording)
        return;
    text_puts(out, summary->dry_run ? "  replayed  " : "  recorded  ");
    if (summary->dry_run && summary->recorded_reads)
        text_printf(out, "%" PRIu64 " of ", summary->replayed_reads);
    plain_count(out, summary->recorded_reads, "read", "reads");
    text_puts(out, summary->left_recording ? "; then the program left the recording\n" : "\n");
}

void plain_summary(struct text *out, const struct record_style *style,
                   const struct summary *summary)
{
    put_heading(out, style, summary->final ? "summary" : "summary so far", "1");
    plain_count(out, summary->errors, "error, ", "errors, ");
    plain_count(out, summary->warnings, "warning", "warnings");
    put_count_if_any(out, summary->repeats, "repeat", "repeats");
    put_count_if_any(out, summary->suppressed, "suppressed", "suppressed");
    put_count_if_any(out, summary->not_logged[SEVERITY_ERROR], "error not logged",
                     "errors not logged");
    put_count_if_any(out, summary->not_logged[SEVERITY_WARNING], "warning not logged",
                     "warnings not logged");
    put_count_if_any(out, summary->not_logged[SEVERITY_NOTE], "note not logged",
                     "notes not logged");
    put_count_if_any(out, summary->substituted, "substituted", "substituted");
    /* An audit sees no calls. A process that made none still says so. */
    if (!style->merged || summary->launches || summary->graph_launches || summary->allocations) {
        text_puts(out, "; checked ");
        plain_count(out, summary->launches, "launch", "launches");
        put_count_if_any(out, summary->graph_launches, "graph launch", "graph launches");
        text_puts(out, " and ");
        plain_count(out, summary->allocations, "allocation", "allocations");
    }
    if (summary->dry_run)
        text_puts(out, "; dry run, kernels were not executed");
    if (summary->stopped)
        text_puts(out, "; stopped before its end");
    end_headline(out, style);
    put_estimate(out, summary);
    put_reads(out, summary);
    if (summary->peak_memory)
        text_printf(out, "  peak memory  %s\n", words_size(summary->peak_memory).text);
    put_names(out, "never ran", summary->never_ran);
    put_names(out, "never launched", summary->never_launched);
    put_names(out, "unchecked", summary->unchecked);
    put_names(out, "unused suppression", summary->unused_suppressions);
}

void plain_event(struct text *out, const struct record_style *style, const struct event *event)
{
    put_heading(out, style, event->action ? event->action : "event", "1;36");
    put(out, "", event->message);
    end_headline(out, style);
    plain_subject(out, event->kernel ? event->kernel : event->symbol, NULL, event->object);
}

static void put_column(struct text *out, int64_t number, const char *unit)
{
    if (number == NO_NUMBER)
        text_printf(out, " %6s %s", "?", unit);
    else
        text_printf(out, " %6" PRId64 " %s", number, unit);
}

void plain_kernel(struct text *out, const struct kernel_record *row)
{
    const size_t start = out->size;
    put(out, "", row->arch);
    put(out, " ", row->kind);
    const size_t width = out->size - start;
    text_printf(out, "%*s", width < 13 ? (int)(13 - width) : 0, "");
    put_column(out, row->registers, "registers");
    put_column(out, row->shared, "shared");
    put(out, "  ", row->kernel ? row->kernel : row->symbol);
    put(out, " in ", row->object ? path_base(row->object) : NULL);
    for (size_t i = 0; i < row->atomics.count; i++)
        put(out, i ? " " : "  atomics: ", row->atomics.items[i]);
    text_puts(out, "\n");
}
