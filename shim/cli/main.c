/* The `cuvet` command: finds the subcommand, reads its options and runs it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "policy/base/words.h"
#include "shim/cli/common/overwrite.h"
#include "shim/cli/common/replacement.h"
#include "shim/cli/help/help.h"
#include "shim/common/options/sources.h"
#include "shim/common/options/table.h"

/* In the order in which help lists them. */
static const struct command commands[] = {
    {COMMAND_RUN, command_run, "[options] -- PROGRAM [ARG...]",
     "Run a program, and check each launch and allocation that it makes"},
    {COMMAND_CHECK, command_check, "--target DEVICE,... [options] -- PROGRAM [ARG...]",
     "Say for each GPU whether a program runs on it, from dry runs that need no GPU"},
    {COMMAND_AUDIT, command_audit, "[options] FILE|DIR...",
     "Say which GPUs a program, library or wheel runs on, without running it"},
    {COMMAND_LOWER, command_lower, "--target DEVICE [options] IN -o OUT.ptx",
     "Rewrite PTX for a device that lacks some of its atomics"},
    {COMMAND_DEVICES, command_devices, "[--list] [--dump N] [--require CAPABILITY,...] [DEVICE...]",
     "Show the limits and capabilities of this machine's GPUs, or of profiles"},
    {COMMAND_REPORT, command_report, "[options] LOG...",
     "Merge the JSON Lines logs of many processes; - is standard input"},
    {COMMAND_EXPLAIN, command_explain, "[RULE]", "Say what a rule means, or list the rules"},
    {0},
};

static const struct command *find_command(const char *name)
{
    struct nearest nearest = {.typed = name};
    for (const struct command *command = commands; command->main; command++) {
        if (!strcmp(name, command_names[command->id]))
            return command;
        nearest_offer(&nearest, command_names[command->id]);
    }
    if (name[0] == '-' || strchr(name, '/'))
        command_fail("a command comes first, as in `cuvet run %s`; see `cuvet --help`", name);
    else
        command_fail("unknown command '%s'%s", name, nearest_phrase(&nearest).text);
    return NULL;
}

static int help(const char *topic)
{
    static const struct {
        const char *name;
        void (*print)(const struct command *commands);
    } pages[] = {
        {"help", help_overview}, {"man", help_manual}, {"bash", help_bash}, {"zsh", help_zsh}};
    for (size_t i = 0; i < COUNT_OF(pages); i++) {
        if (!topic || !strcmp(topic, pages[i].name)) {
            pages[i].print(commands);
            return EXIT_CLEAN;
        }
    }
    const struct command *command = find_command(topic);
    if (command)
        help_command(command);
    return command ? EXIT_CLEAN : EXIT_TROUBLE;
}

static int run_command(const struct command *command, char *const *arguments)
{
    const struct option_sources sources = {.arguments = arguments,
                                           .variable = getenv(OPTIONS_VARIABLE)};
    struct options options;
    struct operands operands;
    struct error error;
    int status = EXIT_CLEAN;
    options_read(&options, command->id, &sources, &operands);
    if (operands.help) {
        help_command(command);
    } else if (!command_accepts(&options.input_errors)) {
        status = EXIT_TROUBLE;
    } else if (!overwrite_check(&options, operands.items, &error)) {
        status = command_fail("%s", error.message);
    } else {
        status = command->main(&options, operands.count, operands.items);
        replacements_finish(&status);
    }
    free(operands.items);
    options_close(&options);
    return status;
}

static int dispatch(char *const *arguments)
{
    const char *name = arguments[0];
    if (!name)
        return command_fail("name a command; `cuvet --help` lists them");
    if (!strcmp(name, "--version") || !strcmp(name, "-V")) {
        puts("cuvet " CUVET_VERSION);
        return EXIT_CLEAN;
    }
    if (!strcmp(name, "help") || !strcmp(name, "--help") || !strcmp(name, "-h"))
        return help(arguments[1]);
    const struct command *command = find_command(name);
    return command ? run_command(command, arguments + 1) : EXIT_TROUBLE;
}

int main(int count, char **arguments)
{
    const int status = dispatch(arguments + (count > 0));
    if ((fflush(stdout) != 0 || ferror(stdout)) && status != EXIT_TROUBLE)
        return command_fail("cannot write the output: %s", strerror(errno));
    return status;
}
