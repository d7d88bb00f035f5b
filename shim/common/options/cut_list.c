#include "shim/common/options/cut_list.h"

#include <stdlib.h>
#include <unistd.h>

#include "policy/base/words.h"
#include "shim/common/options/table.h"

/* In "sm_75 # T4" and "t4 ; 7.5", the comment only says what the item is. */
static bool is_described(const struct device_list *list, const struct device *device)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct device *item = &list->items[i];
        const size_t length = strcspn(item->id, "@");
        if (item->arch == device->arch &&
            ((!strncmp(item->id, device->id, length) && !device->id[length]) ||
             !strcmp(item->id, device->id) ||
             words_start(item->id, "sm_") != words_start(device->id, "sm_")))
            return true;
    }
    return false;
}

/* Any words make a valid glob or path, so those must look like one, or exist. */
static bool is_item(const struct options *options, const struct options *parsed, enum option_id id)
{
    const struct option_row *row = &option_rows[id];
    const char *item = parsed->given[id].items[0];
    const struct device_list *devices = (const void *)((const char *)parsed + row->offset);
    switch (row->kind) {
    case KIND_DEVICES:
        return !is_described((const void *)((const char *)options + row->offset), devices->items);
    case KIND_GLOBS:
        return !strchr(item, ' ') && (strchr(item, '*') || strstr(item, ".so"));
    case KIND_INPUTS:
        return access(item, F_OK) == 0;
    default:
        return true;
    }
}

void cut_list_check(const struct options *options, enum option_id id,
                    const struct settings_file *file, const char *folder)
{
    if (option_rows[id].kind < KIND_DEVICES || !*file->comment)
        return;
    char *first = strndup(file->comment, strcspn(file->comment, ";#,"));
    struct options *parsed = malloc(sizeof *parsed);
    if (first && parsed) {
        const char *item = string_unquote(string_trim(first));
        options_default(parsed, options->command);
        if (option_set(parsed, id, item, folder, NULL) && parsed->given[id].count &&
            is_item(options, parsed, id))
            input_errors_warn(
                file->input_errors,
                "%s:%zu: %s: '%s' was left out, because a # or ; after a space starts "
                "a comment; to add it, give %s again on a line of its own",
                file->name, file->number, option_rows[id].name,
                file->comment + strspn(file->comment, " \t"), option_rows[id].name);
        options_close(parsed);
    }
    free(parsed);
    free(first);
}
