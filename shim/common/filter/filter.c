#include "shim/common/filter/filter.h"

#include <fnmatch.h>
#include <stdatomic.h>

#include "policy/base/array.h"
#include "shim/common/filter/baseline.h"
#include "shim/common/filter/glob_index.h"
#include "shim/common/options/settings_file.h"
#include "shim/common/system/file.h"
#include "shim/common/system/path.h"

struct suppression {
    enum rule_id rule; /* RULE_COUNT for "*" */
    char *label;
    atomic_bool used;
};

struct filter {
    const struct options *options;
    struct suppression *suppressions;
    size_t count;
    size_t capacity;
    struct string_list globs; /* one for each suppression */
    struct glob_index *index; /* NULL if there are none, or memory ran out */
    struct baseline baseline;
};

static bool add_suppression(struct filter *filter, char *line, const struct settings_file *file,
                            struct error *error)
{
    char *glob = strchr(line, ':');
    if (glob)
        *glob++ = '\0';
    const char *id = string_trim(line);
    enum rule_id rule = RULE_COUNT;
    if (strcmp(id, "*") != 0 && !rule_find(id, &rule, error))
        return false;
    if (!glob || !*(glob = string_unquote(string_trim(glob))))
        return error_set(error, "a suppression is RULE:GLOB; for every kernel, write %s:*", id);

    struct text label = {0};
    text_printf(&label, "%s:%s (%s:%zu)", rule == RULE_COUNT ? "*" : rules[rule].id, glob,
                path_base(file->name), file->number);
    if (label.failed || !ARRAY_RESERVE(filter->suppressions, filter->capacity, filter->count + 1) ||
        !string_list_add(&filter->globs, glob)) {
        text_close(&label);
        return error_set(error, "out of memory");
    }
    filter->suppressions[filter->count++] = (struct suppression){rule, label.data, false};
    return true;
}

void filter_add_suppressions(struct filter *filter, const char *name, struct span bytes,
                             struct input_errors *input_errors)
{
    struct settings_file file = {.name = name, .rest = bytes, .input_errors = input_errors};
    struct error error;
    for (char *line; (line = settings_next_line(&file));) {
        if (!add_suppression(filter, line, &file, &error))
            settings_error(&file, error.message);
    }
    text_close(&file.line);
    glob_index_close(filter->index);
    filter->index = glob_index_open(filter->globs.items, filter->count);
}

void filter_add_baseline(struct filter *filter, const char *name, struct span bytes,
                         struct input_errors *input_errors)
{
    baseline_add_bytes(&filter->baseline, name, bytes, input_errors);
}

struct filter *filter_open(const struct options *options, struct input_errors *input_errors)
{
    struct filter *filter = calloc(1, sizeof *filter);
    if (!filter) {
        input_errors_add(input_errors, "out of memory: no finding will be filtered");
        return NULL;
    }
    filter->options = options;
    struct error error;
    for (size_t i = 0; i < options->suppressions.count; i++) {
        const char *path = options->suppressions.items[i];
        struct text bytes = {0};
        if (file_read(path, MAX_SETTINGS_FILE_BYTES, &bytes, &error))
            filter_add_suppressions(filter, path, text_span(&bytes), input_errors);
        else
            input_errors_add(input_errors, "suppressions: %s", error.message);
        text_close(&bytes);
    }
    for (size_t i = 0; i < options->baselines.count; i++)
        baseline_add_file(&filter->baseline, options->baselines.items[i], input_errors);
    return filter;
}

void filter_close(struct filter *filter)
{
    if (!filter)
        return;
    for (size_t i = 0; i < filter->count; i++)
        free(filter->suppressions[i].label);
    string_list_close(&filter->globs);
    glob_index_close(filter->index);
    free(filter->suppressions);
    baseline_close(&filter->baseline);
    free(filter);
}

/* A name that was pasted whole may hold brackets, which a glob would read as a set. */
static bool matches(const char *glob, const char *name)
{
    return name && (!strcmp(glob, name) || fnmatch(glob, name, 0) == 0);
}

static bool object_matches(const char *glob, const char *object)
{
    return object && matches(glob, strchr(glob, '/') ? object : path_base(object));
}

