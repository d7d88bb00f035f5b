#include "shim/cli/audit/text_report.h"

#include "policy/base/array.h"
#include "policy/base/vendor.h"
#include "shim/cli/audit/families.h"
#include "shim/cli/audit/table.h"
#include "shim/common/record/escape.h"
#include "shim/common/record/formats.h"
#include "shim/common/system/path.h"

enum {
    EXAMPLES = 3,
    CAUSES_IN_FULL = 8 /* the rest get a line each */
};

/* The findings of one rule and severity in one library. */
struct cause {
    enum rule_id rule;
    enum severity severity;
    char *object;
    char *effect;
    struct string_list messages; /* the first few that differ, as with the fixes */
    struct string_list fixes;
    struct families kernels;
    size_t first_device;
    size_t last_device;
    bool on_device[AUDIT_DEVICES];
    uint32_t kernel_counts[AUDIT_DEVICES + 1]; /* the last is for findings with no device */
};

struct text_report {
    struct device_list devices;
    struct table table;
    struct cause *causes;
    size_t count;
    size_t capacity;
    bool failed;
};

struct text_report *text_report_open(struct device_list devices)
{
    struct text_report *report = calloc(1, sizeof *report);
    if (report)
        report->devices = devices;
    return report;
}

void text_report_close(struct text_report *report)
{
    if (!report)
        return;
    for (size_t i = 0; i < report->count; i++) {
        struct cause *cause = &report->causes[i];
        free(cause->object);
        free(cause->effect);
        string_list_close(&cause->messages);
        string_list_close(&cause->fixes);
        families_close(&cause->kernels);
    }
    free(report->causes);
    table_close(&report->table);
    free(report);
}

void text_report_row(struct text_report *report, const char *object, const enum support *cells)
{
    report->failed |= !table_add(&report->table, object, cells, report->devices.count);
}

static struct cause *cause_for(struct text_report *report, const struct finding *finding,
                               size_t device)
{
    for (size_t i = report->count; i-- && strcmp(report->causes[i].object, finding->object) == 0;)
        if (report->causes[i].rule == finding->rule &&
            report->causes[i].severity == finding->severity)
            return &report->causes[i];
    if (!ARRAY_RESERVE(report->causes, report->capacity, report->count + 1))
        return NULL;
    struct cause *cause = &report->causes[report->count];
    *cause = (struct cause){.rule = finding->rule,
                            .severity = finding->severity,
                            .object = strdup(finding->object),
                            .first_device = device,
                            .last_device = SIZE_MAX};
    if (!cause->object)
        return NULL;
    report->count++;
    /* A kernel's line says enough; a whole library's finding has its count here. */
    if (finding->effect && !finding->kernel)
        cause->effect = strdup(finding->effect);
    return cause;
}

static void keep(struct text_report *report, struct string_list *list, size_t most,
                 const char *string)
{
    if (string && list->count < most && !string_list_has(list, string))
        report->failed |= !string_list_add(list, string);
}

/* These name the flag or the driver that each device needs. */
static bool has_fix_by_device(enum rule_id rule)
{
    return rule == RULE_NO_KERNEL_IMAGE || rule == RULE_PTX_TOO_NEW || rule == RULE_PTX_JIT ||
           rule == RULE_DRIVER_TOO_OLD;
}

void text_report_finding(struct text_report *report, const struct finding *finding,
                         const struct device *device)
{
    const size_t index = device ? (size_t)(device - report->devices.items) : AUDIT_DEVICES;
    struct cause *cause = cause_for(report, finding, index);
    if (!cause) {
        report->failed = true;
        return;
    }
    if (index == cause->first_device)
        keep(report, &cause->messages, EXAMPLES, finding->message);
    if (index != cause->last_device)
        keep(report, &cause->fixes, has_fix_by_device(finding->rule) ? AUDIT_DEVICES : 1,
             finding->fix);
    if (finding->kernel && !families_add(&cause->kernels, finding->kernel, index))
        report->failed = true;
    cause->last_device = index;
    cause->kernel_counts[index] += finding->kernel != NULL;
    if (device)
        cause->on_device[index] = true;
}

