#include "shim/common/system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "policy/base/array.h"
#include "policy/base/words.h"

enum {
    LARGEST_STREAM = 1 << 30,
    READ_STEP = 1 << 14
};

static bool cannot(const char *verb, const char *path, int cause, struct error *error)
{
    return error_set(error, "cannot %s %s: %s", verb, path, strerror(cause));
}

static bool read_all(int fd, const char *path, size_t limit, struct text *out, struct error *error)
{
    for (const size_t start = out->size; out->size - start <= limit;) {
        if (!ARRAY_RESERVE(out->data, out->capacity, out->size + READ_STEP + 1))
            return cannot("read", path, ENOMEM, error);
        const ssize_t got = TEMP_FAILURE_RETRY(read(fd, out->data + out->size, READ_STEP));
        out->size += got > 0 ? (size_t)got : 0;
        out->data[out->size] = '\0';
        if (got <= 0)
            return got == 0 || cannot("read", path, errno, error);
    }
    return error_set(error, "cannot read %s: it is over %s", path, words_size(limit).text);
}

bool file_read(const char *path, size_t limit, struct text *out, struct error *error)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return cannot("read", path, errno, error);
    const bool ok = read_all(fd, path, limit, out, error);
    close(fd);
    return ok;
}

bool file_open(const char *path, struct file *file, struct error *error)
{
    *file = (struct file){0};
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return cannot("read", path, errno, error);

    struct stat status;
    bool ok;
    /* Files in /proc are regular, but claim to be empty. */
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
        const size_t size = (size_t)status.st_size;
        const void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
        ok = data != MAP_FAILED || cannot("map", path, errno, error);
        if (ok)
            *file = (struct file){span_of(data, size), true};
    } else {
        struct text copy = {0};
        ok = read_all(fd, path, LARGEST_STREAM, &copy, error);
        if (ok)
            file->bytes = span_of(copy.data, copy.size);
        else
            text_close(&copy);
    }
    close(fd);
    return ok;
}

void file_close(struct file *file)
{
    if (file->mapped)
        munmap((void *)file->bytes.data, file->bytes.size);
    else
        free((void *)file->bytes.data);
    *file = (struct file){0};
}

bool file_write(const char *path, struct span bytes, struct error *error)
{
    const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666);
    if (fd < 0)
        return cannot("write", path, errno, error);
    int cause = 0;
    for (size_t done = 0; done < bytes.size && !cause;) {
        const ssize_t put = TEMP_FAILURE_RETRY(write(fd, bytes.data + done, bytes.size - done));
        if (put < 0)
            cause = errno;
        else
            done += (size_t)put;
    }
    if (close(fd) != 0 && !cause)
        cause = errno;
    return !cause || cannot("write", path, cause, error);
}
