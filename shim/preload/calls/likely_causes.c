#include "shim/preload/calls/likely_causes.h"

#include <stdlib.h>
#include <string.h>

#include "policy/base/text.h"
#include "shim/preload/base/locks.h"

enum {
    MOST_CAUSES = 256
};

/* Under the registry lock. */
static struct cause {
    enum rule_id rule;
    char *symbol;
    char *clause;
} causes[MOST_CAUSES];
static size_t cause_count;

/* One of this rule, or of any rule with one of these traits. */
static const struct cause *find_cause(const char *symbol, enum rule_id rule, uint32_t traits)
{
    for (const struct cause *cause = causes; cause < causes + cause_count; cause++) {
        if ((cause->rule == rule || rules[cause->rule].traits & traits) &&
            strcmp(cause->symbol, symbol) == 0)
            return cause;
    }
    return NULL;
}

void likely_causes_note(const char *symbol, const struct verdict *verdict)
{
    if (!(rules[verdict->rule].traits & (TRAIT_MAY_CRASH | TRAIT_MAY_HANG)))
        return;
    registry_lock();
    if (cause_count < MOST_CAUSES && !find_cause(symbol, verdict->rule, 0)) {
        struct text clause = {0};
        text_printf(&clause, "%s: %s", rules[verdict->rule].id, verdict->message);
        const struct cause cause = {verdict->rule, strdup(symbol), clause.data};
        if (cause.symbol && !clause.failed) {
            causes[cause_count++] = cause;
        } else {
            free(cause.symbol);
            text_close(&clause);
        }
    }
    registry_unlock();
}

const char *likely_causes_find(const char *symbol, enum rule_trait trait)
{
    registry_lock();
    const struct cause *cause = find_cause(symbol, RULE_COUNT, trait);
    registry_unlock();
    return cause ? cause->clause : NULL;
}
