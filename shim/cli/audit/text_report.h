/* What follows the verdicts in an audit's text: a table of libraries by device, then the causes. */
#pragma once

#include "shim/cli/audit/verdicts.h"

/* Sets `out->failed` if memory runs out. */
void text_report_write(const struct judging *judging, const struct record_style *style,
                       struct text *out);
