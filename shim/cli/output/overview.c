#include "shim/cli/output/overview.h"

#include "shim/cli/common/string_table.h"
#include "shim/common/system/path.h"

bool overview_next(struct overview *overview, struct verdict_list *row)
{
    while (verdict_next_row(&overview->rest, row)) {
        const struct verdict_record *verdict = row->items;
        if (verdict->input && !verdict->library && (verdict->package || overview->with_inputs))
            return true;
    }
    return false;
}

const char *overview_name(struct text *name, const struct overview *overview,
                          struct verdict_list row)
{
    const char *path = row.items->package ? path_base(row.items->package) : row.items->input;
    const char *base = path_base(path), *ending = strrchr(base, '.');
    const char *version = strchr(base, '-'), *tags = version ? strchr(version + 1, '-') : NULL;
    text_clear(name);
    if (overview->drops_tags && tags && ending && strcmp(ending, ".whl") == 0)
        text_append(name, base, (size_t)(tags - base));
    else
        text_puts(name, path);
    return text_string(name);
}

struct overview overview_of(struct verdict_list verdicts, bool with_inputs)
{
    struct overview trial = {verdicts, with_inputs, true};
    struct string_table names = {0};
    struct text name = {0};
    struct verdict_list row;
    bool are_distinct = true;
    for (size_t rows = 0, number; are_distinct && overview_next(&trial, &row); rows++)
        are_distinct =
            string_table_add(&names, overview_name(&name, &trial, row), &number) && number == rows;
    text_close(&name);
    string_table_close(&names);
    return (struct overview){verdicts, with_inputs, are_distinct};
}

const char *overview_cell(const struct verdict_record *verdict)
{
    return verdict->result == RESULT_OK && verdict->caveat ? "ok*" : result_name(verdict->result);
}

bool verdicts_agree(const struct verdict_record *a, const struct verdict_record *b)
{
    return a->result == b->result && a->reason && b->reason && strcmp(a->reason, b->reason) == 0;
}

const char *overview_remark(struct text *heading, struct verdict_list row, size_t index)
{
    const struct verdict_record *verdict = &row.items[index];
    size_t alike = 0;
    for (size_t i = 0; i < row.count; i++) {
        if (i < index && verdicts_agree(verdict, &row.items[i]))
            return NULL;
        alike += verdicts_agree(verdict, &row.items[i]);
    }
    if (!alike || (verdict->result == RESULT_OK && !verdict->caveat))
        return NULL;
    text_clear(heading);
    text_puts(heading, overview_cell(verdict));
    if (alike == row.count && alike > 1)
        text_puts(heading, " on all");
    for (size_t i = index; (alike < row.count || alike == 1) && i < row.count; i++)
        if (verdicts_agree(verdict, &row.items[i]))
            text_printf(heading, "%s%s", i == index ? " on " : ", ", row.items[i].device);
    return text_string(heading);
}

bool rows_have_same_devices(struct verdict_list a, struct verdict_list b)
{
    for (size_t i = 0; a.count == b.count && i < a.count; i++)
        if (strcmp(a.items[i].device, b.items[i].device) != 0)
            return false;
    return a.count == b.count;
}
