#include "shim/cli/run/frameworks.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "policy/base/words.h"
#include "shim/cli/run/real_architecture.h"

#define DRY_RUN_VARIABLE "CUVET_DRY_RUN"

/*
 * An autotuner in a dry run times kernels that do not execute. What it chooses must never reach a
 * run on a GPU, so dry runs have caches of their own. So has each simulated device.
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
static bool move_cache(const struct cache *cache, const struct options *options)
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
    if (options->simulate.count) {
        const struct device *device = options->simulate.items;
        text_printf(&path, "/%ssimulated-sm%d-%" PRId64 "-%" PRId64,
                    options->dry_run.count ? "dry-" : "", device->arch, device->sm_count,
                    device->shared_opt_in);
    }
    text_printf(&path, "/%s", cache->folder);
    return set(cache->variable, &path);
}

static bool keep_tuning_apart(const struct options *options)
{
    bool ok = true;
    for (size_t i = 0; i < COUNT_OF(caches); i++)
        ok &= move_cache(&caches[i], options);
    for (size_t i = 0; i < COUNT_OF(switched_off); i++)
        ok &= setenv(switched_off[i], "0", 1) == 0;
    unsetenv("TRITON_CACHE_MANAGER");
    return ok;
}

/* Triton writes code for 7.x, 8.x and 12.x with instructions that later GPUs have too. */
static bool runs_triton_code_for(int32_t real, int32_t simulated)
{
    return simulated < 90 ? real > simulated : simulated >= 120 && real >= 90 && real < 120;
}

/* Run-time compilers are to build as for the simulated device, and yet for the real one. */
static bool direct_compilers(const struct options *options)
{
    const int32_t simulated = options->simulate.items->arch;
    const int32_t real = real_architecture(options);
    if (options->simulate_arch)
        return real <= simulated || setenv("CUPY_COMPILE_WITH_PTX", "1", 0) == 0;
    /* This sets the layouts and the pipeline. The machine code is still for the real device. */
    char value[32];
    snprintf(value, sizeof value, "sm%d", simulated);
    return !runs_triton_code_for(real, simulated) || setenv("TRITON_OVERRIDE_ARCH", value, 0) == 0;
}

bool frameworks_set_up(const struct options *options, const char *libraries, struct error *error)
{
    if (((options->dry_run.count || options->simulate.count) && !keep_tuning_apart(options)) ||
        (options->simulate.count && !direct_compilers(options)))
        return error_set(error, "out of memory");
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

    /* UUIDs name the real cards of this machine. PyTorch would look for them among ours. */
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible && (words_start(visible, "GPU-") || words_start(visible, "MIG-")))
        unsetenv("CUDA_VISIBLE_DEVICES");
    return ok || error_set(error, "out of memory");
}
