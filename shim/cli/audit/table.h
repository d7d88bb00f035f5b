/* The library-by-device table of the text report. */
#pragma once

#include "policy/audit/survey.h"
#include "policy/rules/support.h"
#include "shim/common/options/options.h"

/* A cell is an enum support, or this: the file is meant for another architecture. */
enum {
    CELL_NOT_MEANT = SUPPORT_COUNT,
    CELL_COUNT
};

struct table_row {
    char *object;
    uint8_t cells[AUDIT_DEVICES];
};

/* Start from {0}. */
struct table {
    struct table_row *rows;
    size_t count;
    size_t capacity;
};

/* False if memory ran out. */
bool table_add(struct table *table, const char *object, const uint8_t *cells, size_t count);
void table_write(const struct table *table, struct device_list devices, bool colour,
                 struct text *out);
void table_close(struct table *table);
