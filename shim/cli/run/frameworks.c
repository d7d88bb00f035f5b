#include "shim/cli/run/frameworks.h"

#include <stdlib.h>
#include <unistd.h>

#include "policy/base/words.h"

#define DRY_RUN_VARIABLE "CUVET_DRY_RUN"

/*
 * An autotuner in a dry run times kernels that do not execute. What it chooses must never reach a
 * run on a GPU, so dry runs have caches of their own.
 */
static const struct cache {
    const char *variable;
    const char *folder;
    bool is_optional; /* the framework has no cache unless the variable is set */
} caches[] = {
    {"TRITON_CACHE_DIR", "triton", false},      {"TORCHINDUCTOR_CACHE_DIR", "inductor", false},
    {"CUPY_CACHE_DIR", "cupy", false},          {"VLLM_CACHE_ROOT", "vllm", false},
    {"JAX_COMPILATION_CACHE_DIR", "jax", true},
};

/* Each shares tuning results with other machines, or writes them to the working folder. */
static const char *const switched_off[] = {
    "TORCHINDUCTOR_AUTOTUNE_REMOTE_CACHE",
    "TORCHINDUCTOR_BUNDLED_AUTOTUNE_REMOTE_CACHE",
    "TORCHINDUCTOR_FX_GRAPH_REMOTE_CACHE",
    "TORCHINDUCTOR_AUTOGRAD_REMOTE_CACHE",
    "PYTORCH_TUNABLEOP_TUNING",
};

static bool set(const char *name, struct text *value)
{
    const bool ok = !value->failed && setenv(name, text_string(value), 1) == 0;
    text_close(value);
    return ok;
}

static const char *folder_in(const char *variable)
{
    const char *folder = getenv(variable);
    return folder && folder[0] == '/' ? folder : NULL;
}

/* The frameworks make the folders that they use. */
static bool move_cache(const struct cache *cache)
{
    struct text path = {0};
    if (cache->is_optional && !getenv(cache->variable))
        return true;
    if (folder_in("XDG_CACHE_HOME"))
        text_printf(&path, "%s/cuvet", folder_in("XDG_CACHE_HOME"));
    else if (folder_in("HOME") && access(folder_in("HOME"), W_OK) == 0)
        text_printf(&path, "%s/.cache/cuvet", folder_in("HOME"));
    else
        text_printf(&path, "%s/cuvet-cache-%u", folder_in("TMPDIR") ?: "/tmp", getuid());
    text_printf(&path, "/%s", cache->folder);
    return set(cache->variable, &path);
}

bool frameworks_set_up(const struct options *options, const char *libraries, struct error *error)
{
    if (!options->dry_run.count)
        return unsetenv(DRY_RUN_VARIABLE) == 0;

    struct text devices = {0};
    struct text stand_ins = {0};
    for (size_t i = 0; i < options->dry_run.count; i++)
        text_printf(&devices, "%s%s", i ? "," : "", options->dry_run.items[i].id);
    bool ok = set(DRY_RUN_VARIABLE, &devices);
    /* Triton links its launchers against the driver, which it looks for with ldconfig. */
    text_printf(&stand_ins, "%s/cuvet", libraries);
    ok &= set("TRITON_LIBCUDA_PATH", &stand_ins);
    for (size_t i = 0; i < COUNT_OF(caches); i++)
        ok &= move_cache(&caches[i]);
    for (size_t i = 0; i < COUNT_OF(switched_off); i++)
        ok &= setenv(switched_off[i], "0", 1) == 0;
    unsetenv("TRITON_CACHE_MANAGER");

    /* UUIDs name the real cards of this machine. PyTorch would look for them among ours. */
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible && (words_start(visible, "GPU-") || words_start(visible, "MIG-")))
        unsetenv("CUDA_VISIBLE_DEVICES");
    return ok || error_set(error, "out of memory");
}
