#include "shim/cli/output/verdict_table.h"

#include "shim/common/record/escape.h"
#include "shim/common/system/path.h"

enum {
    LISTED_INPUTS = 5, /* more make a matrix */
    GAP = 2
};

static const char *const colours[RESULT_COUNT] = {
    [RESULT_OK] = "32", [RESULT_UNKNOWN] = "33", [RESULT_FAILS] = "1;31"};

struct layout {
    struct text *out;
    bool colour;
    size_t device_width;
    size_t result_width;
};

/* The columns that a name takes once it is escaped, counting one for each character. */
static size_t width_of(const char *name)
{
    struct text shown = {0};
    size_t width = 0;
    escape_terminal(&shown, name);
    for (size_t i = 0; i < shown.size; i++)
        width += (shown.data[i] & 0xc0) != 0x80;
    text_close(&shown);
    return width;
}

static size_t wider(size_t width, const char *name)
{
    const size_t own = width_of(name);
    return own > width ? own : width;
}

/* From the end of `name` to the next column. */
static void pad(struct text *out, const char *name, size_t width)
{
    text_printf(out, "%*s", (int)(wider(width, name) - width_of(name) + GAP), "");
}

static void put_result(const struct layout *layout, enum result result)
{
    if (layout->colour)
        text_printf(layout->out, "\033[%sm%s\033[0m", colours[result], result_name(result));
    else
        text_puts(layout->out, result_name(result));
}

static bool says_the_same(const struct verdict_record *a, const struct verdict_record *b)
{
    return a->result == b->result && a->reason && b->reason && strcmp(a->reason, b->reason) == 0;
}

static void put_unseen(struct text *out, const char *name, const char *unseen)
{
    if (!unseen)
        return;
    text_puts(out, name ? "  not seen in " : "  not seen");
    escape_terminal(out, name ? name : "");
    text_puts(out, ": ");
    escape_terminal(out, unseen);
    text_puts(out, "\n");
}

static void put_lines(const struct layout *layout, struct verdict_list row)
{
    struct text *out = layout->out;
    const char *input = row.items[0].input;
    if (input) {
        escape_terminal(out, input);
        text_puts(out, "\n");
    }
    for (size_t i = 0; i < row.count; i++) {
        const struct verdict_record *verdict = &row.items[i];
        text_puts(out, input ? "  " : "");
        escape_terminal(out, verdict->device);
        pad(out, verdict->device, layout->device_width);
        put_result(layout, verdict->result);
        if (verdict->reason && *verdict->reason) {
            pad(out, result_name(verdict->result), layout->result_width);
            escape_terminal(out, input && i && says_the_same(verdict, verdict - 1)
                                     ? "the same"
                                     : verdict->reason);
        }
        text_puts(out, "\n");
    }
    put_unseen(out, NULL, row.items[0].unseen);
}

/* Each reason why a row does not pass, once, with its devices. */
static void put_reasons(struct text *out, const char *name, struct verdict_list row)
{
    for (size_t i = 0; i < row.count; i++) {
        const struct verdict_record *verdict = &row.items[i];
        size_t earlier = 0, alike = 0;
        for (size_t k = 0; k < row.count; k++) {
            earlier += k < i && says_the_same(verdict, &row.items[k]);
            alike += says_the_same(verdict, &row.items[k]);
        }
        if (verdict->result == RESULT_OK || earlier || !alike)
            continue;
        text_puts(out, "  ");
        escape_terminal(out, name);
        for (size_t k = i; alike < row.count && k < row.count; k++) {
            if (says_the_same(verdict, &row.items[k])) {
                text_puts(out, k == i ? " on " : ", ");
                escape_terminal(out, row.items[k].device);
            }
        }
        text_puts(out, ": ");
        escape_terminal(out, verdict->reason);
        text_puts(out, "\n");
    }
    put_unseen(out, name, row.items[0].unseen);
}

static const char *name_of(const struct verdict_record *verdict)
{
    return verdict->package ? path_base(verdict->package) : verdict->input;
}

/* A matrix has the packages, and the inputs too if those get no lines of their own. */
static bool is_in_matrix(const struct verdict_record *verdict, bool with_inputs)
{
    return verdict->input && !verdict->library && (verdict->package || with_inputs);
}

static bool have_same_devices(struct verdict_list a, struct verdict_list b)
{
    for (size_t i = 0; a.count == b.count && i < a.count; i++)
        if (strcmp(a.items[i].device, b.items[i].device) != 0)
            return false;
    return a.count == b.count;
}

static void put_matrix_line(const struct layout *layout, struct verdict_list row, size_t name_width,
                            bool is_heading)
{
    const char *last = is_heading ? "" : name_of(row.items);
    size_t width = name_width;
    escape_terminal(layout->out, last);
    for (size_t i = 0; i < row.count; i++) {
        pad(layout->out, last, width);
        last = is_heading ? row.items[i].device : result_name(row.items[i].result);
        if (is_heading)
            escape_terminal(layout->out, last);
        else
            put_result(layout, row.items[i].result);
        width = wider(strlen("unknown"), row.items[i].device);
    }
    text_puts(layout->out, "\n");
}

static void put_matrix(const struct layout *layout, struct verdict_list verdicts, bool with_inputs)
{
    struct verdict_list row, heading = {0};
    size_t name_width = 0;
    for (struct verdict_list rest = verdicts; verdict_next_row(&rest, &row);)
        if (is_in_matrix(row.items, with_inputs))
            name_width = wider(name_width, name_of(row.items));
    for (struct verdict_list rest = verdicts; verdict_next_row(&rest, &row);) {
        if (!is_in_matrix(row.items, with_inputs))
            continue;
        text_puts(layout->out, heading.count || with_inputs ? "" : "\n");
        if (!have_same_devices(heading, row))
            put_matrix_line(layout, heading = row, name_width, true);
        put_matrix_line(layout, row, name_width, false);
    }
    for (struct verdict_list rest = verdicts; verdict_next_row(&rest, &row);)
        if (is_in_matrix(row.items, with_inputs))
            put_reasons(layout->out, name_of(row.items), row);
}

void verdict_table_write(struct text *out, struct verdict_list verdicts, bool colour)
{
    struct layout layout = {.out = out, .colour = colour};
    struct verdict_list row;
    size_t inputs = 0;
    for (struct verdict_list rest = verdicts; verdict_next_row(&rest, &row);) {
        if (verdict_is_part(row.items))
            continue;
        inputs += row.items[0].input != NULL;
        for (size_t i = 0; i < row.count; i++) {
            layout.device_width = wider(layout.device_width, row.items[i].device);
            layout.result_width = wider(layout.result_width, result_name(row.items[i].result));
        }
    }
    for (struct verdict_list rest = verdicts; verdict_next_row(&rest, &row);)
        if (!verdict_is_part(row.items) && (inputs <= LISTED_INPUTS || !row.items[0].input))
            put_lines(&layout, row);
    put_matrix(&layout, verdicts, inputs > LISTED_INPUTS);
}
