/* Writes a record as text or as JSON Lines. Code outside this folder includes this header. */
#pragma once

#include "shim/common/record/demangle.h"
#include "shim/common/record/kernel.h"
#include "shim/common/record/types.h"

/* Each appends one whole record, with its closing newline. Safe on a small stack. */
void record_finding(struct text *out, const struct record_style *style,
                    const struct finding *finding);
void record_start(struct text *out, const struct record_style *style,
                  const struct start_record *start);
void record_summary(struct text *out, const struct record_style *style,
                    const struct summary *summary);
void record_event(struct text *out, const struct record_style *style, const struct event *event);
void record_kernel_row(struct text *out, const struct record_style *style,
                       const struct kernel_record *row);
