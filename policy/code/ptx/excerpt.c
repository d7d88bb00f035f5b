#include "policy/code/ptx/excerpt.h"

#include <stdlib.h>

struct selection {
    bool *is_kept; /* by symbol */
    uint32_t *kept;
    size_t count;
};

static void keep(struct selection *selection, uint32_t id)
{
    if (!selection->is_kept[id])
        selection->kept[selection->count++] = id;
    selection->is_kept[id] = true;
}

static void select_symbols(const struct ptx_index *index, const struct ptx_symbol *kernel,
                           struct selection *selection)
{
    for (uint32_t id = 0; id < index->symbol_count; id++) {
        /* An alias has no text to leave out, and needs the function that it stands for. */
        const struct ptx_symbol *symbol = &index->symbols[id];
        if (symbol == kernel || symbol->address_taken || !symbol->text.size)
            keep(selection, id);
    }
    for (size_t at = 0; at < selection->count; at++) {
        const struct ptx_range links = index->symbols[selection->kept[at]].links;
        for (uint32_t i = 0; i < links.count; i++)
            keep(selection, index->links[links.first + i]);
    }
}

struct definition {
    struct span text;
    bool is_kept;
};

static int compare_places(const void *a, const void *b)
{
    const uint8_t *first = ((const struct definition *)a)->text.data;
    const uint8_t *second = ((const struct definition *)b)->text.data;
    return (first > second) - (first < second);
}

/* What lies between two definitions. ptxas refuses a prototype whose body was left out. */
static void copy_between(const struct ptx_index *index, const bool *is_kept, const uint8_t *from,
                         const uint8_t *to, struct text *out)
{
    struct ptx_parser parser = ptx_parser_on(span_of(from, (size_t)(to - from)), 1);
    struct ptx_statement statement;
    while (ptx_next(&parser, &statement, NULL) && statement.kind != PTX_END) {
        const struct ptx_symbol *declared =
            statement.kind == PTX_FUNCTION ? ptx_index_symbol(index, statement.name) : NULL;
        if (declared && !is_kept[declared - index->symbols]) {
            text_append(out, from, (size_t)(statement.text.data - from));
            from = statement.text.data + statement.text.size;
        }
    }
    text_append(out, from, (size_t)(to - from));
}

/* `definitions` has a place for each symbol. */
static void copy_kept(const struct ptx_index *index, const bool *is_kept,
                      struct definition *definitions, struct text *out)
{
    size_t count = 0;
    for (size_t id = 0; id < index->symbol_count; id++) {
        if (index->symbols[id].text.size)
            definitions[count++] = (struct definition){index->symbols[id].text, is_kept[id]};
    }
    qsort(definitions, count, sizeof *definitions, compare_places);
    const uint8_t *from = index->text.data;
    for (size_t i = 0; i < count; i++) {
        const struct span text = definitions[i].text;
        copy_between(index, is_kept, from, text.data, out);
        if (definitions[i].is_kept)
            text_append(out, text.data, text.size);
        from = text.data + text.size;
    }
    copy_between(index, is_kept, from, index->text.data + index->text.size, out);
}

bool ptx_excerpt(const struct ptx_index *index, const struct ptx_symbol *kernel, struct text *out)
{
    /* The tables of `nvcc -G` name labels in every function. */
    static const char debug_tables[] = ".debug_info";
    if (memmem(index->text.data, index->text.size, debug_tables, strlen(debug_tables))) {
        text_append(out, index->text.data, index->text.size);
        return !out->failed;
    }
    struct selection selection = {calloc(index->symbol_count, sizeof(bool)),
                                  calloc(index->symbol_count, sizeof(uint32_t)), 0};
    struct definition *definitions = calloc(index->symbol_count, sizeof *definitions);
    const bool has_memory = selection.is_kept && selection.kept && definitions;
    if (has_memory) {
        select_symbols(index, kernel, &selection);
        copy_kept(index, selection.is_kept, definitions, out);
    }
    free(definitions);
    free(selection.kept);
    free(selection.is_kept);
    return has_memory && !out->failed;
}
