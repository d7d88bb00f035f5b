#include "shim/cli/output/verdict_table.h"

#include "shim/cli/output/overview.h"
#include "shim/common/record/escape.h"

enum {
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

static void put_result(const struct layout *layout, enum result result, const char *word)
{
    if (layout->colour)
        text_printf(layout->out, "\033[%sm%s\033[0m", colours[result], word);
    else
        text_puts(layout->out, word);
}

static void put_remark(struct text *out, const char *heading, const char *words)
{
    if (!heading || !words)
        return;
    text_puts(out, "  ");
    escape_terminal(out, heading);
    text_puts(out, ": ");
    escape_terminal(out, words);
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
        put_result(layout, verdict->result, result_name(verdict->result));
        if (verdict->reason && *verdict->reason) {
            pad(out, result_name(verdict->result), layout->result_width);
            escape_terminal(out, input && i && verdicts_agree(verdict, verdict - 1)
                                     ? "the same"
                                     : verdict->reason);
        }
        text_puts(out, "\n");
    }
    put_remark(out, "not seen", row.items[0].unseen);
}

/* With no name, the heading. */
static void put_matrix_line(const struct layout *layout, struct verdict_list row, const char *name,
                            size_t width)
{
    const char *last = name ? name : "";
    escape_terminal(layout->out, last);
    for (size_t i = 0; i < row.count; i++) {
        pad(layout->out, last, width);
        last = name ? overview_cell(&row.items[i]) : row.items[i].device;
        if (name)
            put_result(layout, row.items[i].result, last);
        else
            escape_terminal(layout->out, last);
        width = wider(strlen("unknown"), row.items[i].device);
    }
    text_puts(layout->out, "\n");
}

/* Under each name, every reason once, with its devices. */
static void put_reasons(struct text *out, struct overview overview)
{
    struct text name = {0}, heading = {0}, remarks = {0};
    const char *gap = "\n";
    for (struct verdict_list row; overview_next(&overview, &row);) {
        text_clear(&remarks);
        for (size_t i = 0; i < row.count; i++)
            put_remark(&remarks, overview_remark(&heading, row, i), row.items[i].reason);
        put_remark(&remarks, "not seen", row.items[0].unseen);
        if (!remarks.size)
            continue;
        text_puts(out, gap);
        escape_terminal(out, overview_name(&name, &overview, row));
        text_printf(out, "\n%s", remarks.data);
        out->failed |= name.failed || heading.failed || remarks.failed;
        gap = "";
    }
    text_close(&name);
    text_close(&heading);
    text_close(&remarks);
}

static void put_matrix(const struct layout *layout, struct overview overview)
{
    struct verdict_list row, heading = {0};
    struct text name = {0};
    size_t name_width = 0;
    for (struct overview rest = overview; overview_next(&rest, &row);)
        name_width = wider(name_width, overview_name(&name, &overview, row));
    for (struct overview rest = overview; overview_next(&rest, &row);) {
        text_puts(layout->out, heading.count || overview.with_inputs ? "" : "\n");
        if (!rows_have_same_devices(heading, row))
            put_matrix_line(layout, heading = row, NULL, name_width);
        put_matrix_line(layout, row, overview_name(&name, &overview, row), name_width);
    }
    layout->out->failed |= name.failed;
    text_close(&name);
    put_reasons(layout->out, overview);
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
        if (!verdict_is_part(row.items) && (inputs == 1 || !row.items[0].input))
            put_lines(&layout, row);
    put_matrix(&layout, overview_of(verdicts, inputs > 1));
}
