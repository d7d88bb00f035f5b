#include "policy/rules/host_atomics.h"

#include <cuda.h>

#include "policy/code/ptx/isa.h"

#define OPERATION(name) CU_ATOMIC_OPERATION_##name
#define CAPABILITY(name) CU_ATOMIC_CAPABILITY_##name

/* OPERATION(MAX) if CUDA has no name for it. */
static CUatomicOperation operation_of(const struct ptx_opcode *opcode)
{
    static const char *const names[OPERATION(MAX)] = {[OPERATION(INTEGER_ADD)] = "add",
                                                      [OPERATION(INTEGER_MIN)] = "min",
                                                      [OPERATION(INTEGER_MAX)] = "max",
                                                      [OPERATION(INTEGER_INCREMENT)] = "inc",
                                                      [OPERATION(INTEGER_DECREMENT)] = "dec",
                                                      [OPERATION(AND)] = "and",
                                                      [OPERATION(OR)] = "or",
                                                      [OPERATION(XOR)] = "xor",
                                                      [OPERATION(EXCHANGE)] = "exch",
                                                      [OPERATION(CAS)] = "cas",
                                                      [OPERATION(FLOAT_ADD)] = "add",
                                                      [OPERATION(FLOAT_MIN)] = "min",
                                                      [OPERATION(FLOAT_MAX)] = "max"};
    CUatomicOperation operation =
        ptx_has(opcode, "f32|f64") ? OPERATION(FLOAT_ADD) : OPERATION(INTEGER_ADD);
    while (operation < OPERATION(MAX) && !ptx_has(opcode, names[operation]))
        operation++;
    return operation;
}

/* 0 if CUDA has no name for it, as for halves. */
static int64_t size_of(const struct ptx_opcode *opcode)
{
    if (ptx_has(opcode, "v2|v4|v8"))
        return ptx_has(opcode, "v4.f32") ? CAPABILITY(VECTOR_32x4) : 0;
    return ptx_has(opcode, "b128")              ? CAPABILITY(SCALAR_128)
           : ptx_has(opcode, "b64|u64|s64|f64") ? CAPABILITY(SCALAR_64)
           : ptx_has(opcode, "b32|u32|s32|f32") ? CAPABILITY(SCALAR_32)
                                                : 0;
}

int64_t host_atomic_is_native(const struct device *device, const struct atomic_use *atomic)
{
    struct ptx_opcode opcode;
    if (device->host_native_atomics == 1 ||
        !ptx_opcode_of(span_of(atomic->form, strlen(atomic->form)), &opcode))
        return device->host_native_atomics;
    const CUatomicOperation operation = operation_of(&opcode);
    const int64_t has = operation < OPERATION(MAX) && size_of(&opcode)
                            ? device_get(device, device_host_atomic_field(operation))
                            : UNKNOWN;
    if (!known(has))
        return device->host_native_atomics;
    int64_t needs = size_of(&opcode) | (ptx_opcode_is(&opcode, "red") ? CAPABILITY(REDUCTION) : 0);
    /* The sign makes no difference to the other operations. */
    if (operation == OPERATION(INTEGER_MIN) || operation == OPERATION(INTEGER_MAX))
        needs |= ptx_has(&opcode, "s32|s64") ? CAPABILITY(SIGNED) : CAPABILITY(UNSIGNED);
    return (has & needs) == needs;
}
