#include "shim/common/binary/elf_copy.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shim/common/system/file.h"

bool elf_copy_read(const struct elf_copy *copy, uint64_t offset, void *out, size_t size)
{
    return span_has(copy->bytes, offset, size) &&
           file_read_at(copy->fd, out, size, offset) == (int64_t)size;
}

bool elf_copy_fill(struct elf_copy *copy, struct span part)
{
    return !part.size || elf_copy_read(copy, (uint64_t)(part.data - copy->bytes.data),
                                       (void *)part.data, part.size);
}

/* A part that lies outside the file is left to elf_open(), which says what is wrong. */
static void fill_at(struct elf_copy *copy, uint64_t offset, uint64_t size)
{
    struct span part;
    if (span_slice(copy->bytes, offset, size, &part))
        elf_copy_fill(copy, part);
}

bool elf_copy_section(struct elf_copy *copy, uint32_t index, struct span *bytes)
{
    const Elf64_Shdr section = elf_section(&copy->elf, index);
    return elf_section_bytes(&copy->elf, &section, bytes) && elf_copy_fill(copy, *bytes);
}

/* Each table says where the next one is. */
static bool read_tables(struct elf_copy *copy, struct error *error)
{
    Elf64_Ehdr header = {0};
    Elf64_Shdr first = {0};
    struct span names;
    fill_at(copy, 0, sizeof header);
    span_read(copy->bytes, 0, &header, sizeof header);
    fill_at(copy, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
    fill_at(copy, header.e_shoff, sizeof first);
    span_read(copy->bytes, header.e_shoff, &first, sizeof first);
    if (!elf_open(copy->bytes, &copy->elf, error))
        return false;
    elf_copy_fill(copy, copy->elf.section_table);
    elf_copy_section(copy, header.e_shstrndx == SHN_XINDEX ? first.sh_link : header.e_shstrndx,
                     &names);
    return elf_open(copy->bytes, &copy->elf, error);
}

bool elf_copy_open(const char *path, struct elf_copy *copy, struct error *error)
{
    *copy = (struct elf_copy){0};
    /* If a pipe has taken the file's place, the open must not wait. */
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    void *start = fd >= 0 && fstat(fd, &copy->status) == 0
                      ? mmap(NULL, (size_t)copy->status.st_size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
                      : MAP_FAILED;
    if (start == MAP_FAILED) {
        error_write(error, "cannot read %s: %m", path);
        if (fd >= 0)
            close(fd);
        return false;
    }
    copy->fd = fd;
    copy->bytes = span_of(start, (size_t)copy->status.st_size);
    /* A huge page would cost 2 MiB for each small table. */
    madvise(start, copy->bytes.size, MADV_NOHUGEPAGE);
    return read_tables(copy, error);
}

void elf_copy_close(struct elf_copy *copy)
{
    if (copy->bytes.data) {
        munmap((void *)copy->bytes.data, copy->bytes.size);
        close(copy->fd);
    }
    *copy = (struct elf_copy){0};
}

bool elf_copy_has_changed(const struct elf_copy *copy)
{
    return file_has_changed(copy->fd, &copy->status);
}

bool elf_copy_walk(struct elf_copy *copy, struct host_file *walk, struct error *error)
{
    for (uint32_t i = 1; i < copy->elf.section_count; i++) {
        struct span bytes;
        if (host_open_reads(&copy->elf, i))
            elf_copy_section(copy, i, &bytes);
    }
    return host_open(copy->bytes, walk, error);
}

/* Frees the window's memory up to `end`. A page that is shared with other bytes stays. */
static void drop_before(struct elf_copy *copy, const uint8_t *end)
{
    const uintptr_t page = (uintptr_t)getpagesize();
    const uintptr_t first = ((uintptr_t)copy->window.data + page - 1) / page * page;
    const uintptr_t last = (uintptr_t)end / page * page;
    if (first >= last)
        return;
    madvise((void *)first, last - first, MADV_DONTNEED);
    copy->window = span_after(copy->window, last - (uintptr_t)copy->window.data);
}

static bool move_window(struct elf_copy *copy, struct span wanted)
{
    const uint8_t *const end = copy->window.data ? copy->window.data + copy->window.size : NULL;
    const bool goes_on = end && wanted.data >= copy->window.data && wanted.data <= end;
    drop_before(copy, goes_on ? wanted.data : end);
    if (!goes_on)
        copy->window = span_of(wanted.data, 0);
    const struct span missing = span_after(wanted, goes_on ? (size_t)(end - wanted.data) : 0);
    copy->window.size += missing.size;
    return elf_copy_fill(copy, missing);
}

enum host_step elf_copy_next(struct elf_copy *copy, struct host_file *walk, struct host_find *find)
{
    /* The first move brings in the header of any fat binary, and the second all of it. */
    for (int i = 0; i < 2 && walk->rest.size; i++) {
        if (!move_window(copy, host_next_reads(walk)))
            return HOST_END;
    }
    return host_next(walk, find, NULL);
}
