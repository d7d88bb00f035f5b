#include "shim/cli/common/commands.h"

#include <stdio.h>

#include "shim/common/record/escape.h"

int command_fail(const char *format, ...)
{
    struct text message = {0};
    va_list args;
    va_start(args, format);
    text_vprintf(&message, format, args);
    va_end(args);
    struct text shown = {0};
    escape_terminal(&shown, text_string(&message));
    fprintf(stderr, "cuvet: %s\n",
            message.failed || shown.failed ? "out of memory" : text_string(&shown));
    text_close(&shown);
    text_close(&message);
    return EXIT_TROUBLE;
}

static void say(const char *message)
{
    command_fail("%s", message);
}

bool command_accepts(const struct input_errors *input_errors)
{
    for (size_t i = 0; i < input_errors->warnings.count; i++)
        command_fail("warning: %s", input_errors->warnings.items[i]);
    input_errors_tell(input_errors, say);
    return !input_errors->count;
}

struct filter *command_filter(const struct options *options)
{
    struct input_errors input_errors = {0};
    struct filter *filter = filter_open(options, &input_errors);
    if (!command_accepts(&input_errors)) {
        filter_close(filter);
        filter = NULL;
    }
    input_errors_close(&input_errors);
    return filter;
}
