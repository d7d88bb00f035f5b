#include "shim/cli/output/verdict_table.h"

#include "shim/common/record/escape.h"

static const char *const colours[RESULT_COUNT] = {
    [RESULT_OK] = "32", [RESULT_UNKNOWN] = "33", [RESULT_FAILS] = "1;31"};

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

void verdict_table_write(struct text *out, struct verdict_list verdicts, bool colour)
{
    size_t device_width = 0, result_width = 0;
    for (size_t i = 0; i < verdicts.count; i++) {
        const size_t device = width_of(verdicts.items[i].device);
        const size_t result = strlen(result_name(verdicts.items[i].result));
        device_width = device > device_width ? device : device_width;
        result_width = result > result_width ? result : result_width;
    }
    for (size_t i = 0; i < verdicts.count; i++) {
        const struct verdict_record *verdict = &verdicts.items[i];
        const char *result = result_name(verdict->result);
        if (verdict->input && (!i || !verdict_same_input(verdict, verdict - 1))) {
            escape_terminal(out, verdict->input);
            text_puts(out, "\n");
        }
        text_puts(out, verdict->input ? "  " : "");
        escape_terminal(out, verdict->device);
        text_printf(out, "%*s  ", (int)(device_width - width_of(verdict->device)), "");
        if (colour)
            text_printf(out, "\033[%sm%s\033[0m", colours[verdict->result], result);
        else
            text_puts(out, result);
        if (verdict->reason && *verdict->reason) {
            text_printf(out, "%*s  ", (int)(result_width - strlen(result)), "");
            escape_terminal(out, verdict->reason);
        }
        text_puts(out, "\n");
    }
}
