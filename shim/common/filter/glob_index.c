#include "shim/common/filter/glob_index.h"

#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_PIECE = sizeof(uint64_t),
    SLOTS_PER_GLOB = 32
};

/* Links count from 1, so that 0 ends a list. */
struct entry {
    uint64_t piece; /* its bytes, none of which is 0 */
    uint32_t next;
};

struct glob_index {
    uint32_t *slots; /* the first entry of each list */
    int bits;
    uint32_t lengths;   /* bit n is set if some piece has n bytes */
    uint32_t unindexed; /* the globs with no plain character */
    struct entry entries[];
};

static uint64_t piece_at(const char *at, size_t length)
{
    uint64_t piece = 0;
    memcpy(&piece, at, length);
    return piece;
}

static size_t slot_of(const struct glob_index *index, uint64_t piece)
{
    return (size_t)((piece ^ piece >> 29) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - index->bits));
}

/* Past a wildcard, an escape or a set. Where a set's end is in doubt, past all that it may hold. */
static const char *skip_special(const char *at)
{
    if (*at != '[')
        return at + 1;
    const char *first = at + 1 + (at[1] == '!' || at[1] == '^');
    const char *end = *first ? first + 1 + strcspn(first + 1, "[]\\") : first;
    if (*end != ']' || *first == '[' || *first == '\\')
        end = strrchr(at, ']');
    return (end ? end : at) + 1;
}

struct choice {
    uint64_t piece;
    size_t length;
    uint32_t uses;
};

/* With `counting`, adds each piece of the glob to `uses`. Returns the one that is used least. */
static struct choice rarest_piece(const struct glob_index *index, const char *glob, uint32_t *uses,
                                  bool counting)
{
    struct choice best = {.uses = UINT32_MAX};
    for (const char *at = glob; *at;) {
        const size_t run = strcspn(at, "*?[\\");
        const size_t length = run < LONGEST_PIECE ? run : LONGEST_PIECE;
        for (size_t i = 0; run && i + length <= run; i++) {
            const uint64_t piece = piece_at(at + i, length);
            uint32_t *used = &uses[slot_of(index, piece)];
            *used += counting;
            if (*used < best.uses || (*used == best.uses && length > best.length))
                best = (struct choice){piece, length, *used};
        }
        at = run ? at + run : skip_special(at);
    }
    return best;
}

struct glob_index *glob_index_open(char *const *globs, size_t count)
{
    struct glob_index *index = calloc(1, sizeof *index + count * sizeof(struct entry));
    if (!index)
        return NULL;
    index->bits = 4;
    while (index->bits < 22 && (size_t)1 << index->bits < count * SLOTS_PER_GLOB)
        index->bits++;
    index->slots = calloc((size_t)1 << index->bits, sizeof *index->slots);
    uint32_t *uses = calloc((size_t)1 << index->bits, sizeof *uses);
    if (!index->slots || !uses) {
        free(uses);
        glob_index_close(index);
        return NULL;
    }
    for (size_t i = 0; i < count; i++)
        rarest_piece(index, globs[i], uses, true);
    for (size_t i = 0; i < count; i++) {
        const struct choice choice = rarest_piece(index, globs[i], uses, false);
        uint32_t *list =
            choice.length ? &index->slots[slot_of(index, choice.piece)] : &index->unindexed;
        index->entries[i] = (struct entry){choice.piece, *list};
        index->lengths |= 1U << choice.length;
        *list = (uint32_t)i + 1;
    }
    free(uses);
    return index;
}

void glob_index_close(struct glob_index *index)
{
    if (index)
        free(index->slots);
    free(index);
}

void glob_index_find(const struct glob_index *index, const char *name,
                     void (*offer)(void *context, size_t glob), void *context)
{
    for (uint32_t link = index->unindexed; link; link = index->entries[link - 1].next)
        offer(context, link - 1);
    const size_t size = strlen(name);
    for (size_t length = 1; length <= LONGEST_PIECE; length++) {
        for (size_t at = 0; index->lengths >> length & 1 && at + length <= size; at++) {
            const uint64_t piece = piece_at(name + at, length);
            for (uint32_t link = index->slots[slot_of(index, piece)]; link;
                 link = index->entries[link - 1].next) {
                if (index->entries[link - 1].piece == piece)
                    offer(context, link - 1);
            }
        }
    }
}
