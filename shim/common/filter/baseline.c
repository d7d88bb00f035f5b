#include "shim/common/filter/baseline.h"

#include <stdio.h>
#include <strings.h>

#include "policy/base/array.h"
#include "policy/base/words.h"
#include "policy/device/catalog.h"
#include "shim/common/filter/log_lines.h"
#include "shim/common/record/demangle.h"
#include "shim/common/record/identity.h"

enum {
    MOST_DEVICES = 256
};

/* What the name of a device says. */
struct card {
    char name[sizeof((struct device *)0)->name]; /* without the branch */
    long branch;                                 /* 0 if it names none */
    bool is_real;                                /* it is a driver's name, not a profile's */
};

static struct card card_named(const char *name)
{
    struct card card = {0};
    struct device device;
    const size_t length = strcspn(name, "@");
    snprintf(card.name, sizeof card.name, "%.*s", (int)length, name);
    card.branch = name[length] ? strtol(name + length + 1, NULL, 10) : 0;
    card.is_real = !card.branch &&
                   (!catalog_find(card.name, &device, NULL) || strcmp(card.name, device.name) != 0);
    return card;
}

/* A real card's name does not say which driver it ran on, so it goes with any branch. */
static bool is_same_card(const struct card *a, const struct card *b)
{
    return (a->branch == b->branch || a->is_real || b->is_real) &&
           catalog_same_gpu(a->name, b->name);
}

static int compare(const void *a, const void *b)
{
    const uint64_t left = *(const uint64_t *)a;
    const uint64_t right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static void sort_unique(struct baseline *baseline)
{
    if (!baseline->count)
        return;
    qsort(baseline->identities, baseline->count, sizeof(uint64_t), compare);
    size_t kept = 1;
    for (size_t i = 1; i < baseline->count; i++) {
        if (baseline->identities[i] != baseline->identities[kept - 1])
            baseline->identities[kept++] = baseline->identities[i];
    }
    baseline->count = kept;
}

/* Many ranks log one fault, so duplicates are removed before the array grows. */
static bool add(struct baseline *baseline, uint64_t identity)
{
    size_t wanted = baseline->count + 1;
    if (baseline->count == baseline->capacity) {
        sort_unique(baseline);
        wanted = 2 * baseline->count + 1;
    }
    if (!ARRAY_RESERVE(baseline->identities, baseline->capacity, wanted))
        return false;
    baseline->identities[baseline->count++] = identity;
    return true;
}

static bool add_device(struct baseline *baseline, const char *quoted)
{
    char name[sizeof((struct device *)0)->name];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(quoted + 1, "\""), quoted + 1);
    const size_t count = baseline->devices.count;
    if (count == MOST_DEVICES || string_list_has(&baseline->devices, name))
        return true;
    if (!ARRAY_RESERVE(baseline->cards, baseline->card_capacity, count + 1))
        return false;
    baseline->cards[count] = card_named(name);
    return string_list_add(&baseline->devices, name);
}

struct reading {
    struct baseline *baseline;
    bool any_words;
    bool any_record;
    bool any_id;
    size_t without_id;  /* findings */
    const char *format; /* what else the file seems to be */
    bool out_of_memory;
};

static const char *other_format(const char *line)
{
    line += strspn(line, " \t");
    if (words_start(line, "cuvet: ") || strstr(line, "cuvet: start:"))
        return "is in the text format";
    if (!strncasecmp(line, "<!doctype html", 14))
        return "is an HTML report";
    if (strstr(line, "\"$schema\"") && strstr(line, "sarif"))
        return "is a SARIF report";
    if (words_start(line, "\"schema\""))
        return "has each record spread over many lines (`jq -c .` joins them)";
    return NULL;
}

/* A line may hold many records, as in a JSON array. Only findings have an id. */
static bool take_line(void *context, const char *line)
{
    struct reading *reading = context;
    const bool is_finding = log_has_type(line, "\"finding\"");
    bool has_id = false;
    bool ok = true;
    for (const char *id = line; is_finding && ok && (id = log_value_after(id, "\"id\""));) {
        uint64_t identity;
        if (*id == '"' && identity_parse(id + 1, &identity) && id[17] == '"') {
            has_id = true;
            ok = add(reading->baseline, identity);
        }
    }
    for (const char *name = line; has_id && ok && (name = log_value_after(name, "\"device\""));)
        ok = *name != '"' || add_device(reading->baseline, name);
    reading->any_words |= line[strspn(line, " \t")] != '\0';
    reading->any_record |= has_id || (strstr(line, "\"schema\"") && strstr(line, "\"type\""));
    reading->any_id |= has_id;
    reading->without_id += is_finding && !has_id;
    if (!reading->any_record && !reading->format)
        reading->format = other_format(line);
    reading->out_of_memory = !ok;
    return ok;
}

