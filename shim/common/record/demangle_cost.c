#include "shim/common/record/demangle_cost.h"

#include <string.h>

enum {
    MOST_PARSED_BYTES = 1 << 21,
    MOST_NODES = 1 << 19, /* with every back-reference written out */
    MOST_SEARCH_STEPS = 1 << 24,
    LONGEST_TRIAL = 256 << 10
};

bool demangle_parse_is_bounded(const char *symbol)
{
    const char *at = strstr(symbol, "cv");
    size_t parsed = at ? strlen(at) : 0;
    while (at && parsed <= MOST_PARSED_BYTES && (at = strchr(at, 'T'))) {
        at += 1 + strspn(at + 1, "0123456789");
        if (at[0] == '_' && at[1] == 'I')
            parsed *= 2;
    }
    return parsed <= MOST_PARSED_BYTES;
}

bool demangle_may_have_packs(const char *symbol)
{
    /* Two kinds of expansion, two of sizeof..., and two spellings of an empty pack. */
    static const char *const codes[] = {"Dp", "sp", "sZ", "sP", "JE", "IE"};
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        if (strstr(symbol, codes[i]))
            return true;
    }
    return false;
}

struct walk {
    struct demangle_component *filler;
    size_t nodes;
    size_t largest_search; /* the most nodes that one search for a pack can visit */
};

static void visit(struct walk *walk, struct demangle_component *node);

static void visit_children(struct walk *walk, struct demangle_component *node)
{
    switch (node->type) {
    case DEMANGLE_COMPONENT_NAME:
    case DEMANGLE_COMPONENT_OPERATOR:
    case DEMANGLE_COMPONENT_BUILTIN_TYPE:
    case DEMANGLE_COMPONENT_EXTENDED_BUILTIN_TYPE:
    case DEMANGLE_COMPONENT_SUB_STD:
    case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
    case DEMANGLE_COMPONENT_FUNCTION_PARAM:
    case DEMANGLE_COMPONENT_CHARACTER:
    case DEMANGLE_COMPONENT_NUMBER:
    case DEMANGLE_COMPONENT_UNNAMED_TYPE:
    case DEMANGLE_COMPONENT_FIXED_TYPE:
        break;
    case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
        visit(walk, node->u.s_extended_operator.name);
        break;
    case DEMANGLE_COMPONENT_CTOR:
        visit(walk, node->u.s_ctor.name);
        break;
    case DEMANGLE_COMPONENT_DTOR:
        visit(walk, node->u.s_dtor.name);
        break;
    case DEMANGLE_COMPONENT_LAMBDA:
    case DEMANGLE_COMPONENT_DEFAULT_ARG:
        visit(walk, node->u.s_unary_num.sub);
        break;
    default:
        visit(walk, node->u.s_binary.left);
        visit(walk, node->u.s_binary.right);
    }
}

static void visit(struct walk *walk, struct demangle_component *node)
{
    const size_t before = walk->nodes;
    if (!node || ++walk->nodes > MOST_NODES)
        return;
    if (node->type == DEMANGLE_COMPONENT_TEMPLATE_ARGLIST && !node->u.s_binary.left)
        node->u.s_binary.left = walk->filler;
    visit_children(walk, node);
    const bool is_searched =
        node->type == DEMANGLE_COMPONENT_PACK_EXPANSION || node->type == DEMANGLE_COMPONENT_UNARY;
    if (is_searched && walk->nodes - before > walk->largest_search)
        walk->largest_search = walk->nodes - before;
}

size_t demangle_prepare_trial(struct demangle_component *tree, struct demangle_component *filler)
{
    struct walk walk = {.filler = filler, .largest_search = MOST_SEARCH_STEPS / LONGEST_TRIAL};
    cplus_demangle_fill_name(filler, "_", 1);
    visit(&walk, tree);
    return walk.nodes > MOST_NODES ? 0 : MOST_SEARCH_STEPS / walk.largest_search;
}
