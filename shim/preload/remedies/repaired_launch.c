/* The repairs that put other launches in the place of the program's, and the making of those. */
#include <inttypes.h>
#include <stdlib.h>

#include "policy/repair/plan.h"
#include "shim/common/driver/packed_arguments.h"
#include "shim/preload/remedies/context_work.h"
#include "shim/preload/remedies/kernel_copies.h"
#include "shim/preload/remedies/repair.h"
#include "shim/preload/remedies/stream_turn.h"

enum {
    FEWEST_REGISTERS = 32 /* a full multiprocessor has this many for each thread, on every GPU */
};

static const struct device *device_of(const struct repair *repair)
{
    return &repair->process->gpus[repair->kernel->device].real;
}

bool repair_skip(struct repair *repair)
{
    repair->launch->pieces.count = 0;
    error_write(repair->said, "skipped a launch with no threads, and returned success");
    return true;
}

/*
 * Leaves out the launch's leave to start early. If a piece did, it could end before the one ahead
 * of it, and the next kernel waits only for the last. There is a place for one attribute more.
 */
static bool take_attributes(struct repair *repair)
{
    struct repaired_launch *launch = repair->launch;
    const CUlaunchConfig *given = launch->request.config;
    const unsigned int count = given && given->attrs ? given->numAttrs : 0;
    if (count && !(launch->attributes = calloc((size_t)count + 1, sizeof *launch->attributes)))
        return error_set(repair->said, "out of memory");
    launch->config = (CUlaunchConfig){.attrs = count ? launch->attributes : &launch->one_attribute};
    for (unsigned int i = 0; i < count; i++) {
        if (given->attrs[i].id != CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
            given->attrs[i].id != CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            launch->attributes[launch->config.numAttrs++] = given->attrs[i];
    }
    launch->request.config = &launch->config;
    launch->request.launch.dependent = false;
    return true;
}

bool repair_cooperative(struct repair *repair)
{
    struct repaired_launch *launch = repair->launch;
    if (!take_attributes(repair))
        return false;
    launch->config.attrs[launch->config.numAttrs++] =
        (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    launch->request.launch.cooperative = true;
    error_write(repair->said, "launched it cooperatively, since it calls grid.sync()");
    return true;
}

/* With no more registers than the original, a copy fits every block that the original does. */
static int64_t registers_of_copy(const struct repair *repair)
{
    const struct kernel_facts *facts = &repair->kernel->code[JUDGED_RUNNING].facts;
    if (repair->planned & REPAIR_BIT(REPAIR_REGISTERS) || !known(facts->registers))
        return repair_register_limit(device_of(repair),
                                     launch_threads(facts, &repair->launch->request.launch));
    return min64(max64(round_up(facts->registers, 8), FEWEST_REGISTERS), REGISTERS_PER_THREAD);
}

/*
 * One copy serves both of the repairs that need one. A thread forgets its last launch when an
 * attribute changes or a context goes, so until then the same context means the same copy.
 */
static bool take_copy(struct repair *repair)
{
    struct launch_request *request = &repair->launch->request;
    CUcontext context = context_of_stream(&repair->process->driver, request->stream);
    if (repair->copy && repair->copy->function && repair->copy->context == context) {
        request->handle = repair->copy->function;
        return true;
    }
    const struct copy_request copy = {
        .symbol = repair->kernel->info.kernel->symbol,
        .is_split = repair->planned & REPAIR_BIT(REPAIR_GRID_TOO_LARGE),
        .drops_registers = repair->planned & REPAIR_BIT(REPAIR_REGISTERS),
        .max_registers = registers_of_copy(repair)};
    request->handle =
        kernel_copies_get(repair->process, repair->kernel, context, &copy, repair->said);
    if (repair->copy)
        *repair->copy = (struct copy_in_context){context, request->handle};
    return request->handle != NULL;
}

bool repair_registers(struct repair *repair)
{
    if (!take_copy(repair))
        return false;
    if (repair->said)
        error_write(repair->said,
                    "compiled its PTX again with at most %" PRId64
                    " registers a thread, from %" PRId64 ", for blocks of %" PRId64
                    " threads; it may be slower",
                    registers_of_copy(repair), repair->kernel->code[JUDGED_RUNNING].facts.registers,
                    extent_volume(repair->launch->request.launch.block));
    return true;
}

/* The driver copies the arguments at each launch, so all the pieces share one place. */
static bool add_place_argument(struct repair *repair)
{
    struct repaired_launch *launch = repair->launch;
    struct launch_request *request = &launch->request;
    const struct code_kernel *code = repair->kernel->code[JUDGED_RUNNING].kernel;
    const struct span packed = packed_arguments(request->extra);
    if (!(launch->parameters = malloc((code->parameter_count + 1) * sizeof *launch->parameters)))
        return error_set(repair->said, "out of memory");
    for (size_t i = 0; i < code->parameter_count; i++) {
        launch->parameters[i] =
            (void *)argument_at(request->parameters, packed, i, code->parameters[i]).data;
        if (!launch->parameters[i] || (request->parameters && packed.data))
            return error_set(repair->said, "its arguments are missing, or are given twice");
    }
    launch->parameters[code->parameter_count] = &launch->place;
    request->parameters = launch->parameters;
    request->extra = NULL;
    return true;
}

bool repair_split(struct repair *repair)
{
    struct repaired_launch *launch = repair->launch;
    const struct extent grid = launch->request.launch.grid;
    if (!take_copy(repair) || !add_place_argument(repair) ||
        (launch->request.launch.dependent && !take_attributes(repair)))
        return false;
    launch->pieces = pieces_of(grid, device_of(repair));
    launch->device = repair->kernel->device;
    error_write(repair->said,
                "split the grid (%u, %u, %u) into %" PRId64 " launches of a copy of the kernel",
                grid.x, grid.y, grid.z, launch->pieces.count);
    return true;
}

/* The program's own form of launch may have no way to ask for this. */
static CUresult make_cooperative(const struct launch_request *request, CUstream stream)
{
    CUlaunchConfig config = launch_request_config(request);
    config.hStream = stream;
    return process_get()->driver.launch(&config, (CUfunction)request->handle, request->parameters,
                                        request->extra);
}

static CUresult make_pieces(struct repaired_launch *launch, CUstream stream, forwarder *forward,
                            void *real)
{
    struct stream_turn turn = {stream, launch->device, NULL};
    CUresult status = CUDA_SUCCESS;
    stream_turn_begin(&turn);
    for (int64_t i = 0; status == CUDA_SUCCESS && i < launch->pieces.count; i++) {
        launch->request.launch.grid = piece_at(&launch->pieces, i, &launch->place);
        status = forward(real, &launch->request);
    }
    stream_turn_end(&turn);
    if (status == CUDA_SUCCESS) /* so that a crash names the program's own grid */
        launch->request.launch.grid = launch->pieces.grid;
    return status;
}

CUresult repaired_launch_make(struct repaired_launch *launch, CUstream stream, forwarder *forward,
                              void *real)
{
    const struct launch_request *request = &launch->request;
    CUresult status = CUDA_SUCCESS;
    if (launch->pieces.count > 1)
        status = make_pieces(launch, stream, forward, real);
    else if (launch->pieces.count)
        status = request->launch.cooperative ? make_cooperative(request, stream)
                                             : forward(real, request);
    repaired_launch_close(launch);
    return status;
}

void repaired_launch_close(struct repaired_launch *launch)
{
    free(launch->attributes);
    free((void *)launch->parameters);
    launch->attributes = NULL;
    launch->parameters = NULL;
}
