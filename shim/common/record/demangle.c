/*
 * libiberty's demangler keeps its tables on the stack, about 70 bytes for
 * each character, and recurses. The names of template libraries run to thousands of characters, and
 * a program's thread may have 16 KiB. So the demangler runs on a stack of ours.
 */
#include "shim/common/record/demangle.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "policy/base/words.h"
#include "shim/common/record/demangle_cost.h"

enum {
    STACK_BYTES = 8 << 20, /* address space; only the pages that are touched cost memory */
    LONGEST_NAME = 64 << 10,
    FIRST_FRAMES_BYTES = 2048,
    OPTIONS = DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT
};

struct workspace {
    char stack[STACK_BYTES];
    ucontext_t caller;
    ucontext_t worker;
    const char *symbol;
    bool (*step)(struct workspace *work);
    volatile bool entered;
    bool succeeded;
    struct demangle_component *tree;
    void *tree_memory;
    struct demangle_component filler;
    size_t trial_left;
    size_t size;
    char name[LONGEST_NAME];
};

/* One workspace is kept between calls. A thread that finds it taken maps another. */
static _Atomic(struct workspace *) spare;

static struct workspace *workspace_take(void)
{
    struct workspace *work = atomic_exchange(&spare, NULL);
    if (!work)
        work = mmap(NULL, sizeof *work, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    return work == MAP_FAILED ? NULL : work;
}

static void workspace_release(struct workspace *work)
{
    struct workspace *other = atomic_exchange(&spare, work);
    if (other)
        munmap(other, sizeof *other);
}

/*
 * Bounds the demangler's stack: its tables and parser grow with the length, its printer stops at
 * a depth of 1024, and it keeps 16 bytes for each pair of a template (I) and a reference (R, O),
 * each of which it may count twice.
 */
static bool fits_the_stack(const char *symbol)
{
    uint64_t length = 0;
    uint64_t templates = 1;
    uint64_t references = 1;
    for (; symbol[length] && length < LONGEST_NAME; length++) {
        templates += symbol[length] == 'I';
        references += symbol[length] == 'R' || symbol[length] == 'O';
    }
    return (1 << 20) + 400 * length + 64 * templates * references < STACK_BYTES;
}

static void collect(const char *piece, size_t size, void *opaque)
{
    struct workspace *work = opaque;
    /* With back-references, a short symbol can expand to any length. Stop if it is too long. */
    if (size > sizeof work->name - work->size) {
        setcontext(&work->caller);
        return;
    }
    memcpy(work->name + work->size, piece, size);
    work->size += size;
}

static void count_trial(const char *piece, size_t size, void *opaque)
{
    (void)piece;
    struct workspace *work = opaque;
    if (size > work->trial_left)
        setcontext(&work->caller);
    work->trial_left -= size;
}

static bool step_parse(struct workspace *work)
{
    work->tree = cplus_demangle_v3_components(work->symbol, OPTIONS, &work->tree_memory);
    return work->tree != NULL;
}

static bool step_trial(struct workspace *work)
{
    work->trial_left = demangle_prepare_trial(work->tree, &work->filler);
    return work->trial_left &&
           cplus_demangle_print_callback(OPTIONS, work->tree, count_trial, work);
}

static bool step_demangle(struct workspace *work)
{
    work->size = 0;
    return cplus_demangle_v3_callback(work->symbol, OPTIONS, collect, work);
}

/* makecontext() passes only ints. */
static void enter_step(uint32_t high, uint32_t low)
{
    struct workspace *work = (struct workspace *)(uintptr_t)((uint64_t)high << 32 | low);
    work->succeeded = work->step(work);
}

/* Not swapcontext(): AddressSanitizer, if the program has it, prints a warning on that. */
static bool on_own_stack(struct workspace *work, bool (*step)(struct workspace *work))
{
    work->step = step;
    work->entered = work->succeeded = false;
    if (getcontext(&work->worker))
        return false;
    work->worker.uc_stack = (stack_t){.ss_sp = work->stack, .ss_size = sizeof work->stack};
    work->worker.uc_link = &work->caller;
    /* The program's signal handlers, such as a garbage collector's, must not run on our stack. */
    sigfillset(&work->worker.uc_sigmask);
    const uint64_t address = (uintptr_t)work;
    makecontext(&work->worker, (void (*)(void))enter_step, 2, (uint32_t)(address >> 32),
                (uint32_t)address);
    if (getcontext(&work->caller) || work->entered)
        return work->succeeded;
    work->entered = true;
    setcontext(&work->worker);
    return false;
}

/*
 * "sr" has a newer and an older grammar. The demangler tries them in that order, but the function
 * that returns a tree never sets the flag that chooses. The flag is on our stack, so filling that
 * with ones and then zeros gives the tree that the demangler will print.
 */
static bool parse(struct workspace *work)
{
    for (int fill = 1; fill >= 0; fill--) {
        memset(work->stack + sizeof work->stack - FIRST_FRAMES_BYTES, fill, FIRST_FRAMES_BYTES);
        if (on_own_stack(work, step_parse))
            return true;
    }
    return false;
}

static bool demangle(struct workspace *work, const char *symbol)
{
    work->symbol = symbol;
    if (demangle_may_have_packs(symbol)) {
        if (!parse(work))
            return false;
        const bool is_bounded = on_own_stack(work, step_trial);
        free(work->tree_memory);
        if (!is_bounded)
            return false;
    }
    return on_own_stack(work, step_demangle);
}

/* Under -rdc, nvcc puts "__nv_static_N_" and N + 1 characters before a static kernel's name. */
static const char *mangled_part(const char *symbol)
{
    if (words_start(symbol, "__nv_static_")) {
        const char *inner = strstr(symbol, "__Z");
        return inner ? inner + 1 : NULL;
    }
    return strncmp(symbol, "_Z", 2) ? NULL : symbol;
}

void record_demangle(struct text *out, const char *symbol)
{
    const int saved_errno = errno;
    const char *mangled = mangled_part(symbol);
    const bool is_safe = mangled && fits_the_stack(mangled) && demangle_parse_is_bounded(mangled);
    struct workspace *work = is_safe ? workspace_take() : NULL;
    if (work && demangle(work, mangled))
        text_append(out, work->name, work->size);
    else
        text_puts(out, symbol);
    if (work)
        workspace_release(work);
    errno = saved_errno;
}

const char *record_kernel_name(struct text *storage, const char *kernel, const char *symbol)
{
    if (kernel || !symbol)
        return kernel;
    record_demangle(storage, symbol);
    return storage->failed ? symbol : text_string(storage);
}
