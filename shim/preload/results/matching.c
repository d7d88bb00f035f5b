#include "shim/preload/results/matching.h"

static bool spans_equal(struct span a, struct span b)
{
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

bool read_matches(const struct recorded_read *recorded, const struct live_read *live)
{
    return recorded && recorded->size == live->size &&
           recorded->by_library == live->name.by_library &&
           spans_equal(recorded->name, span_of(live->name.text, strlen(live->name.text)));
}

const struct recorded_read *next_program_read(const struct recorded_thread *thread, size_t *next)
{
    while (*next < thread->count && thread->reads[*next].by_library)
        ++*next;
    return *next < thread->count ? &thread->reads[*next] : NULL;
}

/* A real library makes reads of its own that its stand-in does not, so those can be passed over. */
static bool starts_with(const struct recorded_thread *thread, const struct live_read *live)
{
    for (size_t i = 0; i < thread->count; i++)
        if (read_matches(&thread->reads[i], live) || !thread->reads[i].by_library)
            return read_matches(&thread->reads[i], live);
    return false;
}

int32_t thread_fit(const struct recorded_thread *thread, const struct live_read *live)
{
    return 1 + 2 * starts_with(thread, live) + (thread->is_main == live->on_main_thread);
}

/* A launcher may give a lone process the rank 0. */
int32_t process_fit(const struct recorded_process *process, const struct live_read *live)
{
    if (!process->thread_count || max64(process->rank, 0) != max64(live->rank, 0))
        return 0;
    bool matches = false;
    for (size_t i = 0; i < process->thread_count; i++)
        matches |= starts_with(&process->threads[i], live);
    return 1 + 2 * matches + (process->command == live->command);
}

static bool threads_equal(const struct recorded_thread *a, const struct recorded_thread *b)
{
    bool equal = a->count == b->count;
    for (size_t i = 0; equal && i < a->count; i++)
        equal =
            a->reads[i].size == b->reads[i].size && spans_equal(a->reads[i].data, b->reads[i].data);
    return equal;
}

bool thread_has_rival(const struct recorded_process *process, const struct recorded_thread *thread,
                      const struct live_read *live)
{
    for (size_t i = 0; i < process->thread_count; i++) {
        const struct recorded_thread *other = &process->threads[i];
        if (other != thread && thread_fit(other, live) >= thread_fit(thread, live) &&
            !threads_equal(other, thread))
            return true;
    }
    return false;
}

static bool processes_equal(const struct recorded_process *a, const struct recorded_process *b)
{
    bool equal = a->thread_count == b->thread_count;
    for (size_t i = 0; equal && i < a->thread_count; i++)
        equal = threads_equal(&a->threads[i], &b->threads[i]);
    return equal;
}

bool process_has_rival(const struct recording *recording, const struct recorded_process *process,
                       const struct live_read *live)
{
    for (size_t i = 0; i < recording->process_count; i++) {
        const struct recorded_process *other = &recording->processes[i];
        if (other != process && process_fit(other, live) >= process_fit(process, live) &&
            !processes_equal(other, process))
            return true;
    }
    return false;
}
