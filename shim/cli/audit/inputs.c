#include "shim/cli/audit/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "policy/code/pe/lib_file.h"
#include "policy/code/pe/pe_file.h"
#include "shim/cli/audit/members.h"
#include "shim/cli/audit/unseen.h"
#include "shim/cli/common/mapping.h"

struct inputs {
    struct auditor *auditor;
    struct results *results;
    void *seen;               /* a tsearch() tree of struct seen */
    size_t repeats;           /* files whose code an earlier input had led to */
    struct string_list links; /* followed last, so that a library goes by its own name */
    uint64_t allowance;       /* for the archive on disk that is being read */
};

struct file_id {
    uint64_t device, inode;
};

/* A file or folder that has been met. */
struct seen {
    struct file_id id;
    size_t input;       /* the latest that led to it */
    size_t first, end;  /* what was collected from a file */
    size_t path_length; /* of the name by which it was audited */
    bool is_audited;
};

static void audit_source(struct inputs *inputs, struct source *source, int depth);

static void archive_unread(struct inputs *inputs, const struct source *source, const char *reason)
{
    results_unread(inputs->results, source->name, source->named, reason);
    if (inputs->auditor->library)
        library_add_unread(inputs->auditor->library);
}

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
        while ((step = members_next(&members, &member, &error)) == MEMBER_READY ||
               step == MEMBER_PASSED) {
            if (step == MEMBER_READY)
                audit_source(inputs, &member, depth + 1);
            else
                results_look_for_unseen(inputs->results, member.name, text_span(&members.python));
            file_close(&member.file);
        }
    }
    if (step == MEMBER_FAILED)
        archive_unread(inputs, source, error.message);
    members_close(&members);
}

static void audit_lib_members(struct inputs *inputs, struct source *source, struct lib_file *lib)
{
    struct lib_member member;
    struct text name = {0};
    struct error error;
    enum lib_step step;
    while ((step = lib_next(lib, &member, &error)) == LIB_MEMBER) {
        text_clear(&name);
        text_printf(&name, "%s/%.*s", source->name, (int)member.name.size,
                    (const char *)member.name.data);
        struct source object = {.name = name.failed ? source->name : name.data,
                                .file = {.bytes = member.bytes},
                                .named = source->named};
        if (pe_is_object(member.bytes))
            auditor_add(inputs->auditor, &object);
        else if (!span_u64(member.bytes, 0))
            archive_unread(inputs, &object, "the object is damaged: it starts with zeros");
        source_passed(source, member.bytes.size);
    }
    if (step == LIB_DAMAGED)
        archive_unread(inputs, source, error.message);
    text_close(&name);
}

static void audit_source(struct inputs *inputs, struct source *source, int depth)
{
    struct auditor *auditor = inputs->auditor;
    const enum source_kind kind = source_kind_of(source->file.bytes);
    if (kind == SOURCE_OTHER) {
        const char *damage = source_damage(source->name, source->file.bytes);
        results_unread(inputs->results, source->name, source->named,
                       damage ? damage
                       : source->file.bytes.size
                           ? "not an ELF file, a Windows library, a fat binary, PTX or an archive"
                           : "the file is empty");
        return;
    }
    /* Whatever is inside a static archive belongs to that library. */
    const bool is_library = kind != SOURCE_PACKAGE && !auditor->library;
    if (is_library && !auditor_begin(auditor, source))
        return;
    if (is_library && kind == SOURCE_CODE)
        results_look_for_unseen(inputs->results, source->name, source->file.bytes);
    struct lib_file lib;
    if (kind == SOURCE_CODE)
        auditor_add(auditor, source);
    else if (lib_open(source->file.bytes, &lib))
        audit_lib_members(inputs, source, &lib);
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

/* NULL if this input has led to it before. Each input's verdict needs all that it leads to. */
static struct seen *meet(struct inputs *inputs, const char *path, const struct stat *status)
{
    const size_t input = inputs->results->collected.inputs.count;
    struct seen *seen = malloc(sizeof *seen), **kept = NULL;
    if (seen) {
        *seen = (struct seen){.id = {status->st_dev, status->st_ino}, .input = input};
        kept = tsearch(seen, &inputs->seen, compare_file_ids);
    }
    if (kept && *kept == seen)
        return seen;
    free(seen);
    if (!kept) {
        results_unread(inputs->results, path, true, "out of memory");
        return NULL;
    }
    if ((*kept)->input == input)
        return NULL;
    (*kept)->input = input;
    return *kept;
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
    if (!mapping_open(path, &source.file, &error)) {
        results_unread(inputs->results, path, named, error.message);
        return;
    }
    inputs->allowance = LIMIT_ARCHIVE_GRACE + source.file.bytes.size * LIMIT_ARCHIVE_EXPANSION;
    audit_source(inputs, &source, 0);
    if (mapping_has_changed())
        results_unread(inputs->results, path, true, MAPPING_CHANGED);
    mapping_close(&source.file);
}

static void audit_once(struct inputs *inputs, const char *path, bool named, struct seen *seen)
{
    struct collected *collected = &inputs->results->collected;
    if (seen->is_audited) {
        collected_repeat(collected, seen->first, seen->end, seen->path_length, path);
        inputs->repeats += seen->end > seen->first;
        return;
    }
    seen->first = collected->file_count;
    audit_file(inputs, path, named);
    seen->end = collected->file_count;
    seen->path_length = strlen(path);
    seen->is_audited = true;
}

/* Python that cannot be read hides no compiled code, so it is passed over. */
static void look_for_unseen(struct inputs *inputs, const char *path)
{
    uint8_t *bytes = unseen_needs_text(path) && filter_wants_object(inputs->results->options, path)
                         ? malloc(UNSEEN_PYTHON_BYTES)
                         : NULL;
    const int fd = bytes ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY) : -1;
    const ssize_t got = fd < 0 ? 0 : read(fd, bytes, UNSEEN_PYTHON_BYTES);
    if (fd >= 0)
        close(fd);
    results_look_for_unseen(inputs->results, path, span_of(bytes, (size_t)max64(got, 0)));
    free(bytes);
}

static void audit_regular(struct inputs *inputs, const char *path, bool named,
                          const struct stat *status)
{
    if (!may_hold_gpu_code(inputs, path, named)) {
        look_for_unseen(inputs, path);
        return;
    }
    struct seen *seen = meet(inputs, path, status);
    if (seen)
        audit_once(inputs, path, named, seen);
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
    for (int i = 0; named && i < count; i++) {
        const char *ending = strrchr(entries[i]->d_name, '.');
        inputs->results->collected.input_is_site |= ending && strcmp(ending, ".dist-info") == 0;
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
        if (meet(inputs, path, &status))
            audit_folder(inputs, path, named);
    } else if (!S_ISREG(status.st_mode)) {
        if (named) /* a pipe, say */
            audit_file(inputs, path, true);
    } else if (named || status.st_size || source_damage(path, span_of("", 0))) {
        audit_regular(inputs, path, named, &status);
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
        if (!collected_begin_input(&inputs.results->collected, *paths))
            continue;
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
