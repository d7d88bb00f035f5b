#include "shim/common/record/unjudged.h"

#include "policy/base/array.h"
#include "policy/base/hash.h"
#include "policy/base/words.h"
#include "shim/common/record/frames.h"
#include "shim/common/record/plain_parts.h"
#include "shim/common/record/short_name.h"

enum {
    COUNTED_KERNELS = 4096,
    KERNEL_WIDTH = 60
};

static struct unjudged_cause *cause_of(struct unjudged *unjudged, const struct finding *finding)
{
    for (size_t i = 0; i < unjudged->count; i++) {
        if (!strcmp(unjudged->causes[i].example->message, finding->message))
            return &unjudged->causes[i];
    }
    struct finding *example =
        unjudged->count < UNJUDGED_CAUSES ? finding_copy(finding, NULL) : NULL;
    if (!example)
        return NULL;
    unjudged->causes[unjudged->count].example = example;
    return &unjudged->causes[unjudged->count++];
}

static bool add_kernel(struct unjudged_cause *cause, const char *kernel)
{
    uint64_t hash = HASH_START;
    hash_mix(&hash, kernel, strlen(kernel));
    for (size_t i = cause->kernel_count; i-- > 0;) {
        if (cause->kernels[i] == hash || cause->kernel_count == COUNTED_KERNELS)
            return true;
    }
    if (!ARRAY_RESERVE(cause->kernels, cause->kernel_capacity, cause->kernel_count + 1))
        return false;
    cause->kernels[cause->kernel_count++] = hash;
    return true;
}

bool unjudged_add(struct unjudged *unjudged, const struct finding *finding)
{
    if (finding->rule != RULE_UNCHECKED || finding->severity != SEVERITY_NOTE ||
        finding->role == ROLE_RUNNING || !finding->api || !finding->device || !finding->message)
        return false;
    struct unjudged_cause *cause = cause_of(unjudged, finding);
    unjudged->has_more |= !cause || (finding->kernel && !add_kernel(cause, finding->kernel)) ||
                          (!string_list_has(&cause->devices, finding->device) &&
                           !string_list_add(&cause->devices, finding->device));
    return true;
}

static void put_example(struct text *out, const struct unjudged_cause *cause)
{
    const struct finding *example = cause->example;
    if (cause->kernel_count > 1)
        text_printf(out, "%zu%s kernels, such as ", cause->kernel_count,
                    cause->kernel_count == COUNTED_KERNELS ? " or more" : "");
    short_name(out, example->kernel ? example->kernel : example->api, KERNEL_WIDTH);
    /* Without a kernel, the numbers are those of device memory. */
    if (!example->kernel && example->actual > 0 && example->limit > 0) {
        text_printf(out, " reaches %s", words_size((uint64_t)example->actual).text);
        put(out, " where ", example->device);
        text_printf(out, " has %s", words_size((uint64_t)example->limit).text);
    }
    if (example->stack_depth) {
        text_puts(out, ", from ");
        plain_frame(out, finding_site(example));
    }
}

void unjudged_write(struct text *out, const struct record_style *style,
                    const struct unjudged *unjudged, const char *targets)
{
    if (!unjudged->count && !unjudged->has_more)
        return;
    put_severity(out, style, SEVERITY_NOTE);
    text_puts(out, "this run cannot tell how some calls would go on another device [unchecked]");
    end_headline(out, style);
    for (size_t i = 0; i < unjudged->count; i++) {
        const struct unjudged_cause *cause = &unjudged->causes[i];
        plain_line(out, "cause", cause->example->message);
        put_label(out, "");
        for (size_t k = 0; k < cause->devices.count; k++)
            put(out, k ? ", " : "", cause->devices.items[k]);
        text_puts(out, ": ");
        put_example(out, cause);
        text_puts(out, "\n");
    }
    plain_line(out, "cause", unjudged->has_more ? "others; --format jsonl lists all" : NULL);
    put_label(out, "fix");
    put(out, "cuvet check --target ", targets ? targets : "DEVICE,...");
    text_puts(out, " -- PROGRAM runs the program as on each device\n");
}

void unjudged_close(struct unjudged *unjudged)
{
    for (size_t i = 0; i < unjudged->count; i++) {
        free(unjudged->causes[i].example);
        string_list_close(&unjudged->causes[i].devices);
        free(unjudged->causes[i].kernels);
    }
    *unjudged = (struct unjudged){0};
}
