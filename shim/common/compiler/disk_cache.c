#include "shim/common/compiler/disk_cache.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "policy/base/hash.h"
#include "policy/base/text.h"

/* Another layout or meaning needs another name. */
#define FILE_NAME "ptx-usage-1"

enum {
    SET_COUNT = 8192,
    SLOTS_PER_SET = 8 /* a key may lie in any slot of one set */
};

struct slot {
    struct cache_key key;
    struct kernel_usage usage;
    uint64_t checksum;
};

struct set {
    struct slot slots[SLOTS_PER_SET];
};

_Static_assert(sizeof(struct slot) == 48, "no padding");

static uint64_t checksum_of(const struct slot *slot)
{
    uint64_t hash = HASH_START;
    hash_mix(&hash, (const char *)slot, offsetof(struct slot, checksum));
    return hash;
}

/* Under sudo, HOME may be another user's, and what we made there would lock that user out. */
static bool is_ours(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid == geteuid();
}

static void enter_folder(struct text *path, const char *name, bool create)
{
    const bool may_create = create && is_ours(text_string(path));
    text_printf(path, "/%s", name);
    if (may_create && !path->failed)
        mkdir(path->data, 0700);
}

/* XDG_CACHE_HOME, or else HOME; empty if there is neither. */
struct place {
    bool is_home;
    char folder[];
};

static _Atomic(struct place *) noted;

void disk_cache_note_place(void)
{
    if (noted)
        return;
    const char *cache = secure_getenv("XDG_CACHE_HOME");
    const bool is_home = !cache || *cache != '/';
    const char *folder = (is_home ? secure_getenv("HOME") : cache) ?: "";
    struct place *place = malloc(sizeof *place + strlen(folder) + 1);
    if (!place)
        return;
    place->is_home = is_home;
    memcpy(place->folder, folder, strlen(folder) + 1);
    struct place *none = NULL;
    if (!atomic_compare_exchange_strong(&noted, &none, place))
        free(place);
}

static bool find_path(struct text *path, bool create)
{
    disk_cache_note_place();
    const struct place *place = noted;
    if (!place || *place->folder != '/')
        return false;
    text_puts(path, place->folder);
    if (place->is_home)
        enter_folder(path, ".cache", create);
    else if (create)
        mkdir(place->folder, 0700);
    enter_folder(path, "cuvet", create);
    const bool is_usable = is_ours(text_string(path));
    text_puts(path, "/" FILE_NAME);
    return is_usable && !path->failed;
}

/* -1 unless it is a plain file that only this user can write. */
static int open_cache(bool to_write)
{
    struct text path = {0};
    const int flags = (to_write ? O_RDWR | O_CREAT : O_RDONLY) | O_CLOEXEC | O_NOFOLLOW;
    const int fd = find_path(&path, to_write) ? open(path.data, flags | O_NONBLOCK, 0600) : -1;
    text_close(&path);
    struct stat status;
    if (fd < 0 || (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
                   status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH))))
        return fd;
    close(fd);
    return -1;
}

static off_t set_offset(struct cache_key key)
{
    return (off_t)(((key.job ^ key.compiler) >> 32) % SET_COUNT * sizeof(struct set));
}

static struct set read_set(int fd, struct cache_key key)
{
    struct set set = {0};
    return pread(fd, &set, sizeof set, set_offset(key)) > 0 ? set : (struct set){0};
}

static bool is_valid(const struct slot *slot)
{
    return slot->checksum == checksum_of(slot);
}

static bool has_key(const struct slot *slot, struct cache_key key)
{
    return slot->key.job == key.job && slot->key.compiler == key.compiler;
}

bool disk_cache_find(struct cache_key key, struct kernel_usage *usage)
{
    const int fd = open_cache(false);
    if (fd < 0)
        return false;
    const struct set set = read_set(fd, key);
    close(fd);
    for (size_t i = 0; i < SLOTS_PER_SET; i++) {
        if (is_valid(&set.slots[i]) && has_key(&set.slots[i], key)) {
            *usage = set.slots[i].usage;
            return true;
        }
    }
    return false;
}

void disk_cache_store(struct cache_key key, const struct kernel_usage *usage)
{
    /* A write past `ulimit -f` would kill the program. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < SET_COUNT * sizeof(struct set))
        return;
    const int fd = open_cache(true);
    if (fd < 0)
        return;
    const struct set set = read_set(fd, key);
    size_t at = 0;
    while (at < SLOTS_PER_SET && is_valid(&set.slots[at]) && !has_key(&set.slots[at], key))
        at++;
    if (at == SLOTS_PER_SET)
        at = key.job % SLOTS_PER_SET;
    struct slot slot = {key, *usage, 0};
    slot.checksum = checksum_of(&slot);
    (void)!pwrite(fd, &slot, sizeof slot, set_offset(key) + (off_t)(at * sizeof slot));
    close(fd);
}
