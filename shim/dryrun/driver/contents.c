#include "shim/dryrun/driver/contents.h"

#include "shim/common/driver/packed_arguments.h"
#include "shim/dryrun/driver/memory.h"
#include "shim/dryrun/driver/pieces.h"

enum {
    LARGEST_POINTER_TABLE = 64 << 10, /* how much of an upload is searched for addresses */
    LARGEST_SCALAR = 8,
    FIRST_ADDRESS = 1 << 16
};

static uint64_t kernels_run, uploaded;
static bool direct_write;
static bool mappings_exposed; /* all at once: an array can span many, and one can alias another */

/* The host reads and writes managed and pinned memory without any call. */
static bool is_device_only(const struct allocation *allocation)
{
    return allocation && allocation->kind == MEMORY_DEVICE;
}

static bool is_exposed(const struct allocation *allocation)
{
    return allocation->exposed || allocation->origin == ORIGIN_VARIABLE ||
           (allocation->origin == ORIGIN_MAPPED && mappings_exposed);
}

static struct allocation *allocation_pointed_at(uint64_t word)
{
    return word >= FIRST_ADDRESS && !(word >> 56) ? allocation_at(word) : NULL;
}

void contents_expose(CUdeviceptr address)
{
    struct allocation *allocation = allocation_pointed_at(address);
    if (!allocation)
        return;
    allocation->exposed = true;
    mappings_exposed |= allocation->origin == ORIGIN_MAPPED;
    direct_write |= !is_device_only(allocation);
    struct piece *piece = piece_at(address);
    if (piece)
        piece->was_argument = true;
}

/*
 * The padding in a structure holds what was on the stack, which is often the address of the buffer
 * that the last copy used. To count that would turn a later wait into a read of mapped memory.
 */
static void expose_words(struct span bytes)
{
    for (size_t at = 0; span_has(bytes, at, sizeof(uint64_t)); at += sizeof(uint64_t)) {
        const struct allocation *allocation = allocation_pointed_at(span_u64(bytes, at));
        if (allocation && (!allocation->staging || bytes.size == sizeof(uint64_t)))
            contents_expose(span_u64(bytes, at));
    }
}

void contents_expose_arguments(const struct function *function, void *const *arguments,
                               void *const *extra)
{
    expose_words(packed_arguments(extra));
    for (size_t i = 0; arguments && i < function->code->parameter_count; i++)
        if (arguments[i])
            expose_words(span_of(arguments[i], function->code->parameters[i].size));
    const struct code_image *image = function->module->image;
    for (size_t i = 0; i < image->variable_count; i++)
        direct_write |= image->variables[i].is_managed;
}

void contents_share(CUdeviceptr address)
{
    struct allocation *allocation = allocation_at(address);
    if (allocation)
        allocation->shared = true;
}

void contents_kernel_ran(void)
{
    kernels_run++;
}

void contents_filled(CUdeviceptr start, size_t size)
{
    if (allocation_at(start))
        pieces_add((struct piece){start, start + size, kernels_run, false});
}

static bool is_computed(const struct allocation *allocation, CUdeviceptr start, size_t size)
{
    if (allocation && allocation->shared)
        return false;
    if (!allocation || allocation->kind == MEMORY_PINNED || !is_exposed(allocation) || !kernels_run)
        return true;
    for (CUdeviceptr at = start; at < start + size;) {
        const struct piece *piece = piece_at(at);
        if (!piece || piece->written_at != kernels_run)
            return false;
        at = piece->end;
    }
    return true;
}

/*
 * Whether uncomputed memory probably holds what the program expects: an input that kernels only
 * read. A caching allocator also hands out the place of an old input as a kernel's output. Those
 * bytes must not come back, since a float that is taken for a count asks for gigabytes.
 */
static bool holds_an_input(const struct allocation *allocation, CUdeviceptr start, size_t size)
{
    if (!is_device_only(allocation) || allocation->origin == ORIGIN_VARIABLE)
        return true;
    for (CUdeviceptr at = start; at < start + size;) {
        const struct piece *piece = piece_at(at);
        if (!piece)
            return false;
        const size_t length = piece->end - piece->start;
        const bool is_read_whole = piece->start >= start && piece->end <= start + size;
        if (piece->was_argument && length != allocation->size &&
            !(is_read_whole && length > LARGEST_SCALAR))
            return false;
        at = piece->end;
    }
    return true;
}

static void note_upload(const uint8_t *bytes, size_t size)
{
    uploaded += size;
    expose_words(span_of(bytes, size < LARGEST_POINTER_TABLE ? size : LARGEST_POINTER_TABLE));
}

static void note_staging(struct allocation *allocation)
{
    if (allocation && allocation->kind == MEMORY_PINNED)
        allocation->staging = true;
}

bool contents_copy(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    struct allocation *source = allocation_at(from), *destination = allocation_at(to);
    note_staging(source);
    note_staging(destination);
    const bool to_device = destination && destination->kind != MEMORY_PINNED;
    const bool computed = is_computed(source, from, size);
    const bool has_values = computed || holds_an_input(source, from, size);

    uint8_t *bytes = (uint8_t *)(uintptr_t)to;
    if (has_values)
        backing_copy(bytes, (const uint8_t *)(uintptr_t)from, size);
    else if (!is_device_only(destination) || destination->origin == ORIGIN_VARIABLE)
        backing_zero(destination ? destination->backing : BACKING_FOREIGN, bytes, size);
    if (!to_device)
        return computed;

    if (has_values)
        pieces_add((struct piece){to, to + size, computed ? kernels_run : NEVER_COMPUTED, false});
    else
        pieces_remove(to, to + size);
    if (!computed)
        contents_expose(to);
    if (!source || source->kind == MEMORY_PINNED)
        note_upload(bytes, size);
    return computed;
}

bool contents_take_direct_write(void)
{
    const bool happened = direct_write;
    direct_write = false;
    return happened;
}

uint64_t contents_uploaded(void)
{
    return uploaded;
}
