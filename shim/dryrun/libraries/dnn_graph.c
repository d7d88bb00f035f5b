/*
 * The models of cuDNN's graph API. Every graph has two engines: the first asks for the workspace
 * that cuDNN's own first choice would, and the fallback for none.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "policy/base/text.h"
#include "shim/dryrun/libraries/constants.h"
#include "shim/dryrun/libraries/dnn_descriptor.h"
#include "shim/dryrun/libraries/dnn_sizes.h"
#include "shim/dryrun/libraries/models.h"

enum {
    FIRST_ENGINE,
    FALLBACK_ENGINE,
    ENGINE_COUNT
};

/* Our own attribute of a plan: the size of its workspace, then the ids of the tensors it writes. */
enum {
    PLAN_SUMMARY = -1
};

/* A plan that is saved holds that summary. The real cuDNN refuses it. */
#define SAVED_PLAN_START "{\"cuvet_dry_run_plan\":["

/* The attributes of operations that name a tensor which they write. */
static const int32_t outputs[] = {
#define CONSTANT(name, value)
#define OUTPUT(name, value) name,
#include "shim/dryrun/libraries/constants.def"
#undef CONSTANT
#undef OUTPUT
};

static const struct {
    int32_t kind, x, w, y;
} convolutions[] = {
    [FORWARD] = {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
                 CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
                 CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
                 CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y},
    [BACKWARD_DATA] = {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
                       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
                       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
                       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY},
    [BACKWARD_FILTER] = {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
                         CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
                         CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
                         CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY},
};

static struct tensor tensor_at(const struct descriptor *operation, int32_t name)
{
    const struct descriptor *described = descriptor_child(operation, name, 0);
    struct tensor tensor = {
        .type =
            type_of_cudnn((int32_t)descriptor_number(described, CUDNN_ATTR_TENSOR_DATA_TYPE, 0)),
        .rank = (int32_t)min64(descriptor_count(described, CUDNN_ATTR_TENSOR_DIMENSIONS),
                               MOST_DIMENSIONS),
        .channels_last = descriptor_number(described, CUDNN_ATTR_TENSOR_STRIDES, 1) == 1,
    };
    for (int32_t i = 0; i < tensor.rank; i++)
        tensor.dimensions[i] = descriptor_number(described, CUDNN_ATTR_TENSOR_DIMENSIONS, i);
    return tensor;
}

/* NULL past the last. */
static const struct descriptor *operation_at(const struct descriptor *graph, int64_t index)
{
    return descriptor_child(graph, CUDNN_ATTR_OPERATIONGRAPH_OPS, index);
}

static int64_t graph_workspace(const struct descriptor *graph)
{
    int64_t workspace = 0;
    size_t products = 0;
    struct tensor query = {0}, key = {0};
    const struct descriptor *operation;
    for (int64_t i = 0; (operation = operation_at(graph, i)); i++) {
        for (size_t pass = 0; pass < COUNT_OF(convolutions); pass++) {
            if (operation->kind == convolutions[pass].kind)
                workspace += convolution_workspace(&(struct convolution){
                    .pass = pass,
                    .x = tensor_at(operation, convolutions[pass].x),
                    .w = tensor_at(operation, convolutions[pass].w),
                    .y = tensor_at(operation, convolutions[pass].y),
                });
        }
        if (operation->kind == CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR && !products++) {
            query = tensor_at(operation, CUDNN_ATTR_OPERATION_MATMUL_ADESC);
            key = tensor_at(operation, CUDNN_ATTR_OPERATION_MATMUL_BDESC);
        }
        if (operation->kind == CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR)
            products += 2;
    }
    /* Attention takes two matrix products forwards, and five backwards. */
    return products > 1 ? attention_workspace(&query, &key, products > 2) : workspace;
}

static const struct descriptor *graph_of(const struct descriptor *configuration)
{
    return descriptor_child(descriptor_child(configuration, CUDNN_ATTR_ENGINECFG_ENGINE, 0),
                            CUDNN_ATTR_ENGINE_OPERATION_GRAPH, 0);
}

static bool set_number(struct descriptor *descriptor, int32_t name, int64_t number)
{
    return descriptor_set(descriptor, name, CUDNN_TYPE_INT64, 1, &number);
}

