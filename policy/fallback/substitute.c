#include "policy/fallback/substitute.h"

#include <inttypes.h>

/* String literals, math tables and the like: each module has its own, and nobody writes them. */
static bool is_compilers_own(const char *symbol)
{
    return symbol[0] == '$' || strncmp(symbol, "__", 2) == 0 || strpbrk(symbol, "$.") ||
           (strstr(symbol, "_INTERNAL_") && (strstr(symbol, "4cuda") || strstr(symbol, "6thrust")));
}

static bool has_variable(const struct code_image *image, const char *symbol)
{
    for (size_t i = 0; i < image->variable_count; i++) {
        if (strcmp(image->variables[i].symbol, symbol) == 0)
            return true;
    }
    return false;
}

bool substitute_fits(const struct code_image *original_image, const struct code_kernel *original,
                     const struct code_image *substitute_image,
                     const struct code_kernel *substitute, struct error *error)
{
    if (substitute->parameter_count != original->parameter_count)
        return error_set(error, "it takes %zu parameters and the original %zu",
                         substitute->parameter_count, original->parameter_count);
    for (size_t i = 0; i < original->parameter_count; i++) {
        const struct kernel_parameter ours = substitute->parameters[i];
        const struct kernel_parameter theirs = original->parameters[i];
        if (ours.offset != theirs.offset || ours.size != theirs.size)
            return error_set(error,
                             "its parameter %zu is %" PRIu32 " bytes at offset %" PRIu32
                             " and the original's %" PRIu32 " bytes at offset %" PRIu32,
                             i + 1, ours.size, ours.offset, theirs.size, theirs.offset);
    }
    for (size_t i = 0; i < substitute_image->variable_count; i++) {
        const char *symbol = substitute_image->variables[i].symbol;
        if (!is_compilers_own(symbol) && has_variable(original_image, symbol))
            return error_set(error,
                             "its file uses the original module's variable %s, and would see only "
                             "a copy of its own",
                             symbol);
    }
    return true;
}

void substitute_write_hollow(const struct code_image *image, struct text *out)
{
    text_puts(out, ".version 6.0\n.target sm_50\n.address_size 64\n");
    for (size_t i = 0; i < image->variable_count; i++) {
        const struct code_variable *variable = &image->variables[i];
        if (!variable->size || strpbrk(variable->symbol, "$."))
            continue;
        text_printf(out, ".visible %s .align 16 .b8 %s[%" PRIu64 "]",
                    variable->is_constant  ? ".const"
                    : variable->is_managed ? ".global .attribute(.managed)"
                                           : ".global",
                    variable->symbol, variable->size);
        for (uint64_t at = 0; variable->initial && at < variable->size; at++)
            text_printf(out, "%s%u", at ? "," : " = {", variable->initial[at]);
        text_puts(out, variable->initial ? "};\n" : ";\n");
    }
}
