#include "shim/preload/log/call_site.h"

#include <stdio.h>
#include <stdlib.h>
#include <unwind.h>

#include "policy/base/framework.h"
#include "policy/base/vendor.h"
#include "policy/base/words.h"
#include "shim/common/record/frames.h"
#include "shim/common/system/path.h"
#include "shim/preload/base/thread_local.h"
#include "shim/preload/log/python.h"
#include "shim/preload/log/symbols.h"

enum {
    MOST_UNWOUND = 256,
    /* A framework can be dozens of frames deep. These leave room for the user's own. */
    MOST_NATIVE_OF_FRAMEWORKS = 4,
    MOST_PYTHON_OF_OTHERS = 2 /* of frameworks, and again of other packages */
};

/* The internal functions of a statically linked runtime. */
static const char *const runtime_prefixes[] = {"__cuda", "libcudart_static", "cudart::", "__nv_"};

static bool starts_with_any(const char *name, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; name && i < count; i++) {
        if (words_start(name, prefixes[i]))
            return true;
    }
    return false;
}

#define STARTS_WITH_ANY(name, prefixes) starts_with_any(name, prefixes, COUNT_OF(prefixes))

/* The frames between the program's call and cuvet. */
static bool is_cuda_or_ours(const struct loaded_object *object, const struct loaded_object *ours)
{
    return (*object->name && object->segments == ours->segments) ||
           vendor_runtime_or_driver(object->name) ||
           words_start(path_base(object->name), "libcupti");
}

struct unwinding {
    struct call_site *site;
    struct loaded_object ours;
    size_t depth;
    size_t seen;
    size_t of_frameworks;
};

static _Unwind_Reason_Code add_return(struct _Unwind_Context *frame, void *context)
{
    struct unwinding *unwinding = context;
    struct call_site *site = unwinding->site;
    int is_exact;
    uintptr_t address = _Unwind_GetIPInfo(frame, &is_exact);
    address -= !is_exact; /* into the call, for what follows it may be another line's */
    struct loaded_object object;
    /* NVIDIA's libraries have many frames and no symbols, so only the first is kept. */
    if (object_at(address, &object) && !is_cuda_or_ours(&object, &unwinding->ours) &&
        !(site->return_count && vendor_library(object.name)) &&
        (framework_of(object.name) == FRAMEWORK_NONE ||
         unwinding->of_frameworks++ < MOST_NATIVE_OF_FRAMEWORKS)) {
        site->returns[site->return_count].address = address;
        site->returns[site->return_count++].object = object;
    }
    return site->return_count < unwinding->depth && ++unwinding->seen < MOST_UNWOUND
               ? _URC_NO_REASON
               : _URC_END_OF_STACK;
}

static THREAD_LOCAL const struct call_site *resumed;

void call_site_resume(const struct call_site *site)
{
    resumed = site;
}

struct call_site *call_site_open(size_t depth)
{
    struct call_site *site = calloc(1, sizeof *site);
    if (site && resumed) {
        memcpy(site->returns, resumed->returns, sizeof site->returns);
        site->return_count = resumed->return_count;
        return site;
    }
    struct unwinding unwinding = {.site = site, .depth = depth};
    if (site && object_at((uintptr_t)add_return, &unwinding.ours))
        _Unwind_Backtrace(add_return, &unwinding);
    return site;
}

void call_site_close(struct call_site *site)
{
    if (site)
        string_list_close(&site->strings);
    free(site);
}

void call_site_object(struct text *out, const struct call_site *site)
{
    if (site && site->return_count)
        object_path(out, &site->returns[0].object);
}

static const char *keep(struct call_site *site, const char *string)
{
    struct string_list *strings = &site->strings;
    return string && *string && string_list_add(strings, string)
               ? strings->items[strings->count - 1]
               : NULL;
}

struct describing {
    struct call_site *site;
    const char *kernel;
    bool in_program;  /* a frame has been seen that is surely the program's */
    struct text stub; /* the name of the last frame, if it was one and debug information says so */
    size_t of_frameworks;
    bool done;
};

static bool is_runtime_api(const char *function, const char *file)
{
    if (file)
        return words_start(path_base(file), "cuda_runtime") ||
               strstr(file, "/crt/device_functions.h") || strstr(file, "/crt/host_runtime.h");
    /* A C function or a template; the program's own cudaRender(int) is neither. */
    return function && !strncmp(function, "cuda", 4) && function[4] >= 'A' && function[4] <= 'Z' &&
           function[strcspn(function, "<(")] != '(';
}

/*
 * The host function of the kernel's own name. Inlined, it may have only its bare name, and a
 * finding may have no kernel; but the stub that it calls holds that name too.
 */