/* Cuts a closing "(...)" or "<...>" off the name. */
static bool cut_group(char *name, char open, char close)
{
    size_t at = strlen(name);
    if (!at || name[at - 1] != close)
        return false;
    for (int64_t depth = 0; at-- > 0;) {
        depth += (name[at] == close) - (name[at] == open);
        if (!depth) {
            name[at] = '\0';
            return true;
        }
    }
    return false;
}

bool filter_kernel_matches(const char *glob, const char *symbol, const char *kernel)
{
    if (matches(glob, symbol) || matches(glob, kernel))
        return true;
    char *name = kernel ? strdup(kernel) : NULL;
    const bool found = name && ((cut_group(name, '(', ')') && matches(glob, name)) ||
                                (cut_group(name, '<', '>') && matches(glob, name)));
    free(name);
    return found;
}

struct search {
    struct filter *filter;
    const struct finding *finding;
    const char *kernel;
    bool found;
};

/* The search goes on after a match, because every line that matches must be marked as used. */
static void try_suppression(void *context, size_t number)
{
    struct search *search = context;
    const struct finding *finding = search->finding;
    struct suppression *suppression = &search->filter->suppressions[number];
    const char *glob = search->filter->globs.items[number];
    if ((suppression->rule != RULE_COUNT && suppression->rule != finding->rule) ||
        (search->found && suppression->used))
        return;
    if (search->kernel ? filter_kernel_matches(glob, finding->symbol, search->kernel)
                       : matches(glob, finding->api ? finding->api : "") ||
                             object_matches(glob, finding->object))
        suppression->used = search->found = true;
}

static bool is_suppressed(struct filter *filter, const struct finding *finding)
{
    if (!filter->count)
        return false;
    struct text demangled = {0};
    struct search search = {
        filter, finding, record_kernel_name(&demangled, finding->kernel, finding->symbol), false};
    const char *const names[] = {search.kernel ? search.kernel : finding->object,
                                 search.kernel ? finding->symbol : finding->api};
    for (size_t i = 0; filter->index && i < COUNT_OF(names); i++)
        glob_index_find(filter->index, names[i] ? names[i] : "", try_suppression, &search);
    for (size_t i = 0; !filter->index && i < filter->count; i++)
        try_suppression(&search, i);
    text_close(&demangled);
    return search.found;
}

bool filter_wants_rule(const struct options *options, enum rule_id rule)
{
    return rules[rule].group != GROUP_ADVICE || options->advice || options->severity_given[rule];
}

bool filter_wants_object(const struct options *options, const char *object)
{
    for (size_t i = 0; object && i < options->only_objects.count; i++) {
        if (object_matches(options->only_objects.items[i], object))
            return true;
    }
    return !object || !options->only_objects.count;
}

/* If CUDA cannot start, no library's kernels run, whichever one made the call. */
static bool stops_everything(const struct finding *finding)
{
    return finding->api && (finding->rule == RULE_INIT_FAILED ||
                            (finding->rule == RULE_DRIVER_TOO_OLD && !finding->symbol));
}

enum disposition filter_judge(struct filter *filter, struct finding *finding)
{
    if (!filter)
        return FINDING_SHOWN;
    const struct options *options = filter->options;
    if (options->severity_given[finding->rule])
        finding->severity = options->severity[finding->rule];
    if (!filter_wants_rule(options, finding->rule) ||
        !(filter_wants_object(options, finding->object) || stops_everything(finding)))
        return FINDING_HIDDEN;
    if (is_suppressed(filter, finding) || baseline_has(&filter->baseline, finding))
        return FINDING_SUPPRESSED;
    return FINDING_SHOWN;
}

bool filter_fails(const struct options *options, const struct finding *finding)
{
    return finding->severity == SEVERITY_ERROR ||
           (finding->severity == SEVERITY_WARNING && options->fail_on >= FAIL_ON_WARNING) ||
           (finding->rule == RULE_UNCHECKED && options->fail_on == FAIL_ON_UNCHECKED);
}

struct name_list filter_unused(const struct filter *filter)
{
    const char **labels = filter && filter->count ? calloc(filter->count, sizeof *labels) : NULL;
    size_t count = 0;
    for (size_t i = 0; labels && i < filter->count; i++) {
        if (!filter->suppressions[i].used)
            labels[count++] = filter->suppressions[i].label;
    }
    return (struct name_list){labels, count};
}
