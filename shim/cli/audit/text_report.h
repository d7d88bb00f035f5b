/* An audit's text report: a table of libraries by device, then the causes, grouped. */
#pragma once

#include "policy/rules/support.h"
#include "shim/common/record/record.h"

struct text_report;

/* It borrows the devices, and copies what it is given later. NULL if memory ran out. */
struct text_report *text_report_open(struct device_list devices);
void text_report_close(struct text_report *report);

void text_report_row(struct text_report *report, const char *object, const enum support *cells);

/* `device` is one of the list's, or NULL. An object's findings must come together. */
void text_report_finding(struct text_report *report, const struct finding *finding,
                         const struct device *device);

/* Sets `out->failed` if memory ran out at any point. */
void text_report_write(const struct text_report *report, const struct record_style *style,
                       struct text *out);
