#include "shim/preload/log/debug_info.h"

#include <backtrace.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "policy/base/array.h"
#include "shim/common/system/abandon.h"
#include "shim/common/system/file.h"

enum {
    MOST_MEMORY = 48 << 20,
    MOST_FILE_VIEWS = 256 << 20
};

struct mapping {
    char *start;
    size_t size;
};

static struct reader {
    char *path;
    struct backtrace_state *state;
    struct mapping *mappings;
    size_t count;
    size_t capacity;
    size_t memory;
    size_t file_views;
    bool exhausted;
} reader;

/* libbacktrace rounds a view up to whole pages, so the file may end within the last one. */
static void *copy_view(size_t size, int fd, off_t offset)
{
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED ||
        file_read_at(fd, start, size, (uint64_t)offset) > max64((int64_t)size - getpagesize(), 0))
        return start;
    munmap(start, size);
    return MAP_FAILED;
}

/* A view of a file is a copy, since a mapping would raise SIGBUS if the file were cut short. */
void *debug_info_mmap(void *hint, size_t size, int protection, int flags, int fd, off_t offset)
{
    size_t *spent = fd < 0 ? &reader.memory : &reader.file_views;
    void *start = MAP_FAILED;
    if (size <= (fd < 0 ? MOST_MEMORY : MOST_FILE_VIEWS) - *spent &&
        ARRAY_RESERVE(reader.mappings, reader.capacity, reader.count + 1))
        start =
            fd < 0 ? mmap(hint, size, protection, flags, fd, offset) : copy_view(size, fd, offset);
    if (start == MAP_FAILED) {
        reader.exhausted = true;
        errno = ENOMEM;
    } else {
        reader.mappings[reader.count++] = (struct mapping){start, size};
        *spent += size;
    }
    return start;
}

/* It frees parts of mappings too. Emptying them keeps each whole, and ours, until the end. */
int debug_info_munmap(void *address, size_t size)
{
    return madvise(address, size, MADV_DONTNEED);
}

/* An object with no name is the file that the state was made for. */
int debug_info_objects(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context)
{
    struct dl_phdr_info only = {.dlpi_name = ""};
    return visit(&only, sizeof only, context);
}

void debug_info_close(void)
{
    for (size_t i = 0; i < reader.count; i++)
        munmap(reader.mappings[i].start, reader.mappings[i].size);
    free(reader.mappings);
    free(reader.path);
    reader = (struct reader){0};
}

void debug_info_after_fork(void)
{
    abandon(reader.mappings);
    abandon(reader.path);
    reader = (struct reader){0};
}

static void ignore_error(void *context, const char *message, int cause)
{
    (void)context;
    (void)message;
    (void)cause;
}

/* If there are too many, the outermost is kept: it is the one that the symbol table names. */
static int add_place(void *context, uintptr_t address, const char *file, int line,
                     const char *function)
{
    (void)address;
    struct places *places = context;
    if (!file && !function)
        return 0;
    if (places->count == COUNT_OF(places->items)) {
        places->count--;
        free(places->items[places->count].function);
        free(places->items[places->count].file);
    }
    places->items[places->count++] =
        (struct place){function ? strdup(function) : NULL, file ? strdup(file) : NULL, line};
    return 0;
}

void debug_info_at(const char *path, uintptr_t address, struct places *places)
{
    if (!reader.path || strcmp(reader.path, path) != 0) {
        debug_info_close();
        reader.path = strdup(path);
        if (reader.path)
            reader.state = backtrace_create_state(reader.path, 0, ignore_error, NULL);
    }
    if (reader.state && !reader.exhausted)
        backtrace_pcinfo(reader.state, address, add_place, ignore_error, places);
}
