#include "policy/code/fatbin/ptxas_options.h"

#include <stdio.h>

enum {
    OPTIONS_PLACE_AT = 20, /* in an entry's header: where their offset and size are stored */
    LONGEST_LINE = 2048
};

static const struct known_option {
    const char *name, *short_name;
    bool has_value;
} known_options[PTXAS_MOST_OPTIONS] = {
    {"maxrregcount", "maxrregcount", true},
    {"maxntid", "maxntid", true},
    {"minnctapersm", "minnctapersm", true},
    {"override-directive-values", "override-directive-values", false},
    {"opt-level", "O", true},
    {"Ofast-compile", "Ofc", true},
    {"register-usage-level", "regUsageLevel", true},
    {"allow-expensive-optimizations", "allow-expensive-optimizations", true},
    {"fmad", "fmad", true},
    {"device-debug", "g", false},
    {"dont-merge-basicblocks", "no-bb-merge", false},
    {"return-at-end", "ret-end", false},
};

static const struct known_option *find_option(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(known_options); i++) {
        if (!strcmp(name, known_options[i].name) || !strcmp(name, known_options[i].short_name))
            return &known_options[i];
    }
    return NULL;
}

static void set_option(struct ptxas_options *options, const struct known_option *option,
                       const char *value)
{
    char item[sizeof options->items[0]];
    const size_t length =
        (size_t)snprintf(item, sizeof item, "--%s%s", option->name, option->has_value ? "=" : "");
    if (option->has_value) {
        if (!value || !*value || value[strspn(value, "0123456789,abcdefghijklmnopqrstuvwxyz")])
            return;
        snprintf(item + length, sizeof item - length, "%s", value);
    }
    size_t at = 0;
    while (at < options->count && strncmp(options->items[at], item, length) != 0)
        at++;
    memcpy(options->items[at], item, sizeof item);
    options->count += at == options->count;
}

void ptxas_options_add(struct ptxas_options *options, const char *line)
{
    char words[LONGEST_LINE];
    char *rest = NULL;
    snprintf(words, sizeof words, "%.*s", (int)strcspn(line, "\n"), line);
    for (char *word = strtok_r(words, " =", &rest); word; word = strtok_r(NULL, " =", &rest)) {
        if (*word != '-')
            continue;
        word += strspn(word, "-");
        const struct known_option *option = find_option(word);
        if (option)
            set_option(options, option, option->has_value ? strtok_r(NULL, " =", &rest) : NULL);
        else if (word[0] == 'O' && word[1] >= '0' && word[1] <= '9')
            set_option(options, find_option("O"), word + 1);
        else if (!strcmp(word, "compile-only") || !strcmp(word, "c"))
            options->is_relocatable = true;
    }
}

void ptxas_options_read(const struct code_entry *entry, struct ptxas_options *options)
{
    *options = (struct ptxas_options){0};
    const uint32_t place = span_u32(entry->header, OPTIONS_PLACE_AT);
    char line[LONGEST_LINE] = "";
    const size_t size =
        (size_t)min64(span_u32(entry->header, place + UINT64_C(4)), sizeof line - 1);
    if (place && span_read(entry->header, span_u32(entry->header, place), line, size))
        ptxas_options_add(options, line);
}
