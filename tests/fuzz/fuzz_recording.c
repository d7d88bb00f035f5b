/* The reader of recordings. A second pass repairs the checksums, to reach what lies behind them. */
#include "shim/common/recording/reader.h"
#include "tests/fuzz/fuzz.h"

enum {
    LARGEST_UNPACKED = 1 << 20
};

static void check_thread(const struct recorded_process *process,
                         const struct recorded_thread *thread)
{
    for (size_t i = 0; i < thread->count; i++) {
        const struct recorded_read *read = &thread->reads[i];
        REQUIRE(read->sequence == i && read->process == process->offset);
        REQUIRE(read->kind != ENTRY_PROCESS && thread->is_main == !read->thread);
        if (read->kind != ENTRY_READ || read->size > LARGEST_UNPACKED)
            continue;
        void *room = malloc(read->size ?: 1);
        REQUIRE(recorded_read_unpack(read, room) || read->size > RECORDING_LARGEST_PLAIN);
        free(room);
    }
}

static void check(struct span bytes)
{
    struct recording recording;
    struct error error = {{0}};
    if (!recording_open(bytes, &recording, &error)) {
        REQUIRE(error.message[0] && !recording.read_count);
        return;
    }
    size_t threads = 0;
    for (size_t i = 0; i < recording.process_count; i++)
        for (size_t k = 0; k < recording.processes[i].thread_count; k++, threads++)
            check_thread(&recording.processes[i], &recording.processes[i].threads[k]);
    REQUIRE(threads == recording.thread_count);
    recording_close(&recording);
}

static void repair_checksums(uint8_t *data, size_t size)
{
    const struct span bytes = span_of(data, size);
    size_t at = sizeof(struct recording_header);
    struct entry_header entry;
    struct span name, stored;
    while (span_read(bytes, at, &entry, sizeof entry) &&
           span_slice(bytes, at + sizeof entry, entry.name_size, &name) &&
           span_slice(bytes, at + sizeof entry + name.size, entry.data_size, &stored)) {
        entry.checksum = entry_checksum(&entry, name, stored);
        memcpy(data + at, &entry, sizeof entry);
        at += sizeof entry + name.size + stored.size;
    }
    const struct recording_header header = recording_header_make(1, at);
    memcpy(data, &header, sizeof header);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check(span_of(data, size));
    if (size < sizeof(struct recording_header))
        return 0;
    uint8_t *repaired = malloc(size);
    REQUIRE(repaired);
    memcpy(repaired, data, size);
    repair_checksums(repaired, size);
    check(span_of(repaired, size));
    free(repaired);
    return 0;
}
