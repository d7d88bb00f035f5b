/* The models of cuDNN's older API, whose descriptors are the real library's. */
#include "shim/dryrun/libraries/constants.h"
#include "shim/dryrun/libraries/dnn_sizes.h"
#include "shim/dryrun/libraries/layouts.h"
#include "shim/dryrun/libraries/models.h"

/* Of each pass, algorithm 0 needs no workspace, and algorithm 1 is the usual choice. */
enum {
    FIRST_ALGORITHM = 1
};

enum {
    LONGEST_CTC_LABEL = 255
};

/* Of rank 0 if the descriptor is not valid. */
static struct tensor tensor_named(const struct call *call, const char *name)
{
    int32_t type = 0, format = 0, rank = 0;
    int32_t dimensions[MOST_DIMENSIONS] = {0}, strides[MOST_DIMENSIONS] = {0};
    const void *descriptor = call_pointer(call, name);
    const int32_t status = name[0] == 'w'
                               ? CALL_REAL(call, "cudnnGetFilterNdDescriptor", descriptor,
                                           MOST_DIMENSIONS, &type, &format, &rank, dimensions)
                               : CALL_REAL(call, "cudnnGetTensorNdDescriptor", descriptor,
                                           MOST_DIMENSIONS, &type, &rank, dimensions, strides);
    struct tensor tensor = {.type = type_of_cudnn(type),
                            .rank = status ? 0 : (int32_t)min64(rank, MOST_DIMENSIONS),
                            .channels_last = format == CUDNN_TENSOR_NHWC || strides[1] == 1};
    for (int32_t i = 0; i < tensor.rank; i++)
        tensor.dimensions[i] = dimensions[i];
    return tensor;
}

enum outcome cudnn_convolution(struct call *call)
{
    const struct convolution convolution = {
        .pass = call_named(call, "Forward") ? FORWARD
                : call_named(call, "Data")  ? BACKWARD_DATA
                                            : BACKWARD_FILTER,
        .x = tensor_named(call, "x"),
        .w = tensor_named(call, "w"),
        .y = tensor_named(call, "y"),
    };
    if (convolution.x.rank < 3 || convolution.w.rank < 3 || convolution.y.rank < 3)
        return BAD_ARGUMENT;
    const int64_t workspace = convolution_workspace(&convolution);
    call->size = call_int(call, "algorithm") ? workspace : 0;

    int32_t math = 0;
    CALL_REAL(call, "cudnnGetConvolutionMathType", call_pointer(call, "convolution"), &math);
    struct convolution_result *results = call_pointer(call, "results");
    const int32_t count = results ? (int32_t)min64(call_int(call, "wanted"), 2) : 0;
    for (int32_t i = 0; i < count; i++)
        results[i] = (struct convolution_result){.algorithm = i ? 0 : FIRST_ALGORITHM,
                                                 .milliseconds = (float)(i + 1),
                                                 .memory = i ? 0 : (size_t)workspace,
                                                 .deterministic = 1,
                                                 .math = math};
    call_put_int(call, "count", count);
    return type_judge(call, convolution.x.type);
}

enum outcome cudnn_normalisation(struct call *call)
{
    const struct tensor x = tensor_named(call, "x");
    const bool is_persistent =
        call_named(call, "Batch") && call_int(call, "mode") == CUDNN_BATCHNORM_SPATIAL_PERSISTENT;
    if (call_named(call, "Reserve")) /* a bit for each value, for a fused activation */
        call->size = call_int(call, "fusion") ? tensor_elements(&x) / 8 : 0;
    else if (is_persistent)
        call->size = batch_norm_workspace(&x, call_named(call, "Backward"));
    return x.rank ? DONE : BAD_ARGUMENT;
}

/* The probabilities, and two tables of floats over the steps and the labels with their blanks. */
enum outcome cudnn_ctc_workspace(struct call *call)
{
    const struct tensor probabilities = tensor_named(call, "x");
    const int32_t *lengths = call_pointer(call, "lengths");
    const int64_t steps = probabilities.dimensions[0], batch = probabilities.dimensions[1];
    int64_t longest = lengths ? 0 : LONGEST_CTC_LABEL;
    for (int64_t i = 0; lengths && i < batch; i++)
        longest = max64(longest, lengths[i]);
    call->size = tensor_bytes(&probabilities) + 2 * steps * batch * (2 * longest + 1) * 4;
    return probabilities.rank ? DONE : BAD_ARGUMENT;
}

/* An index, or a partial result, for each value of the output. */
enum outcome cudnn_reduction_workspace(struct call *call)
{
    const struct tensor output = tensor_named(call, "x");
    call->size = tensor_elements(&output) * (int64_t)sizeof(int32_t);
    return output.rank ? DONE : BAD_ARGUMENT;
}
