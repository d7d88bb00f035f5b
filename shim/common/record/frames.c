#include "shim/common/record/frames.h"

#include "policy/base/framework.h"
#include "policy/base/words.h"
#include "shim/common/system/path.h"

/* TorchInductor names each file that it writes by a hash: "c" and 51 base-32 digits. */
static bool is_generated(const char *file)
{
    const char *name = path_base(file);
    return words_start(file, "<eval_with_key>") ||
           (*name == 'c' && strspn(name, "abcdefghijklmnopqrstuvwxyz234567") == 52);
}

/* TorchInductor makes this with exec(). The same file name also serves `python -c`. */
static bool is_launcher(const struct frame *frame)
{
    return frame->function && !strcmp(frame->function, "launcher") &&
           !strcmp(frame->file, "<string>");
}

/* Such as bin/pytest, which pip writes. */
static bool is_entry_script(const char *file)
{
    const char *name = path_base(file);
    return name - file >= 5 && words_start(name - 5, "/bin/") && !strchr(name, '.');
}

static enum frame_owner python_owner(const char *file)
{
    if (strstr(file, "-packages/"))
        return framework_of(file) == FRAMEWORK_NONE ? FRAME_PACKAGE : FRAME_FRAMEWORK;
    return strstr(file, "/lib/python3") || strstr(file, "/lib64/python3") ||
                   words_start(file, "<frozen") || is_generated(file) || is_entry_script(file)
               ? FRAME_FRAMEWORK
               : FRAME_USER;
}

/* Code from a library's headers, which is compiled into the user's own binary. */
static bool is_from_headers(const struct frame *frame)
{
    static const char *const namespaces[] = {
        "thrust::", "cub::",     "cuda::", "std::",       "at::",      "c10::",
        "torch::",  "cutlass::", "cute::", "__gnu_cxx::", "pybind11::"};
    static const char *const folders[] = {"/thrust/", "/cub/", "/c++/", "/cccl/",
                                          "/torch/include/"};
    for (size_t i = 0; frame->function && i < COUNT_OF(namespaces); i++) {
        if (words_start(frame->function, namespaces[i]))
            return true;
    }
    const char *included = frame->file ? strstr(frame->file, "/include/") : NULL;
    for (size_t i = 0; included && i < COUNT_OF(folders); i++) {
        if (strstr(frame->file, folders[i]))
            return true;
    }
    return false;
}

enum frame_owner frame_owner(const struct frame *frame)
{
    if (!frame->object && frame->file && is_launcher(frame))
        return FRAME_FRAMEWORK;
    if (!frame->object)
        return frame->file ? python_owner(frame->file) : FRAME_USER;
    if (framework_of(frame->object) != FRAMEWORK_NONE || is_from_headers(frame))
        return FRAME_FRAMEWORK;
    return strstr(frame->object, "-packages/") ? FRAME_PACKAGE : FRAME_USER;
}

static int rank(const struct frame *frame)
{
    return 2 * (int)frame_owner(frame) + (frame->file && frame->line > 0);
}

const struct frame *finding_site(const struct finding *finding)
{
    const struct frame *best = NULL;
    for (size_t i = 0; i < finding->stack_depth; i++) {
        if (!best || rank(&finding->stack[i]) > rank(best))
            best = &finding->stack[i];
    }
    return best;
}
