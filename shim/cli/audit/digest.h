/* An audit's text report: a table of libraries by device, then the causes, grouped. */
#pragma once

#include "policy/rules/support.h"
#include "shim/common/record/record.h"

struct digest;

/* It borrows the devices, and copies what it is given later. NULL if memory ran out. */
struct digest *digest_open(struct device_list devices);
void digest_close(struct digest *digest);

void digest_row(struct digest *digest, const char *object, const enum support *cells);

/* `device` is one of the list's, or NULL. An object's findings must come together. */
void digest_finding(struct digest *digest, const struct finding *finding,
                    const struct device *device);

/* Sets `out->failed` if memory ran out at any point. */
void digest_write(const struct digest *digest, const struct record_style *style, struct text *out);
