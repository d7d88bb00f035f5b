#include "shim/common/recording/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "policy/base/words.h"

enum {
    COMPRESSION_LEVEL = 1,
    LARGEST_SMALL_READ = 4096
};

static bool write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        const ssize_t written =
            pwrite(fd, (const uint8_t *)bytes + done, size - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return false;
        done += (size_t)max64(written, 0);
    }
    return true;
}

static bool write_header(int fd, uint64_t run, uint64_t length)
{
    const struct recording_header header = recording_header_make(run, length);
    return write_at(fd, &header, sizeof header, 0);
}

static bool prepare(int fd, const char *path, struct error *error)
{
    struct stat status;
    char start[sizeof RECORDING_MAGIC] = "";
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return error_set(error, "%s is not a regular file", path);
    if (status.st_size &&
        (read(fd, start, sizeof start - 1) < 0 || strcmp(start, RECORDING_MAGIC) != 0))
        return error_set(error, "%s exists and is not a recording; name another file, or remove it",
                         path);
    if (fchmod(fd, 0600) != 0)
        return error_set(error, "cannot make %s private: %m", path);
    if (!status.st_size && !write_header(fd, 0, sizeof(struct recording_header)))
        return error_set(error, "cannot write %s: %m", path);
    return true;
}

bool recording_prepare(const char *path, struct error *error)
{
    const int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0600);
    if (fd < 0)
        return error_set(error, "cannot write %s: %m", path);
    const bool ok = prepare(fd, path, error);
    close(fd);
    return ok;
}

static bool read_header(int fd, struct recording_header *header)
{
    struct recording_header stored;
    return pread(fd, &stored, sizeof stored, 0) == sizeof stored &&
           recording_header_read(span_of(&stored, sizeof stored), header, NULL);
}

uint64_t recording_run_of(const char *path)
{
    struct recording_header header;
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const uint64_t run = fd >= 0 && read_header(fd, &header) ? header.run : 0;
    if (fd >= 0)
        close(fd);
    return run;
}

/* The rest is kept for small reads, which are those that steer a program. */
static uint64_t limit_for(const struct recording_writer *writer, const struct entry_header *entry)
{
    const bool is_large = entry->kind == ENTRY_READ && entry->read.size > LARGEST_SMALL_READ;
    return is_large ? writer->limit - writer->limit / 8 : writer->limit;
}

/* Closing the file unlocks it. A forked child does not inherit this kind of lock. */
static bool lock_and_find_end(struct recording_writer *writer, int fd, struct error *error)
{
    struct flock lock = {.l_type = F_WRLCK};
    if (TEMP_FAILURE_RETRY(fcntl(fd, F_SETLKW, &lock)) != 0)
        return error_set(error, "cannot lock %s: %m", writer->path);
    struct recording_header header;
    if (read_header(fd, &header) && header.run == writer->run) {
        writer->length = header.length;
        return true;
    }
    if (writer->process)
        return error_set(error, "%s has been replaced", writer->path);
    writer->length = sizeof header;
    return ftruncate(fd, sizeof header) == 0 ||
           error_set(error, "cannot write %s: %m", writer->path);
}

static void drop_data(struct recording_writer *writer, struct entry_header *entry)
{
    entry->kind = ENTRY_READ_NOT_KEPT;
    if (!writer->too_large || entry->read.size < writer->too_large)
        writer->too_large = entry->read.size;
}

/* The header is written last, so that an entry counts only once it is whole. */
static bool append_locked(struct recording_writer *writer, int fd, struct entry_header *entry,
                          struct span name, struct span data, struct error *error)
{
    const uint64_t data_at = writer->length + sizeof *entry + name.size;
    if (data.size && data_at + data.size > limit_for(writer, entry)) {
        drop_data(writer, entry);
        data.size = 0;
    }
    writer->is_full = data_at > writer->limit;
    if (writer->is_full)
        return error_set(error, "%s has reached its limit of %s; --record-limit raises it",
                         writer->path, words_size(writer->limit).text);
    entry->name_size = (uint8_t)name.size;
    entry->data_size = (uint32_t)data.size;
    entry->checksum = entry_checksum(entry, name, data);
    uint8_t front[sizeof *entry + RECORDING_LONGEST_NAME];
    memcpy(front, entry, sizeof *entry);
    memcpy(front + sizeof *entry, name.data, name.size);
    if (!write_at(fd, front, sizeof *entry + name.size, writer->length) ||
        !write_at(fd, data.data, data.size, data_at) ||
        !write_header(fd, writer->run, data_at + data.size))
        return error_set(error, "cannot write %s: %m", writer->path);
    if (entry->kind == ENTRY_PROCESS)
        writer->process = writer->length;
    writer->length = data_at + data.size;
    return true;
}

static bool append(struct recording_writer *writer, struct entry_header *entry, const char *name,
                   struct span data, struct error *error)
{
    const int fd = open(writer->path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return error_set(error, "cannot write %s: %m", writer->path);
    const struct span cut = span_of(name, strnlen(name, RECORDING_LONGEST_NAME));
    const bool ok =
        lock_and_find_end(writer, fd, error) && append_locked(writer, fd, entry, cut, data, error);
    close(fd);
    return ok;
}

bool recording_add_process(struct recording_writer *writer, int64_t rank, uint64_t command,
                           const char *gpu, struct error *error)
{
    struct entry_header entry = {.kind = ENTRY_PROCESS, .read = {0}};
    entry.process.rank = rank;
    entry.process.command = command;
    return append(writer, &entry, gpu, span_of("", 0), error);
}

/* NULL if the result would not fit in the file. */
static uint8_t *compress(const struct recording_writer *writer, const struct entry_header *entry,
                         const void *bytes, size_t *size)
{
    const size_t plain = entry->read.size;
    const int64_t room =
        min64((int64_t)limit_for(writer, entry) - (int64_t)writer->length, INT32_MAX);
    if (room <= 0 || (writer->too_large && plain >= writer->too_large))
        return NULL;
    const size_t capacity = (size_t)min64(room, (int64_t)ZSTD_compressBound(plain));
    uint8_t *packed = malloc(capacity);
    *size = packed ? ZSTD_compress(packed, capacity, bytes, plain, COMPRESSION_LEVEL) : 0;
    if (!ZSTD_isError(*size))
        return packed;
    free(packed);
    return NULL;
}

bool recording_add_read(struct recording_writer *writer, struct entry_header *entry,
                        const char *name, const void *bytes, struct error *error)
{
    entry->read.process = writer->process;
    struct span data = span_of("", 0);
    uint8_t *packed = NULL;
    if (entry->kind == ENTRY_READ && entry->read.size <= RECORDING_LARGEST_PLAIN) {
        data = span_of(bytes, entry->read.size);
    } else if (entry->kind == ENTRY_READ) {
        size_t size;
        packed = compress(writer, entry, bytes, &size);
        if (packed)
            data = span_of(packed, size);
        else
            drop_data(writer, entry);
    }
    const bool ok = append(writer, entry, name, data, error);
    free(packed);
    return ok;
}
