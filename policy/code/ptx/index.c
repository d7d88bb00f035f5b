#include "policy/code/ptx/index.h"

#include "policy/base/array.h"
#include "policy/base/lanes.h"

enum {
    SMALL_PARAMETERS = 4096
};

static bool no_memory(struct error *error)
{
    return error_set(error, "out of memory while reading PTX");
}

static struct span span_of_string(const char *string)
{
    return span_of(string, strlen(string));
}

const struct ptx_symbol *ptx_index_symbol(const struct ptx_index *index, struct span name)
{
    const uint32_t id = ptx_names_find(&index->symbol_names, name, 0);
    return id == PTX_NO_NAME ? NULL : &index->symbols[id];
}

const struct ptx_form *ptx_index_form(const struct ptx_index *index, struct span word,
                                      size_t operand_count)
{
    const uint32_t id = ptx_names_find(&index->form_names, word, (uint32_t)operand_count);
    return id == PTX_NO_NAME ? NULL : &index->forms[id];
}

/* These two return NULL on failure. What they return lasts until they are next called. */
static struct ptx_symbol *declare(struct ptx_index *index, struct span name,
                                  enum ptx_symbol_kind kind, struct error *error)
{
    const uint32_t id = ptx_names_add(&index->symbol_names, name, 0);
    if (id == PTX_NO_NAME || !ARRAY_RESERVE(index->symbols, index->symbol_capacity, id + 1U)) {
        no_memory(error);
        return NULL;
    }
    if (id == index->symbol_count)
        index->symbols[index->symbol_count++] = (struct ptx_symbol){.name = name, .kind = kind};
    if (index->symbols[id].kind != kind) {
        error_write(error, "PTX: %.*s is declared as two different things", PTX_SHOWN(name));
        return NULL;
    }
    return &index->symbols[id];
}

static const struct ptx_form *form_of(struct ptx_index *index, struct span word,
                                      size_t operand_count, struct error *error)
{
    const uint32_t id = ptx_names_add(&index->form_names, word, (uint32_t)operand_count);
    if (id < index->form_count)
        return &index->forms[id];
    if (id == PTX_NO_NAME || !ARRAY_RESERVE(index->forms, index->form_capacity, id + 1U) ||
        !ARRAY_RESERVE(index->places, index->place_capacity, id + 1U)) {
        no_memory(error);
        return NULL;
    }
    struct ptx_form *form = &index->forms[id];
    if (id == PTX_MAX_FORMS) {
        error_write(error, "PTX has more than %d different opcodes", PTX_MAX_FORMS);
        return NULL;
    }
    if (!ptx_opcode_of(word, &form->opcode)) {
        error_write(error, "PTX opcode %.*s... is too long", PTX_SHOWN(word));
        return NULL;
    }
    ptx_classify(form, operand_count, index->target, index->version);
    index->places[index->form_count++] = 0;
    return form;
}

static bool add_use(struct ptx_index *index, struct ptx_symbol *function,
                    const struct ptx_form *form, struct error *error)
{
    if (form->op_class != OP_ATOMIC && form->min_arch == PTX_OLDEST_ARCH &&
        form->min_version == PTX_OLDEST_VERSION)
        return true;
    if (!ARRAY_RESERVE(index->uses, index->use_capacity, index->use_count + 1))
        return no_memory(error);
    ptx_index_add_use(index, index->uses, function->uses.first, &index->use_count,
                      (struct ptx_use){(uint32_t)(form - index->forms), 1});
    function->uses.count = (uint32_t)index->use_count - function->uses.first;
    return true;
}

static bool use_word(struct ptx_index *index, struct ptx_symbol *function, struct span word,
                     struct error *error)
{
    const struct ptx_form *form = form_of(index, word, 0, error);
    return form && add_use(index, function, form, error);
}

static bool add_link(struct ptx_index *index, struct ptx_symbol *function,
                     const struct ptx_symbol *other, struct error *error)
{
    if (!ARRAY_RESERVE(index->links, index->link_capacity, index->link_count + 1))
        return no_memory(error);
    if (!function->links.count)
        function->links.first = (uint32_t)index->link_count;
    index->links[index->link_count++] = (uint32_t)(other - index->symbols);
    function->links.count++;
    return true;
}