static bool is_kernel_stub(const struct describing *describing, const char *function)
{
    if (!function || (describing->kernel && !strcmp(function, describing->kernel)))
        return function != NULL;
    static const char anonymous[] = "(anonymous namespace)";
    while (strstr(function, anonymous) == function + strcspn(function, "<("))
        function = strstr(function, anonymous) + strlen(anonymous);
    const char *end = function + strcspn(function, "<(");
    const char *bare = end;
    while (bare > function && bare[-1] != ':')
        bare--;
    char mangled[128];
    char wrapped[128];
    snprintf(mangled, sizeof mangled, "%d%.*s", (int)(end - bare), (int)(end - bare), bare);
    snprintf(wrapped, sizeof wrapped, "_stub_%.*s<", (int)(end - bare), bare);
    const char *stub = text_string(&describing->stub);
    return strstr(stub, mangled) || strstr(stub, wrapped);
}

/* Below Python frames, the program itself is the interpreter. */
static bool is_interpreter(const struct loaded_object *object)
{
    static const char *const objects[] = {"libpython", "libffi", "_ctypes."};
    return STARTS_WITH_ANY(path_base(object->name), objects) || !*object->name;
}

static void add_native(struct describing *describing, size_t index, const struct place *place)
{
    struct call_site *site = describing->site;
    const struct loaded_object *object = &site->returns[index].object;
    struct text name = {0};
    struct text path = {0};
    if (place->function)
        record_demangle(&name, place->function);
    const char *function = name.size ? name.data : NULL;

    const bool is_stub = function && strstr(function, "__device_stub_");
    const bool is_cuda_frame =
        !describing->in_program &&
        (is_stub || STARTS_WITH_ANY(function, runtime_prefixes) ||
         is_runtime_api(function, place->file) || is_kernel_stub(describing, function));
    text_clear(&describing->stub);
    if (is_stub && place->file)
        text_puts(&describing->stub, function);
    if (is_cuda_frame) {
        /* The unnamed frames that it called are CUDA's too, so drop them. */
        site->frame_count = describing->of_frameworks = 0;
    } else if (site->frame_count == CALL_SITE_NATIVE_FRAMES) {
        describing->done = true;
    } else {
        describing->in_program |= function != NULL;
        describing->done = function && !strcmp(function, "main");
        object_path(&path, object);
        const struct frame frame = {
            .function = keep(site, function),
            .file = keep(site, place->file),
            .line = place->file && place->line > 0 ? place->line : NO_NUMBER,
            .object = keep(site, path.data),
            .offset = (int64_t)(site->returns[index].address - object->bias),
        };
        if (frame_owner(&frame) != FRAME_FRAMEWORK ||
            describing->of_frameworks++ < MOST_NATIVE_OF_FRAMEWORKS)
            site->frames[site->frame_count++] = frame;
    }
    text_close(&path);
    text_close(&name);
}

struct python_stack {
    struct call_site *site;
    struct frame frames[CALL_SITE_PYTHON_FRAMES];
    size_t count;
    size_t by_owner[FRAME_USER + 1];
};

static bool add_python(void *context, const char *function, const char *file, int32_t line)
{
    struct python_stack *stack = context;
    const enum frame_owner owner = frame_owner(&(struct frame){.file = file});
    if (owner == FRAME_USER || stack->by_owner[owner]++ < MOST_PYTHON_OF_OTHERS)
        stack->frames[stack->count++] = (struct frame){
            .function = keep(stack->site, function),
            .file = keep(stack->site, file),
            .line = line > 0 ? line : NO_NUMBER,
            .offset = NO_NUMBER,
        };
    return stack->count < CALL_SITE_PYTHON_FRAMES;
}

void call_site_describe(struct call_site *site, const char *symbol)
{
    struct python_stack python = {.site = site};
    python_frames(add_python, &python);
    if (python.count < CALL_SITE_PYTHON_FRAMES)
        python_frames_of_backward(add_python, &python);

    struct text kernel = {0};
    if (symbol)
        record_demangle(&kernel, symbol);
    struct describing describing = {.site = site, .kernel = kernel.data};
    for (size_t i = 0; i < site->return_count && !describing.done; i++) {
        const struct loaded_object *object = &site->returns[i].object;
        const char *name = path_base(object->name);
        /* These only start threads and run handlers, and their debug files are large. */
        if (vendor_library(name) || words_start(name, "libc.so") ||
            words_start(name, "libpthread") || words_start(name, "ld-linux") ||
            words_start(name, "libstdc++"))
            continue;
        if (python.count && is_interpreter(object))
            break;
        const struct places *places = symbols_at(object, site->returns[i].address);
        for (size_t k = 0; k < places->count && !describing.done; k++)
            add_native(&describing, i, &places->items[k]);
    }
    symbols_release();
    text_close(&describing.stub);
    text_close(&kernel);

    for (size_t i = 0; i < python.count; i++)
        site->frames[site->frame_count++] = python.frames[i];
}
