#include "shim/cli/report/ranges.h"

#include <inttypes.h>
#include <stdlib.h>

static bool reserve(struct ranges *ranges)
{
    if (!ranges->count || ranges->count < ranges->capacity)
        return true;
    if (ranges->count == MAX_RANGES)
        return false;
    const uint16_t capacity = (uint16_t)(2 * ranges->count);
    struct range *many = realloc(ranges->capacity ? ranges->many : NULL, capacity * sizeof *many);
    if (!many)
        return false;
    if (!ranges->capacity)
        many[0] = ranges->one;
    ranges->many = many;
    ranges->capacity = capacity;
    return true;
}

/* The first run that reaches up to `number`, or to just below it. */
static size_t first_touching(const struct ranges *ranges, uint32_t number)
{
    size_t low = 0;
    for (size_t high = ranges->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if ((uint64_t)ranges_items(ranges)[middle].last + 1 < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void ranges_add(struct ranges *ranges, uint32_t first, uint32_t last)
{
    const size_t begin = first_touching(ranges, first);
    size_t end = begin;
    for (; end < ranges->count && ranges_items(ranges)[end].first <= (uint64_t)last + 1; end++) {
        first = (uint32_t)min64(first, ranges_items(ranges)[end].first);
        last = (uint32_t)max64(last, ranges_items(ranges)[end].last);
    }
    if (begin == end && !reserve(ranges)) {
        ranges->incomplete = true;
        return;
    }
    struct range *items = ranges->capacity ? ranges->many : &ranges->one;
    if (end < ranges->count && end != begin + 1)
        memmove(items + begin + 1, items + end, (ranges->count - end) * sizeof *items);
    items[begin] = (struct range){first, last};
    ranges->count = (uint16_t)(ranges->count + 1U - (end - begin));
}

void ranges_print(struct text *out, const struct ranges *ranges)
{
    for (size_t i = 0; i < ranges->count; i++) {
        const struct range run = ranges_items(ranges)[i];
        text_printf(out, "%s%" PRIu32, i ? "," : "", run.first);
        if (run.last != run.first)
            text_printf(out, "-%" PRIu32, run.last);
    }
    if (ranges->incomplete)
        text_puts(out, ",...");
}

void ranges_parse(struct ranges *ranges, const char *list)
{
    while (*list) {
        char *end;
        const uint64_t first = strtoull(list, &end, 10);
        const uint64_t last = *end == '-' ? strtoull(end + 1, &end, 10) : first;
        if (end == list || first > last || last > UINT32_MAX) {
            ranges->incomplete = true;
            return;
        }
        ranges_add(ranges, (uint32_t)first, (uint32_t)last);
        list = end + (*end == ',');
    }
}

void ranges_close(struct ranges *ranges)
{
    if (ranges->capacity)
        free(ranges->many);
    *ranges = (struct ranges){0};
}
