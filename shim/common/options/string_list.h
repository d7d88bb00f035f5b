/* Lists of strings that own their items. Start from {0}. */
#pragma once

#include "policy/base/error.h"

struct string_list {
    char **items;
    size_t count;
    size_t capacity;
};

/* Appends a copy. False if memory ran out. */
bool string_list_add(struct string_list *list, const char *string);
bool string_list_has(const struct string_list *list, const char *string);
void string_list_close(struct string_list *list);

/* Errors in the user's input. All of it is read, so that one run reports every mistake. */
struct input_errors {
    struct string_list shown; /* the first few */
    size_t count;
    struct string_list warnings; /* about input that was used, but is probably not what was meant */
};

void input_errors_add(struct input_errors *input_errors, const char *format, ...) PRINTF_LIKE(2, 3);
void input_errors_warn(struct input_errors *input_errors, const char *format, ...)
    PRINTF_LIKE(2, 3);

/* Calls `say` for each error, and then once for any that were not kept. */
void input_errors_tell(const struct input_errors *input_errors, void (*say)(const char *message));
void input_errors_close(struct input_errors *input_errors);
