#include "shim/common/record/finding.h"

#include <stdlib.h>
#include <string.h>

struct finding finding_of(const struct verdict *verdict)
{
    return (struct finding){
        .rule = verdict->rule,
        .severity = rules[verdict->rule].severity,
        .device_number = NO_NUMBER,
        .actual = verdict->actual,
        .limit = verdict->limit,
        .count = 1,
        .message = verdict->message,
        .fix = verdict->fix[0] ? verdict->fix : NULL,
    };
}

struct finding_block {
    struct finding finding;
    struct launch launch;
    struct frame frames[]; /* and after them the suspects, and then the strings */
};

/* With a NULL `room`, only counts. */
static size_t move_string(const char **string, char *room, size_t used)
{
    const size_t size = *string ? strlen(*string) + 1 : 0;
    if (room && size)
        *string = memcpy(room + used, *string, size);
    return used + size;
}

static size_t move_strings(struct finding *finding, struct frame *frames, struct suspect *suspects,
                           char *room)
{
    const char **strings[] = {&finding->device, &finding->kernel,    &finding->symbol,
                              &finding->object, &finding->source,    &finding->api,
                              &finding->test,   &finding->message,   &finding->effect,
                              &finding->fix,    &finding->driver_log};
    size_t used = 0;
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        used = move_string(strings[i], room, used);
    for (size_t i = 0; i < finding->stack_depth; i++) {
        struct frame frame = finding->stack[i];
        used = move_string(&frame.function, room, used);
        used = move_string(&frame.file, room, used);
        used = move_string(&frame.object, room, used);
        if (frames)
            frames[i] = frame;
    }
    for (size_t i = 0; i < finding->suspects.count; i++) {
        struct suspect suspect = finding->suspects.items[i];
        used = move_string(&suspect.kernel, room, used);
        used = move_string(&suspect.site, room, used);
        if (suspects)
            suspects[i] = suspect;
    }
    return used;
}

struct finding *finding_copy(const struct finding *finding, size_t *bytes)
{
    struct finding copy = *finding;
    const size_t fixed = sizeof(struct finding_block) + copy.stack_depth * sizeof(struct frame) +
                         copy.suspects.count * sizeof(struct suspect);
    const size_t size = fixed + move_strings(&copy, NULL, NULL, NULL);
    struct finding_block *block = malloc(size);
    if (!block)
        return NULL;
    struct suspect *suspects = (void *)(block->frames + copy.stack_depth);
    move_strings(&copy, block->frames, suspects, (char *)block + fixed);
    copy.suspects.items = copy.suspects.items ? suspects : NULL;
    copy.stack = copy.stack_depth ? block->frames : NULL;
    if (copy.launch) {
        block->launch = *copy.launch;
        copy.launch = &block->launch;
    }
    block->finding = copy;
    if (bytes)
        *bytes = size;
    return &block->finding;
}

const char *device_role_name(enum device_role role)
{
    static const char *const names[] = {"running", "simulated", "target"};
    return names[role];
}

const char *finding_caveat(const struct finding *finding)
{
    /* A finding that was read back from a log has the caveat in its fix already. */
    if (finding->role != ROLE_TARGET || (finding->fix && strstr(finding->fix, "as made here")))
        return NULL;
    if (finding->launch)
        return "this holds for the launch as made here; cuvet check shows whether the program "
               "adapts to another device";
    if (finding->api)
        return "this holds for the call as made here; cuvet check shows whether the program "
               "adapts to another device";
    return NULL;
}
