#include "shim/dryrun/driver/pieces.h"

#include <search.h>
#include <stdlib.h>

static void *tree;

/* Pieces that overlap are equal. */
static int compare_pieces(const void *left, const void *right)
{
    const struct piece *a = left, *b = right;
    return a->end <= b->start ? -1 : b->end <= a->start;
}

static struct piece *find_overlap(uint64_t start, uint64_t end)
{
    const struct piece key = {.start = start, .end = end};
    struct piece *const *found = start < end ? tfind(&key, &tree, compare_pieces) : NULL;
    return found ? *found : NULL;
}

struct piece *piece_at(uint64_t address)
{
    return find_overlap(address, address + 1);
}

static void insert(struct piece piece)
{
    struct piece *kept = piece.start < piece.end ? malloc(sizeof *kept) : NULL;
    if (!kept)
        return;
    *kept = piece;
    if (!tsearch(kept, &tree, compare_pieces))
        free(kept);
}

void pieces_remove(uint64_t start, uint64_t end)
{
    for (struct piece *found; (found = find_overlap(start, end));) {
        struct piece before = *found, after = *found;
        tdelete(found, &tree, compare_pieces);
        free(found);
        before.end = start;
        after.start = end;
        insert(before);
        insert(after);
    }
}

void pieces_add(struct piece piece)
{
    pieces_remove(piece.start, piece.end);
    insert(piece);
}
