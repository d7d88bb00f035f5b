#include "shim/dryrun/libraries/types.h"

#include <library_types.h>
#include <stdlib.h>

#include "shim/common/driver/standin.h"
#include "shim/dryrun/libraries/constants.h"
#include "shim/dryrun/libraries/handle.h"
#include "shim/dryrun/libraries/report.h"

static struct data_type look_up(const struct data_type *types, size_t count, int32_t number)
{
    const bool is_known = number >= 0 && (size_t)number < count && types[number].bits;
    return is_known ? types[number] : (struct data_type){.bits = 32};
}

struct data_type type_of_cuda(int32_t number)
{
    static const struct data_type types[] = {
        [CUDA_R_8I] = {.bits = 8},
        [CUDA_R_8U] = {.bits = 8},
        [CUDA_R_16F] = {.bits = 16},
        [CUDA_R_64F] = {.bits = 64},
        [CUDA_C_16F] = {.bits = 32, .is_complex = true},
        [CUDA_C_32F] = {.bits = 64, .is_complex = true},
        [CUDA_C_64F] = {.bits = 128, .is_complex = true},
        [CUDA_R_16BF] = {.family = TYPE_BF16, .bits = 16},
        [CUDA_C_16BF] = {.family = TYPE_BF16, .bits = 32, .is_complex = true},
        [CUDA_R_8F_E4M3] = {.family = TYPE_FP8, .bits = 8},
        [CUDA_R_8F_E5M2] = {.family = TYPE_FP8, .bits = 8},
        [CUDA_R_6F_E2M3] = {.family = TYPE_FP6, .bits = 6},
        [CUDA_R_6F_E3M2] = {.family = TYPE_FP6, .bits = 6},
        [CUDA_R_4F_E2M1] = {.family = TYPE_FP4, .bits = 4},
    };
    return look_up(types, COUNT_OF(types), number);
}

struct data_type type_of_cudnn(int32_t number)
{
    static const struct data_type types[] = {
        [CUDNN_DATA_INT8] = {.bits = 8},
        [CUDNN_DATA_UINT8] = {.bits = 8},
        [CUDNN_DATA_HALF] = {.bits = 16},
        [CUDNN_DATA_DOUBLE] = {.bits = 64},
        [CUDNN_DATA_BFLOAT16] = {.family = TYPE_BF16, .bits = 16},
        [CUDNN_DATA_FP8_E4M3] = {.family = TYPE_FP8, .bits = 8},
        [CUDNN_DATA_FP8_E5M2] = {.family = TYPE_FP8, .bits = 8},
        [CUDNN_DATA_FP4_E2M1] = {.family = TYPE_FP4, .bits = 4},
    };
    return look_up(types, COUNT_OF(types), number);
}

struct data_type type_of_nccl(int32_t number)
{
    static const struct data_type types[] = {
        [ncclInt8] = {.bits = 8},
        [ncclUint8] = {.bits = 8},
        [ncclFloat16] = {.bits = 16},
        [ncclBfloat16] = {.bits = 16}, /* as fast as the link, on any device */
        [ncclInt64] = {.bits = 64},
        [ncclUint64] = {.bits = 64},
        [ncclFloat64] = {.bits = 64},
        [ncclFloat8e4m3] = {.family = TYPE_FP8, .bits = 8},
        [ncclFloat8e5m2] = {.family = TYPE_FP8, .bits = 8},
    };
    return look_up(types, COUNT_OF(types), number);
}

enum outcome type_judge(const struct call *call, struct data_type type)
{
    if (type.family == TYPE_ORDINARY)
        return DONE;
    const CUdevice device = handle_device(call);
    const struct device *profile = cuvet_dry_run_device(device);
    if (!profile)
        return DONE;
    struct verdicts *verdicts = calloc(1, sizeof *verdicts); /* the caller's stack may be small */
    if (!verdicts)
        return NO_MEMORY;
    library_judge_type(profile, library_name(call->export->library->id), type.family, verdicts);
    report_verdicts(call, device, verdicts);
    report_type(call, type.family);
    const enum outcome outcome = verdicts_status(verdicts) ? NOT_SUPPORTED : DONE;
    free(verdicts);
    return outcome;
}
