/* The models of cuDNN's recurrent networks, and of the dropout between their layers. */
#include <pthread.h>
#include <stdlib.h>

#include "policy/base/table.h"
#include "shim/dryrun/libraries/constants.h"
#include "shim/dryrun/libraries/handle.h"
#include "shim/dryrun/libraries/models.h"
#include "shim/dryrun/libraries/types.h"

struct network {
    int32_t cell, biases, input_mode, type, input, hidden, projected, layers;
    int64_t directions, gates, element;
    bool drops;
};

/* Only a real handle can store a rate in the real descriptor. A later one at its address resets it.
 */
static struct dropout {
    const void *descriptor;
    bool drops;
    UT_hash_handle hh;
} *dropouts;
static pthread_mutex_t dropouts_lock = PTHREAD_MUTEX_INITIALIZER;

enum outcome cudnn_dropout_states(struct call *call)
{
    int32_t multiprocessors = 0;
    cuDeviceGetAttribute(&multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                         call->handle->device);
    call->size = (int64_t)multiprocessors * 49152;
    return DONE;
}

enum outcome cudnn_set_dropout(struct call *call)
{
    const void *descriptor = call_pointer(call, "descriptor");
    struct dropout *dropout;
    pthread_mutex_lock(&dropouts_lock);
    HASH_FIND_PTR(dropouts, &descriptor, dropout);
    if (!dropout && (dropout = calloc(1, sizeof *dropout))) {
        dropout->descriptor = descriptor;
        HASH_ADD_PTR(dropouts, descriptor, dropout);
    }
    if (dropout)
        dropout->drops = call_float(call, "rate") > 0;
    pthread_mutex_unlock(&dropouts_lock);
    return dropout ? DONE : NO_MEMORY;
}

static bool drops(const void *descriptor)
{
    const struct dropout *dropout;
    pthread_mutex_lock(&dropouts_lock);
    HASH_FIND_PTR(dropouts, &descriptor, dropout);
    const bool result = dropout && dropout->drops;
    pthread_mutex_unlock(&dropouts_lock);
    return result;
}

static enum outcome read_network(const struct call *call, struct network *network)
{
    int32_t unused, bidirectional;
    void *dropout = NULL;
    if (CALL_REAL(call, "cudnnGetRNNDescriptor_v8", call_pointer(call, "rnn"), &unused,
                  &network->cell, &network->biases, &bidirectional, &network->input_mode,
                  &network->type, &unused, &unused, &network->input, &network->hidden,
                  &network->projected, &network->layers, &dropout, &unused))
        return BAD_ARGUMENT;
    network->directions = bidirectional ? 2 : 1;
    network->gates = network->cell == CUDNN_LSTM ? 4 : network->cell == CUDNN_GRU ? 3 : 1;
    network->element = type_of_cudnn(network->type).bits / 8;
    network->drops = drops(dropout);
    return type_judge(call, type_of_cudnn(network->type));
}

/*
 * A layer in one direction has a matrix for each gate's input, then one for each gate's state, and
 * then the projection. The weight space holds all the matrices, and then all the biases.
 */
struct part {
    int64_t rows, columns; /* 0 if the network has no such part */
};

static struct part matrix_of(const struct network *network, int64_t layer, int64_t matrix)
{
    if (matrix == 2 * network->gates && network->projected != network->hidden)
        return (struct part){network->projected, network->hidden};
    if (matrix >= 2 * network->gates)
        return (struct part){0};
    if (matrix >= network->gates)
        return (struct part){network->hidden, network->projected};
    if (layer >= network->directions)
        return (struct part){network->hidden, network->projected * network->directions};
    return (struct part){network->hidden,
                         network->input_mode == CUDNN_SKIP_INPUT ? 0 : network->input};
}

static struct part bias_of(const struct network *network, int64_t layer, int64_t matrix)
{
    (void)layer;
    const int32_t single =
        matrix < network->gates ? CUDNN_RNN_SINGLE_INP_BIAS : CUDNN_RNN_SINGLE_REC_BIAS;
    const bool exists = matrix < 2 * network->gates &&
                        (network->biases == CUDNN_RNN_DOUBLE_BIAS || network->biases == single);
    return (struct part){network->hidden, exists};
}

/* Of the parts of this kind that come before that of this layer and matrix. */
static int64_t bytes_before(const struct network *network,
                            struct part (*part_of)(const struct network *, int64_t, int64_t),
                            int64_t layer, int64_t matrix)
{
    const int64_t per_layer = 2 * network->gates + 1;
    int64_t elements = 0;
    for (int64_t i = 0; i < layer * per_layer + matrix; i++) {
        const struct part part = part_of(network, i / per_layer, i % per_layer);
        elements += part.rows * part.columns;
    }
    return elements * network->element;
}

