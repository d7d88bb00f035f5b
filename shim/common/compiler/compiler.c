#include "shim/common/compiler/compiler.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "policy/base/hash.h"
#include "policy/code/elf/cubin_source.h"
#include "policy/code/image_read.h"
#include "policy/code/ptx/excerpt.h"
#include "policy/device/image_choice.h"
#include "policy/fallback/fallback.h"
#include "shim/common/compiler/disk_cache.h"
#include "shim/common/compiler/hidden_child.h"
#include "shim/common/compiler/jit_line.h"
#include "shim/common/compiler/search.h"

#define INSTALL_ADVICE                                                                             \
    "install ptxas and nvJitLink with `pip install 'cuvet[ptx]'` or the CUDA toolkit, or name "    \
    "one with --ptx-compiler"

static void read_options(struct ptx_source *source, const struct code_entry *entry)
{
    static const char marks[] = JOINED_PTX_MARK JIT_LINE_MARK;
    ptxas_options_read(entry->part_count ? entry->parts : entry, &source->options);
    if (span_starts(text_span(&source->text), marks))
        ptxas_options_add(&source->options, source->text.data + strlen(marks));
}

static bool read_text(const struct code_entry *entry, struct text *text, struct error *error)
{
    struct text scratch = {0};
    struct span plain;
    struct cubin cubin;
    bool ok = module_unpack(entry, &scratch, &plain, error);
    if (ok && entry->kind == CODE_CUBIN) {
        ok = cubin_open(plain, &cubin, error) &&
             (cubin_source_ptx(&cubin, text) || error_set(error, "the cubin holds no PTX"));
    } else if (ok && scratch.size) {
        *text = scratch;
        return true;
    } else if (ok) {
        text_append(text, plain.data, plain.size);
    }
    text_close(&scratch);
    return ok && (!text->failed || error_set(error, "out of memory"));
}

struct ptx_source *ptx_source_open(const struct code_entry *entry, struct error *error)
{
    struct ptx_source *source = calloc(1, sizeof *source);
    error_write(error, "out of memory");
    if (!source || !read_text(entry, &source->text, error)) {
        ptx_source_close(source);
        return NULL;
    }
    pthread_mutex_init(&source->index_lock, NULL);
    source->target = entry->target;
    source->was_in_cubin = entry->kind == CODE_CUBIN;
    read_options(source, entry);
    return source;
}

void ptx_source_close(struct ptx_source *source)
{
    if (!source)
        return;
    ptx_index_close(&source->index);
    text_close(&source->text);
    free(source);
}

bool compiler_is_off(const char *choice)
{
    return choice && !strcmp(choice, "off");
}

/* NULL for the usual places. */
static const char *place_of(const char *choice)
{
    return choice && strcmp(choice, "auto") != 0 ? choice : NULL;
}

void compiler_prepare(const char *choice)
{
    compiler_note_places(place_of(choice));
    disk_cache_note_place();
}

/* One kernel for one target. */
struct job {
    struct text ptx;
    const struct ptxas_options *options;
    const char *symbol;
    struct phrase target;
    bool needs_linker; /* its functions lie in several files, or may */
};

static bool take_text(struct ptx_source *source, struct job *job, struct error *error)
{
    const struct span text = text_span(&source->text);
    job->needs_linker = source->options.is_relocatable || span_starts(text, JOINED_PTX_MARK);
    if (job->needs_linker) {
        text_append(&job->ptx, text.data, strnlen(source->text.data, text.size));
        return !job->ptx.failed || error_set(error, "out of memory");
    }
    pthread_mutex_lock(&source->index_lock);
    if (!source->is_indexed && ptx_index_open(text, &source->index, error))
        source->is_indexed = true;
    const bool is_indexed = source->is_indexed;
    pthread_mutex_unlock(&source->index_lock);
    if (!is_indexed)
        return false;
    const struct ptx_symbol *kernel =
        ptx_index_symbol(&source->index, span_of(job->symbol, strlen(job->symbol)));
    if (!kernel || !ptx_is_kernel(kernel))
        return error_set(error, "the PTX lacks the kernel");
    return ptx_excerpt(&source->index, kernel, &job->ptx) || error_set(error, "out of memory");
}

/* The rewriter drops what a compiler would not have used there, such as a hint to the cache. */
static bool rewrite_for(struct job *job, int32_t arch)
{
    const struct fallback_request request = {.arch = arch, .max_ptx_version = UNKNOWN};
    struct fallback lowered;
    if (!fallback_lower(text_span(&job->ptx), &request, &lowered, NULL))
        return false;
    const struct fallback_kernel *kernel = fallback_kernel(&lowered, job->symbol);
    const bool runs = kernel && !kernel->refused[0];
    text_close(&job->ptx);
    job->ptx = lowered.ptx;
    lowered.ptx = (struct text){0};
    fallback_close(&lowered);
    return runs;
}

static uint64_t hash_of(const struct job *job)
{
    uint64_t hash = HASH_START;
    hash_mix(&hash, job->ptx.data, job->ptx.size + 1);
    hash_mix(&hash, job->symbol, strlen(job->symbol) + 1);
    hash_mix(&hash, job->target.text, strlen(job->target.text) + 1);
    for (size_t i = 0; i < job->options->count; i++)
        hash_mix(&hash, job->options->items[i], strlen(job->options->items[i]) + 1);
    return hash;
}

