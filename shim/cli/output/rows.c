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

bool verdict_same_input(const struct verdict_record *a, const struct verdict_record *b)
{
    return a->input && b->input ? strcmp(a->input, b->input) == 0 : a->input == b->input;
}
