#include "shim/common/system/path.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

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
