#include "policy/base/vendor.h"

#include <string.h>
#include <strings.h>

#include "policy/base/words.h"

#include "policy/base/base.h"

static bool has_windows_ending(const char *name)
{
    const char *ending = strrchr(name, '.');
    return ending && (strcasecmp(ending, ".dll") == 0 || strcasecmp(ending, ".lib") == 0);
}

/* As in cublas64_12.dll and nvJitLink_120_0.dll. */
static bool is_windows_version(const char *rest)
{
    return strncmp(rest, "64_", 3) == 0 || (rest[0] == '_' && rest[1] >= '0' && rest[1] <= '9');
}

/* A stem must end where the name does, so that libcufft_wrapper.so is not taken for libcufft.so. */
static bool has_stem(const char *path, const char *const *stems, size_t count)
{
    if (!path)
        return false;
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    const bool is_windows = has_windows_ending(name);
    if (strncmp(name, "lib", 3) == 0)
        name += 3;
    else if (!is_windows)
        return false;
    for (size_t i = 0; i < count; i++) {
        const size_t length = strcspn(stems[i], "*");
        if (strncmp(name, stems[i], length) != 0)
            continue;
        const char *rest = name + length;
        if (stems[i][length] == '*' || *rest == '.' || *rest == '-' ||
            strncmp(rest, "_static", 7) == 0 || (is_windows && is_windows_version(rest)))
            return true;
    }
    return false;
}

bool vendor_runtime_or_driver(const char *path)
{
    static const char *const stems[] = {"cudart", "cuda", "cuvet_libraries" /* a dry run's */};
    return has_stem(path, stems, COUNT_OF(stems));
}

bool vendor_library(const char *path)
{
    static const char *const stems[] = {
        "cublas",     "cublasLt",   "cublasmp",    "cudadevrt",   "cudnn",       "cudnn_adv*",
        "cudnn_cnn*", "cudnn_ops*", "cudnn_graph", "cudnn_heur*", "cudnn_eng*",  "cudss",
        "cufft",      "cufftw",     "cufftMp",     "cufile",      "cufile_rdma", "cupti",
        "curand",     "cusolver",   "cusolverMg",  "cusolverMp",  "cusparse",    "cusparseLt",
        "custatevec", "cutensor",   "cutensorMg",  "cutensornet", "nccl",        "nppc",
        "nppi*",      "npps",       "nvblas",      "nvcomp",      "nvfatbin",    "nvidia",
        "nvinfer*",   "nvJitLink",  "nvjpeg",      "nvjpeg2k",    "nvperf_*",    "nvrtc",
        "nvshmem*",   "nvcuvid",    "nvoptix"};
    return vendor_runtime_or_driver(path) || has_stem(path, stems, COUNT_OF(stems));
}

bool vendor_cub_kernel(const char *symbol)
{
    /* A library may wrap their namespaces in its own, but not their templates. */
    const char *arguments = strchr(symbol, 'I');
    const char *cub = strstr(symbol, "3cub") ?: strstr(symbol, "6thrust");
    return words_start(symbol, "_ZN") && cub && (!arguments || cub < arguments);
}