/* The source of a mov, cvt or cvta. */
static bool note_name(struct ptx_index *index, struct ptx_symbol *function, struct span operand,
                      struct error *error)
{
    const uint8_t first = operand.data[0];
    function->reads_grid_size |= ptx_starts(operand, "%nctaid");
    const bool is_plain_register = first == '%' && operand.size < strlen("%clusterid");
    if (is_plain_register || first == '{' || (first >= '0' && first <= '9'))
        return true;
    const struct span name = ptx_lexer_on(operand, 0).token.text;
    if (ptx_is_new_register(name))
        return use_word(index, function, name, error);
    const uint32_t id = ptx_names_find(&index->symbol_names, name, 0);
    if (id == PTX_NO_NAME)
        return true;
    struct ptx_symbol *named = &index->symbols[id];
    named->address_taken = true;
    if (named->variable.is_unified)
        return use_word(index, function, span_of_string(".unified"), error);
    return (named->kind != SYMBOL_KERNEL && named->kind != SYMBOL_SHARED) ||
           add_link(index, function, named, error);
}

static bool note_call(struct ptx_index *index, struct ptx_symbol *function,
                      const struct ptx_statement *statement, struct error *error)
{
    const struct ptx_call call = ptx_call(statement);
    const struct ptx_symbol *callee = ptx_index_symbol(index, call.callee);
    function->calls = true;
    if (callee && !call.is_indirect)
        return add_link(index, function, callee, error);
    function->calls_indirectly = function->has_effect = true;
    return true;
}

static bool note_instruction(struct ptx_index *index, struct ptx_symbol *function,
                             const struct ptx_statement *statement, struct error *error)
{
    const size_t count = statement->operand_count;
    const struct ptx_form *form = form_of(index, statement->word, count, error);
    if (!form || !add_use(index, function, form, error))
        return false;
    function->instructions++;
    function->fp64_instructions += form->is_fp64;
    function->has_trap |= form->is_trap;
    function->has_poll |= form->may_poll;
    switch (form->op_class) {
    case OP_USES_NAME:
        return count < 2 || note_name(index, function, statement->operands[1], error);
    case OP_CALL:
        return note_call(index, function, statement, error);
    case OP_STORE: /* unoptimised code reaches its own stack through a generic address */
        function->has_effect |= !count || !ptx_starts(statement->operands[0], "[%SP");
        break;
    case OP_ATOMIC:
        function->has_generic_atomic |= ptx_space_of(&form->opcode) == SPACE_GENERIC;
        function->has_cas |= ptx_has(&form->opcode, "cas");
        function->has_atomic = function->has_effect = true;
        break;
    case OP_SIDE_EFFECT:
        function->has_effect = true;
        break;
    case OP_TEXTURE:
        return !count || !memchr(statement->operands[0].data, '|', statement->operands[0].size) ||
               use_word(index, function, span_of_string(PTX_SPARSE_TEXTURE), error);
    case OP_COMPUTE:
        break;
    }
    return true;
}

static void note_initialiser(struct ptx_index *index, struct span initialiser)
{
    /* Most are tables of numbers. Every name has a letter, '_', '$' or '%'. */
    size_t start = 0;
    for (; initialiser.size - start >= LANES; start += LANES) {
        const lanes bytes = lanes_at(initialiser.data + start);
        if (lanes_run(~(lanes_between(bytes, 'A', 'z') | lanes_between(bytes, '$', '%'))) < LANES)
            break;
    }
    bool has_name = false;
    for (size_t i = start; i < initialiser.size; i++)
        has_name |= ((uint8_t)(initialiser.data[i] - 'A') <= 'z' - 'A') |
                    ((uint8_t)(initialiser.data[i] - '$') <= 1);
    if (!has_name)
        return;
    for (struct ptx_lexer lexer = ptx_lexer_on(initialiser, 0); !ptx_ended(&lexer);
         ptx_advance(&lexer)) {
        const uint32_t id = lexer.token.kind == TOKEN_NAME
                                ? ptx_names_find(&index->symbol_names, lexer.token.text, 0)
                                : PTX_NO_NAME;
        if (id != PTX_NO_NAME)
            index->symbols[id].address_taken = true;
    }
}

static bool note_local(struct ptx_index *index, struct ptx_symbol *function,
                       const struct ptx_statement *statement, struct error *error)
{
    struct ptx_lexer lexer = ptx_lexer_on(statement->rest, statement->line);
    struct ptx_declaration variable = {0};
    do {
        if (!ptx_declaration(&lexer, &variable, error) ||
            (variable.element_size == 16 && !use_word(index, function, variable.type, error)))
            return false;
        if (ptx_is(statement->word, ".shared"))
            function->shared_bytes += variable.size;
        note_initialiser(index, variable.initialiser);
    } while (lexer.token.kind != TOKEN_END);
    return true;
}

