#include "shim/cli/run/scratch.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shim/common/system/tally.h"

bool scratch_make(struct scratch *scratch, struct error *error)
{
    struct text *folder = &scratch->folder;
    const char *const places[] = {getenv("TMPDIR"), "/tmp", "/dev/shm", "/var/tmp"};
    for (size_t i = 0; i < COUNT_OF(places) && !folder->size; i++) {
        if (!places[i] || places[i][0] != '/' || strpbrk(places[i], PRELOAD_SEPARATORS) ||
            strlen(places[i]) > TALLY_LONGEST_PATH / 2)
            continue;
        text_printf(folder, "%s/cuvet-XXXXXX", places[i]);
        /* A child that changes user can reach a file in it, but only by knowing the name. */
        if (folder->failed || !mkdtemp(folder->data))
            text_clear(folder);
        else
            chmod(folder->data, 0711);
    }
    return folder->size || error_set(error, "cannot make a temporary folder (%m); set TMPDIR");
}

void scratch_remove(struct scratch *scratch)
{
    for (size_t i = 0; i < scratch->files.count; i++)
        unlink(scratch->files.items[i]);
    if (scratch->folder.size)
        rmdir(scratch->folder.data);
    string_list_close(&scratch->files);
    text_close(&scratch->folder);
}
