/* uthash, plus a macro that frees a whole table. */
#pragma once

#include <uthash.h>

/* Empties a table whose handle is `hh`, and passes each item to `release`. */
#define TABLE_CLOSE(head, release)                                                                 \
    do {                                                                                           \
        __typeof__(head) item = (head);                                                            \
        HASH_CLEAR(hh, head);                                                                      \
        while (item) {                                                                             \
            __typeof__(head) next = item->hh.next;                                                 \
            release(item);                                                                         \
            item = next;                                                                           \
        }                                                                                          \
    } while (0)
