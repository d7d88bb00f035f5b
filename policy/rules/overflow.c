#include "policy/rules/overflow.h"

#include <inttypes.h>

enum {
    LARGEST_ELEMENT = 16,
    NEAR = 1 << 24
};

void overflow_note(struct verdict *verdict, uint64_t value)
{
    for (uint64_t element = 1; element <= LARGEST_ELEMENT && value % element == 0; element *= 2) {
        const uint64_t count = value / element;
        if (count > UINT32_MAX || count <= UINT32_MAX - NEAR)
            continue;
        const int64_t negative = (int64_t)count - (INT64_C(1) << 32);
        if (element == 1)
            verdict_say(verdict, "; in 32 bits the size is %" PRId64, negative);
        else
            verdict_say(verdict, "; in 32 bits that is %" PRId64 " elements of %" PRIu64 " bytes",
                        negative, element);
        verdict_fix(verdict, "look for an overflow or a negative int where the size is computed; "
                             "if the size is meant, ");
        return;
    }
}
