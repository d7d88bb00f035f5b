#include "shim/cli/audit/text_report.h"

#include "policy/base/array.h"
#include "policy/base/vendor.h"
#include "shim/cli/audit/answer.h"
#include "shim/cli/audit/cause.h"
#include "shim/cli/audit/table.h"

enum {
    /* Causes are given in full while they fit in so many lines. The others get a line each. */
    LINES_IN_FULL = 24,
    LINES_IN_FULL_FOR_ONE_LIBRARY = 160,
    CAUSES_IN_BRIEF = 24
};

struct report {
    const struct judging *judging;
    bool is_close_look; /* at one library, which the user named or picked with --only-object */
    struct cause *causes;
    size_t count;
    size_t capacity;
    size_t unlisted;      /* findings of causes past what can be shown */
    size_t variant_notes; /* nobody can act on these or the next, so they get one line each */
    bool vendor_notes[RULE_COUNT];
    size_t counts[SEVERITY_ERROR + 1]; /* of the causes */
    bool failed;
};

/* Kernels that are variants of working ones, and those that NVIDIA leaves out, do not count. */
static uint8_t cell_for(const struct question *question, const struct group *group)
{
    const struct answer answer = answer_for_group(question, group);
    if (!answer.file)
        return CELL_NOT_MEANT;
    const uint8_t cell = answer.file->cells[question->index];
    if (cell != SUPPORT_PARTIAL || answer.result != RESULT_OK || answer.lacking)
        return cell;
    return answer.from_ptx ? SUPPORT_JIT : SUPPORT_NATIVE;
}

static const char *name_in_wheel(const struct group *group)
{
    const char *wheel = strstr(group->name, ".whl/");
    return wheel ? wheel + strlen(".whl/") : group->name;
}

/* A wheel's name is long, and its files' paths start with the name of its package. */
static bool can_leave_out_wheels(const struct grouping *grouping)
{
    struct string_table names = {0};
    size_t number, count = 0;
    while (count < grouping->group_count &&
           string_table_add(&names, name_in_wheel(&grouping->groups[count]), &number) &&
           number == count)
        count++;
    string_table_close(&names);
    return count == grouping->group_count;
}

static void put_table(const struct judging *judging, bool colour, struct text *out)
{
    const bool is_short = can_leave_out_wheels(judging->grouping);
    struct table table = {0};
    for (size_t i = 0; i < judging->grouping->group_count; i++) {
        const struct group *group = &judging->grouping->groups[i];
        uint8_t cells[AUDIT_DEVICES];
        if (group->files[0]->is_repeat)
            continue;
        for (uint32_t device = 0; device < judging->devices.count; device++) {
            const struct question question = judging_question(judging, device);
            cells[device] = cell_for(&question, group);
        }
        out->failed |= !table_add(&table, is_short ? name_in_wheel(group) : group->name, cells,
                                  judging->devices.count);
    }
    table_write(&table, judging->devices, colour, out);
    table_close(&table);
}

static struct cause *cause_for(struct report *report, const char *object,
                               const struct held_finding *held)
{
    for (size_t i = report->count; i-- && report->causes[i].object == object;) {
        const struct held_finding *first = report->causes[i].first;
        if (first->finding.rule == held->finding.rule &&
            first->finding.severity == held->finding.severity && first->variant == held->variant)
            return &report->causes[i];
    }
    if (report->counts[held->finding.severity] > LINES_IN_FULL + CAUSES_IN_BRIEF)
        return NULL;
    report->failed |= !ARRAY_RESERVE(report->causes, report->capacity, report->count + 1);
    if (report->failed)
        return NULL;
    report->counts[held->finding.severity]++;
    report->causes[report->count] = (struct cause){.first = held, .object = object};
    return &report->causes[report->count++];
}

static void add_finding(struct report *report, const char *object, const struct held_finding *held)
{
    const struct finding *finding = &held->finding;
    const bool is_foldable = !report->is_close_look && finding->severity == SEVERITY_NOTE &&
                             finding->rule != RULE_UNCHECKED;
    if (is_foldable && vendor_library(finding->object)) {
        report->vendor_notes[finding->rule] = true;
    } else if (is_foldable && (held->variant == VARIANT_NAMED || held->is_unused)) {
        report->variant_notes++;
    } else {
        struct cause *cause = cause_for(report, object, held);
        report->unlisted += !cause;
        report->failed |= cause && !cause_add(cause, held);
    }
}

