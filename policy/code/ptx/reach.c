/* What a function of an index may call, and the forms that all of them use. */
#include "policy/code/ptx/index.h"

enum {
    SMALL_SHARED = 48 << 10
};

void ptx_index_add_use(struct ptx_index *index, struct ptx_use *list, size_t first, size_t *end,
                       struct ptx_use use)
{
    uint32_t *place = &index->places[use.form];
    if (*place < first || *place >= *end || list[*place].form != use.form) {
        *place = (uint32_t)(*end)++;
        list[*place] = (struct ptx_use){use.form, 0};
    }
    list[*place].count += use.count;
}

static void visit(struct ptx_index *index, uint32_t id)
{
    index->steps++;
    if (index->visits[id] != index->search) {
        index->visits[id] = index->search;
        index->reached[index->reached_count++] = id;
    }
}

bool ptx_index_reach(struct ptx_index *index, const struct ptx_symbol *function,
                     struct error *error)
{
    bool indirect = false;
    uint64_t shared_bytes = 0;
    index->search++;
    index->reached_count = index->reached_use_count = 0;
    visit(index, (uint32_t)(function - index->symbols));
    for (size_t at = 0; at < index->reached_count; at++) {
        const struct ptx_symbol *symbol = &index->symbols[index->reached[at]];
        shared_bytes += symbol->shared_bytes;
        for (uint32_t i = 0; i < symbol->links.count; i++)
            visit(index, index->links[symbol->links.first + i]);
        for (uint32_t i = 0; i < symbol->uses.count; i++, index->steps++)
            ptx_index_add_use(index, index->reached_uses, 0, &index->reached_use_count,
                              index->uses[symbol->uses.first + i]);
        if (!symbol->calls_indirectly || indirect)
            continue;
        indirect = true;
        for (uint32_t id = 0; id < index->symbol_count; id++, index->steps++) {
            if (index->symbols[id].kind == SYMBOL_FUNCTION && index->symbols[id].address_taken)
                visit(index, id);
        }
    }
    /* Only a target with a suffix can exceed 48 KiB. Elsewhere, a larger sum is too high. */
    if (index->target.suffix && shared_bytes > SMALL_SHARED) {
        const uint32_t form = ptx_names_find(
            &index->form_names, span_of(PTX_LARGE_SHARED, strlen(PTX_LARGE_SHARED)), 0);
        ptx_index_add_use(index, index->reached_uses, 0, &index->reached_use_count,
                          (struct ptx_use){form, 1});
    }
    return index->steps <= PTX_MAX_STEPS ||
           error_set(error, "the PTX's calls take more than %d steps to follow", PTX_MAX_STEPS);
}
