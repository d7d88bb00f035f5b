#include "shim/cli/output/rows.h"

const char *support_name(enum support support)
{
    static const char *const names[SUPPORT_COUNT] = {"native",  "jit",  "fallback", "unknown",
                                                     "partial", "stub", "missing",  "fails"};
    return names[support];
}

const char *result_name(enum result result)
{
    static const char *const names[RESULT_COUNT] = {"ok", "unknown", "fails"};
    return names[result];
}

struct verdict_record verdict_record_of(const char *device, enum result result, const char *reason)
{
    return (struct verdict_record){.device = device,
                                   .result = result,
                                   .reason = reason,
                                   .exit_status = NO_NUMBER,
                                   .peak_memory = NO_NUMBER,
                                   .capacity = NO_NUMBER,
                                   .uncomputed_reads = NO_NUMBER};
}

static bool is_same(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* An audit has at most this many devices, and a longer row would be slow to write. */
enum {
    LONGEST_ROW = 64
};

bool verdict_next_row(struct verdict_list *rest, struct verdict_list *row)
{
    if (!rest->count)
        return false;
    const struct verdict_record *first = rest->items;
    size_t count = 1;
    while (count < rest->count && count < LONGEST_ROW &&
           is_same(first[count].input, first->input) &&
           is_same(first[count].package, first->package) &&
           is_same(first[count].library, first->library))
        count++;
    *row = (struct verdict_list){first, count};
    *rest = (struct verdict_list){first + count, rest->count - count};
    return true;
}
