#include "shim/common/options/string_list.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "policy/base/array.h"

enum {
    MOST_COMPLAINTS = 10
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

void complain(struct complaints *complaints, const char *format, ...)
{
    if (complaints->count++ >= MOST_COMPLAINTS)
        return;
    va_list args;
    va_start(args, format);
    add_message(&complaints->shown, format, args);
    va_end(args);
}

void complaints_warn(struct complaints *complaints, const char *format, ...)
{
    if (complaints->warnings.count >= MOST_COMPLAINTS)
        return;
    va_list args;
    va_start(args, format);
    add_message(&complaints->warnings, format, args);
    va_end(args);
}

void complaints_tell(const struct complaints *complaints, void (*say)(const char *message))
{
    for (size_t i = 0; i < complaints->shown.count; i++)
        say(complaints->shown.items[i]);
    if (complaints->count > complaints->shown.count) {
        char rest[80];
        snprintf(rest, sizeof rest, "%zu more settings could not be read",
                 complaints->count - complaints->shown.count);
        say(rest);
    }
}

void complaints_close(struct complaints *complaints)
{
    string_list_close(&complaints->shown);
    string_list_close(&complaints->warnings);
    complaints->count = 0;
}