static bool set_child(struct descriptor *descriptor, int32_t name, const struct descriptor *child)
{
    return descriptor_set(descriptor, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, (const void *)&child);
}

static int64_t workspace_of(const struct descriptor *configuration)
{
    const struct descriptor *engine =
        descriptor_child(configuration, CUDNN_ATTR_ENGINECFG_ENGINE, 0);
    const bool first = descriptor_number(engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, 0) == FIRST_ENGINE;
    return first ? graph_workspace(graph_of(configuration)) : 0;
}

static bool set_workspace(struct descriptor *configuration)
{
    return set_number(configuration, CUDNN_ATTR_ENGINECFG_WORKSPACE_SIZE,
                      workspace_of(configuration));
}

static bool choose_engine(struct descriptor *heuristic)
{
    const bool fallback =
        descriptor_number(heuristic, CUDNN_ATTR_ENGINEHEUR_MODE, 0) == CUDNN_HEUR_MODE_FALLBACK;
    struct descriptor *engine = descriptor_create(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    struct descriptor *configuration = descriptor_create(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    const bool ok =
        engine && configuration &&
        set_child(engine, CUDNN_ATTR_ENGINE_OPERATION_GRAPH,
                  descriptor_child(heuristic, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, 0)) &&
        set_number(engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX,
                   fallback ? FALLBACK_ENGINE : FIRST_ENGINE) &&
        set_child(configuration, CUDNN_ATTR_ENGINECFG_ENGINE, engine) &&
        set_workspace(configuration) &&
        set_child(heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS, configuration);
    descriptor_release(configuration);
    descriptor_release(engine);
    return ok;
}

static enum outcome judge_graph(struct call *call, const struct descriptor *graph)
{
    call->handle = (void *)descriptor_number(graph, CUDNN_ATTR_OPERATIONGRAPH_HANDLE, 0);
    enum outcome outcome = DONE;
    const struct descriptor *operation;
    for (int64_t i = 0; (operation = operation_at(graph, i)); i++) {
        for (const struct attribute *at = operation->attributes; at && !outcome; at = at->next)
            outcome = type_judge(call, tensor_at(operation, at->name).type);
    }
    return outcome;
}

static bool save_plan(struct descriptor *plan)
{
    const struct descriptor *configuration =
        descriptor_child(plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, 0);
    struct text json = {0};
    text_printf(&json, SAVED_PLAN_START "%" PRId64, workspace_of(configuration));
    const struct descriptor *operation;
    for (int64_t i = 0; (operation = operation_at(graph_of(configuration), i)); i++) {
        for (size_t k = 0; k < COUNT_OF(outputs); k++) {
            const struct descriptor *tensor = descriptor_child(operation, outputs[k], 0);
            if (tensor)
                text_printf(&json, ",%" PRId64,
                            descriptor_number(tensor, CUDNN_ATTR_TENSOR_UNIQUE_ID, 0));
        }
    }
    text_puts(&json, "]}");
    const char *saved = text_string(&json);
    const bool ok =
        !json.failed && descriptor_set(plan, CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION,
                                       CUDNN_TYPE_CHAR, (int64_t)strlen(saved), saved);
    text_close(&json);
    return ok;
}

static enum outcome load_plan(const struct call *call, struct descriptor *plan)
{
    const struct attribute *saved =
        descriptor_find(plan, CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION);
    if (!saved)
        return BAD_ARGUMENT;
    const size_t size = (size_t)saved->count, start = strlen(SAVED_PLAN_START);
    if (size <= start || memcmp(saved->elements, SAVED_PLAN_START, start) != 0)
        return call_unmodelled(call, "of a plan that was saved on a GPU");
    char *json = strndup(saved->elements, size);
    int64_t *numbers = calloc(size, sizeof *numbers);
    bool ok = json && numbers;
    if (ok) {
        int64_t count = 0;
        char *at = json + start - 1;
        do
            numbers[count++] = strtoll(at + 1, &at, 10);
        while (*at == ',');
        ok = descriptor_set(plan, PLAN_SUMMARY, CUDNN_TYPE_INT64, count, numbers) &&
             set_number(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, numbers[0]);
    }
    free(numbers);
    free(json);
    return ok ? DONE : NO_MEMORY;
}

enum outcome cudnn_create(struct call *call)
{
    if (!call_pointer(call, "made"))
        return BAD_ARGUMENT;
    const struct descriptor *descriptor = descriptor_create(call_int(call, "kind"));
    call_put_pointer(call, "made", descriptor);
    return descriptor ? DONE : NO_MEMORY;
}

enum outcome cudnn_destroy(struct call *call)
{
    descriptor_release(call_pointer(call, "descriptor"));
    return DONE;
}

/* Adds the attributes that cuDNN works out. */
enum outcome cudnn_finalize(struct call *call)
{
    struct descriptor *descriptor = call_pointer(call, "descriptor");
    if (!descriptor)
        return BAD_ARGUMENT;
    enum outcome outcome = DONE;
    bool ok = true;
    switch (descriptor->kind) {
    case CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR:
        outcome = judge_graph(call, descriptor);
        ok = set_number(descriptor, CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT, ENGINE_COUNT);
        break;
    case CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR:
        ok = choose_engine(descriptor);
        break;
    case CUDNN_BACKEND_ENGINECFG_DESCRIPTOR:
        ok = set_workspace(descriptor);
        break;
    case CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR:
        if (descriptor_find(descriptor, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG) &&
            !save_plan(descriptor))
            return NO_MEMORY;
        return load_plan(call, descriptor);
    default:
        break;
    }
    return ok ? outcome : NO_MEMORY;
}

enum outcome cudnn_set(struct call *call)
{
    struct descriptor *descriptor = call_pointer(call, "descriptor");
    const void *elements = call_pointer(call, "elements");
    const int64_t count = call_long(call, "count");
    if (!descriptor || count < 0 || count > INT32_MAX || (count && !elements))
        return BAD_ARGUMENT;
    return descriptor_set(descriptor, call_int(call, "name"), call_int(call, "type"), count,
                          elements)
               ? DONE
               : NO_MEMORY;
}

/* An attribute that was never set, such as an engine's notes or knobs, is an empty list. */
enum outcome cudnn_get(struct call *call)
{
    const struct descriptor *descriptor = call_pointer(call, "descriptor");
    const int32_t name = call_int(call, "name"), type = call_int(call, "type");
    const struct attribute *attribute = descriptor_find(descriptor, name);
    void *elements = call_pointer(call, "elements");
    const int64_t wanted = elements ? call_long(call, "wanted") : 0;
    if (!descriptor || wanted < 0 || (attribute && attribute->type != type))
        return BAD_ARGUMENT;

    const int64_t held = attribute ? attribute->count : 0, given = min64(held, wanted);
    call_put_long(call, "count", wanted ? given : held);
    if (type != CUDNN_TYPE_BACKEND_DESCRIPTOR) {
        if (attribute && elements && given)
            memcpy(elements, attribute->elements, (size_t)given * attribute_element_size(type));
        else if (elements && wanted)
            memset(elements, 0, attribute_element_size(type));
        return DONE;
    }
    /* The caller has made the descriptors that are to be filled. */
    for (int64_t i = 0; i < given; i++) {
        struct descriptor *to = ((struct descriptor **)elements)[i];
        const struct descriptor *from = descriptor_child(descriptor, name, i);
        if (!to || !from)
            return BAD_ARGUMENT;
        if (!descriptor_copy(to, from))
            return NO_MEMORY;
    }
    return DONE;
}

enum outcome cudnn_execute(struct call *call)
{
    const struct descriptor *pack = call_pointer(call, "pack"), *plan = call_pointer(call, "plan");
    if (!descriptor_find(plan, PLAN_SUMMARY) || !pack)
        return BAD_ARGUMENT;
    /* A virtual tensor is in no pack. */
    for (int64_t i = 0; i < descriptor_count(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS); i++) {
        const int64_t id = descriptor_number(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, i);
        for (int64_t k = 1; k < descriptor_count(plan, PLAN_SUMMARY); k++) {
            if (descriptor_number(plan, PLAN_SUMMARY, k) == id)
                call_written(call, (void *)descriptor_number(
                                       pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, i));
        }
    }
    call->launches = true;
    return DONE;
}