static void add_package(struct report *report, const struct package *package)
{
    const struct group *group = package->groups;
    /* A package's libraries come first, in the order of their groups. */
    for (size_t i = 0; i < package->file_count; i++) {
        const struct audited_file *file = package->files[i];
        const char *object = file->object;
        if (file->kind == FILE_LIBRARY || file->kind == FILE_SERVED) {
            group += &package->files[i] == group->files + group->count;
            object = group->target.arch ? object : group->name;
        }
        for (size_t k = 0; !file->is_repeat && k < file->finding_count; k++) {
            const struct held_finding *held =
                &report->judging->collected->findings[file->first_finding + k];
            if (held->disposition == FINDING_SHOWN)
                add_finding(report, object, held);
        }
    }
}

static size_t lines_in(const struct text *text)
{
    size_t lines = 0;
    for (size_t i = 0; i < text->size; i++)
        lines += text->data[i] == '\n';
    return lines;
}

/* False if some finding was left out. */
static bool put_causes(const struct report *report, const struct record_style *style,
                       struct text *out)
{
    const struct device_list devices = report->judging->devices;
    const size_t room = report->is_close_look ? LINES_IN_FULL_FOR_ONE_LIBRARY : LINES_IN_FULL;
    size_t lines = 0, in_brief = 0;
    bool is_whole = !report->unlisted;
    struct text full = {0};
    for (int severity = SEVERITY_ERROR; severity >= SEVERITY_NOTE; severity--) {
        for (const struct cause *cause = report->causes; cause < report->causes + report->count;
             cause++) {
            if ((int)cause->first->finding.severity != severity)
                continue;
            text_clear(&full);
            const bool says_all = cause_put_in_full(cause, devices, style, &full);
            const bool fits = lines + lines_in(&full) <= room || (!lines && cause->first->is_fatal);
            out->failed |= full.failed;
            if (fits && (report->is_close_look || cause->first->variant != VARIANT_NAMED)) {
                text_append(out, full.data, full.size);
                lines += lines_in(&full);
                is_whole &= says_all;
                continue;
            }
            if (in_brief++ < CAUSES_IN_BRIEF)
                cause_put_in_brief(cause, devices, out);
            is_whole = false;
        }
    }
    text_close(&full);
    if (in_brief > CAUSES_IN_BRIEF || report->unlisted)
        text_puts(out, "There are more causes than these.\n");
    return is_whole;
}

static void put_folded_notes(const struct report *report, struct text *out)
{
    if (report->variant_notes)
        text_printf(out, "cuvet: note: %zu %s about kernels, files or builds for other GPUs\n",
                    report->variant_notes, report->variant_notes == 1 ? "note is" : "notes are");
    size_t said = 0;
    for (size_t rule = 0; rule < RULE_COUNT; rule++)
        if (report->vendor_notes[rule])
            text_printf(out, "%s%s",
                        said++ ? ", " : "cuvet: note: in NVIDIA's libraries: ", rules[rule].id);
    text_puts(out, said ? "\n" : "");
}

static bool is_close_look(const struct judging *judging)
{
    const struct grouping *grouping = judging->grouping;
    if (grouping->group_count != 1)
        return false;
    const struct audited_file *file = grouping->groups[0].files[0];
    return judging->options->only_objects.count || !file->object[file->own_part];
}

void text_report_write(const struct judging *judging, const struct record_style *style,
                       struct text *out)
{
    struct report report = {.judging = judging, .is_close_look = is_close_look(judging)};
    put_table(judging, style->colour, out);
    for (size_t i = 0; i < judging->grouping->package_count; i++)
        add_package(&report, &judging->grouping->packages[i]);
    out->failed |= report.failed;
    const bool is_whole = report.failed || put_causes(&report, style, out);
    put_folded_notes(&report, out);
    if (!is_whole || report.variant_notes)
        text_puts(
            out,
            "For every finding, use --format html or jsonl; for one library, --only-object.\n");
    for (size_t i = 0; i < report.count; i++)
        cause_close(&report.causes[i]);
    free(report.causes);
}
