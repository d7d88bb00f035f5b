#include "shim/common/recording/reader.h"

#include <inttypes.h>
#include <zstd.h>

#include "policy/base/array.h"

struct reading {
    struct recording *recording;
    size_t process_capacity, read_capacity;
    struct error *error;
};

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_offset(const void *offset, const void *process)
{
    return compare(*(const uint64_t *)offset, ((const struct recorded_process *)process)->offset);
}

static struct recorded_process *find_process(const struct recording *recording, uint64_t offset)
{
    if (!recording->process_count)
        return NULL;
    return bsearch(&offset, recording->processes, recording->process_count,
                   sizeof *recording->processes, compare_offset);
}

static bool data_suits(const struct entry_header *header, struct span data)
{
    if (header->kind != ENTRY_READ)
        return !data.size;
    if (header->read.size <= RECORDING_LARGEST_PLAIN)
        return data.size == header->read.size;
    return ZSTD_getFrameContentSize(data.data, data.size) == header->read.size &&
           ZSTD_findFrameCompressedSize(data.data, data.size) == data.size;
}

static bool add_process(struct reading *reading, struct recorded_process process)
{
    struct recording *recording = reading->recording;
    if (!ARRAY_RESERVE(recording->processes, reading->process_capacity,
                       recording->process_count + 1))
        return error_set(reading->error, "is too large for this machine's memory");
    recording->processes[recording->process_count++] = process;
    return true;
}

static bool add_read(struct reading *reading, struct recorded_read read)
{
    struct recording *recording = reading->recording;
    if (!ARRAY_RESERVE(recording->reads, reading->read_capacity, recording->read_count + 1))
        return error_set(reading->error, "is too large for this machine's memory");
    recording->reads[recording->read_count++] = read;
    return true;
}

static bool read_entry(struct reading *reading, struct span bytes, uint64_t *offset)
{
    const uint64_t at = *offset;
    struct entry_header header;
    struct span name, data;
    if (!span_read(bytes, at, &header, sizeof header) ||
        !span_slice(bytes, at + sizeof header, header.name_size, &name) ||
        !span_slice(bytes, at + sizeof header + name.size, header.data_size, &data) ||
        header.checksum != entry_checksum(&header, name, data))
        return error_set(reading->error,
                         "is damaged: the entry at byte %" PRIu64 " does not match its checksum",
                         at);
    if (header.kind >= ENTRY_KIND_COUNT || !data_suits(&header, data) ||
        (header.kind != ENTRY_PROCESS && !find_process(reading->recording, header.read.process)))
        return error_set(reading->error, "is damaged: the entry at byte %" PRIu64 " is not valid",
                         at);
    *offset = at + sizeof header + name.size + data.size;
    if (header.kind == ENTRY_PROCESS)
        return add_process(reading,
                           (struct recorded_process){at, header.process.rank,
                                                     header.process.command, name, NULL, 0});
    return add_read(reading,
                    (struct recorded_read){header.kind, header.by_library, header.read.thread,
                                           header.read.sequence, header.read.process,
                                           header.read.size, name, data});
}

static int compare_threads(const struct recorded_read *a, const struct recorded_read *b)
{
    return compare(a->process, b->process) ?: compare(a->thread, b->thread);
}

static int compare_reads(const void *left, const void *right)
{
    const struct recorded_read *a = left, *b = right;
    return compare_threads(a, b) ?: compare(a->sequence, b->sequence);
}

/* A thread's list ends at the first read that is missing, as when its process was killed. */
static bool group_by_thread(struct recording *recording, struct error *error)
{
    const struct recorded_read *reads = recording->reads;
    if (!recording->read_count)
        return true;
    qsort(recording->reads, recording->read_count, sizeof *reads, compare_reads);
    size_t count = 1;
    for (size_t i = 1; i < recording->read_count; i++)
        count += compare_threads(&reads[i - 1], &reads[i]) != 0;
    recording->threads = calloc(count, sizeof *recording->threads);
    if (!recording->threads)
        return error_set(error, "is too large for this machine's memory");

    struct recorded_thread *thread = NULL;
    for (size_t i = 0; i < recording->read_count; i++) {
        if (!thread || compare_threads(thread->reads, &reads[i])) {
            thread = &recording->threads[recording->thread_count++];
            *thread = (struct recorded_thread){&reads[i], 0, reads[i].thread == 0};
            struct recorded_process *process = find_process(recording, reads[i].process);
            if (!process->thread_count++)
                process->threads = thread;
        }
        if (&reads[i] == thread->reads + thread->count && reads[i].sequence == thread->count)
            thread->count++;
    }
    return true;
}

static bool read_all(struct span bytes, struct recording *recording, struct error *error)
{
    struct recording_header header;
    if (!recording_header_read(bytes, &header, error))
        return false;
    if (header.length > bytes.size)
        return error_set(error, "is cut short: it has %zu of its %" PRIu64 " bytes", bytes.size,
                         header.length);
    if (span_starts(span_of(bytes.data + header.length, bytes.size - header.length),
                    RECORDING_MAGIC))
        return error_set(error, "holds several recordings, which cannot be joined");
    bytes.size = header.length;
    struct reading reading = {.recording = recording, .error = error};
    for (uint64_t offset = sizeof header; offset < bytes.size;)
        if (!read_entry(&reading, bytes, &offset))
            return false;
    return group_by_thread(recording, error);
}

bool recording_open(struct span bytes, struct recording *recording, struct error *error)
{
    *recording = (struct recording){0};
    if (read_all(bytes, recording, error))
        return true;
    recording_close(recording);
    return false;
}

void recording_close(struct recording *recording)
{
    free(recording->processes);
    free(recording->threads);
    free(recording->reads);
    *recording = (struct recording){0};
}

bool recorded_read_unpack(const struct recorded_read *read, void *room)
{
    if (read->size <= RECORDING_LARGEST_PLAIN)
        return span_read(read->data, 0, room, read->size);
    return ZSTD_decompress(room, read->size, read->data.data, read->data.size) == read->size;
}
