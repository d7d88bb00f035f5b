#include "policy/rules/library_types.h"

#include <string.h>

#include "policy/base/words.h"

enum {
    STATUS_NOT_SUPPORTED = 801
};

static const char *const type_names[] = {
    [TYPE_BF16] = "bf16", [TYPE_FP8] = "FP8", [TYPE_FP6] = "FP6", [TYPE_FP4] = "FP4"};

/* As the libraries' documentation has it. The first row that fits counts; NULL fits any library. */
static const struct support {
    const char *library;
    enum type_family family;
    int32_t min_arch;
    bool runs_slowly; /* below that; otherwise it is refused */
} support[] = {
    {"cuFFT", TYPE_BF16, 80, false}, {"cuSPARSE", TYPE_BF16, 80, false},
    {NULL, TYPE_BF16, 80, true},     {"NCCL", TYPE_FP8, 90, false},
    {NULL, TYPE_FP8, 89, false},     {NULL, TYPE_FP6, 100, false},
    {NULL, TYPE_FP4, 100, false},
};

void library_judge_type(const struct device *device, const char *library, enum type_family family,
                        struct verdicts *verdicts)
{
    const struct support *row = support, *end = support + COUNT_OF(support);
    while (row < end &&
           (row->family != family || (row->library && strcmp(row->library, library) != 0)))
        row++;
    if (row == end || device->arch >= row->min_arch)
        return;
    const int32_t major = row->min_arch / 10, minor = row->min_arch % 10;
    struct verdict *verdict =
        row->runs_slowly
            ? verdicts_add(verdicts, RULE_SLOW_TYPE, 0, device->arch, row->min_arch,
                           "%s runs %s without tensor cores below compute capability %d.%d",
                           library, type_names[family], major, minor)
            : verdicts_add(verdicts, RULE_TYPE_UNSUPPORTED, STATUS_NOT_SUPPORTED, device->arch,
                           row->min_arch, "%s has %s only from compute capability %d.%d", library,
                           type_names[family], major, minor);
    verdict_say(verdict, "; the device is %d.%d", device->arch / 10, device->arch % 10);
    verdict_fix(verdict, "test the compute capability, and use %s on this device",
                family == TYPE_BF16 ? "FP16 or FP32" : "a wider type, such as FP16,");
}

enum type_family library_kernel_type(const char *symbol)
{
    /* cuBLAS writes nvjet_sm90_qqtst_... or nvjet_qqtst_..., with q for E4M3 and r for E5M2. */
    if (words_start(symbol, "nvjet_")) {
        const char *types = symbol + strlen("nvjet_");
        types += words_start(types, "sm") ? strcspn(types, "_") : 0;
        return strspn(types + (*types == '_'), "qr") >= 2 ? TYPE_FP8 : TYPE_ORDINARY;
    }
    /* A kernel that only converts to FP8 runs on any device. */
    if (!strstr(symbol, "gemm") && !strstr(symbol, "xmma"))
        return TYPE_ORDINARY;
    if (strstr(symbol, "e2m1"))
        return TYPE_FP4;
    return strstr(symbol, "e4m3") || strstr(symbol, "e5m2") ? TYPE_FP8 : TYPE_ORDINARY;
}
