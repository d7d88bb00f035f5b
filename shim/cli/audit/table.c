#include "shim/cli/audit/table.h"

#include "policy/base/array.h"
#include "policy/base/vendor.h"
#include "shim/common/record/escape.h"

enum {
    /* Past this, libraries that run natively everywhere are counted and not listed. */
    SCREEN_ROWS = 12,
    GAP = 2
};

static const struct {
    const char *word;
    const char *colour; /* an SGR parameter */
    const char *meaning;
} cell_styles[CELL_COUNT] = {
    [SUPPORT_NATIVE] = {"native", "32", NULL},
    [SUPPORT_JIT] = {"JIT", "36", "compiled from PTX at start-up"},
    [SUPPORT_FALLBACK] = {"fallback", "35", "runs with --fallback auto"},
    [SUPPORT_UNKNOWN] = {"unknown", "33", "not all could be read"},
    [SUPPORT_PARTIAL] = {"in part", "33", "some kernels are missing or empty"},
    [SUPPORT_FAILS] = {"FAILS", "1;31", NULL},
    [CELL_NOT_MEANT] = {"-", "2", "meant for another GPU"},
};

struct layout {
    struct device_list devices;
    size_t folder; /* the length of the folder that all the rows share */
    size_t name_width;
    size_t widths[AUDIT_DEVICES];
    bool used[CELL_COUNT];
    bool colour;
};

bool table_add(struct table *table, const char *object, const uint8_t *cells, size_t count)
{
    if (!ARRAY_RESERVE(table->rows, table->capacity, table->count + 1))
        return false;
    struct table_row *row = &table->rows[table->count];
    *row = (struct table_row){.object = strdup(object)};
    memcpy(row->cells, cells, count);
    table->count += row->object != NULL;
    return row->object != NULL;
}

void table_close(struct table *table)
{
    for (size_t i = 0; i < table->count; i++)
        free(table->rows[i].object);
    free(table->rows);
    *table = (struct table){0};
}

static bool is_listed(const struct table *table, const struct table_row *row)
{
    static const uint8_t all_native[AUDIT_DEVICES] = {SUPPORT_NATIVE};
    return table->count <= SCREEN_ROWS || memcmp(row->cells, all_native, sizeof all_native) != 0;
}

static size_t shared_folder(const struct table *table)
{
    const char *first = table->rows[0].object;
    size_t length = strlen(first);
    for (size_t i = 1; i < table->count; i++)
        while (strncmp(first, table->rows[i].object, length) != 0)
            length--;
    while (length && first[length - 1] != '/')
        length--;
    return length;
}

static size_t wider(size_t width, const char *word)
{
    return strlen(word) > width ? strlen(word) : width;
}

static void measure(const struct table *table, struct layout *layout)
{
    layout->folder = shared_folder(table);
    for (size_t i = 0; i < layout->devices.count; i++)
        layout->widths[i] = strlen(layout->devices.items[i].id);
    for (const struct table_row *row = table->rows; row < table->rows + table->count; row++) {
        if (!is_listed(table, row))
            continue;
        layout->name_width = wider(layout->name_width, row->object + layout->folder);
        for (size_t i = 0; i < layout->devices.count; i++) {
            layout->widths[i] = wider(layout->widths[i], cell_styles[row->cells[i]].word);
            layout->used[row->cells[i]] = true;
        }
    }
}

/* With no row, the heading. */
static void put_row(const struct layout *layout, const struct table_row *row, struct text *out)
{
    const char *name = row ? row->object + layout->folder : "";
    size_t pad = layout->name_width - strlen(name);
    escape_terminal(out, name);
    for (size_t i = 0; i < layout->devices.count; i++) {
        const char *word = row ? cell_styles[row->cells[i]].word : layout->devices.items[i].id;
        text_printf(out, "%*s", (int)(pad + GAP), "");
        if (layout->colour)
            text_printf(out, "\033[%sm", row ? cell_styles[row->cells[i]].colour : "1");
        escape_terminal(out, word);
        text_puts(out, layout->colour ? "\033[0m" : "");
        pad = layout->widths[i] - strlen(word);
    }
    text_puts(out, "\n");
}

static size_t put_rows(const struct table *table, const struct layout *layout, bool vendor,
                       struct text *out)
{
    size_t count = 0;
    for (const struct table_row *row = table->rows; row < table->rows + table->count; row++) {
        if (vendor_library(row->object) != vendor || !is_listed(table, row))
            continue;
        if (!count++ && vendor)
            text_puts(out, "NVIDIA's libraries, which choose among their kernels by GPU:\n");
        put_row(layout, row, out);
    }
    return count;
}

void table_write(const struct table *table, struct device_list devices, bool colour,
                 struct text *out)
{
    if (!table->count)
        return;
    struct layout layout = {.devices = devices, .colour = colour};
    measure(table, &layout);
    put_row(&layout, NULL, out);
    size_t listed = put_rows(table, &layout, false, out);
    listed += put_rows(table, &layout, true, out);
    if (listed < table->count)
        text_printf(out, "%zu%s run natively on all of these\n", table->count - listed,
                    listed ? " more" : " libraries");
    for (size_t i = 0; i < CELL_COUNT; i++)
        if (layout.used[i] && cell_styles[i].meaning)
            text_printf(out, "  %s: %s\n", cell_styles[i].word, cell_styles[i].meaning);
    text_puts(out, "\n");
}
