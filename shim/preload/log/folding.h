/* What a log in text holds back, so that a finding on several targets takes the room of one. */
#pragma once

#include "shim/common/record/record.h"

/* The targets' findings that this thread logs between the two are written at the end. They nest. */
void folding_begin(void);
void folding_end(void);

/* The rest are called between writer_enter() and writer_leave(). */

/* True if the finding will be written later, and must not be now. */
bool folding_hold(const struct finding *finding);

/* Before a summary: the kernels that were only counted, and the calls that were not judged. */
void folding_write_note(void);
