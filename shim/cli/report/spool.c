#include "shim/cli/report/spool.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "policy/base/array.h"

enum {
    IN_MEMORY = 4 << 20
};

static const char *folder(void)
{
    const char *given = getenv("TMPDIR");
    return given && *given ? given : "/tmp";
}

static FILE *open_temporary(void)
{
    struct text path = {0};
    text_printf(&path, "%s/cuvet-report-XXXXXX", folder());
    const int fd = path.failed ? -1 : mkstemp(path.data);
    FILE *file = NULL;
    if (fd >= 0) {
        unlink(path.data);
        if (!(file = fdopen(fd, "w+")))
            close(fd);
    }
    text_close(&path);
    return file;
}

static bool spill(struct spool *spool, struct error *error)
{
    struct text *recent = &spool->recent;
    if (!spool->file)
        spool->file = open_temporary();
    if (!spool->file || fwrite(recent->data, 1, recent->size, spool->file) != recent->size ||
        fflush(spool->file))
        return error_set(error, "cannot write a temporary file in %s (%s); set TMPDIR", folder(),
                         strerror(errno));
    spool->bytes_in_file += recent->size;
    text_clear(recent);
    return true;
}

bool spool_put(struct spool *spool, struct span bytes, struct spooled *place, struct error *error)
{
    if (spool->recent.size > IN_MEMORY && !spill(spool, error))
        return false;
    *place = (struct spooled){spool->bytes_in_file + spool->recent.size, bytes.size};
    text_append(&spool->recent, bytes.data, bytes.size);
    return !spool->recent.failed || error_set(error, "out of memory");
}

bool spool_get(struct spool *spool, struct spooled place, struct span *bytes, struct error *error)
{
    if (place.offset >= spool->bytes_in_file) {
        *bytes = span_of(spool->recent.data + (place.offset - spool->bytes_in_file), place.size);
        return true;
    }
    if (!ARRAY_RESERVE(spool->fetched, spool->fetched_capacity, place.size))
        return error_set(error, "out of memory");
    *bytes = span_of(spool->fetched, place.size);
    return pread(fileno(spool->file), spool->fetched, place.size, (off_t)place.offset) ==
               (ssize_t)place.size ||
           error_set(error, "cannot read back a temporary file in %s", folder());
}

void spool_close(struct spool *spool)
{
    if (spool->file)
        fclose(spool->file);
    text_close(&spool->recent);
    free(spool->fetched);
    *spool = (struct spool){0};
}
