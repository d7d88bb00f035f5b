/*
 * libiberty's demangler allocates nothing: it keeps its tables on the stack, about 70 bytes for
 * each character, and recurses. The names of template libraries run to thousands of characters, and
 * a program's thread may have 16 KiB. So the demangler runs on a stack of ours.
 */
#include "shim/common/record/demangle.h"

#include <errno.h>
#include <libiberty/demangle.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "policy/base/words.h"

enum {
    STACK_BYTES = 8 << 20, /* address space; only the pages that are touched cost memory */
    LONGEST_NAME = 64 << 10
};

struct workspace {
    char stack[STACK_BYTES];
    ucontext_t caller;
    ucontext_t worker;
    const char *symbol;
    volatile bool entered;
    bool demangled;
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

/* makecontext() passes only ints. */
static void demangle_on_own_stack(uint32_t high, uint32_t low)
{
    struct workspace *work = (struct workspace *)(uintptr_t)((uint64_t)high << 32 | low);
    const int options = DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT;
    work->demangled = cplus_demangle_v3_callback(work->symbol, options, collect, work);
}

/* Not swapcontext(): AddressSanitizer, if the program has it, prints a warning on that. */
static void demangle(struct workspace *work, const char *symbol)
{
    work->symbol = symbol;
    work->entered = work->demangled = false;
    work->size = 0;
    if (getcontext(&work->worker))
        return;
    work->worker.uc_stack = (stack_t){.ss_sp = work->stack, .ss_size = sizeof work->stack};
    work->worker.uc_link = &work->caller;
    /* The program's signal handlers, such as a garbage collector's, must not run on our stack. */
    sigfillset(&work->worker.uc_sigmask);
    const uint64_t address = (uintptr_t)work;
    makecontext(&work->worker, (void (*)(void))demangle_on_own_stack, 2, (uint32_t)(address >> 32),
                (uint32_t)address);
    if (getcontext(&work->caller) || work->entered)
        return;
    work->entered = true;
    setcontext(&work->worker);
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
    struct workspace *work = mangled && fits_the_stack(mangled) ? workspace_take() : NULL;
    if (work)
        demangle(work, mangled);
    if (work && work->demangled)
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