static const char *unreadable_kind(const struct log_lines *lines)
{
    static const struct {
        const char *magic, *kind;
    } kinds[] = {
        {"\xff\xfe", "is in UTF-16; save it as UTF-8"},
        {"\xfe\xff", "is in UTF-16; save it as UTF-8"},
        {"\x28\xb5\x2f\xfd", "is compressed with zstd; unpack it, or use gzip"},
        {"\3757zXZ", "is compressed with xz; unpack it, or use gzip"},
        {"BZh", "is compressed with bzip2; unpack it, or use gzip"},
        {"PK\3\4", "is a zip file; unpack it, or use gzip"},
        {"version ", "is a Git LFS pointer; run `git lfs pull`"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (span_starts(span_of(lines->head, sizeof lines->head), kinds[i].magic))
            return kinds[i].kind;
    }
    return lines->size > 1 && !(lines->head[0] && lines->head[1]) ? "is not a text file in UTF-8"
                                                                  : NULL;
}

/* `error` is NULL if the whole file was read. */
static void conclude(struct reading *reading, const struct log_lines *lines, const char *name,
                     const struct error *error, struct input_errors *input_errors)
{
    sort_unique(reading->baseline);
    const char *kind = reading->any_record ? NULL : unreadable_kind(lines);
    if (error || reading->out_of_memory)
        input_errors_add(input_errors, "baseline: cannot read %s: %s", name,
                         error ? error->message : "out of memory");
    else if (kind)
        input_errors_add(input_errors, "%s: it holds no record: it %s", name, kind);
    else if (!reading->any_record && reading->any_words)
        input_errors_add(
            input_errors,
            "%s: it holds no record%s%s; a baseline is a log written with --format jsonl", name,
            reading->format ? ": it " : "", reading->format ? reading->format : "");
    else if (!reading->any_record)
        input_errors_warn(input_errors, "the baseline %s is empty, so it hides nothing", name);
    else if (reading->format && !reading->any_id && !strstr(reading->format, "text"))
        input_errors_warn(input_errors, "the baseline %s hides nothing: it %s", name,
                          reading->format);
    else if (reading->without_id)
        input_errors_warn(
            input_errors,
            "the baseline %s has %zu finding%s with no id, or a damaged one, which it "
            "cannot hide",
            name, reading->without_id, reading->without_id == 1 ? "" : "s");
}

void baseline_add_file(struct baseline *baseline, const char *path,
                       struct input_errors *input_errors)
{
    struct reading reading = {.baseline = baseline};
    struct log_lines lines = {.take = take_line, .context = &reading};
    struct error error;
    const bool ok = log_lines_of_file(&lines, path, &error);
    conclude(&reading, &lines, path, ok ? NULL : &error, input_errors);
}

void baseline_add_bytes(struct baseline *baseline, const char *name, struct span log,
                        struct input_errors *input_errors)
{
    struct reading reading = {.baseline = baseline};
    struct log_lines lines = {.take = take_line, .context = &reading};
    struct error error;
    const bool ok = log_lines_of_bytes(&lines, log, &error);
    conclude(&reading, &lines, name, ok ? NULL : &error, input_errors);
}

static bool has_identity(const struct baseline *baseline, const struct finding *finding)
{
    const uint64_t identity = identity_of(finding);
    return bsearch(&identity, baseline->identities, baseline->count, sizeof identity, compare);
}

/* The device's name is part of an id, and stored ids cannot change. So try each name for it. */
bool baseline_has(const struct baseline *baseline, const struct finding *finding)
{
    if (!baseline->count)
        return false;
    struct text kernel = {0};
    struct finding renamed = *finding;
    renamed.kernel = record_kernel_name(&kernel, finding->kernel, finding->symbol);
    bool found = has_identity(baseline, &renamed);
    const struct card card =
        found || !finding->device ? (struct card){0} : card_named(finding->device);
    for (size_t i = 0; finding->device && i < baseline->devices.count && !found; i++) {
        renamed.device = baseline->devices.items[i];
        found = is_same_card(&card, &baseline->cards[i]) &&
                strcmp(renamed.device, finding->device) != 0 && has_identity(baseline, &renamed);
    }
    text_close(&kernel);
    return found;
}

void baseline_close(struct baseline *baseline)
{
    free(baseline->identities);
    free(baseline->cards);
    string_list_close(&baseline->devices);
    *baseline = (struct baseline){0};
}
