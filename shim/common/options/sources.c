#include "shim/common/options/sources.h"

#include <stdlib.h>

#include "policy/base/array.h"
#include "policy/base/words.h"
#include "shim/common/options/cut_list.h"
#include "shim/common/options/profile.h"
#include "shim/common/options/settings_file.h"
#include "shim/common/options/table.h"
#include "shim/common/system/file.h"
#include "shim/common/system/path.h"

#define SPACES " \t\r\n"

enum layer {
    LAYER_NONE,
    LAYER_FILE,
    LAYER_VARIABLE,
    LAYER_FLAGS
};

/* A setting from the variable or a flag. These can name the config file, but apply after it. */
struct deferred {
    enum layer layer;
    enum option_id id;
    const char *value; /* borrowed */
};

struct reading {
    struct options *options;
    enum layer set_by[OPTION_COUNT];
    struct deferred *deferred;
    size_t count;
    size_t capacity;
    struct text folder;                 /* where relative paths start */
    const struct settings_file *config; /* while it is being read */
};

/* Takes "no-advice" for a flag, and then changes `value`. */
static bool find_option(const char *name, enum option_id *id, const char **value,
                        enum command_id command, struct error *error)
{
    const bool negated = !*value && !strncmp(name, "no-", 3);
    struct nearest nearest = {.typed = name};
    for (*id = 0; *id < OPTION_COUNT; ++*id) {
        const struct option_row *row = &option_rows[*id];
        if (words_equal(name, row->name))
            return true;
        if (negated && row->kind == KIND_FLAG && words_equal(name + 3, row->name)) {
            *value = "no";
            return true;
        }
        if (option_is_for(*id, command))
            nearest_offer(&nearest, row->name);
    }
    return error_set(error, "unknown option '%s'%s", name, nearest_phrase(&nearest).text);
}

static bool apply(struct reading *reading, struct deferred setting, struct error *error)
{
    const enum option_kind kind = option_rows[setting.id].kind;
    /* A higher layer replaces a list, but overrides severities rule by rule. */
    if (kind >= KIND_DEVICES && kind != KIND_SEVERITIES &&
        reading->set_by[setting.id] != setting.layer)
        option_reset(reading->options, setting.id);
    reading->set_by[setting.id] = setting.layer;
    return option_set(reading->options, setting.id, setting.value, text_string(&reading->folder),
                      error);
}

static void defer(struct reading *reading, struct deferred setting)
{
    if (ARRAY_RESERVE(reading->deferred, reading->capacity, reading->count + 1))
        reading->deferred[reading->count++] = setting;
    else
        input_errors_add(&reading->options->input_errors, "%s: out of memory",
                         option_rows[setting.id].name);
}

/* Cuts the next word out of `*rest` and takes off its quotes, much as a shell would. */
static char *next_word(char **rest, bool *unclosed)
{
    char *from = *rest + strspn(*rest, SPACES);
    char *const word = from;
    char *to = from;
    char quote = '\0';
    if (!*from)
        return NULL;
    for (; *from && (quote || !strchr(SPACES, *from)); from++) {
        if (*from == '\\' && quote == '"' && (from[1] == '"' || from[1] == '\\'))
            *to++ = *++from;
        else if (*from == quote)
            quote = '\0';
        else if (!quote && (*from == '"' || *from == '\''))
            quote = *from;
        else
            *to++ = *from;
    }
    *rest = *from ? from + 1 : from;
    *to = '\0';
    *unclosed = quote != '\0';
    return word;
}

static void read_variable(struct reading *reading, char *rest)
{
    struct options *options = reading->options;
    bool unclosed;
    for (char *word; (word = next_word(&rest, &unclosed));) {
        const char *key = strsep(&word, "=");
        struct deferred setting = {.layer = LAYER_VARIABLE, .value = word};
        struct error error;
        const bool found = find_option(key, &setting.id, &setting.value, options->command, &error);
        /* People paste flags here: "--target t4". */
        if (found && key[0] == '-' && !word && option_rows[setting.id].kind != KIND_FLAG)
            setting.value = next_word(&rest, &unclosed);
        if (unclosed)
            input_errors_add(&options->input_errors, OPTIONS_VARIABLE ": %s: a quote is not closed",
                             key);
        else if (!found)
            input_errors_add(&options->input_errors, OPTIONS_VARIABLE ": %s", error.message);
        else if (option_is_for(setting.id, options->command))
            defer(reading, setting);
    }
}

