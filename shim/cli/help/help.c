#include "shim/cli/help/help.h"

#include <stdio.h>

#include "shim/common/options/table.h"

enum {
    HELP_COLUMN = 30,
    HELP_WIDTH = 80
};

void help_wrapped(const char *words, int indent)
{
    for (int column = indent; *words; words += strspn(words, " ")) {
        const int length = (int)strcspn(words, " ");
        if (column > indent && column + 1 + length > HELP_WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", length, words);
        words += length;
    }
    putchar('\n');
}

void help_overview(const struct command *commands)
{
    puts("cuvet vets the kernel launches, allocations and atomics of unmodified CUDA\n"
         "programs, for the GPU that they run on and for other GPUs that you name.\n\n"
         "Usage: cuvet COMMAND [options] [ARG...]\n\nCommands:");
    for (; commands->main; commands++)
        help_wrapped(commands->summary, printf("  %-9s", command_names[commands->id]));
    puts("\n`cuvet COMMAND --help` lists a command's options; `cuvet --version` gives the\n"
         "version. `cuvet help man`, `cuvet help bash` and `cuvet help zsh` print the\n"
         "manual page and the completion scripts.");
}

void help_command(const struct command *command)
{
    printf("Usage: cuvet %s %s\n\n", command_names[command->id], command->usage);
    help_wrapped(command->summary, 0);
    puts("\nOptions:");
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (!option_is_for(id, command->id))
            continue;
        int column = option_letter(id) ? printf("  -%c, ", option_letter(id)) : printf("  ");
        const char *value = option_value_for(id, command->id);
        column += printf("--%s%s%s", option_rows[id].name, *value ? " " : "", value);
        if (column + 2 > HELP_COLUMN)
            column = printf("\n") - 1;
        printf("%*s", HELP_COLUMN - column, "");
        help_wrapped(option_rows[id].help, HELP_COLUMN);
    }
    printf("%-*sShow this help\n", HELP_COLUMN, "  -h, --help");
    if (option_is_for(OPTION_TARGET, command->id) || command->id == COMMAND_DEVICES)
        puts("\nA DEVICE is a product (t4, rtx4090), a compute capability (sm_86, 8.6) or the\n"
             "path of a profile; l4@535 adds a driver branch. See `cuvet devices --list`.");
    if (option_is_for(OPTION_CONFIG, command->id))
        puts("\nEach option is also a key in CUVET_OPTIONS and in a config file. A flag\n"
             "overrides the variable, which overrides the file.");
}
