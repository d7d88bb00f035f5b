/* The manual page, made from the tables of commands, options and rules. */
#include <stdio.h>

#include "shim/cli/help/help.h"
#include "shim/common/options/table.h"

static void put(const char *words)
{
    fputs("\\&", stdout);
    for (; *words; words++) {
        if (*words == '\\')
            fputs("\\e", stdout);
        else if (*words == '-')
            fputs("\\-", stdout);
        else
            putchar(*words);
    }
}

static void put_item(const char *bold, const char *rest, const char *body)
{
    fputs(".TP\n\\fB", stdout);
    put(bold);
    fputs(*rest ? "\\fR " : "\\fR", stdout);
    put(rest);
    putchar('\n');
    put(body);
    puts(".");
}

static void put_options(const struct command *commands)
{
    puts(".SH OPTIONS\n"
         "Each option but those of \\fBdevices\\fR is also a key, without its dashes, in\n"
         "\\fBCUVET_OPTIONS\\fR and in a config file.\n"
         "A flag overrides the variable, which overrides the file.\n"
         ".PP\n"
         "A DEVICE is a product (t4, rtx4090), a compute capability (sm_86, 8.6) or the path of\n"
         "a profile. l4@535 adds a driver branch.");
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        char flag[64];
        if (option_letter(id))
            snprintf(flag, sizeof flag, "-%c, --%s", option_letter(id), option_rows[id].name);
        else
            snprintf(flag, sizeof flag, "--%s", option_rows[id].name);
        put_item(flag, option_rows[id].value, option_rows[id].help);
        const char *before = "For ";
        for (const struct command *command = commands; command->main; command++) {
            if (option_is_for(id, command->id)) {
                printf("%s\\fB%s\\fR", before, command_names[command->id]);
                before = ", ";
            }
        }
        puts("\\&.");
    }
}

void help_manual(const struct command *commands)
{
    puts(".TH CUVET 1 \"\" \"cuvet " CUVET_VERSION "\" \"User Commands\"\n.nh\n.ad l\n"
         ".SH NAME\n"
         "cuvet \\- vet the launches, allocations and atomics of unmodified CUDA programs\n"
         ".SH SYNOPSIS\n"
         "\\fBcuvet\\fR \\fICOMMAND\\fR [options] [\\fIARG\\fR...]\n.br\n"
         "\\fBLD_PRELOAD=libcuvet.so\\fR [\\fBCUVET_OPTIONS=\\fR\\(aqkey=value ...\\(aq] "
         "\\fIPROGRAM\\fR\n"
         ".SH DESCRIPTION\n"
         "cuvet checks a program's kernel launches, allocations and atomics against the GPU that "
         "it\n"
         "runs on and against other GPUs that you name.\n"
         "It says what is wrong and how to fix it.\n"
         "By default the program gets the same calls, results and error codes as without it.\n"
         ".SH COMMANDS");
    for (const struct command *command = commands; command->main; command++)
        put_item(command_names[command->id], command->usage, command->summary);
    put_item("help", "[COMMAND|man|bash|zsh]",
             "Print a command's options, this page, or a shell's completion script");
    put_options(commands);

    puts(".SH RULES");
    for (size_t rule = 0; rule < RULE_COUNT; rule++) {
        char severity[16];
        snprintf(severity, sizeof severity, "(%s)", severity_name(rules[rule].severity));
        put_item(rules[rule].id, severity, rules[rule].summary);
    }
    puts(".SH ENVIRONMENT");
    put_item("CUVET_OPTIONS", "", "Options, as key=value or key=\"a value\", separated by spaces");
    put_item("NO_COLOR", "", "Turns colour off. There is colour only on a terminal");
    put_item("TMPDIR", "", "Where run keeps its files for --error-exitcode and --require-cuda");
    puts(".SH EXIT STATUS\n"
         "\\fBrun\\fR exits as the program did, unless \\fB\\-\\-error\\-exitcode\\fR or\n"
         "\\fB\\-\\-require\\-cuda\\fR says otherwise; with 127 if there is no such program,\n"
         "and 126 if it cannot be run.\n"
         "\\fBaudit\\fR, \\fBlower\\fR and \\fBreport\\fR exit 0 when clean and 1 on failing\n"
         "findings.\n"
         "Every command exits 2 on bad usage or on a file that it cannot read.\n"
         ".SH EXAMPLES");
    put_item("cuvet run --error-exitcode 1 -- ./app", "",
             "Fail if any launch or allocation is bad");
    put_item("cuvet run --dry-run t4 -- ./app", "", "Check the program for a T4, with no GPU");
    put_item("cuvet audit --target t4,rtx5090 libops.so", "",
             "Ask whether a library runs on these");
    puts(".SH SEE ALSO\n\\fBld.so\\fR(8)");
}