static bool note_header(struct ptx_index *index, struct ptx_symbol *function, struct error *error)
{
    struct ptx_lexer lexer = ptx_lexer_on(function->parameters, function->line);
    struct ptx_declaration parameter = {0};
    int64_t bytes = 0;
    while (lexer.token.kind != TOKEN_END) {
        if (!ptx_declaration(&lexer, &parameter, error) ||
            (parameter.element_size == 16 && !use_word(index, function, parameter.type, error)))
            return false;
        bytes = round_up(bytes, (int64_t)parameter.alignment) + (int64_t)parameter.size;
        if (bytes > INT32_MAX)
            return error_set(error, "PTX line %u: the parameters take over 2 GiB", function->line);
    }
    if (function->kind == SYMBOL_KERNEL && bytes > SMALL_PARAMETERS &&
        !use_word(index, function, span_of_string(PTX_LARGE_PARAMETERS), error))
        return false;
    for (lexer = ptx_lexer_on(function->directives, 0); !ptx_ended(&lexer); ptx_advance(&lexer)) {
        if (lexer.token.kind == TOKEN_DOTTED && !use_word(index, function, lexer.token.text, error))
            return false;
    }
    return true;
}

static bool is_joined(const struct ptx_index *index)
{
    return span_starts(index->text, JOINED_PTX_MARK);
}

static bool skip_body(struct ptx_parser *parser, struct ptx_statement *statement,
                      struct error *error)
{
    do {
        if (!ptx_next(parser, statement, error))
            return false;
    } while (parser->depth);
    return true;
}

static bool note_function(struct ptx_index *index, struct ptx_parser *parser,
                          struct ptx_statement *statement, struct error *error)
{
    const bool is_kernel = ptx_is(statement->word, ".entry");
    struct ptx_symbol *function =
        declare(index, statement->name, is_kernel ? SYMBOL_KERNEL : SYMBOL_FUNCTION, error);
    if (!function || !statement->has_body)
        return function != NULL;
    if (function->is_defined && is_joined(index))
        return skip_body(parser, statement, error);
    if (function->is_defined)
        return error_set(error, "PTX line %u: %.*s is defined twice", statement->line,
                         PTX_SHOWN(function->name));
    const uint8_t *start = statement->text.data;
    function->is_defined = true;
    function->line = statement->line;
    function->parameters = statement->parameters;
    function->directives = statement->directives;
    function->uses.first = (uint32_t)index->use_count;
    if (!note_header(index, function, error))
        return false;
    do {
        if (!ptx_next(parser, statement, error) ||
            (statement->kind == PTX_INSTRUCTION &&
             !note_instruction(index, function, statement, error)) ||
            (statement->kind == PTX_VARIABLE && !note_local(index, function, statement, error)))
            return false;
    } while (parser->depth);
    function->text = ptx_since(&parser->lexer, start);
    return true;
}

static bool note_variable(struct ptx_index *index, const struct ptx_statement *statement,
                          struct error *error)
{
    const enum ptx_symbol_kind kind = ptx_is(statement->word, ".global")   ? SYMBOL_GLOBAL
                                      : ptx_is(statement->word, ".const")  ? SYMBOL_CONSTANT
                                      : ptx_is(statement->word, ".shared") ? SYMBOL_SHARED
                                                                           : SYMBOL_OTHER;
    struct ptx_lexer lexer = ptx_lexer_on(statement->rest, statement->line);
    struct ptx_declaration variable = {0};
    do {
        if (!ptx_declaration(&lexer, &variable, error))
            return false;
        struct ptx_symbol *symbol = declare(index, variable.name, kind, error);
        if (!symbol)
            return false;
        if (statement->is_extern)
            continue;
        symbol->is_defined = true;
        symbol->line = statement->line;
        symbol->variable = variable;
        symbol->shared_bytes = kind == SYMBOL_SHARED ? variable.size : 0;
        if (variable.element_size == 8 || variable.element_size == 1)
            note_initialiser(index, variable.initialiser);
    } while (lexer.token.kind != TOKEN_END);
    return true;
}

/* `.alias a, f;` makes a, declared without a body, call f. */
static bool note_alias(struct ptx_index *index, const struct ptx_statement *statement,
                       struct error *error)
{
    struct ptx_lexer lexer = ptx_lexer_on(statement->rest, statement->line);
    const uint32_t id = ptx_names_find(&index->symbol_names, ptx_take(&lexer), 0);
    const struct ptx_symbol *real =
        ptx_accept(&lexer, ',') ? ptx_index_symbol(index, lexer.token.text) : NULL;
    if (id == PTX_NO_NAME || !real || index->symbols[id].is_defined ||
        index->symbols[id].kind != SYMBOL_FUNCTION)
        return error_set(error, "PTX line %u: .alias needs two declared functions",
                         statement->line);
    index->symbols[id].is_defined = true;
    return add_link(index, &index->symbols[id], real, error);
}

