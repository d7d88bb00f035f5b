#include "shim/common/system/path.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "policy/base/words.h"

enum {
    MOST_LINKS = 40 /* as in the kernel */
};

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

void path_working_folder(struct text *out)
{
    char *folder = getcwd(NULL, 0);
    if (folder)
        text_printf(out, "%s%s", folder, folder[1] ? "/" : "");
    else if (errno == ENOMEM)
        out->failed = true;
    free(folder);
}

void path_folder_of(struct text *out, const char *path)
{
    if (path[0] != '/')
        path_working_folder(out);
    text_append(out, path, (size_t)(path_base(path) - path));
}

bool path_of_program(struct text *out)
{
    char *path = malloc(PATH_MAX);
    const ssize_t length = path ? readlink("/proc/self/exe", path, PATH_MAX) : -1;
    if (length > 0)
        text_append(out, path, (size_t)length);
    free(path);
    return length > 0 && !out->failed;
}

bool path_names_descriptor(const char *path)
{
    return words_start(path, "/dev/fd/") || !strcmp(path, "/dev/stdout") ||
           (words_start(path, "/proc/") && strstr(path, "/fd/"));
}

/* Resolves the links among the folders, and keeps the last name as it is. */
static bool resolve_folder(struct text *path)
{
    struct text folder = {0};
    text_append(&folder, path->data, (size_t)(path_base(path->data) - path->data));
    text_puts(&folder, ".");
    char *real = folder.failed ? NULL : realpath(folder.data, NULL);
    if (real) {
        text_clear(&folder);
        text_printf(&folder, "%s%s%s", real, real[1] ? "/" : "", path_base(path->data));
    }
    text_close(path);
    *path = folder;
    const bool resolved = real && !path->failed;
    free(real);
    return resolved;
}

bool path_follow_links(struct text *out, const char *path)
{
    char *target = malloc(PATH_MAX);
    bool is_final = false;
    text_puts(out, path);
    for (int links = 0; target && !is_final && out->size && !out->failed; links++) {
        errno = ELOOP;
        if (links > MOST_LINKS || !resolve_folder(out))
            break;
        const ssize_t length =
            path_names_descriptor(out->data) ? -1 : readlink(out->data, target, PATH_MAX);
        is_final = length <= 0;
        if (!is_final) {
            out->size = target[0] == '/' ? 0 : (size_t)(path_base(out->data) - out->data);
            text_append(out, target, (size_t)length);
        }
    }
    free(target);
    return is_final;
}
