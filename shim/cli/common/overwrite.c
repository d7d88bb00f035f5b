#include "shim/cli/common/overwrite.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "policy/base/words.h"
#include "shim/cli/common/source.h"
#include "shim/common/filter/log_lines.h"
#include "shim/common/options/named_files.h"
#include "shim/common/options/table.h"
#include "shim/common/system/path.h"

#define DIGITS "0123456789"

static bool stat_regular(const char *path, struct stat *status)
{
    return stat(path, status) == 0 && S_ISREG(status->st_mode);
}

bool overwrite_hits(const char *output, const char *input)
{
    struct stat out, in;
    return stat_regular(output, &out) &&
           (strcmp(input, "-") ? stat(input, &in) : fstat(STDIN_FILENO, &in)) == 0 &&
           file_is_same(&in, &out);
}

static bool has_ending(const char *path, const char *const *endings, size_t count)
{
    const char *ending = strrchr(path_base(path), '.');
    for (size_t i = 0; ending && i < count; i++) {
        if (words_equal(ending + 1, endings[i]))
            return true;
    }
    return false;
}

/* `python -m train` and `source env.sh` run a file that no argument names. */
static bool has_script_name(const char *path)
{
    static const char *const endings[] = {"py", "ipynb", "sh", "bash", "sbatch", "jl", "r", "cu"};
    char *real = realpath(path, NULL);
    const bool found = has_ending(real ? real : path, endings, COUNT_OF(endings));
    free(real);
    return found;
}

static const char *code_in(const char *path)
{
    char head[4096];
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    const struct span bytes = span_of(head, (size_t)max64(read(fd, head, sizeof head), 0));
    close(fd);
    if (source_kind_of(bytes) != SOURCE_OTHER)
        return "is code or an archive";
    return span_starts(bytes, "#!") || has_script_name(path) ? "is a script" : NULL;
}

struct records {
    bool any;
    bool of_run;
    bool of_report;
};

/* The program's own output may come first, and be of any length. */
static bool note_records(void *context, const char *line)
{
    struct records *records = context;
    if (log_value_after(line, "\"schema\"") && log_value_after(line, "\"type\"")) {
        const char *pid = log_value_after(line, "\"pid\"");
        records->any = true;
        records->of_run = log_has_type(line, "\"start\"") || (pid && strchr(DIGITS, *pid));
        records->of_report |=
            log_has_type(line, "\"summary\"") && log_value_after(line, "\"processes\"");
    }
    records->of_run |= words_start(line, "cuvet: start:");
    return !records->of_run;
}

static struct records records_in(const char *path)
{
    struct records records = {0};
    log_lines_of_file(&(struct log_lines){.take = note_records, .context = &records}, path, NULL);
    return records;
}

/* As rank0.log and rank12.log do. */
static bool differ_only_in_numbers(const char *a, const char *b)
{
    while (*a && *b) {
        const size_t in_a = strspn(a, DIGITS), in_b = strspn(b, DIGITS);
        if (!(in_a && in_b) && *a != *b)
            return false;
        a += in_a ? in_a : 1;
        b += in_b ? in_b : 1;
    }
    return *a == *b;
}

/* `report --log-file rank*.log` takes the first log for its output. */
static const char *log_to_keep(const struct options *options, const char *path,
                               char *const *operands)
{
    const struct records records = records_in(path);
    if (records.of_run)
        return "is the log of a run";
    if (options->command != COMMAND_REPORT ||
        (records.of_report && options->format == FORMAT_JSONL))
        return NULL;
    if (records.any)
        return records.of_report ? "is a merged log" : "is the log of an audit or a check";
    for (; *operands; operands++) {
        if (differ_only_in_numbers(path, *operands))
            return "is named like the logs that are to be read";
    }
    return NULL;
}

static bool is_named_like_log(const char *path)
{
    static const char *const endings[] = {"jsonl", "out", "err"};
    const char *name = path_base(path);
    const char *word = strcasestr(name, "log");
    return (word && !(word[3] >= 'a' && word[3] <= 'z')) ||
           has_ending(name, endings, COUNT_OF(endings));
}

/* A program may be told where the log is, to read or share it. Any other file is its input. */
static bool program_reads(const char *path, const char *argument)
{
    return overwrite_hits(path, argument) && !is_named_like_log(argument) &&
           !records_in(path).of_run;
}

/* An argument may hold a path among other words: --data=in.csv, or a command for a shell. */
static bool program_is_given(const char *path, const char *argument)
{
    char *copy = strdup(argument);
    bool found = program_reads(path, argument);
    for (char *rest = copy; rest && !found;)
        found = program_reads(path, strsep(&rest, " \t\n=;<&|'\""));
    free(copy);
    return found;
}

static const char *reason_to_keep(const struct options *options, enum option_id id,
                                  const char *path, char *const *operands)
{
    /* `run` and `check` take a program and its arguments, and the others take their inputs. */
    const bool runs = option_is_for(OPTION_REPAIR, options->command);
    const bool appends = options->command == COMMAND_RUN || options->command == COMMAND_LOWER;
    struct stat status;
    for (char *const *operand = operands; *operand && !runs; operand++) {
        if (overwrite_hits(path, *operand))
            return "is to be read";
    }
    if (!stat_regular(path, &status) || !status.st_size)
        return NULL;
    const char *reason = id == OPTION_LOG_FILE ? code_in(path) : NULL;
    if (!reason && id == OPTION_LOG_FILE && !appends)
        reason = log_to_keep(options, path, operands);
    if (!reason && runs && overwrite_hits(path, "-"))
        reason = "is the program's standard input";
    for (char *const *operand = operands; *operand && runs && !reason; operand++) {
        if (program_is_given(path, *operand))
            reason = "the program reads or runs";
    }
    return reason;
}

bool overwrite_check_path(const struct options *options, enum option_id id, const char *path,
                          char *const *operands, struct error *error)
{
    const char *name = option_rows[id].name;
    const enum option_id other = options_naming_file(options, id, path);
    if (other != OPTION_COUNT)
        return error_set(error, "%s is %s, which is also the file of --%s; give another with --%s",
                         name, path, option_rows[other].name, name);
    const char *reason = reason_to_keep(options, id, path, operands);
    return !reason ||
           error_set(error, "%s is %s, which %s; give another with --%s", name, path, reason, name);
}

bool overwrite_check(const struct options *options, char *const *operands, struct error *error)
{
    bool ok = true;
    for (enum option_id id = 0; ok && id < OPTION_COUNT; id++) {
        struct text path = {0};
        if (option_is_output(id) && options->given[id].count)
            option_file_at(&path, options, id, 0);
        ok = !path.size || overwrite_check_path(options, id, path.data, operands, error);
        text_close(&path);
    }
    return ok;
}