static bool find_flag(const char *argument, struct deferred *setting, enum command_id command,
                      struct error *error)
{
    for (setting->id = 0; setting->id < OPTION_COUNT; setting->id++) {
        if (argument[1] == option_letter(setting->id)) {
            setting->value = argument[2] ? argument + 2 : NULL;
            return true;
        }
    }
    char name[64] = "";
    const size_t length = strcspn(argument, "=");
    const size_t dashes = strspn(argument, "-");
    memcpy(name, argument + dashes, (size_t)min64((int64_t)(length - dashes), sizeof name - 1));
    setting->value = argument[length] ? argument + length + 1 : NULL;
    return find_option(name, &setting->id, &setting->value, command, error);
}

/* Returns how many arguments the flag took. */
static size_t read_flag(struct reading *reading, char *const *arguments)
{
    struct options *options = reading->options;
    struct deferred setting = {.layer = LAYER_FLAGS};
    struct error error;
    if (!find_flag(arguments[0], &setting, options->command, &error)) {
        input_errors_add(&options->input_errors, "%s", error.message);
        return 1;
    }
    const bool takes_next = !setting.value && option_rows[setting.id].kind != KIND_FLAG &&
                            arguments[1] && strncmp(arguments[1], "--", 2) != 0;
    if (takes_next)
        setting.value = arguments[1];
    if (option_is_for(setting.id, options->command))
        defer(reading, setting);
    else
        input_errors_add(&options->input_errors, "--%s is not an option of `cuvet %s`",
                         option_rows[setting.id].name, command_names[options->command]);
    return takes_next ? 2 : 1;
}

static void read_arguments(struct reading *reading, char *const *arguments,
                           struct operands *operands)
{
    size_t count = 0;
    while (arguments[count])
        count++;
    *operands = (struct operands){.items = calloc(count + 1, sizeof(char *))};
    if (!operands->items) {
        input_errors_add(&reading->options->input_errors, "out of memory");
        return;
    }
    for (bool flags = true; *arguments;) {
        const char *argument = *arguments;
        if (!flags || argument[0] != '-' || !argument[1]) {
            operands->items[operands->count++] = *arguments++;
            flags = flags && !command_takes_program(reading->options->command);
        } else if (!strcmp(argument, "--")) {
            flags = false;
            arguments++;
        } else if (!strcmp(argument, "-h") || !strcmp(argument, "--help")) {
            operands->help = true;
            arguments++;
        } else {
            arguments += read_flag(reading, arguments);
        }
    }
}

/* A section names the one command that its settings are for. */
static bool read_section(const char *section, enum command_id command, bool *ours,
                         struct error *error)
{
    *ours = true;
    if (!*section || words_equal(section, "cuvet"))
        return true;
    struct nearest nearest = {.typed = section};
    nearest_offer(&nearest, "cuvet");
    for (enum command_id named = 0; named < COMMAND_COUNT; named++) {
        *ours = named == command;
        if (words_equal(section, command_names[named]))
            return true;
        nearest_offer(&nearest, command_names[named]);
    }
    return error_set(error, "unknown section [%s]%s", section, nearest_phrase(&nearest).text);
}

static bool take_from_file(void *context, const char *section, const char *key, const char *value,
                           struct error *error)
{
    struct reading *reading = context;
    const enum command_id command = reading->options->command;
    struct deferred setting = {.layer = LAYER_FILE, .value = value};
    bool ours;
    if (!read_section(section, command, &ours, error) ||
        !find_option(key, &setting.id, &setting.value, command, error))
        return false;
    if (setting.id == OPTION_CONFIG)
        return error_set(error, "a config file cannot name another");
    if (!ours || !option_is_for(setting.id, command))
        return true;
    if (apply(reading, setting, error)) {
        cut_list_check(reading->options, setting.id, reading->config,
                       text_string(&reading->folder));
        return true;
    }
    error_prefix(error, "%s", option_rows[setting.id].name);
    return false;
}

