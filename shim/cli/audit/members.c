#include "shim/cli/audit/members.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shim/cli/audit/unseen.h"
#include "shim/cli/common/unnamed_file.h"

enum {
    CHUNK = 256 << 10
};

static bool damaged(const struct members *members, struct error *error)
{
    const char *reason = archive_error_string(members->archive);
    return error_set(error, "the archive is truncated or damaged%s%s", reason ? ": " : "",
                     reason ? reason : "");
}

bool members_open(struct members *members, struct error *error)
{
    struct archive *archive = members->archive = archive_read_new();
    if (!archive)
        return error_set(error, "out of memory");
    /* Not every filter: for some, libarchive would start a program. */
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_format_ar(archive);
    archive_read_support_format_tar(archive);
    /* By its directory, which is at the end, so that a truncated wheel is never taken for whole. */
    archive_read_support_format_zip_seekable(archive);
    const struct span bytes = members->source->file.bytes;
    return archive_read_open_memory2(archive, bytes.data, bytes.size, CHUNK) == ARCHIVE_OK ||
           damaged(members, error);
}

void members_close(struct members *members)
{
    archive_read_free(members->archive);
    text_close(&members->name);
    text_close(&members->python);
}

static bool charge_allowance(struct members *members, int64_t size, struct error *error)
{
    struct source *source = members->source;
    const uint64_t position = (uint64_t)archive_filter_bytes(members->archive, -1);
    if (position > source->passed && position <= source->file.bytes.size)
        source_passed(source, position - source->passed);
    progress_show(members->progress, source->name, source->passed, source->file.bytes.size);
    if ((uint64_t)size > *members->allowance)
        return error_set(error, "the archive expands past the limit of %d times its size",
                         LIMIT_ARCHIVE_EXPANSION);
    *members->allowance -= (uint64_t)size;
    return true;
}

static bool cannot_keep(struct error *error)
{
    return error_set(error, "cannot unpack a member into %s (set TMPDIR to change that): %s",
                     unnamed_file_folder(), strerror(errno));
}

static bool write_all(int fd, struct span bytes, struct error *error)
{
    return file_write_all(fd, bytes) || cannot_keep(error);
}

/* `stated` is charged already. A header can understate the size, so any excess is charged here.
 */
static bool copy_out(struct members *members, int fd, struct span head, int64_t stated,
                     struct file *file, struct error *error)
{
    uint8_t chunk[CHUNK];
    size_t size = 0;
    for (struct span piece = head; piece.size;) {
        const int64_t covered = min64(stated, (int64_t)piece.size);
        if (!charge_allowance(members, (int64_t)piece.size - covered, error) ||
            !write_all(fd, piece, error))
            return false;
        stated -= covered;
        size += piece.size;
        const la_ssize_t got = archive_read_data(members->archive, chunk, sizeof chunk);
        if (got < 0)
            return damaged(members, error);
        piece = span_of(chunk, (size_t)got);
    }
    const void *data = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
    if (data == MAP_FAILED)
        return cannot_keep(error);
    *file = (struct file){span_of(data, size), size != 0};
    return true;
}

static bool extract(struct members *members, struct span head, int64_t stated, struct file *file,
                    struct error *error)
{
    /* A member can have gigabytes. */
    const int fd = unnamed_file_open();
    if (fd < 0)
        return cannot_keep(error);
    const bool copied = copy_out(members, fd, head, stated, file, error);
    close(fd);
    return copied;
}

static bool name_member(struct members *members, struct archive_entry *entry, struct error *error)
{
    const char *name = archive_entry_pathname(entry);
    if (!name)
        name = archive_entry_pathname_utf8(entry);
    if (name && strncmp(name, "./", 2) == 0)
        name += 2;
    text_clear(&members->name);
    text_printf(&members->name, "%s/%s", members->source->name, name ? name : "?");
    return !members->name.failed || error_set(error, "out of memory");
}

static bool read_python(struct members *members, struct span head, int64_t stated,
                        struct error *error)
{
    uint8_t chunk[16 << 10];
    text_clear(&members->python);
    if (!unseen_needs_text(members->name.data))
        return true;
    /* No more than the stated size is read, since only that has been charged. */
    const size_t most = (size_t)min64(stated, UNSEEN_PYTHON_BYTES);
    for (struct span piece = head; piece.size;) {
        text_append(&members->python, piece.data, piece.size);
        if (members->python.failed)
            return error_set(error, "out of memory");
        const la_ssize_t got = members->python.size < most
                                   ? archive_read_data(members->archive, chunk, sizeof chunk)
                                   : 0;
        if (got < 0)
            return damaged(members, error);
        piece = span_of(chunk, (size_t)got);
    }
    return true;
}

enum member_step members_next(struct members *members, struct source *member, struct error *error)
{
    for (;;) {
        struct archive_entry *entry;
        uint8_t start[SOURCE_HEAD];
        const int status = archive_read_next_header(members->archive, &entry);
        if (status == ARCHIVE_EOF)
            return MEMBER_END;
        if (status < ARCHIVE_WARN) {
            damaged(members, error);
            return MEMBER_FAILED;
        }
        /* Even a member that is passed over has to be decompressed, and so has its header. */
        const int64_t stated = max64(archive_entry_size(entry), 0);
        if (!charge_allowance(members, stated, error) || !charge_allowance(members, 512, error) ||
            !name_member(members, entry, error))
            return MEMBER_FAILED;
        /* `ar` often leaves out the type. */
        const mode_t type = archive_entry_filetype(entry);
        if ((type && type != AE_IFREG) || archive_entry_hardlink(entry))
            continue;
        const la_ssize_t got = archive_read_data(members->archive, start, sizeof start);
        if (got < 0) {
            damaged(members, error);
            return MEMBER_FAILED;
        }
        const struct span head = span_of(start, (size_t)got);
        *member = (struct source){.name = members->name.data, .named = members->source->named};
        if (!source_may_hold_gpu_code(members->name.data, head))
            return read_python(members, head, stated, error) ? MEMBER_PASSED : MEMBER_FAILED;
        return extract(members, head, stated, &member->file, error) ? MEMBER_READY : MEMBER_FAILED;
    }
}
