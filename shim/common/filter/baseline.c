#include "shim/common/filter/baseline.h"

#include "policy/base/array.h"
#include "policy/base/text.h"
#include "shim/common/record/identity.h"

static int compare(const void *a, const void *b)
{
    const uint64_t left = *(const uint64_t *)a;
    const uint64_t right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static void sort_unique(struct baseline *baseline)
{
    if (!baseline->count)
        return;
    qsort(baseline->identities, baseline->count, sizeof(uint64_t), compare);
    size_t kept = 1;
    for (size_t i = 1; i < baseline->count; i++) {
        if (baseline->identities[i] != baseline->identities[kept - 1])
            baseline->identities[kept++] = baseline->identities[i];
    }
    baseline->count = kept;
}

/* Many ranks log one fault, so duplicates are removed before the array grows. */
static bool add(struct baseline *baseline, uint64_t identity)
{
    size_t wanted = baseline->count + 1;
    if (baseline->count == baseline->capacity) {
        sort_unique(baseline);
        wanted = 2 * baseline->count + 1;
    }
    if (!ARRAY_RESERVE(baseline->identities, baseline->capacity, wanted))
        return false;
    baseline->identities[baseline->count++] = identity;
    return true;
}

bool baseline_add(struct baseline *baseline, struct span log, struct error *error)
{
    struct text line = {0};
    bool any_words = false;
    bool any_record = false;
    bool ok = true;
    while (log.size && ok) {
        const uint8_t *end = memchr(log.data, '\n', log.size);
        const size_t length = end ? (size_t)(end - log.data) + 1 : log.size;
        text_clear(&line);
        text_append(&line, log.data, length);
        log = span_of(log.data + length, log.size - length);

        const char *words = text_string(&line);
        uint64_t identity;
        const bool is_finding = identity_in_line(words, &identity);
        any_words |= words[strspn(words, " \t\r\n")] != '\0';
        any_record |= is_finding || (strstr(words, "\"schema\"") && strstr(words, "\"type\""));
        ok = !line.failed && (!is_finding || add(baseline, identity));
    }
    text_close(&line);
    sort_unique(baseline);
    if (!ok)
        return error_set(error, "out of memory");
    return any_record || !any_words ||
           error_set(error, "it holds no record; a baseline is a log written with --format jsonl");
}

bool baseline_has(const struct baseline *baseline, uint64_t identity)
{
    return baseline->count &&
           bsearch(&identity, baseline->identities, baseline->count, sizeof identity, compare);
}

void baseline_close(struct baseline *baseline)
{
    free(baseline->identities);
    *baseline = (struct baseline){0};
}
