/*
 * One pass over a PTX text, for the reader and the rewriter: its functions and variables, the
 * forms that each function uses, and the call graph. An index borrows the text.
 */
#pragma once

#include "policy/code/ptx/isa.h"
#include "policy/code/ptx/names.h"
#include "policy/code/ptx/parser.h"

enum {
    PTX_MAX_BYTES = 512 << 20,
    PTX_MAX_FORMS = 16384,  /* distinct opcodes */
    PTX_MAX_STEPS = 1 << 27 /* calls followed and forms gathered, over all kernels */
};

enum ptx_symbol_kind {
    SYMBOL_KERNEL,
    SYMBOL_FUNCTION,
    SYMBOL_GLOBAL,
    SYMBOL_CONSTANT,
    SYMBOL_SHARED,
    SYMBOL_OTHER
};

/* A run of `uses` or `links`. */
struct ptx_range {
    uint32_t first, count;
};

struct ptx_use {
    uint32_t form;
    uint32_t count;
};

struct ptx_symbol {
    struct span name;
    enum ptx_symbol_kind kind;
    bool is_defined;
    bool address_taken;
    uint32_t line;
    uint64_t shared_bytes; /* its own size, or that of a function's own variables */

    struct ptx_declaration variable;

    struct span text; /* a function's header and body */
    struct span parameters, directives;
    struct ptx_range uses;  /* atomics, and forms that not every target has */
    struct ptx_range links; /* callees, kernels that it names, and shared variables */
    uint32_t instructions, fp64_instructions;
    bool has_effect, calls, calls_indirectly, has_generic_atomic, has_cas;
    bool has_atomic, has_trap, has_poll, reads_grid_size;
};

struct ptx_index {
    struct span text; /* without closing NULs */
    int32_t version;
    struct code_target target;
    bool has_64_bit_addresses;

    struct ptx_symbol *symbols; /* in the order first declared */
    size_t symbol_count;
    struct ptx_form *forms;
    size_t form_count;
    struct ptx_use *uses;
    uint32_t *links;

    /* What ptx_index_reach() found. */
    uint32_t *reached;
    size_t reached_count;
    struct ptx_use *reached_uses;
    size_t reached_use_count;

    /* Private. */
    struct ptx_names symbol_names, form_names;
    size_t use_count, link_count;
    size_t symbol_capacity, form_capacity, use_capacity, link_capacity, place_capacity;
    uint32_t *places; /* by form: where it was last put in a list of uses */
    uint32_t *visits; /* by symbol: the last search that reached it */
    uint32_t search;
    uint64_t steps;
};

/* On failure there is nothing to close. */
bool ptx_index_open(struct span text, struct ptx_index *index, struct error *error);
void ptx_index_close(struct ptx_index *index);

/* NULL if there is none. */
const struct ptx_symbol *ptx_index_symbol(const struct ptx_index *index, struct span name);
const struct ptx_form *ptx_index_form(const struct ptx_index *index, struct span word,
                                      size_t operand_count);

/*
 * Fills `reached` with a function and all that it may call, and `reached_uses` with their forms,
 * each once, in the order met. An indirect call may reach any function whose address is taken.
 */
bool ptx_index_reach(struct ptx_index *index, const struct ptx_symbol *function,
                     struct error *error);

/* Private: adds to the list that runs from `first` to `*end`, which must have space for one more.
 */
void ptx_index_add_use(struct ptx_index *index, struct ptx_use *list, size_t first, size_t *end,
                       struct ptx_use use);

static inline bool ptx_is_kernel(const struct ptx_symbol *symbol)
{
    return symbol->kind == SYMBOL_KERNEL && symbol->is_defined;
}
