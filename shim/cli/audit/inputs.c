#include "shim/cli/audit/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shim/cli/audit/members.h"

struct inputs {
    struct auditor *auditor;
    struct results *results;
    void *seen;               /* a tsearch() tree of identities */
    size_t repeats;           /* files and folders that had been seen */
    struct string_list links; /* followed last, so that a library goes by its own name */
    uint64_t allowance;       /* for the archive on disk that is being read */
};

struct file_id {
    uint64_t device, inode;
};

static void audit_source(struct inputs *inputs, struct source *source, int depth);

static void audit_members(struct inputs *inputs, struct source *source, int depth)
{
    struct members members = {
        .source = source, .progress = &inputs->results->progress, .allowance = &inputs->allowance};
    struct source member;
    struct error error;
    enum member_step step = MEMBER_FAILED;
    if (depth >= LIMIT_ARCHIVE_DEPTH) {
        error_write(&error, "archives are nested more than %d deep", LIMIT_ARCHIVE_DEPTH);
    } else if (members_open(&members, &error)) {
        while ((step = members_next(&members, &member, &error)) == MEMBER_READY) {
            audit_source(inputs, &member, depth + 1);
            file_close(&member.file);
        }
    }
    if (step == MEMBER_FAILED) {
        results_unread(inputs->results, source->name, source->named, error.message);
        if (inputs->auditor->library)
            library_add_unread(inputs->auditor->library);
    }
    members_close(&members);
}

static void audit_source(struct inputs *inputs, struct source *source, int depth)
{
    struct auditor *auditor = inputs->auditor;
    const enum source_kind kind = source_kind_of(source->file.bytes);
    if (kind == SOURCE_OTHER) {
        results_unread(inputs->results, source->name, source->named,
                       source->file.bytes.size ? "not an ELF file, a fat binary, PTX or an archive"
                                               : "the file is empty");
        return;
    }
    /* Whatever is inside a static archive belongs to that library. */
    const bool is_library = kind != SOURCE_PACKAGE && !auditor->library;
    if (is_library && !auditor_begin(auditor, source))
        return;
    if (kind == SOURCE_CODE)
        auditor_add(auditor, source);
    else
        audit_members(inputs, source, depth);
    if (is_library)
        auditor_end(auditor);
}

static void cannot_read(struct inputs *inputs, const char *path, bool named)
{
    struct error error;
    error_write(&error, "cannot be read: %s", strerror(errno));
    results_unread(inputs->results, path, named, error.message);
}

static int compare_file_ids(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct file_id));
}

static bool is_new(struct inputs *inputs, const struct stat *status)
{
    struct file_id *file_id = malloc(sizeof *file_id), **kept = NULL;
    if (file_id) {
        *file_id = (struct file_id){status->st_dev, status->st_ino};
        kept = tsearch(file_id, &inputs->seen, compare_file_ids);
    }
    if (kept && *kept == file_id)
        return true;
    free(file_id);
    inputs->repeats += kept != NULL;
    return !kept;
}

static bool may_hold_gpu_code(struct inputs *inputs, const char *path, bool named)
{
    uint8_t head[SOURCE_HEAD];
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    const ssize_t got = fd < 0 ? -1 : named ? 0 : read(fd, head, sizeof head);
    if (got < 0)
        cannot_read(inputs, path, named);
    if (fd >= 0)
        close(fd);
    return got >= 0 && (named || source_may_hold_gpu_code(path, span_of(head, (size_t)got)));
}

static void audit_file(struct inputs *inputs, const char *path, bool named)
{
    struct source source = {.name = path, .named = named};
    struct error error;
    if (!file_open(path, &source.file, &error)) {
        results_unread(inputs->results, path, named, error.message);
        return;
    }
    inputs->allowance = LIMIT_ARCHIVE_GRACE + source.file.bytes.size * LIMIT_ARCHIVE_EXPANSION;
    audit_source(inputs, &source, 0);
    file_close(&source.file);
}

static void audit_path(struct inputs *inputs, const char *path, bool named, bool follow);

static int is_child(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static void audit_folder(struct inputs *inputs, const char *path, bool named)
{
    struct dirent **entries;
    const int count = scandir(path, &entries, is_child, alphasort);
    if (count < 0) {
        cannot_read(inputs, path, named);
        return;
    }
    struct text child = {0};
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        text_clear(&child);
        text_printf(&child, "%s%s%s", path, slash, entries[i]->d_name);
        free(entries[i]);
        if (child.failed)
            results_unread(inputs->results, path, true, "out of memory");
        else
            audit_path(inputs, child.data, false, false);
    }
    text_close(&child);
    free(entries);
}

static void audit_path(struct inputs *inputs, const char *path, bool named, bool follow)
{
    struct stat status;
    if ((follow ? stat : lstat)(path, &status) != 0) {
        /* A link that leads nowhere hides no code. */
        if (named || (errno != ENOENT && errno != ELOOP))
            cannot_read(inputs, path, named);
    } else if (S_ISLNK(status.st_mode)) {
        if (!string_list_add(&inputs->links, path))
            results_unread(inputs->results, path, true, "out of memory");
    } else if (S_ISDIR(status.st_mode)) {
        if (is_new(inputs, &status))
            audit_folder(inputs, path, named);
    } else if (!S_ISREG(status.st_mode)) {
        if (named) /* a pipe, say */
            audit_file(inputs, path, true);
    } else if ((named || status.st_size) && may_hold_gpu_code(inputs, path, named) &&
               is_new(inputs, &status)) {
        audit_file(inputs, path, named);
    }
}

/* It changes whenever a path leads to something that was audited, or that caused a message. */
static size_t inputs_counted(const struct inputs *inputs)
{
    const struct results *results = inputs->results;
    return results->libraries + results->unread + results->left_out + inputs->repeats;
}

void inputs_audit(struct auditor *auditor, char *const *paths)
{
    struct inputs inputs = {.auditor = auditor, .results = auditor->results};
    for (; *paths; paths++) {
        const size_t before = inputs_counted(&inputs);
        audit_path(&inputs, *paths, true, true);
        for (size_t i = 0; i < inputs.links.count; i++)
            audit_path(&inputs, inputs.links.items[i], false, true);
        string_list_close(&inputs.links);
        inputs.links = (struct string_list){0};
        if (inputs_counted(&inputs) == before)
            results_nothing_in(inputs.results, *paths);
    }
    tdestroy(inputs.seen, free);
}
