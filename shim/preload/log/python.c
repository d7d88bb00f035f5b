#include "shim/preload/log/python.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "policy/base/words.h"
#include "shim/preload/base/thread_local.h"

/* Weak, and not looked up, since dlsym() takes the loader's lock. All of them only read. */
#define FROM_PYTHON extern __attribute__((weak, visibility("default")))
FROM_PYTHON const unsigned long Py_Version;
FROM_PYTHON const char PyCode_Type[], PyUnicode_Type[];
FROM_PYTHON const char *Py_GetVersion(void);
FROM_PYTHON int Py_IsInitialized(void);
FROM_PYTHON const char *PyGILState_GetThisThreadState(void);
FROM_PYTHON const char *PyInterpreterState_Main(void);
FROM_PYTHON const char *PyInterpreterState_ThreadHead(const char *interpreter);
FROM_PYTHON ssize_t PyUnicode_GetLength(const char *string);
FROM_PYTHON uint32_t PyUnicode_ReadChar(const char *string, ssize_t index);
FROM_PYTHON int PyFrame_GetLineNumber(const char *frame);
FROM_PYTHON int PyCode_Addr2Line(const char *code, int offset);
FROM_PYTHON int PyUnstable_InterpreterFrame_GetLine(const char *frame);

enum {
    TYPE_AT = 8, /* in any object; a free-threaded build has it elsewhere, and so shows no frames */
    INSTRUCTION_AT_3_11 = 56,
    BYTECODE_AT_3_11 = 184,
    NEXT_THREAD_AT = 8,
    DIRECT = -1,
    HEAD_BYTES = 128, /* of a frame: all that gives its line. Of a short string: all of it */
    MOST_THREADS = 1024,
    MOST_FRAMES = 256,
    LONGEST_STRING = 1024
};

/* Byte offsets. CPython holds them fixed within a minor version. */
static const struct layout {
    int32_t minor;
    int32_t top;       /* in the thread state: the innermost frame, or a _PyCFrame */
    int32_t in_cframe; /* the innermost frame */
    int32_t previous;  /* in a frame, as is the next */
    int32_t code;
    int32_t file; /* in a code object, as is the next */
    int32_t name;
} layouts[] = {
    {8, 24, DIRECT, 24, 32, 104, 112},  {9, 24, DIRECT, 24, 32, 104, 112},
    {10, 24, DIRECT, 24, 32, 104, 112}, {11, 56, 8, 48, 32, 112, 120},
    {12, 56, 0, 8, 0, 112, 120},        {13, 72, DIRECT, 8, 0, 112, 120},
    {14, 72, DIRECT, 8, 0, 112, 120},
};

static const struct layout *find_layout(void)
{
    int minor = 0;
    /* The layout still moves between alphas and betas. */
    if (&Py_Version)
        minor =
            Py_Version >> 24 == 3 && (Py_Version & 0xf0) >= 0xc0 ? (uint8_t)(Py_Version >> 16) : 0;
    else if (!Py_GetVersion || sscanf(Py_GetVersion(), "3.%2d.", &minor) != 1)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        if (layouts[i].minor == minor)
            return &layouts[i];
    }
    return NULL;
}

/* Without the tag that 3.14 keeps in the low bits. */
static const char *pointer_at(const char *structure, int32_t offset)
{
    uintptr_t pointer = 0;
    if (structure)
        memcpy(&pointer, structure + offset, sizeof pointer);
    return (const char *)(pointer & ~(uintptr_t)3);
}

static const char *of_type(const char *object, const char *type)
{
    return pointer_at(object, TYPE_AT) == type ? object : NULL;
}

/* PyUnicode_AsUTF8() would allocate, and change the string. */
static void read_string(struct text *out, const char *string)
{
    text_clear(out);
    const ssize_t length = of_type(string, PyUnicode_Type) ? PyUnicode_GetLength(string) : 0;
    for (ssize_t i = 0; i < length && i < LONGEST_STRING; i++) {
        const uint32_t point = PyUnicode_ReadChar(string, i);
        /* Python holds a path's undecodable bytes as lone surrogates. */
        const bool is_byte = point < 0x80 || (point >= 0xdc80 && point <= 0xdcff);
        const int more = is_byte ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
        uint8_t bytes[4] = {(uint8_t)(more ? 0xff80U >> more | point >> 6 * more : point)};
        for (int k = 1; k <= more; k++)
            bytes[k] = (uint8_t)(0x80 | (point >> 6 * (more - k) & 0x3f));
        text_append(out, bytes, (size_t)more + 1);
    }
}

static int32_t line_of(const struct layout *layout, const char *frame, const char *code)
{
    if (layout->minor <= 10)
        return PyFrame_GetLineNumber(frame);
    if (layout->minor >= 12)
        return PyUnstable_InterpreterFrame_GetLine ? PyUnstable_InterpreterFrame_GetLine(frame) : 0;
    const char *instruction;
    memcpy(&instruction, frame + INSTRUCTION_AT_3_11, sizeof instruction);
    return PyCode_Addr2Line(code, (int)(instruction - code - BYTECODE_AT_3_11));
}

/* NULL if there is no Python whose frames can be read. */
static const struct layout *running_layout(void)
{
    return Py_IsInitialized && PyGILState_GetThisThreadState && PyCode_Addr2Line &&
                   PyFrame_GetLineNumber && PyUnicode_ReadChar && PyInterpreterState_Main &&
                   PyInterpreterState_ThreadHead && Py_IsInitialized()
               ? find_layout()
               : NULL;
}