/* "t4 (12 kernels), a100 (3)". Nothing if no device or count applies. */
static void write_devices(const struct text_report *report, const struct cause *cause,
                          struct text *out)
{
    bool has_unit = false;
    for (size_t i = 0; i < report->devices.count; i++) {
        if (!cause->on_device[i])
            continue;
        text_printf(out, "%s%s", out->size ? ", " : "", report->devices.items[i].id);
        if (cause->kernel_counts[i] > 1 || (cause->kernel_counts[i] && cause->kernels.count > 1)) {
            const char *unit = cause->kernel_counts[i] == 1 ? " kernel" : " kernels";
            text_printf(out, " (%u%s)", cause->kernel_counts[i], has_unit ? "" : unit);
            has_unit = true;
        }
    }
    if (!out->size && cause->kernel_counts[AUDIT_DEVICES] > EXAMPLES)
        text_printf(out, "any (%u kernels)", cause->kernel_counts[AUDIT_DEVICES]);
}

static void put_in_full(const struct cause *cause, const char *devices,
                        const struct record_style *style, struct text *out)
{
    plain_finding(out, style,
                  &(struct finding){.rule = cause->rule,
                                    .severity = cause->severity,
                                    .message = cause->messages.items[0],
                                    .object = cause->object});
    plain_line(out, "device", *devices ? devices : NULL);
    families_write(&cause->kernels, out);
    for (size_t i = 1; i < cause->messages.count; i++)
        plain_line(out, i > 1 ? "" : "also", cause->messages.items[i]);
    plain_line(out, "effect", cause->effect);
    for (size_t i = 0; i < cause->fixes.count; i++)
        plain_line(out, i ? "" : "fix", cause->fixes.items[i]);
}

static void put_in_brief(const struct cause *cause, const char *devices, struct text *out)
{
    text_printf(out, "cuvet: %s: %s in ", severity_name(cause->severity), rules[cause->rule].id);
    escape_terminal(out, path_base(cause->object));
    text_puts(out, *devices ? " on " : ": ");
    escape_terminal(out, *devices ? devices : cause->messages.items[0]);
    text_puts(out, "\n");
}

/* Nobody can act on these, so they share one line unless only one library is audited. */
static bool is_vendor_note(const struct text_report *report, const struct cause *cause)
{
    return report->table.count > 1 && cause->severity == SEVERITY_NOTE &&
           cause->rule != RULE_UNCHECKED && vendor_library(cause->object);
}

static void put_vendor_notes(const struct text_report *report, struct text *out)
{
    bool has_rule[RULE_COUNT] = {false};
    for (size_t i = 0; i < report->count; i++)
        has_rule[report->causes[i].rule] |= is_vendor_note(report, &report->causes[i]);
    size_t said = 0;
    for (size_t rule = 0; rule < RULE_COUNT; rule++)
        if (has_rule[rule])
            text_printf(out, "%s%s",
                        said++ ? ", " : "cuvet: note: in NVIDIA's libraries: ", rules[rule].id);
    text_puts(out, said ? "\n" : "");
}

void text_report_write(const struct text_report *report, const struct record_style *style,
                       struct text *out)
{
    out->failed |= report->failed;
    if (report->failed)
        return;
    table_write(&report->table, report->devices, style->colour, out);
    struct text devices = {0};
    size_t shown = 0;
    bool has_more = false;
    for (int severity = SEVERITY_ERROR; severity >= SEVERITY_NOTE; severity--) {
        for (size_t i = 0; i < report->count; i++) {
            const struct cause *cause = &report->causes[i];
            if ((int)cause->severity != severity || is_vendor_note(report, cause))
                continue;
            text_clear(&devices);
            write_devices(report, cause, &devices);
            has_more |= !families_are_all_named(&cause->kernels) || shown >= CAUSES_IN_FULL;
            if (shown++ < CAUSES_IN_FULL)
                put_in_full(cause, text_string(&devices), style, out);
            else
                put_in_brief(cause, text_string(&devices), out);
        }
    }
    text_close(&devices);
    put_vendor_notes(report, out);
    if (has_more)
        text_puts(
            out,
            "For every finding, use --format html or jsonl; for one library, --only-object.\n");
}