static int64_t all_matrices(const struct network *network)
{
    return bytes_before(network, matrix_of, network->layers * network->directions, 0);
}

static int64_t weight_space(const struct network *network)
{
    return all_matrices(network) +
           bytes_before(network, bias_of, network->layers * network->directions, 0);
}

enum outcome cudnn_rnn_weight_space(struct call *call)
{
    struct network network;
    const enum outcome outcome = read_network(call, &network);
    call->size = outcome ? 0 : weight_space(&network);
    return outcome;
}

static void describe(const struct call *call, const struct network *network, struct part part,
                     int64_t offset, const char *shape, const char *place)
{
    const int32_t dimensions[] = {1, (int32_t)part.rows, (int32_t)part.columns};
    const int32_t strides[] = {dimensions[1] * dimensions[2], dimensions[2], 1};
    const char *weights = call_pointer(call, "weights");
    call_put_pointer(call, place, part.columns ? weights + offset : NULL);
    if (part.columns && call_pointer(call, shape))
        CALL_REAL(call, "cudnnSetTensorNdDescriptor", call_pointer(call, shape), network->type, 3,
                  dimensions, strides);
}

enum outcome cudnn_rnn_weights(struct call *call)
{
    struct network network;
    const enum outcome outcome = read_network(call, &network);
    const int64_t layer = call_int(call, "layer"), matrix = call_int(call, "matrix");
    if (outcome)
        return outcome;
    if (layer < 0 || layer >= network.layers * network.directions || matrix < 0 ||
        matrix > 2 * network.gates)
        return BAD_ARGUMENT;
    describe(call, &network, matrix_of(&network, layer, matrix),
             bytes_before(&network, matrix_of, layer, matrix), "matrix_shape", "matrix_place");
    describe(call, &network, bias_of(&network, layer, matrix),
             all_matrices(&network) + bytes_before(&network, bias_of, layer, matrix), "bias_shape",
             "bias_place");
    return DONE;
}

/*
 * The sizes below were fitted to cuDNN 9.19 on an H100. A "state" is one layer's hidden values in
 * one direction, over all steps and the whole batch.
 */
static int64_t workspace_size(const struct network *network, int64_t steps, int64_t batch,
                              bool training)
{
    static const struct {
        double states, inputs, wide_inputs, last_states;
    } fits[][2][2] = {
        /* by gates, then one direction or two, then inference or training */
        [1] = {{{1.9, 1, 0, 7}, {3.5, 2, 1, 8}}, {{8, 1, 0, 5}, {10.1, 3.5, 0, 10}}},
        [3] = {{{3.7, 1, 0, 12}, {4, 1.5, 1.3, 8}}, {{12, 1, 0, 7}, {11.2, 3.2, 0, 9}}},
        [4] = {{{4.7, 1, 0, 16}, {4.8, 1.2, 1, 16}}, {{14.2, 0.9, 0, 12}, {13.6, 2.2, 0, 13}}},
    };
    const __auto_type fit = fits[network->gates][network->directions - 1][training];
    const int64_t layers = network->layers * network->directions;
    const bool copies_to_drop = network->drops && network->layers > 1 && network->directions == 1;
    const double per_step = (fit.states + copies_to_drop) * network->hidden +
                            fit.inputs * network->input +
                            fit.wide_inputs * (double)max64(network->input - network->hidden, 0);
    const double per_sample =
        per_step * (double)steps + fit.last_states * (double)(network->hidden * layers);
    return layers * 8 * MIB + weight_space(network) +
           (int64_t)per_sample * batch * network->element;
}

static int64_t reserve_size(const struct network *network, int64_t steps, int64_t batch)
{
    const int64_t kept = network->cell == CUDNN_LSTM ? 5 : network->cell == CUDNN_GRU ? 6 : 1;
    const int64_t projection =
        network->projected == network->hidden ? 0 : network->hidden + network->projected;
    const int64_t between = (network->layers - 1) * (int64_t)network->hidden;
    const int64_t values = (kept * network->hidden + projection) * network->layers + between;
    const int64_t mask_bits = network->drops ? between * network->directions : 0;
    return steps * batch * network->directions * (values * network->element * 8 + mask_bits) / 8 +
           256;
}

enum outcome cudnn_rnn_spaces(struct call *call)
{
    struct network network;
    int32_t unused, steps, batch;
    const enum outcome outcome = read_network(call, &network);
    if (outcome)
        return outcome;
    double padding;
    if (CALL_REAL(call, "cudnnGetRNNDataDescriptor", call_pointer(call, "x"), &unused, &unused,
                  &steps, &batch, &unused, 0, NULL, &padding))
        return BAD_ARGUMENT;
    const bool training = call_int(call, "training");
    call_put_long(call, "workspace", workspace_size(&network, steps, batch, training));
    call_put_long(call, "reserve", training ? reserve_size(&network, steps, batch) : 0);
    return DONE;
}