/* False if the visitor wants no more. */
static bool visit_frame(const struct layout *layout, const char *frame, python_visitor *visit,
                        void *context)
{
    const char *code = of_type(pointer_at(frame, layout->code), PyCode_Type);
    if (!code)
        return true;
    struct text function = {0};
    struct text file = {0};
    read_string(&function, pointer_at(code, layout->name));
    read_string(&file, pointer_at(code, layout->file));
    /* The interpreter has frames of its own between C and Python. */
    const bool more =
        !file.size || !strcmp(file.data, "<interpreter trampoline>") ||
        !strcmp(file.data, "<shim>") ||
        visit(context, text_string(&function), file.data, line_of(layout, frame, code));
    text_close(&function);
    text_close(&file);
    return more;
}

/* For each frame: its line, and then its function and its file, each with its NUL. */
static THREAD_LOCAL const struct text *resumed;

static bool keep_frame(void *kept, const char *function, const char *file, int32_t line)
{
    text_append(kept, &line, sizeof line);
    text_append(kept, function, strlen(function) + 1);
    text_append(kept, file, strlen(file) + 1);
    return true;
}

void python_keep(struct text *kept)
{
    python_frames(keep_frame, kept);
    python_frames_of_backward(keep_frame, kept);
}

void python_resume(const struct text *kept)
{
    resumed = kept;
}

static void visit_resumed(python_visitor *visit, void *context)
{
    for (size_t at = 0; !resumed->failed && at < resumed->size;) {
        int32_t line;
        memcpy(&line, resumed->data + at, sizeof line);
        const char *function = resumed->data + at + sizeof line;
        const char *file = function + strlen(function) + 1;
        if (!visit(context, function, file, line))
            break;
        at = (size_t)(file - resumed->data) + strlen(file) + 1;
    }
}

void python_frames(python_visitor *visit, void *context)
{
    if (resumed) {
        visit_resumed(visit, context);
        return;
    }
    const struct layout *layout = running_layout();
    if (!layout)
        return;
    const char *frame = pointer_at(PyGILState_GetThisThreadState(), layout->top);
    if (layout->in_cframe != DIRECT)
        frame = pointer_at(frame, layout->in_cframe);
    for (int depth = 0; frame && depth < MOST_FRAMES && visit_frame(layout, frame, visit, context);
         depth++)
        frame = pointer_at(frame, layout->previous);
}

/*
 * Other threads run on, and free what we are reading. So their structures are read from
 * /proc/self/mem, where a stale pointer gives an error and not a crash.
 */
struct head {
    _Alignas(void *) char bytes[HEAD_BYTES];
};

static struct head head_at(int memory, const char *address)
{
    struct head head = {{0}};
    return address && pread(memory, &head, sizeof head, (off_t)(uintptr_t)address) > 0
               ? head
               : (struct head){{0}};
}

static const char *peek(int memory, const char *structure, int32_t offset)
{
    return pointer_at(head_at(memory, structure).bytes, offset);
}

/* The thread's innermost frame, if that is the one in which PyTorch waits for a backward pass. */
static const char *waiting_frame(int memory, const struct layout *layout, const char *thread)
{
    static const char wanted[] = "_engine_run_backward";
    const char *frame = peek(memory, thread, layout->top);
    if (layout->in_cframe != DIRECT)
        frame = peek(memory, frame, layout->in_cframe);
    const struct head name =
        head_at(memory, peek(memory, peek(memory, frame, layout->code), layout->name));
    return memmem(&name, sizeof name, wanted, sizeof wanted) ? frame : NULL;
}

/* NULL if several threads wait, since nothing says whose pass this is. */
static const char *waiting_thread(int memory, const struct layout *layout)
{
    const char *found = NULL;
    const char *thread = PyInterpreterState_ThreadHead(PyInterpreterState_Main());
    for (int i = 0; thread && i < MOST_THREADS; i++) {
        if (thread != PyGILState_GetThisThreadState() && waiting_frame(memory, layout, thread)) {
            if (found)
                return NULL;
            found = thread;
        }
        thread = peek(memory, thread, NEXT_THREAD_AT);
    }
    return found;
}

/* The thread cannot go on before our call returns. The copies count only if it has not. */
static size_t copy_waiting_frames(int memory, const struct layout *layout, struct head *copies)
{
    const char *thread = waiting_thread(memory, layout);
    const char *top = waiting_frame(memory, layout, thread);
    size_t count = 0;
    for (const char *frame = top; frame && count < MOST_FRAMES; count++) {
        copies[count] = head_at(memory, frame);
        frame = pointer_at(copies[count].bytes, layout->previous);
    }
    return waiting_frame(memory, layout, thread) == top ? count : 0;
}

void python_frames_of_backward(python_visitor *visit, void *context)
{
    char name[17] = "";
    prctl(PR_GET_NAME, name);
    const struct layout *layout =
        !resumed && words_start(name, "pt_autograd_") ? running_layout() : NULL;
    const int memory = layout ? open("/proc/self/mem", O_RDONLY | O_CLOEXEC) : -1;
    if (memory < 0)
        return;
    struct head *copies = malloc(MOST_FRAMES * sizeof *copies);
    const size_t count = copies ? copy_waiting_frames(memory, layout, copies) : 0;
    close(memory);
    for (size_t i = 0; i < count && visit_frame(layout, copies[i].bytes, visit, context); i++)
        continue;
    free(copies);
}
