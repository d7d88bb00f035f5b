#include "shim/preload/registry/memory_history.h"

#include "policy/base/array.h"
#include "policy/base/table.h"
#include "shim/common/system/clock.h"

enum {
    STRETCHES = (MEMORY_POINTS - 1) / 2,
    MOST_SITES = 4096
};

struct holding {
    uint64_t bytes;
    uint64_t blocks;
};

/* A new peak does not visit every site. A site saves what it held there when it next changes. */
struct allocation_site {
    struct holding now;
    struct holding saved;
    uint64_t saved_for; /* the number of the peak that `saved` is about */
    UT_hash_handle hh;
    uint8_t key[];
};

/* Some calls in a row, with the least and the most that was held after any of them. */
struct stretch {
    struct memory_point low;
    struct memory_point high;
};

struct history {
    struct stretch stretches[STRETCHES];
    uint64_t stretch_calls; /* doubles whenever the stretches are used up */
    struct memory_point last;
    uint64_t peak;
    uint64_t peak_number;
    struct allocation_site *sites;
    const struct allocation_site *refused_site;
    uint64_t refused_bytes;
    struct memory_point refused_at;
    bool has_news;
};

static struct history **histories;
static size_t history_count;
static int64_t start_ms;

/* NULL if memory ran out. */
static struct history *history_of(int32_t device)
{
    size_t capacity = history_count;
    if (device < 0 || !ARRAY_RESERVE(histories, capacity, (size_t)device + 1))
        return NULL;
    if (!history_count)
        start_ms = clock_ms(CLOCK_MONOTONIC_COARSE);
    while (history_count < capacity)
        histories[history_count++] = NULL;
    if (!histories[device] && (histories[device] = calloc(1, sizeof(struct history))))
        histories[device]->stretch_calls = 1;
    return histories[device];
}

struct allocation_site *memory_history_site(int32_t device, struct span key)
{
    struct history *history = history_of(device);
    struct allocation_site *site = NULL;
    if (history)
        HASH_FIND(hh, history->sites, key.data, (uint32_t)key.size, site);
    if (site || !history || HASH_COUNT(history->sites) >= MOST_SITES)
        return site;
    site = calloc(1, sizeof *site + key.size);
    if (!site)
        return NULL;
    memcpy(site->key, key.data, key.size);
    HASH_ADD_KEYPTR(hh, history->sites, site->key, (uint32_t)key.size, site);
    if (site->hh.tbl)
        return site;
    free(site);
    return NULL;
}

static struct stretch joined(struct stretch first, struct stretch second)
{
    return (struct stretch){second.low.bytes < first.low.bytes ? second.low : first.low,
                            second.high.bytes > first.high.bytes ? second.high : first.high};
}

static uint64_t elapsed_ms(void)
{
    return (uint64_t)(clock_ms(CLOCK_MONOTONIC_COARSE) - start_ms);
}

static void add_point(struct history *history, uint64_t bytes)
{
    const uint64_t before = history->last.calls;
    struct stretch *stretches = history->stretches;
    if (before == STRETCHES * history->stretch_calls) {
        for (size_t i = 0; i < STRETCHES / 2; i++)
            stretches[i] = joined(stretches[2 * i], stretches[2 * i + 1]);
        history->stretch_calls *= 2;
    }
    history->last = (struct memory_point){elapsed_ms(), before + 1, bytes};
    history->has_news = true;
    const struct stretch alone = {history->last, history->last};
    struct stretch *stretch = &stretches[before / history->stretch_calls];
    *stretch = before % history->stretch_calls ? joined(*stretch, alone) : alone;
}

static struct holding at_peak(const struct history *history, const struct allocation_site *site)
{
    return site->saved_for == history->peak_number ? site->saved : site->now;
}

static void change(int32_t device, struct allocation_site *site, int64_t bytes, int64_t blocks)
{
    struct history *history = history_of(device);
    if (!history)
        return;
    if (site) {
        site->saved = at_peak(history, site);
        site->saved_for = history->peak_number;
        site->now.bytes += (uint64_t)bytes;
        site->now.blocks += (uint64_t)blocks;
    }
    /* Less than nothing is left if an allocation went uncounted for lack of memory. */
    add_point(history, (uint64_t)max64((int64_t)history->last.bytes + bytes, 0));
    if (history->last.bytes > history->peak) {
        history->peak = history->last.bytes;
        history->peak_number++;
    }
}

void memory_history_add(int32_t device, struct allocation_site *site, uint64_t bytes)
{
    change(device, site, (int64_t)bytes, 1);
}

void memory_history_remove(int32_t device, struct allocation_site *site, uint64_t bytes)
{
    change(device, site, -(int64_t)bytes, -1);
}

void memory_history_refuse(int32_t device, const struct allocation_site *site, uint64_t bytes)
{
    struct history *history = history_of(device);
    if (!history)
        return;
    add_point(history, history->last.bytes);
    history->refused_site = site;
    history->refused_bytes = bytes;
    history->refused_at = history->last;
}

static void put_point(struct memory_record *record, struct memory_point point)
{
    if (!record->point_count || record->points[record->point_count - 1].calls != point.calls)
        record->points[record->point_count++] = point;
}

static void read_points(const struct history *history, struct memory_record *record)
{
    for (uint64_t i = 0; i * history->stretch_calls < history->last.calls; i++) {
        const struct stretch stretch = history->stretches[i];
        const bool rises = stretch.low.calls < stretch.high.calls;
        put_point(record, rises ? stretch.low : stretch.high);
        put_point(record, rises ? stretch.high : stretch.low);
    }
    put_point(record, history->last);
}

static struct span key_of(const struct allocation_site *site)
{
    return site ? span_of(site->key, site->hh.keylen) : (struct span){0};
}

static void offer_share(struct peak_shares *shares, struct site_share share)
{
    size_t at = shares->count;
    shares->count += at < LARGEST_SHARES;
    for (; at && shares->items[at - 1].bytes < share.bytes; at--)
        if (at < LARGEST_SHARES)
            shares->items[at] = shares->items[at - 1];
    if (at < LARGEST_SHARES)
        shares->items[at] = share;
}

bool memory_history_read(int32_t device, struct memory_record *record, struct peak_shares *shares)
{
    struct history *history = (size_t)device < history_count ? histories[device] : NULL;
    if (!history || !history->has_news)
        return false;
    history->has_news = false;
    record->peak = history->peak;
    record->refused.bytes = history->refused_bytes;
    record->refused.blocks = history->refused_bytes > 0;
    record->refused_at = history->refused_at;
    read_points(history, record);
    shares->refused = key_of(history->refused_site);
    for (const struct allocation_site *site = history->sites; site; site = site->hh.next) {
        const struct holding held = at_peak(history, site);
        if (held.bytes)
            offer_share(shares, (struct site_share){key_of(site), held.bytes, held.blocks});
    }
    return true;
}
