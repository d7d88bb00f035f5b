#include "shim/common/record/alike.h"

#include "policy/base/array.h"
#include "shim/common/record/plain_parts.h"
#include "shim/common/system/path.h"

enum {
    SHOWN_KERNELS = 3,
    MOST_GROUPS = 256
};

struct alike_group {
    struct finding *first;
    uint64_t kernels;
};

static bool are_alike(const struct finding *a, const struct finding *b)
{
    return a->rule == b->rule && !strcmp(a->device, b->device) && !strcmp(a->object, b->object) &&
           !strcmp(a->test ? a->test : "", b->test ? b->test : "");
}

bool alike_add(struct alike *alike, const struct finding *finding)
{
    const bool is_about_the_build = finding->rule == RULE_NO_KERNEL_IMAGE ||
                                    finding->rule == RULE_PTX_TOO_NEW ||
                                    finding->rule == RULE_DRIVER_TOO_OLD;
    if (!is_about_the_build || finding->role != ROLE_TARGET || !finding->api || !finding->device ||
        !finding->object)
        return false;
    for (size_t i = 0; i < alike->count; i++) {
        if (are_alike(alike->groups[i].first, finding))
            return ++alike->groups[i].kernels > SHOWN_KERNELS;
    }
    if (alike->count == MOST_GROUPS ||
        !ARRAY_RESERVE(alike->groups, alike->capacity, alike->count + 1))
        return false;
    alike->groups[alike->count] = (struct alike_group){finding_copy(finding, NULL), 1};
    alike->count += alike->groups[alike->count].first != NULL;
    return false;
}

void alike_write(struct text *out, const struct record_style *style, const struct alike *alike)
{
    for (size_t i = 0; i < alike->count; i++) {
        const struct alike_group *group = &alike->groups[i];
        if (group->kernels <= SHOWN_KERNELS)
            continue;
        put_severity(out, style, group->first->severity);
        plain_count(out, group->kernels - SHOWN_KERNELS, "more kernel", "more kernels");
        put(out, " in ", path_base(group->first->object));
        put(out, " would fail on ", group->first->device);
        put(out, ", in ", group->first->test);
        text_printf(out, "; --format jsonl lists all [%s]", rules[group->first->rule].id);
        end_headline(out, style);
    }
}

void alike_close(struct alike *alike)
{
    for (size_t i = 0; i < alike->count; i++)
        free(alike->groups[i].first);
    free(alike->groups);
    *alike = (struct alike){0};
}