/* The first message of a compiler's log, without the place in our excerpt that it names. */
static void quote_log(const char *log, struct error *error)
{
    const char *line = strstr(log, "fatal   : ");
    const char *other = strstr(log, "error   : ");
    line = other && (!line || other < line) ? other : line;
    line = line ? strchr(line, ':') + 2 : log;
    error_write(error, "%.*s", (int)min64((int64_t)strcspn(line, "\n"), 160), line);
}

static bool read_cubin(struct span cubin, const char *symbol, struct kernel_usage *usage,
                       struct error *error)
{
    const struct code_entry entry = {.kind = CODE_CUBIN, .stored = cubin, .size = cubin.size};
    struct code_image image;
    if (!image_read(&entry, 0, &image, error))
        return false;
    const struct code_kernel *kernel = image_kernel(&image, symbol);
    const bool is_there = kernel && known(kernel->facts.registers);
    if (is_there)
        *usage = (struct kernel_usage){kernel->facts.registers, kernel->facts.static_shared,
                                       kernel->facts.local_bytes};
    image_close(&image);
    return is_there || error_set(error, "its output lacks the kernel");
}

/* Both programs read PTX from standard input, and write a cubin to standard output. */
static bool compile(const struct compiler_list *list, const struct compiler *compiler,
                    const struct job *job, struct kernel_usage *usage, struct error *error)
{
    char arch[sizeof job->target.text + 8];
    snprintf(arch, sizeof arch, "-arch=%s", job->target.text);
    const char *const for_ptxas[] = {
        compiler->path, arch, "-w", "-e", job->symbol, "-o", "/proc/self/fd/1", "/proc/self/fd/0"};
    const char *const for_library[] = {list->linker, compiler->path, arch, job->symbol};
    const char *arguments[COUNT_OF(for_ptxas) + PTXAS_MOST_OPTIONS + 1] = {NULL};
    size_t count = compiler->is_library ? COUNT_OF(for_library) : COUNT_OF(for_ptxas);
    memcpy((void *)arguments, compiler->is_library ? for_library : for_ptxas,
           count * sizeof *arguments);
    for (size_t i = 0; i < job->options->count; i++)
        arguments[count++] = job->options->items[i];
    if (!arguments[0])
        return error_set(error, "cuvet is not fully installed: it lacks lib/cuvet/" LINKER_NAME);

    struct text cubin = {0};
    struct text log = {0};
    bool ok = hidden_child_run(arguments, text_span(&job->ptx), &cubin, &log, error);
    if (ok)
        ok = read_cubin(text_span(&cubin), job->symbol, usage, error);
    else if (log.size)
        quote_log(log.data, error);
    text_close(&log);
    text_close(&cubin);
    return ok;
}

/* A compiler may be too new for the target or too old for the PTX, so each has its turn. */
static bool try_each(const struct compiler_list *list, const struct job *job,
                     struct kernel_usage *usage, struct error *error)
{
    const uint64_t job_hash = hash_of(job);
    bool was_tried = false;
    error_write(error, "%s; " INSTALL_ADVICE,
                list->count ? "relocatable code (-rdc) needs nvJitLink" : "no compiler was found");
    for (size_t i = 0; i < list->count; i++) {
        const struct compiler *compiler = &list->items[i];
        const struct cache_key key = {job_hash, compiler->build};
        struct error why;
        if (job->needs_linker && !compiler->is_library)
            continue;
        if (disk_cache_find(key, usage))
            return true;
        if (compile(list, compiler, job, usage, &why)) {
            disk_cache_store(key, usage);
            return true;
        }
        if (!was_tried)
            error_write(error,
                        "%.200s cannot compile it for %s (%.160s); name a version that can with "
                        "--ptx-compiler",
                        compiler->path, job->target.text, why.message);
        was_tried = true;
    }
    return false;
}

bool compiler_measure(const char *choice, struct ptx_source *source, const char *symbol,
                      int32_t arch, struct kernel_facts *facts, struct error *error)
{
    const bool is_foreign = source->was_in_cubin || !image_fits(CODE_PTX, source->target, arch);
    struct code_target target = {.arch = arch};
    if (!is_foreign)
        target.suffix = source->target.suffix;
    struct job job = {
        .options = &source->options, .symbol = symbol, .target = code_target_name(target)};
    struct kernel_usage usage;
    bool ok = take_text(source, &job, error);
    if (is_foreign && !(ok && rewrite_for(&job, arch))) {
        error->message[0] = '\0';
        ok = false;
    } else if (!ok || !try_each(compiler_search(place_of(choice)), &job, &usage, error)) {
        error_prefix(error, "registers and shared memory of PTX went unchecked");
        ok = false;
    }
    text_close(&job.ptx);
    if (!ok)
        return false;
    facts->registers = usage.registers;
    facts->static_shared = usage.static_shared;
    facts->local_bytes = usage.local_bytes;
    facts->is_estimate = true;
    return true;
}
