#include "shim/common/record/fold.h"

#include "policy/base/array.h"
#include "shim/common/record/formats.h"
#include "shim/common/record/frames.h"

enum {
    MOST_IN_GROUP = 64,
    MOST_APART = 256 /* findings, between two that are folded */
};

struct folded {
    struct finding *finding;
    char *last_lines;
    size_t next; /* of its group, or 0 */
    bool is_first;
};

static bool same(const char *a, const char *b)
{
    return a && b ? !strcmp(a, b) : a == b;
}

static bool have_same_site(const struct finding *a, const struct finding *b)
{
    const struct frame *here = finding_site(a);
    const struct frame *there = finding_site(b);
    if (!here || !there)
        return here == there;
    return here->line == there->line && here->offset == there->offset &&
           same(here->file, there->file);
}

static bool are_one_fault(const struct finding *a, const struct finding *b)
{
    return a->rule == b->rule && a->severity == b->severity && a->role == b->role &&
           (a->count == b->count || a->role == ROLE_RUNNING) && a->device && b->device &&
           same(a->kernel, b->kernel) && (a->kernel || same(a->api, b->api)) &&
           same(a->object, b->object) && same(a->test, b->test) && have_same_site(a, b);
}

/* The last of the group that starts at `first`; NULL if the group has no place for this device. */
static struct folded *end_of_group(const struct fold *fold, size_t first, const char *device)
{
    struct folded *item = &fold->items[first];
    for (size_t count = 1; count < MOST_IN_GROUP && !same(item->finding->device, device); count++) {
        if (!item->next)
            return item;
        item = &fold->items[item->next];
    }
    return NULL;
}

bool fold_add(struct fold *fold, const struct finding *finding, const char *last_lines)
{
    struct folded added = {finding_copy(finding, NULL), strdup(last_lines ? last_lines : ""), 0,
                           true};
    if (!added.finding || !added.last_lines ||
        !ARRAY_RESERVE(fold->items, fold->capacity, fold->count + 1)) {
        free(added.finding);
        free(added.last_lines);
        return false;
    }
    for (size_t i = fold->count; added.is_first && fold->count - i < MOST_APART && i-- > 0;) {
        struct folded *end =
            fold->items[i].is_first && are_one_fault(fold->items[i].finding, finding)
                ? end_of_group(fold, i, finding->device)
                : NULL;
        if (end) {
            end->next = fold->count;
            added.is_first = false;
        }
    }
    fold->items[fold->count++] = added;
    return true;
}

static void write_group(struct text *out, const struct record_style *style, const struct fold *fold,
                        size_t first)
{
    const struct finding *findings[MOST_IN_GROUP];
    const char *lines[MOST_IN_GROUP];
    size_t count = 0;
    for (size_t at = first; !count || at; at = fold->items[at].next) {
        lines[count] = fold->items[at].last_lines;
        findings[count++] = fold->items[at].finding;
    }
    plain_findings(out, style, (struct finding_group){findings, count});
    for (size_t i = 0; i < count; i++) {
        size_t earlier = 0;
        while (!same(lines[earlier], lines[i]))
            earlier++;
        text_puts(out, earlier == i ? lines[i] : "");
    }
}

void fold_write(struct text *out, const struct record_style *style, const struct fold *fold)
{
    for (size_t i = 0; i < fold->count; i++) {
        if (fold->items[i].is_first)
            write_group(out, style, fold, i);
    }
}

void fold_close(struct fold *fold)
{
    for (size_t i = 0; i < fold->count; i++) {
        free(fold->items[i].finding);
        free(fold->items[i].last_lines);
    }
    free(fold->items);
    *fold = (struct fold){0};
}
