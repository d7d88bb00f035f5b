#include "shim/preload/log/python.h"

#include <stdio.h>
#include <sys/types.h>

/* Weak, and not looked up, since dlsym() takes the loader's lock. All of them only read. */
#define FROM_PYTHON extern __attribute__((weak, visibility("default")))
FROM_PYTHON const unsigned long Py_Version;
FROM_PYTHON const char PyCode_Type[], PyUnicode_Type[];
FROM_PYTHON const char *Py_GetVersion(void);
FROM_PYTHON int Py_IsInitialized(void);
FROM_PYTHON const char *PyGILState_GetThisThreadState(void);
FROM_PYTHON ssize_t PyUnicode_GetLength(const char *string);
FROM_PYTHON uint32_t PyUnicode_ReadChar(const char *string, ssize_t index);
FROM_PYTHON int PyFrame_GetLineNumber(const char *frame);
FROM_PYTHON int PyCode_Addr2Line(const char *code, int offset);
FROM_PYTHON int PyUnstable_InterpreterFrame_GetLine(const char *frame);

enum {
    TYPE_AT = 8, /* in any object; a free-threaded build has it elsewhere, and so shows no frames */
    INSTRUCTION_AT_3_11 = 56,
    BYTECODE_AT_3_11 = 184,
    DIRECT = -1,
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

void python_frames(python_visitor *visit, void *context)
{
    if (!Py_IsInitialized || !PyGILState_GetThisThreadState || !PyCode_Addr2Line ||
        !PyFrame_GetLineNumber || !PyUnicode_ReadChar || !Py_IsInitialized())
        return;
    const struct layout *layout = find_layout();
    if (!layout)
        return;
    const char *frame = pointer_at(PyGILState_GetThisThreadState(), layout->top);
    if (layout->in_cframe != DIRECT)
        frame = pointer_at(frame, layout->in_cframe);

    struct text function = {0};
    struct text file = {0};
    for (int depth = 0; frame && depth < MOST_FRAMES;
         frame = pointer_at(frame, layout->previous), depth++) {
        const char *code = of_type(pointer_at(frame, layout->code), PyCode_Type);
        if (!code)
            continue;
        read_string(&function, pointer_at(code, layout->name));
        read_string(&file, pointer_at(code, layout->file));
        /* The interpreter's own frames, between C and Python. */
        if (!file.size || !strcmp(file.data, "<interpreter trampoline>") ||
            !strcmp(file.data, "<shim>"))
            continue;
        if (!visit(context, text_string(&function), file.data, line_of(layout, frame, code)))
            break;
    }
    text_close(&function);
    text_close(&file);
}
