#include "policy/code/ptx/variables.h"

#include <stdlib.h>

/* strtod() would follow the locale of the program that we are in. */
static double parse_decimal(struct span text)
{
    long double value = 0;
    int64_t exponent = 0;
    bool after_point = false;
    size_t at = 0;
    for (; at < text.size && (text.data[at] | 0x20) != 'e'; at++) {
        if (text.data[at] == '.') {
            after_point = true;
        } else {
            value = value * 10 + (text.data[at] - '0');
            exponent -= after_point;
        }
    }
    int64_t written = 0;
    for (size_t i = at + 1; i < text.size && written < 1000; i++)
        written = text.data[i] >= '0' ? written * 10 + (text.data[i] - '0') : written;
    exponent += span_u8(text, at + 1) == '-' ? -written : written;
    long double scale = 1;
    for (int64_t i = min64(llabs(exponent), 400); i > 0; i--)
        scale *= 10;
    return (double)(exponent < 0 ? value / scale : value * scale);
}

static uint64_t float_bits(struct span number, bool negative, uint32_t size)
{
    const int letter = span_u8(number, 0) == '0' ? span_u8(number, 1) | 0x20 : 0;
    union {
        uint64_t bits;
        uint32_t narrow_bits;
        double wide;
        float narrow;
    } value = {0};
    if (letter == 'f' || letter == 'd')
        ptx_integer(number, &value.bits);
    else
        value.wide = parse_decimal(number);
    if (letter == 'f' && size == 8)
        value.wide = value.narrow;
    else if (letter != 'f' && size == 4)
        value.narrow = (float)value.wide;
    return (size == 4 ? value.narrow_bits : value.bits) ^ (uint64_t)negative << (size * 8 - 1);
}

/* Anything but a plain number with its sign is taken for an address. */
static uint64_t element_bits(struct span item, const struct ptx_declaration *variable)
{
    struct ptx_lexer lexer = ptx_lexer_on(item, 0);
    const bool negative = ptx_accept(&lexer, '-');
    if (lexer.token.kind != TOKEN_NUMBER)
        return 0;
    const struct span number = ptx_take(&lexer);
    uint64_t bits;
    if (lexer.token.kind != TOKEN_END)
        return 0;
    if (ptx_is(variable->type, ".f32") || ptx_is(variable->type, ".f64"))
        return float_bits(number, negative, variable->element_size);
    return !ptx_integer(number, &bits) ? 0 : negative ? 0 - bits : bits;
}

static void fill(const struct ptx_declaration *variable, uint8_t *bytes)
{
    const uint64_t size = variable->element_size, count = variable->size / size;
    struct ptx_lexer lexer = ptx_lexer_on(variable->initialiser, 0);
    for (uint64_t at = 0; at < count && !ptx_ended(&lexer);) {
        if (ptx_accept(&lexer, '}')) {
            at = (uint64_t)round_up((int64_t)at, (int64_t)variable->row); /* a row may stop short */
        } else if (!ptx_accept(&lexer, '{') && !ptx_accept(&lexer, ',')) {
            const struct span item = ptx_list_item(&lexer);
            const uint64_t bits = element_bits(item, variable);
            if (!item.size)
                break;
            memcpy(bytes + at++ * size, &bits, size < sizeof bits ? size : sizeof bits);
        }
    }
}

static bool is_variable(const struct ptx_symbol *symbol)
{
    return (symbol->kind == SYMBOL_GLOBAL || symbol->kind == SYMBOL_CONSTANT) &&
           symbol->is_defined && symbol->variable.element_size;
}

bool ptx_read_variables(const struct ptx_index *index, struct code_image *image,
                        struct error *error)
{
    size_t count = 0;
    uint64_t initial_bytes = 0;
    for (size_t id = 0; id < index->symbol_count; id++)
        count += is_variable(&index->symbols[id]);
    if (!count)
        return true;
    if (!(image->variables = calloc(count, sizeof *image->variables)))
        return error_set(error, "out of memory while reading PTX");
    for (size_t id = 0; id < index->symbol_count; id++) {
        const struct ptx_symbol *symbol = &index->symbols[id];
        if (!is_variable(symbol))
            continue;
        const struct ptx_declaration *declared = &symbol->variable;
        const bool has_initial = declared->initialiser.size && declared->size;
        if (has_initial && (initial_bytes += declared->size) > PTX_MAX_INITIAL_BYTES)
            return error_set(error, "PTX line %u: initialised variables take more than %s",
                             symbol->line, words_size(PTX_MAX_INITIAL_BYTES).text);
        struct code_variable *variable = &image->variables[image->variable_count++];
        *variable = (struct code_variable){
            .symbol = strndup((const char *)symbol->name.data, symbol->name.size),
            .size = declared->size,
            .initial = has_initial ? calloc(1, declared->size) : NULL,
            .is_constant = symbol->kind == SYMBOL_CONSTANT,
            .is_managed = declared->is_managed};
        if (!variable->symbol || (has_initial && !variable->initial))
            return error_set(error, "out of memory while reading PTX");
        if (has_initial)
            fill(declared, variable->initial);
    }
    return true;
}
