#include "policy/fallback/fallback.h"

#include <stdio.h>
#include <stdlib.h>

#include "policy/fallback/emit.h"
#include "policy/fallback/rewrite.h"

static int compare_kernels(const void *a, const void *b)
{
    return strcmp(((const struct fallback_kernel *)a)->symbol,
                  ((const struct fallback_kernel *)b)->symbol);
}

static const char *why_slower(const struct plan *plan, const struct ptx_form *form)
{
    switch (form->lowering) {
    case LOWER_ATOMIC:
        return atomic_needs_loop(&form->opcode, plan->target.arch, plan->force)
                   ? "its atomics are compare-and-swap loops, which retry when threads collide"
                   : NULL;
    case LOWER_WITH_LOCK:
        return "its 128-bit atomics take a lock";
    case LOWER_ASYNC_COPY:
        return "its copies to shared memory no longer overlap with its other work";
    case LOWER_HALF_MATH:
    case LOWER_FP8:
    case LOWER_DOT_PRODUCT:
        return "each operation on a narrow type now takes many instructions";
    case LOWER_MATCH:
    case LOWER_WARP_REDUCE:
        return "each match or redux now takes many shuffles";
    default:
        return NULL;
    }
}

static void name_form(char name[static 96], const struct ptx_form *form)
{
    snprintf(name, 96, "%.95s", form->opcode.text);
}

static bool judge_kernel(struct ptx_index *index, const struct plan *plan,
                         const struct ptx_symbol *symbol, struct fallback_kernel *kernel,
                         struct error *error)
{
    if (!(kernel->symbol = strndup((const char *)symbol->name.data, symbol->name.size)))
        return error_set(error, "out of memory while lowering PTX");
    if (!ptx_index_reach(index, symbol, error))
        return false;
    for (size_t i = 0; i < index->reached_use_count; i++) {
        const struct ptx_form *form = &index->forms[index->reached_uses[i].form];
        const enum form_action action = plan_action(plan, form);
        if (action == ACTION_REFUSE) {
            name_form(kernel->refused, form);
            kernel->lowered = 0;
            break;
        }
        if (action == ACTION_LOWER) {
            kernel->lowered += index->reached_uses[i].count;
            kernel->slower = kernel->slower ?: why_slower(plan, form);
        }
    }
    return true;
}

/* Only refused kernels reach such a function, since a kernel is judged by all that it reaches. */
static bool must_empty(const struct ptx_index *index, const struct plan *plan,
                       const struct ptx_symbol *function, const bool *refused)
{
    for (uint32_t i = 0; i < function->uses.count; i++) {
        if (plan_action(plan, &index->forms[index->uses[function->uses.first + i].form]) ==
            ACTION_REFUSE)
            return true;
    }
    for (uint32_t i = 0; i < function->links.count; i++) {
        const uint32_t id = index->links[function->links.first + i];
        if (index->symbols[id].kind == SYMBOL_KERNEL && refused[id])
            return true;
    }
    return false;
}

/* A kernel may reach a function in another file, and another file may launch it. */
static bool is_refused_in(const struct fallback *whole, struct span name)
{
    char *symbol = strndup((const char *)name.data, name.size);
    const struct fallback_kernel *kernel = symbol ? fallback_kernel(whole, symbol) : NULL;
    const bool refused = !symbol || (kernel && kernel->refused[0]);
    free(symbol);
    return refused;
}

