/* Whose code each frame of a call site is, and which frame the user should look at. */
#pragma once

#include "shim/common/record/finding.h"

enum frame_owner {
    FRAME_FRAMEWORK, /* PyTorch, Triton, Thrust, pytest, a standard library, or generated code */
    FRAME_PACKAGE,   /* any other installed Python package */
    FRAME_USER
};

/* Goes by names alone, so it gives the same answer for a frame that was read back from a log. */
enum frame_owner frame_owner(const struct frame *frame);

/*
 * The user's own frame: the innermost that has a line, or failing that the innermost. With none
 * of the user's, an installed package's, and then a framework's. NULL if there is no stack.
 */
const struct frame *finding_site(const struct finding *finding);
