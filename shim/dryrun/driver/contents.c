#include "shim/dryrun/driver/contents.h"

#include <search.h>

#include "shim/common/driver/standin.h"

/* What one copy or fill wrote. Neighbours stay apart, as they are different arrays. */
struct piece {
    CUdeviceptr start, end;
};

static void *tree;

/* Pieces that overlap are equal. */
static int compare_pieces(const void *left, const void *right)
{
    const struct piece *a = left, *b = right;
    return a->end <= b->start ? -1 : b->end <= a->start;
}

static struct piece *find_piece(CUdeviceptr start, CUdeviceptr end)
{
    struct piece *const *found = tfind(&(struct piece){start, end}, &tree, compare_pieces);
    return found ? *found : NULL;
}

/* Without memory the range counts as uncomputed, which is the safe side. */
static void add_piece(CUdeviceptr start, CUdeviceptr end)
{
    struct piece *piece = start < end ? malloc(sizeof *piece) : NULL;
    if (!piece)
        return;
    *piece = (struct piece){start, end};
    if (!tsearch(piece, &tree, compare_pieces))
        free(piece);
}

static struct piece take_piece(struct piece *piece)
{
    const struct piece taken = *piece;
    tdelete(piece, &tree, compare_pieces);
    free(piece);
    return taken;
}

void contents_set(CUdeviceptr start, size_t size, bool is_true)
{
    const CUdeviceptr end = start + size;
    for (struct piece *found; size && (found = find_piece(start, end));) {
        const struct piece old = take_piece(found);
        add_piece(old.start, start);
        add_piece(end, old.end);
    }
    if (is_true)
        add_piece(start, end);
}

void contents_touch(CUdeviceptr address)
{
    struct piece *piece = find_piece(address, address + 1);
    if (piece)
        take_piece(piece);
}

bool contents_are_true(CUdeviceptr start, size_t size)
{
    for (CUdeviceptr at = start; at < start + size;) {
        const struct piece *piece = find_piece(at, at + 1);
        if (!piece)
            return false;
        at = piece->end;
    }
    return true;
}

void cuvet_dry_run_written(const void *address)
{
    SCOPED_LOCK guard = driver_lock();
    contents_touch((uintptr_t)address);
}
