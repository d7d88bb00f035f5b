/* Records as text, for people. Every string that is not ours goes through escape_terminal(). */
#include <inttypes.h>

#include "policy/base/words.h"
#include "shim/common/record/escape.h"
#include "shim/common/record/formats.h"
#include "shim/common/system/path.h"

enum {
    LISTED_NAMES = 20 /* of a summary's lists; JSON Lines has them all */
};

/* `before` and the string, or nothing if there is no string. */
static void put(struct text *out, const char *before, const char *string)
{
    if (string) {
        text_puts(out, before);
        escape_terminal(out, string);
    }
}

static void put_label(struct text *out, const char *label)
{
    text_printf(out, "  %-7s ", label);
}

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

/* "cuvet: error: ". `colour` is an SGR parameter. */
static void put_heading(struct text *out, const struct record_style *style, const char *word,
                        const char *colour)
{
    text_puts(out, "cuvet: ");
    if (style->colour)
        text_printf(out, "\033[%sm", colour);
    escape_terminal(out, word);
    text_puts(out, style->colour ? ":\033[0m " : ": ");
}

/* Ends a record's first line. Many ranks share one terminal, so each says which it is. */
static void end_headline(struct text *out, const struct record_style *style)
{
    if (style->origin && style->origin->rank >= 0)
        text_printf(out, " (rank %" PRId64 ")", style->origin->rank);
    text_puts(out, "\n");
}

void plain_frame(struct text *out, const struct frame *frame)
{
    const char *function = frame->function;
    put(out, "", function);
    if (function && !strpbrk(function, "(<"))
        text_puts(out, "()");
    if (frame->file) {
        put(out, function ? " at " : "", path_base(frame->file));
        if (frame->line > 0)
            text_printf(out, ":%" PRId64, frame->line);
    } else if (frame->object) {
        put(out, function ? " in " : "", path_base(frame->object));
        if (frame->offset > 0)
            text_printf(out, "+0x%" PRIx64, (uint64_t)frame->offset);
    } else if (!function) {
        text_puts(out, "an unknown place");
    }
}

static void put_subject(struct text *out, const char *kernel, const char *object)
{
    if (!kernel) {
        plain_line(out, "object", object);
        return;
    }
    put_label(out, "kernel");
    escape_terminal(out, kernel);
    put(out, " in ", object ? path_base(object) : NULL);
    text_puts(out, "\n");
}

static void put_extent(struct text *out, const char *before, struct extent extent)
{
    text_printf(out, "%s(%" PRIu32 ", %" PRIu32 ", %" PRIu32 ")", before, extent.x, extent.y,
                extent.z);
}

static void put_launch(struct text *out, const struct launch *launch)
{
    put_extent(out, "<<<", launch->grid);
    put_extent(out, ", ", launch->block);
    text_printf(out, ", %" PRIu64 ">>>", launch->shared);
    if (launch->cluster.x || launch->cluster.y || launch->cluster.z)
        put_extent(out, " in clusters of ", launch->cluster);
    if (launch->cooperative)
        text_puts(out, " (cooperative)");
}

static void put_device(struct text *out, const struct finding *finding)
{
    if (finding->role == ROLE_RUNNING && finding->device_number >= 0) {
        text_printf(out, "device %" PRId64, finding->device_number);
        put(out, " (", finding->device);
        text_puts(out, ")");
    } else {
        put(out, finding->role == ROLE_SIMULATED ? "simulated " : "", finding->device);
    }
}

/* The call, the device and the call site, as far as there are any. */
static void put_call(struct text *out, const struct finding *finding)
{
    size_t shown = 0;
    if (finding->launch || finding->api) {
        put_label(out, finding->launch ? "launch" : "call");
        if (finding->launch)
            put_launch(out, finding->launch);
        else
            escape_terminal(out, finding->api);
        if (finding->device) {
            text_puts(out, finding->role == ROLE_TARGET ? " for target " : " on ");
            put_device(out, finding);
        }
        if (finding->stack_depth) {
            text_puts(out, ", from ");
            plain_frame(out, &finding->stack[shown++]);
        }
        text_puts(out, "\n");
    } else if (finding->device) {
        put_label(out, finding->role == ROLE_TARGET ? "target" : "on");
        put_device(out, finding);
        text_puts(out, "\n");
    }
    for (size_t i = shown; i < finding->stack_depth; i++) {
        put_label(out, i == shown ? "stack" : "");
        plain_frame(out, &finding->stack[i]);
        text_puts(out, "\n");
    }
}

static void put_repeat(struct text *out, const struct record_style *style,
                       const struct finding *finding)
{
    put_heading(out, style, "again", "1");
    text_printf(out, "%" PRIu64 " times now", finding->count);
    put(out, ": ", finding->kernel ? finding->kernel : finding->api);
    put(out, finding->role == ROLE_TARGET ? " for target " : " on ", finding->device);
    text_printf(out, " [%s]", rules[finding->rule].id);
    end_headline(out, style);
}

void plain_finding(struct text *out, const struct record_style *style,
                   const struct finding *finding)
{
    static const char *const colours[] = {"1;36", "1;35", "1;31"};
    if (finding->count > 1 && !style->merged) {
        put_repeat(out, style, finding);
        return;
    }
    put_heading(out, style, severity_name(finding->severity), colours[finding->severity]);
    escape_terminal(out, finding->message ? finding->message : rules[finding->rule].summary);
    text_printf(out, " [%s]", rules[finding->rule].id);
    end_headline(out, style);
    put_subject(out, finding->kernel, finding->object);
    put_call(out, finding);
    plain_line(out, "test", finding->test);
    plain_line(out, "effect", finding->effect);
    plain_line(out, "fix", finding->fix);
    plain_line(out, "note", finding_caveat(finding));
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

void plain_start(struct text *out, const struct record_style *style,
                 const struct start_record *start)
{
    put_heading(out, style, "start", "1");
    text_puts(out, start->dry_run ? "dry run for " : "checking on ");
    put_devices(out, start->devices, start->device_count);
    if (start->dry_run)
        text_puts(out, "; kernels are checked, not executed");
    else if (start->driver > 0)
        text_printf(out, ", driver for CUDA %" PRId64 ".%" PRId64, start->driver / 1000,
                    start->driver % 1000 / 10);
    if (start->cupti)
        text_puts(out, "; CUPTI is on, for a static runtime");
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

void plain_summary(struct text *out, const struct record_style *style,
                   const struct summary *summary)
{
    put_heading(out, style, summary->final ? "summary" : "summary so far", "1");
    plain_count(out, summary->errors, "error, ", "errors, ");
    plain_count(out, summary->warnings, "warning", "warnings");
    put_count_if_any(out, summary->repeats, "repeat", "repeats");
    put_count_if_any(out, summary->suppressed, "suppressed", "suppressed");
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
    end_headline(out, style);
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
    put_subject(out, event->kernel ? event->kernel : event->symbol, event->object);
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
