#include "shim/common/options/named_files.h"

#include "shim/common/options/table.h"
#include "shim/common/system/file.h"
#include "shim/common/system/origin.h"
#include "shim/common/system/path.h"

bool option_is_output(enum option_id id)
{
    return id == OPTION_LOG_FILE || id == OPTION_OUTPUT || id == OPTION_RECORD;
}

void option_file_at(struct text *path, const struct options *options, enum option_id id,
                    size_t index)
{
    const char *value = options->given[id].items[index];
    switch (option_rows[id].kind) {
    case KIND_LOG:
        origin_fill_in(path, value);
        break;
    case KIND_PATH:
    case KIND_LIBRARY:
    case KIND_INPUTS:
        text_puts(path, id == OPTION_OUTPUT && !strcmp(value, "-") ? "" : value);
        break;
    case KIND_DEVICE:
    case KIND_DEVICES:
        option_device_path(path, value);
        break;
    case KIND_SUBSTITUTION:
        text_puts(path,
                  index < options->substitution_count ? options->substitutions[index].file : "");
        break;
    default:
        break;
    }
}

static bool will_be_same(const char *one, const char *other)
{
    struct text a = {0};
    struct text b = {0};
    const bool same =
        path_follow_links(&a, one) && path_follow_links(&b, other) && !strcmp(a.data, b.data);
    text_close(&a);
    text_close(&b);
    return same;
}

enum option_id options_naming_file(const struct options *options, enum option_id output,
                                   const char *path)
{
    struct stat ours;
    struct stat theirs;
    const bool exists = stat(path, &ours) == 0;
    if (exists && !S_ISREG(ours.st_mode))
        return OPTION_COUNT;
    struct text named = {0};
    enum option_id found = OPTION_COUNT;
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        for (size_t i = 0; i < options->given[id].count && id != output; i++) {
            text_clear(&named);
            option_file_at(&named, options, id, i);
            if (named.size && !named.failed &&
                (exists ? stat(named.data, &theirs) == 0 && file_is_same(&ours, &theirs)
                        : option_is_output(id) && will_be_same(path, named.data)))
                found = id;
        }
    }
    text_close(&named);
    return found;
}