static bool judge_symbols(struct ptx_index *index, const struct plan *plan,
                          const struct fallback *whole, bool *refused, struct fallback *out,
                          struct error *error)
{
    for (size_t i = 0; i < index->form_count && !out->refused[0]; i++) {
        if (plan_action(plan, &index->forms[i]) == ACTION_REFUSE &&
            strcmp(index->forms[i].opcode.text, PTX_LARGE_SHARED) != 0)
            name_form(out->refused, &index->forms[i]);
    }
    for (size_t id = 0; id < index->symbol_count; id++) {
        refused[id] = whole && index->symbols[id].kind == SYMBOL_KERNEL &&
                      is_refused_in(whole, index->symbols[id].name);
        if (!ptx_is_kernel(&index->symbols[id]))
            continue;
        struct fallback_kernel *kernel = &out->kernels[out->kernel_count++];
        if (!judge_kernel(index, plan, &index->symbols[id], kernel, error))
            return false;
        refused[id] |= kernel->refused[0] != '\0';
        if (!out->refused[0])
            memcpy(out->refused, kernel->refused, sizeof out->refused);
    }
    for (size_t id = 0; id < index->symbol_count; id++) {
        if (index->symbols[id].kind == SYMBOL_FUNCTION)
            refused[id] = must_empty(index, plan, &index->symbols[id], refused);
    }
    qsort(out->kernels, out->kernel_count, sizeof *out->kernels, compare_kernels);
    return true;
}

static bool run(struct span ptx, const struct fallback_request *request, bool writes,
                struct fallback *out, struct error *error)
{
    struct ptx_index index;
    struct plan plan = {0};
    if (!ptx_index_open(ptx, &index, error))
        return false;
    bool *refused = calloc(index.symbol_count + 1, sizeof *refused);
    out->kernels = calloc(index.symbol_count + 1, sizeof *out->kernels);
    const bool fine = refused && out->kernels
                          ? plan_make(&index, request, &plan, error) &&
                                judge_symbols(&index, &plan, request->whole, refused, out, error) &&
                                (!writes || rewrite_text(&index, &plan, refused, &out->ptx, error))
                          : error_set(error, "out of memory while lowering PTX");
    out->ptx_version = plan.version;
    out->target = plan_written_target(&plan);
    out->source_arch = plan.source_target.arch;
    free(refused);
    ptx_index_close(&index);
    if (!fine)
        fallback_close(out);
    return fine;
}

bool fallback_lower(struct span ptx, const struct fallback_request *request, struct fallback *out,
                    struct error *error)
{
    *out = (struct fallback){0};
    if (span_starts(ptx, JOINED_PTX_MARK))
        return error_set(error, "PTX files that are joined must be lowered one by one");
    return run(ptx, request, true, out, error);
}

bool fallback_judge_linked(const struct code_entry *files, size_t count,
                           struct fallback_request request, struct fallback *out,
                           struct error *error)
{
    *out = (struct fallback){0};
    struct code_entry joined = {.kind = CODE_PTX,
                                .codec = CODEC_JOINED,
                                .size = strlen(JOINED_PTX_MARK),
                                .parts = files,
                                .part_count = count};
    for (size_t i = 0; i < count; i++) {
        if (!module_can_unpack(&files[i], error))
            return false;
        joined.size += files[i].size;
    }
    struct text scratch = {0};
    struct span ptx;
    const bool ok =
        module_unpack(&joined, &scratch, &ptx, error) && run(ptx, &request, false, out, error);
    text_close(&scratch);
    return ok;
}

void fallback_say_cost(const struct fallback_kernel *kernel, struct text *out)
{
    if (kernel->slower)
        text_printf(out, "; it may be much slower, since %s", kernel->slower);
}

void fallback_close(struct fallback *fallback)
{
    if (!fallback)
        return;
    for (size_t i = 0; fallback->kernels && i < fallback->kernel_count; i++)
        free(fallback->kernels[i].symbol);
    free(fallback->kernels);
    text_close(&fallback->ptx);
    *fallback = (struct fallback){0};
}

const struct fallback_kernel *fallback_kernel(const struct fallback *fallback, const char *symbol)
{
    const struct fallback_kernel key = {.symbol = (char *)symbol};
    return fallback->kernel_count ? bsearch(&key, fallback->kernels, fallback->kernel_count,
                                            sizeof key, compare_kernels)
                                  : NULL;
}
