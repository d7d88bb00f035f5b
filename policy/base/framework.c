#include "policy/base/framework.h"

#include "policy/base/words.h"

struct prefix {
    const char *start;
    enum framework framework;
};

/* Folders in site-packages. */
static const struct prefix packages[] = {
    {"torch/", FRAMEWORK_PYTORCH},      {"triton/", FRAMEWORK_TRITON},
    {"cupy/", FRAMEWORK_CUPY},          {"cupyx/", FRAMEWORK_CUPY},
    {"cupy_backends/", FRAMEWORK_CUPY}, {"jax/", FRAMEWORK_XLA},
    {"jaxlib/", FRAMEWORK_XLA},         {"jax_plugins/", FRAMEWORK_XLA},
    {"jax_cuda", FRAMEWORK_XLA},        {"tensorflow/", FRAMEWORK_XLA},
    {"numba/", FRAMEWORK_OTHER},        {"numba_cuda/", FRAMEWORK_OTHER},
    {"cuda/", FRAMEWORK_OTHER},         {"pytest/", FRAMEWORK_OTHER},
    {"_pytest/", FRAMEWORK_OTHER},      {"pluggy/", FRAMEWORK_OTHER},
    {"xdist/", FRAMEWORK_OTHER},        {"execnet/", FRAMEWORK_OTHER},
};

/* Libraries that also lie elsewhere: LibTorch, and the two that Triton builds in its cache. */
static const struct prefix libraries[] = {
    {"libtorch_", FRAMEWORK_PYTORCH},         {"libtorch.", FRAMEWORK_PYTORCH},
    {"libc10_", FRAMEWORK_PYTORCH},           {"libc10.", FRAMEWORK_PYTORCH},
    {"cuda_utils.cpython", FRAMEWORK_TRITON}, {"cuda_utils.so", FRAMEWORK_TRITON},
    {"__triton_launcher.", FRAMEWORK_TRITON}, {"xla_cuda_plugin.", FRAMEWORK_XLA},
    {"libtensorflow", FRAMEWORK_XLA},
};

static enum framework find(const char *name, const struct prefix *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (words_start(name, prefixes[i].start))
            return prefixes[i].framework;
    }
    return FRAMEWORK_NONE;
}

enum framework framework_of(const char *path)
{
    static const char installed[] = "-packages/";
    if (!path)
        return FRAMEWORK_NONE;
    const char *slash = strrchr(path, '/');
    const char *package = strstr(path, installed);
    const enum framework by_name = find(slash ? slash + 1 : path, libraries, COUNT_OF(libraries));
    return by_name != FRAMEWORK_NONE || !package
               ? by_name
               : find(package + strlen(installed), packages, COUNT_OF(packages));
}

bool framework_is_operator(const char *path, const char *symbol)
{
    /* Softmax's kernels are in an anonymous namespace, which nvcc names after the file. */
    const bool is_softmax =
        words_start(symbol, "_ZN43_GLOBAL__N__") && strstr(symbol, "_SoftMax_cu_");
    return (is_softmax || words_start(symbol, "_ZN2at6native")) &&
           framework_of(path) == FRAMEWORK_PYTORCH;
}
