#include "shim/preload/results/waiting.h"

#include <pthread.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <uthash.h>

#include "policy/base/hash.h"
#include "policy/base/words.h"
#include "shim/common/system/clock.h"
#include "shim/common/system/file.h"
#include "shim/preload/log/call_site.h"
#include "shim/preload/log/python.h"
#include "shim/preload/results/python_loop.h"

enum {
    MOST_SITES = 4096,
    NATIVE_FRAMES = 8,
    CONDITION_FRAMES = 2, /* a condition may read through one helper function */
    LARGEST_SOURCE = 16 << 20,

    FIRST_REPEAT = 3,    /* watching starts at this read from one place */
    CONDITION_MS = 2000, /* the shorter, so that a loop is named by its condition */
    OPEN_MS = 4000,
    FEWEST_READS = 10,
    FEWEST_DIRECT_READS = 1000, /* a wait shows only that the program could have read */
    MOST_READS = 100000,        /* whatever progress it shows */
    LARGEST_FLAG = 4096,
    SMALLEST_BATCH = 256,
    FEWEST_GROWTHS = 3
};

/* What a site, and the process, had done at some time. */
struct progress {
    int64_t time_ms;
    uint64_t reads, uploaded, printed;
};

/* A call stack from which uncomputed results are read. */
struct site {
    uint64_t key;
    enum loop_kind loop; /* LOOP_NONE before FIRST_REPEAT */
    struct progress first, window, last;
    uint64_t peak;
    uint64_t growths; /* rounds in which the peak rose */
    UT_hash_handle hh;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct site *sites;

static bool hash_frame(void *hash, const char *function, const char *file, int32_t line)
{
    (void)function;
    hash_mix(hash, file, strlen(file));
    hash_mix(hash, (const char *)&line, sizeof line);
    return true;
}

static uint64_t key_of_stack(void)
{
    uint64_t hash = HASH_START;
    python_frames(hash_frame, &hash);
    struct call_site *native = call_site_open(NATIVE_FRAMES);
    for (size_t i = 0; native && i < native->return_count; i++)
        hash_mix(&hash, (const char *)&native->returns[i].address, sizeof(uintptr_t));
    call_site_close(native);
    return hash;
}

struct loop_search {
    enum loop_kind found;
    size_t depth;
    bool reads_flag;
};

/* The standard library's loops hand out work to threads and tasks, and wait for no GPU. */
static bool search_frame(void *context, const char *function, const char *file, int32_t line)
{
    (void)function;
    struct loop_search *search = context;
    if (words_start(file, "<frozen") ||
        (strstr(file, "/lib/python3") && !strstr(file, "-packages/")))
        return true;
    struct text source = {0};
    enum loop_kind kind = file_read(file, LARGEST_SOURCE, &source, NULL)
                              ? python_loop_at(text_string(&source), line)
                              : LOOP_OPEN;
    text_close(&source);
    const bool is_near = ++search->depth <= CONDITION_FRAMES;
    if (kind == LOOP_CONDITION && !is_near)
        kind = LOOP_OPEN;
    /* A library's decoding loop tests its flag in its body, and may print each token. */
    if (kind == LOOP_OPEN && is_near && search->reads_flag && strstr(file, "-packages/"))
        kind = LOOP_CONDITION;
    search->found = kind > search->found ? kind : search->found;
    return true;
}

static enum loop_kind loop_around(const struct host_read *read)
{
    struct loop_search search = {LOOP_NONE, 0, host_rows_size(&read->rows) == sizeof(bool)};
    python_frames(search_frame, &search);
    return search.found == LOOP_NONE ? LOOP_OPEN : search.found;
}

/* What the process has written anywhere, and what C's stdout still holds back. */
static uint64_t bytes_printed(void)
{
    struct text io = {0};
    const char *count =
        file_read("/proc/self/io", 4096, &io, NULL) ? strstr(text_string(&io), "wchar:") : NULL;
    const uint64_t written = count ? strtoull(count + strlen("wchar:"), NULL, 10) : 0;
    text_close(&io);
    return written + __fpending(stdout);
}

static bool loads_batches(const struct progress *from, const struct progress *to)
{
    return to->uploaded - from->uploaded >= SMALLEST_BATCH * (to->reads - from->reads);
}

static struct site *site_for(uint64_t key)
{
    struct site *site;
    HASH_FIND(hh, sites, &key, sizeof key, site);
    if (site || HASH_COUNT(sites) >= MOST_SITES || !(site = calloc(1, sizeof *site)))
        return site;
    site->key = key;
    HASH_ADD(hh, sites, key, sizeof key, site);
    if (site->hh.tbl)
        return site;
    free(site);
    return NULL;
}

static bool is_waiting(struct site *site, const struct host_read *read)
{
    const bool in_condition = site->loop == LOOP_CONDITION;
    const uint64_t fewest = read->kind == HOST_READ_DIRECT ? FEWEST_DIRECT_READS : FEWEST_READS;
    if (site->loop == LOOP_BOUNDED ||
        (!in_condition && host_rows_size(&read->rows) > LARGEST_FLAG) ||
        site->last.time_ms - site->window.time_ms < (in_condition ? CONDITION_MS : OPEN_MS) ||
        site->last.reads - site->window.reads < (in_condition ? FEWEST_READS : fewest))
        return false;
    site->last.printed = bytes_printed();
    const bool progresses = loads_batches(&site->window, &site->last) ||
                            (!in_condition && site->last.printed != site->window.printed);
    site->window = site->last;
    return !progresses || site->last.reads >= MOST_READS;
}

uint64_t waiting_after_read(const struct host_read *read, uint64_t peak)
{
    const uint64_t key = key_of_stack();
    uint64_t reads = 0;
    pthread_mutex_lock(&lock);
    struct site *site = site_for(key);
    if (site) {
        site->last =
            (struct progress){clock_ms(CLOCK_MONOTONIC), site->last.reads + 1, read->uploaded, 0};
        site->growths += site->last.reads >= FIRST_REPEAT && peak > site->peak;
        site->peak = peak;
        if (site->last.reads == FIRST_REPEAT) {
            site->loop = loop_around(read);
            site->last.printed = bytes_printed();
            site->first = site->window = site->last;
        } else if (site->loop != LOOP_NONE && is_waiting(site, read)) {
            reads = site->last.reads;
        }
    }
    pthread_mutex_unlock(&lock);
    return reads;
}

/* The loop counts as still running until its next read is well overdue. */
static bool is_filling_memory(const struct site *site)
{
    if (site->loop < LOOP_OPEN || site->last.reads == site->first.reads)
        return false;
    const int64_t round_ms = (site->last.time_ms - site->first.time_ms) /
                             (int64_t)(site->last.reads - site->first.reads);
    return clock_ms(CLOCK_MONOTONIC) - site->last.time_ms <= 1000 + 4 * round_ms &&
           site->growths >= (site->loop == LOOP_CONDITION ? 1 : FEWEST_GROWTHS) &&
           !loads_batches(&site->first, &site->last);
}

uint64_t waiting_with_growth(void)
{
    uint64_t reads = 0;
    pthread_mutex_lock(&lock);
    for (const struct site *site = sites; site && !reads; site = site->hh.next)
        if (is_filling_memory(site))
            reads = site->last.reads;
    pthread_mutex_unlock(&lock);
    return reads;
}
