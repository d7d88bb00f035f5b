/*
 * The Python frames of the calling thread, in CPython 3.8 to 3.14.
 *
 * Extensions call CUDA without the interpreter's lock, and to take it could deadlock. But a thread
 * that is in our code cannot change its own frames, and these keep their code objects alive. So
 * they are read as faulthandler reads them: no lock, no allocation, no reference count.
 */
#pragma once

#include "policy/base/text.h"

/* Gets each frame, innermost first, until it returns false. */
typedef bool python_visitor(void *context, const char *function, const char *file, int32_t line);

/* Does nothing in a process without Python, on a thread that runs none, or in another version. */
void python_frames(python_visitor *visit, void *context);

/*
 * PyTorch runs a backward pass on a thread of its own. On such a thread, this gives the frames of
 * the one that called backward() and is waiting for it. Anywhere else it does nothing.
 */
void python_frames_of_backward(python_visitor *visit, void *context);

/* Appends what those two would give now, in a form for python_resume(). */
void python_keep(struct text *kept);

/* Until it is called with NULL, python_frames() gives the kept frames on this thread. */
void python_resume(const struct text *kept);
