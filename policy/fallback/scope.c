#include "policy/fallback/scope.h"

#include "policy/base/array.h"
#include "policy/code/ptx/lexer.h"

bool scope_declare(struct scope *scope, struct span name, struct span space, uint64_t range,
                   uint32_t depth)
{
    const size_t known_names = scope->names.count;
    if (!ARRAY_RESERVE(scope->variables, scope->capacity, scope->count + 1) ||
        !ARRAY_RESERVE(scope->innermost, scope->innermost_capacity, known_names + 1))
        return false;
    const uint32_t id = ptx_names_add(&scope->names, name, 0);
    if (id == PTX_NO_NAME)
        return false;
    const uint32_t hidden = id < known_names ? scope->innermost[id] : 0;
    scope->variables[scope->count++] = (struct scoped_variable){space, range, depth, id, hidden};
    scope->innermost[id] = (uint32_t)scope->count;
    return true;
}

void scope_return_to(struct scope *scope, uint32_t depth)
{
    while (scope->count && scope->variables[scope->count - 1].depth > depth) {
        const struct scoped_variable *variable = &scope->variables[--scope->count];
        scope->innermost[variable->name] = variable->hidden;
    }
}

const struct scoped_variable *scope_find(const struct scope *scope, struct span name)
{
    const uint32_t id = ptx_names_find(&scope->names, name, 0);
    return id != PTX_NO_NAME && scope->innermost[id] ? &scope->variables[scope->innermost[id] - 1]
                                                     : NULL;
}

bool scope_has_predicate(const struct scope *scope, struct span name)
{
    uint64_t number = 0, unit = 1;
    for (struct span stem = name; stem.size; stem.size--, unit *= 10) {
        const struct scoped_variable *variable = scope_find(scope, stem);
        if (variable && (stem.size == name.size ? !variable->range : number < variable->range))
            return ptx_is(variable->space, ".pred");
        const uint64_t digit = stem.data[stem.size - 1] - 48U;
        if (digit > 9 || unit > UINT32_MAX)
            break;
        number += digit * unit;
    }
    return false;
}

void scope_close(struct scope *scope)
{
    free(scope->variables);
    free(scope->innermost);
    ptx_names_close(&scope->names);
}
