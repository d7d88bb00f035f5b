#include "shim/common/options/string_list.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "policy/base/array.h"

enum {
    MOST_SHOWN = 10
};

bool string_list_add(struct string_list *list, const char *string)
{
    char *copy =
        ARRAY_RESERVE(list->items, list->capacity, list->count + 1) ? strdup(string) : NULL;
    if (copy)
        list->items[list->count++] = copy;
    return copy != NULL;
}

bool string_list_has(const struct string_list *list, const char *string)
{
    for (size_t i = 0; i < list->count; i++) {
        if (!strcmp(list->items[i], string))
            return true;
    }
    return false;
}

void string_list_close(struct string_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct string_list){0};
}

PRINTF_LIKE(2, 0)
static void add_message(struct string_list *list, const char *format, va_list args)
{
    char message[1024];
    vsnprintf(message, sizeof message, format, args);
    /* It quotes the input, so control characters must not reach the terminal. */
    for (char *at = message; *at; at++) {
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            *at = '?';
    }
    string_list_add(list, message);
}

void input_errors_add(struct input_errors *input_errors, const char *format, ...)
{
    if (input_errors->count++ >= MOST_SHOWN)
        return;
    va_list args;
    va_start(args, format);
    add_message(&input_errors->shown, format, args);
    va_end(args);
}

void input_errors_warn(struct input_errors *input_errors, const char *format, ...)
{
    if (input_errors->warnings.count >= MOST_SHOWN)
        return;
    va_list args;
    va_start(args, format);
    add_message(&input_errors->warnings, format, args);
    va_end(args);
}

void input_errors_tell(const struct input_errors *input_errors, void (*say)(const char *message))
{
    for (size_t i = 0; i < input_errors->shown.count; i++)
        say(input_errors->shown.items[i]);
    if (input_errors->count > input_errors->shown.count) {
        char rest[80];
        snprintf(rest, sizeof rest, "%zu more settings could not be read",
                 input_errors->count - input_errors->shown.count);
        say(rest);
    }
}

void input_errors_close(struct input_errors *input_errors)
{
    string_list_close(&input_errors->shown);
    string_list_close(&input_errors->warnings);
    input_errors->count = 0;
}
