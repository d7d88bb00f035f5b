#include "policy/fallback/fallback.h"

#include <stdio.h>
#include <stdlib.h>

#include "policy/fallback/rewrite.h"

static int compare_kernels(const void *a, const void *b)
{
    return strcmp(((const struct fallback_kernel *)a)->symbol,
                  ((const struct fallback_kernel *)b)->symbol);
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
            snprintf(kernel->refused, sizeof kernel->refused, "%.*s",
                     (int)sizeof kernel->refused - 1, form->opcode.text);
            kernel->lowered = 0;
            break;
        }
        kernel->lowered += action == ACTION_LOWER ? index->reached_uses[i].count : 0;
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

static bool judge_symbols(struct ptx_index *index, const struct plan *plan, bool *refused,
                          struct fallback *out, struct error *error)
{
    for (size_t id = 0; id < index->symbol_count; id++) {
        if (!ptx_is_kernel(&index->symbols[id]))
            continue;
        struct fallback_kernel *kernel = &out->kernels[out->kernel_count++];
        if (!judge_kernel(index, plan, &index->symbols[id], kernel, error))
            return false;
        refused[id] = kernel->refused[0] != '\0';
    }
    for (size_t id = 0; id < index->symbol_count; id++) {
        if (index->symbols[id].kind == SYMBOL_FUNCTION)
            refused[id] = must_empty(index, plan, &index->symbols[id], refused);
    }
    qsort(out->kernels, out->kernel_count, sizeof *out->kernels, compare_kernels);
    return true;
}

bool fallback_lower(struct span ptx, const struct fallback_request *request, struct fallback *out,
                    struct error *error)
{
    struct ptx_index index;
    struct plan plan = {0};
    *out = (struct fallback){0};
    if (!ptx_index_open(ptx, &index, error))
        return false;
    bool *refused = calloc(index.symbol_count + 1, sizeof *refused);
    out->kernels = calloc(index.symbol_count + 1, sizeof *out->kernels);
    const bool fine = refused && out->kernels
                          ? plan_make(&index, request, &plan, error) &&
                                judge_symbols(&index, &plan, refused, out, error) &&
                                rewrite_text(&index, &plan, refused, &out->ptx, error)
                          : error_set(error, "out of memory while lowering PTX");
    out->ptx_version = plan.version;
    out->target = plan.target;
    free(refused);
    ptx_index_close(&index);
    if (!fine)
        fallback_close(out);
    return fine;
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
