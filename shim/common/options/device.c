/* From a DEVICE as the user typed it to a profile, built in or in a file. */
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "policy/device/catalog.h"
#include "shim/common/options/profile.h"
#include "shim/common/options/settings_file.h"
#include "shim/common/options/table.h"
#include "shim/common/system/file.h"

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

/* The "@" before a branch, unless it is part of a file's name; else the end. */
static size_t path_length(const char *name)
{
    const char *at = strrchr(name, '@');
    return at && !strchr(at, '/') && !is_file(name) ? (size_t)(at - name) : strlen(name);
}

bool option_device_is_file(const char *name)
{
    char *path = strndup(name, path_length(name));
    const bool found = path && is_file(path);
    free(path);
    return found;
}

static bool looks_like_path(const char *name)
{
    const size_t length = path_length(name);
    return strchr(name, '/') || (length > 4 && !strncasecmp(name + length - 4, ".ini", 4));
}

/* A built-in name wins over a file that happens to be called "t4". */
static bool is_profile(const char *name, const char *path)
{
    struct device unused;
    return looks_like_path(name) ||
           (!catalog_find(name, &unused, NULL) && option_device_is_file(path));
}

void option_device_path(struct text *out, const char *name)
{
    if (is_profile(name, name))
        text_append(out, name, path_length(name));
}

void option_device_from(struct text *out, const char *name, const char *folder)
{
    struct text path = {0};
    text_printf(&path, "%s%s", name[0] == '/' ? "" : folder, name);
    text_puts(out, is_profile(name, text_string(&path)) ? text_string(&path) : name);
    out->failed |= path.failed;
    text_close(&path);
}

bool options_find_device(const char *name, struct device *device, struct error *error)
{
    if (!is_profile(name, name))
        return catalog_find(name, device, error);
    const size_t length = path_length(name);
    char *path = strndup(name, length);
    if (!path)
        return error_set(error, "out of memory");
    struct text bytes = {0};
    const bool ok = file_read(path, MAX_SETTINGS_FILE_BYTES, &bytes, error) &&
                    profile_parse(path, text_span(&bytes), device, error) &&
                    (!name[length] || catalog_apply_branch(name + length + 1, device, error));
    text_close(&bytes);
    free(path);
    return ok;
}