static bool parse_version(struct span text, int32_t *version)
{
    const uint8_t *dot = memchr(text.data, '.', text.size);
    uint64_t major, minor;
    if (!dot || text.data + text.size != dot + 2 ||
        !ptx_integer(span_of(text.data, text.size - 2), &major) || major > 99 ||
        !ptx_integer(span_of(dot + 1, 1), &minor))
        return false;
    *version = (int32_t)(major * 10 + minor);
    return true;
}

static bool parse_target(struct span text, struct code_target *target)
{
    for (struct ptx_lexer lexer = ptx_lexer_on(text, 0); !ptx_ended(&lexer); ptx_advance(&lexer)) {
        const struct span word = lexer.token.text;
        const size_t skip = ptx_starts(word, "sm_") ? 3 : ptx_starts(word, "compute_") ? 8 : 0;
        const uint8_t last = word.data[word.size - 1];
        const bool has_suffix = last == 'a' || last == 'f';
        uint64_t arch;
        if (skip && ptx_integer(span_of(word.data + skip, word.size - skip - has_suffix), &arch) &&
            arch >= 10 && arch < 1000) {
            *target = (struct code_target){(int32_t)arch, (char)(has_suffix ? last : 0)};
            return true;
        }
    }
    return false;
}

static bool read_module(struct ptx_index *index, struct span text, struct error *error)
{
    struct ptx_parser parser = ptx_parser_on(text, 1);
    struct ptx_statement statement;
    if (!ptx_is(parser.lexer.token.text, ".version"))
        return error_set(error, "not PTX: it does not start with .version");
    if (!ptx_next(&parser, &statement, error))
        return false;
    if (!parse_version(statement.rest, &index->version))
        return error_set(error, "PTX line %u: '%.*s' is not a version", statement.line,
                         PTX_SHOWN(statement.rest));
    if (!ptx_next(&parser, &statement, error))
        return false;
    if (!ptx_is(statement.word, ".target") || !parse_target(statement.rest, &index->target))
        return error_set(error, "PTX line %u: expected .target sm_NN", statement.line);

    bool fine = true;
    while (fine && (fine = ptx_next(&parser, &statement, error)) && statement.kind != PTX_END) {
        if (statement.kind == PTX_FUNCTION)
            fine = note_function(index, &parser, &statement, error);
        else if (statement.kind == PTX_VARIABLE)
            fine = note_variable(index, &statement, error);
        else if (ptx_is(statement.word, ".alias"))
            fine = note_alias(index, &statement, error);
        else if (ptx_is(statement.word, ".address_size"))
            index->has_64_bit_addresses = ptx_is(statement.rest, "64");
        else if (ptx_is(statement.word, ".version") && !is_joined(index))
            fine = error_set(error, "PTX line %u: a second .version", statement.line);
    }
    return fine;
}

bool ptx_index_open(struct span text, struct ptx_index *index, struct error *error)
{
    *index = (struct ptx_index){0};
    while (text.size && !text.data[text.size - 1])
        text.size--;
    if (text.size > PTX_MAX_BYTES)
        return error_set(error, "PTX of %s is over the limit of %s", words_size(text.size).text,
                         words_size(PTX_MAX_BYTES).text);
    index->text = text;
    if (read_module(index, text, error) &&
        form_of(index, span_of_string(PTX_LARGE_SHARED), 0, error)) {
        index->reached = calloc(index->symbol_count + 1, sizeof *index->reached);
        index->visits = calloc(index->symbol_count + 1, sizeof *index->visits);
        index->reached_uses = calloc(index->form_count, sizeof *index->reached_uses);
        if (index->reached && index->visits && index->reached_uses)
            return true;
        no_memory(error);
    }
    ptx_index_close(index);
    return false;
}

void ptx_index_close(struct ptx_index *index)
{
    ptx_names_close(&index->symbol_names);
    ptx_names_close(&index->form_names);
    free(index->symbols);
    free(index->forms);
    free(index->uses);
    free(index->links);
    free(index->reached);
    free(index->reached_uses);
    free(index->places);
    free(index->visits);
    *index = (struct ptx_index){0};
}