/* Paths in a config file start from its own folder, so that it works from anywhere. */
static void read_config(struct reading *reading, struct span given)
{
    struct options *options = reading->options;
    const char *path = options->config ? options->config : "config";
    struct text bytes = {0};
    struct error error;
    struct settings_file file = {
        .name = path, .rest = given, .input_errors = &options->input_errors};
    if (!given.data && options->config) {
        if (file_read(path, MAX_SETTINGS_FILE_BYTES, &bytes, &error))
            file.rest = text_span(&bytes);
        else
            input_errors_add(&options->input_errors, "%s", error.message);
    }
    const struct text working_folder = reading->folder;
    const bool piped = !strncmp(path, "/dev/", 5) && strncmp(path, "/dev/shm/", 9) != 0;
    reading->folder = (struct text){0};
    reading->config = &file;
    path_folder_of(&reading->folder, piped ? "" : path);
    if (reading->folder.failed)
        input_errors_add(&options->input_errors, "cannot read %s: out of memory", path);
    else
        settings_read_ini(&file, take_from_file, reading);
    text_close(&reading->folder);
    reading->folder = working_folder;
    reading->config = NULL;
    text_close(&file.line);
    text_close(&bytes);
}

static void apply_deferred(struct reading *reading, bool config)
{
    for (size_t i = 0; i < reading->count; i++) {
        const struct deferred setting = reading->deferred[i];
        struct error error;
        if ((setting.id == OPTION_CONFIG) == config && !apply(reading, setting, &error))
            input_errors_add(&reading->options->input_errors, "%s%s: %s",
                             setting.layer == LAYER_FLAGS ? "--" : OPTIONS_VARIABLE ": ",
                             option_rows[setting.id].name, error.message);
    }
}

static void check_profiles(struct options *options)
{
    const struct device_list lists[] = {options->targets, options->simulate, options->dry_run};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (size_t k = 0; k < lists[i].count; k++)
            profile_check_sizes(lists[i].items[k].id, &lists[i].items[k], &options->input_errors);
    }
}

void options_read(struct options *options, enum command_id command,
                  const struct option_sources *sources, struct operands *operands)
{
    options_default(options, command);
    struct reading reading = {.options = options};
    /* `explain` and `devices` take nothing that would be kept in the variable. */
    char *variable = option_is_for(OPTION_CONFIG, command) && sources->variable
                         ? strdup(sources->variable)
                         : strdup("");
    if (command_takes_program(command))
        path_working_folder(&reading.folder);
    if (variable && !reading.folder.failed)
        read_variable(&reading, variable);
    else
        input_errors_add(&options->input_errors, OPTIONS_VARIABLE ": out of memory");
    if (sources->arguments)
        read_arguments(&reading, sources->arguments, operands);

    apply_deferred(&reading, true);
    if (options->config || sources->config.data)
        read_config(&reading, sources->config);
    apply_deferred(&reading, false);
    check_profiles(options);
    if (options->simulate_arch && !options->simulate.count && !options->input_errors.count)
        input_errors_add(&options->input_errors,
                         "simulate-arch needs simulate, to name the device");
    if (command == COMMAND_RUN && options->replay && !options->dry_run.count &&
        !options->input_errors.count)
        input_errors_add(&options->input_errors, "replay needs dry-run, to name the device");
    options->simulate_arch &= options->simulate.count > 0;
    text_close(&reading.folder);
    free(reading.deferred);
    free(variable);
}

static void write_value(struct text *out, const char *value)
{
    if (!strpbrk(value, SPACES "\"'")) {
        text_puts(out, value);
        return;
    }
    text_puts(out, "\"");
    for (; *value; value++) {
        if (*value == '"' || *value == '\\')
            text_puts(out, "\\");
        text_append(out, value, 1);
    }
    text_puts(out, "\"");
}

void options_to_string(struct text *out, const struct options *options)
{
    const size_t start = out->size;
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        for (size_t i = 0; i < options->given[id].count && id != OPTION_CONFIG; i++) {
            text_printf(out, "%s%s=", out->size > start ? " " : "", option_rows[id].name);
            write_value(out, options->given[id].items[i]);
        }
    }
}
