#include "shim/cli/output/digest.h"

#include "policy/base/array.h"
#include "shim/common/record/plain_parts.h"
#include "shim/common/record/short_name.h"
#include "shim/common/system/path.h"

enum {
    MOST_OF_ONE_SEVERITY = 1000, /* so that no number of notes can crowd out an error */
    MOST_DEVICES = 64,
    TITLE_WIDTH = 80
};

static const char *or_empty(const char *string)
{
    return string ? string : "";
}

/* What tells a run's faults apart. An audit's findings have no call, and go by their library. */
static const char *subject_of(const struct finding *finding)
{
    if (!finding->api || finding->rule == RULE_UNCHECKED)
        return NULL;
    return finding->kernel ? finding->kernel : finding->api;
}

static struct digest_cause *cause_for(struct digest *digest, const struct finding *finding,
                                      bool *failed)
{
    struct text key = {0};
    size_t number;
    text_printf(&key, "%d %d %s\n%s\n%s\n%s", finding->rule, finding->severity,
                or_empty(finding->object), or_empty(subject_of(finding)), or_empty(finding->test),
                finding->rule == RULE_UNCHECKED ? or_empty(finding->message) : "");
    const bool is_known = string_table_find(&digest->keys, text_string(&key), &number);
    const bool has_room = digest->by_severity[finding->severity] < MOST_OF_ONE_SEVERITY;
    *failed = key.failed || (!is_known && has_room &&
                             !(ARRAY_RESERVE(digest->causes, digest->capacity, digest->count + 1) &&
                               string_table_add(&digest->keys, text_string(&key), &number)));
    text_close(&key);
    if (*failed || (!is_known && !has_room))
        return NULL;
    if (!is_known) {
        digest->causes[digest->count++] = (struct digest_cause){0};
        digest->by_severity[finding->severity]++;
    }
    return &digest->causes[number];
}

bool digest_add(struct digest *digest, const struct finding *finding)
{
    bool failed;
    struct digest_cause *cause = cause_for(digest, finding, &failed);
    size_t at = 0;
    while (cause && at < cause->count &&
           strcmp(or_empty(cause->devices[at].first->device), or_empty(finding->device)) != 0)
        at++;
    if (!cause || at == MOST_DEVICES) {
        digest->left_out++;
        return !failed;
    }
    if (at == cause->count) {
        struct finding *copy = ARRAY_RESERVE(cause->devices, cause->capacity, at + 1)
                                   ? finding_copy(finding, NULL)
                                   : NULL;
        if (!copy)
            return false;
        cause->devices[cause->count++] = (struct cause_on_device){copy, 0};
    }
    cause->devices[at].count++;
    return true;
}

void digest_close(struct digest *digest)
{
    for (size_t i = 0; i < digest->count; i++) {
        for (size_t k = 0; k < digest->causes[i].count; k++)
            free(digest->causes[i].devices[k].first);
        free(digest->causes[i].devices);
    }
    free(digest->causes);
    string_table_close(&digest->keys);
    *digest = (struct digest){0};
}

void cause_put_title(struct text *out, const struct digest_cause *cause)
{
    const struct finding *finding = cause_example(cause);
    text_puts(out, rules[finding->rule].id);
    if (subject_of(finding)) {
        text_puts(out, ": ");
        short_name(out, subject_of(finding), TITLE_WIDTH);
    }
    put(out, " in ", finding->object ? path_base(finding->object) : NULL);
    put(out, ", during ", finding->test);
}

static bool is_about_the_same(const struct finding *a, const struct finding *b)
{
    return !strcmp(or_empty(a->kernel), or_empty(b->kernel)) && !a->device == !b->device;
}

void cause_put_text(struct text *out, const struct digest_cause *cause)
{
    const struct finding *shown[MOST_DEVICES];
    size_t count = 0;
    bool has_more = false;
    for (size_t i = 0; i < cause->count; i++) {
        if (is_about_the_same(cause_example(cause), cause->devices[i].first))
            shown[count++] = cause->devices[i].first;
        has_more |= cause->devices[i].count > 1;
    }
    plain_findings(out, &(struct record_style){.merged = true},
                   (struct finding_group){shown, count});
    if (!has_more && count == cause->count)
        return;
    put_label(out, "in all");
    for (size_t i = 0; i < cause->count; i++) {
        text_printf(out, "%s%" PRIu64 "%s", i ? ", " : "", cause->devices[i].count,
                    i ? "" : " like this");
        put(out, " on ", cause->devices[i].first->device);
    }
    text_puts(out, "\n");
}
