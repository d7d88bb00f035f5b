#include "shim/common/system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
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

int64_t file_read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
    size_t done = 0;
    while (done < size) {
        const ssize_t got = TEMP_FAILURE_RETRY(
            pread(fd, (uint8_t *)bytes + done, size - done, (off_t)(offset + done)));
        if (got < 0)
            return -1;
        if (got == 0)
            break;
        done += (size_t)got;
    }
    return (int64_t)done;
}

bool file_write_all(int fd, struct span bytes)
{
    while (bytes.size) {
        const ssize_t put = TEMP_FAILURE_RETRY(write(fd, bytes.data, bytes.size));
        if (put < 0)
            return false;
        bytes = span_after(bytes, (size_t)put);
    }
    return true;
}

bool file_is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool file_has_changed(int fd, const struct stat *before)
{
    struct stat now;
    return fstat(fd, &now) != 0 || now.st_size != before->st_size ||
           now.st_mtim.tv_sec != before->st_mtim.tv_sec ||
           now.st_mtim.tv_nsec != before->st_mtim.tv_nsec;
}

bool file_take(int fd, const char *path, struct file *file, struct error *error)
{
    *file = (struct file){0};
    struct stat status;
    /* Files in /proc are regular, but claim to be empty. */
    const bool is_sized = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
    const size_t limit = is_sized ? (size_t)status.st_size : LARGEST_STREAM;
    struct text copy = {0};
    bool ok = !is_sized || ARRAY_RESERVE(copy.data, copy.capacity, limit + READ_STEP + 1)
                  ? read_all(fd, path, limit, &copy, error)
                  : cannot("read", path, ENOMEM, error);
    if (is_sized && file_has_changed(fd, &status))
        ok = error_set(error, "cannot read %s: it changed while it was being read", path);
    if (ok)
        file->bytes = span_of(copy.data, copy.size);
    else
        text_close(&copy);
    return ok;
}

bool file_open(const char *path, struct file *file, struct error *error)
{
    *file = (struct file){0};
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return cannot("read", path, errno, error);
    const bool ok = file_take(fd, path, file, error);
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
