#include "shim/common/compiler/search.h"

#include <fcntl.h>
#include <glob.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "policy/base/hash.h"
#include "policy/base/words.h"
#include "shim/common/system/objects.h"
#include "shim/common/system/path.h"

#define LIBRARY "libnvJitLink.so.[0-9][0-9]"
#define PACKAGES "lib{,64}/python3*/{site,dist}-packages"

/* Where each kind lies under a folder, which may be of any of the sorts that are searched. */
static const char *const ptxas_patterns[] = {
    "{,bin/}ptxas",
    "{," PACKAGES "/}{nvidia/{cu[0-9]*,cuda_nvcc},triton/backends/nvidia}/bin/ptxas", NULL};
static const char *const library_patterns[] = {
    "{,lib/,lib64/,lib/*-linux-gnu/}" LIBRARY,
    "{," PACKAGES "/}nvidia/{cu[0-9]*,nvjitlink}/lib/" LIBRARY, NULL};

struct search {
    struct compiler_list *list;
    bool for_library;
};

/* Its size and its first pages, which hold the addresses of all its parts. 0 if it is no file. */
static uint64_t build_of(const char *path)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat status;
    uint64_t hash = 0;
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        char page[4096];
        hash = HASH_START;
        hash_mix(&hash, (const char *)&status.st_size, sizeof status.st_size);
        for (int i = 0; i < 4; i++)
            hash_mix(&hash, page, (size_t)max64(read(fd, page, sizeof page), 0));
    }
    if (fd >= 0)
        close(fd);
    return hash;
}

/* Each kind has half of the list. */
static void add_file(const struct search *search, const char *path)
{
    struct compiler_list *list = search->list;
    const uint64_t build = build_of(path);
    size_t of_kind = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].build == build)
            return;
        of_kind += list->items[i].is_library == search->for_library;
    }
    char *copy = build && of_kind < COUNT_OF(list->items) / 2 ? strdup(path) : NULL;
    if (copy)
        list->items[list->count++] = (struct compiler){copy, search->for_library, build};
}

/* What is found will be run, so it must not lie where anyone could have put it, such as in /tmp. */
static bool is_trusted(const char *folder, size_t length)
{
    char *name = length && *folder == '/' ? strndup(folder, length) : NULL;
    struct stat status;
    const bool trusted = name && stat(name, &status) == 0 &&
                         (status.st_mode & (S_IWOTH | S_ISVTX)) != (S_IWOTH | S_ISVTX);
    free(name);
    return trusted;
}

static void add_folder(const struct search *search, const char *folder, size_t length)
{
    if (!is_trusted(folder, length))
        return;
    struct text pattern = {0};
    for (const char *const *tail = search->for_library ? library_patterns : ptxas_patterns; *tail;
         tail++) {
        text_clear(&pattern);
        for (size_t i = 0; i < length; i++)
            text_printf(&pattern, "%s%c", strchr("\\*?[]{},", folder[i]) ? "\\" : "", folder[i]);
        text_printf(&pattern, "/%s", *tail);
        glob_t found = {0};
        if (!pattern.failed && glob(pattern.data, GLOB_BRACE, NULL, &found) == 0) {
            for (size_t i = 0; i < found.gl_pathc; i++)
                add_file(search, found.gl_pathv[i]);
        }
        globfree(&found);
    }
    text_close(&pattern);
}

/* Where to look. Once noted, they never change. */
struct places {
    struct text own_file;
    struct text folders; /* each with its NUL */
};

static void note_folder(struct text *folders, const char *folder, size_t length)
{
    text_append(folders, folder, length);
    text_append(folders, "", 1);
}

static void note_folders(struct text *folders, const char *list)
{
    while (list && *list) {
        const size_t length = strcspn(list, ":");
        note_folder(folders, list, length);
        list += length + (list[length] != '\0');
    }
}

/* The folder that holds a file, and up to `more` of the folders above it. */
static void note_folders_above(struct text *folders, const char *file, int more)
{
    struct text path = {0};
    path_folder_of(&path, file);
    const char *end = path.failed ? NULL : strrchr(text_string(&path), '/');
    for (; end && more >= 0; more--) {
        note_folder(folders, path.data, (size_t)(end - path.data));
        end = memrchr(path.data, '/', (size_t)(end - path.data));
    }
    text_close(&path);
}

/* From site-packages/nvidia/cu13/lib, or from cuda/targets/x86_64-linux/lib. */
static int note_nvidia_library(struct dl_phdr_info *object, size_t size, void *folders)
{
    (void)size;
    const char *name = path_base(object->dlpi_name);
    if (words_start(name, "libnvJitLink.") || words_start(name, "libcudart.") ||
        words_start(name, "libnvrtc.") || words_start(name, "libcublas."))
        note_folders_above(folders, object->dlpi_name, 3);
    return 0;
}

static void note_usual_places(struct text *folders, const char *own_file)
{
    objects_each(note_nvidia_library, folders);
    /* As it was named: the link in an environment's bin leads out of that environment. */
    const char *program = (const char *)getauxval(AT_EXECFN);
    if (program && (*program == '/' || words_start(path_base(program), "python")))
        note_folders_above(folders, program, 1);
    note_folders_above(folders, own_file, strstr(own_file, "/lib/cuvet/") ? 2 : 1);
    static const char *const variables[] = {"VIRTUAL_ENV",    "CONDA_PREFIX", "CUDA_HOME",
                                            "CUDA_PATH",      "PYTHONPATH",   "PATH",
                                            "LD_LIBRARY_PATH"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        note_folders(folders, secure_getenv(variables[i]));
    note_folders(folders, "/usr/local/cuda:/opt/cuda:/usr/local:/usr");
}

static _Atomic(struct places *) noted;

void compiler_note_places(const char *choice)
{
    struct places *places = atomic_load(&noted) ? NULL : calloc(1, sizeof *places);
    if (!places)
        return;
    struct loaded_object ours;
    if (object_at((uintptr_t)note_folder, &ours))
        object_path(&places->own_file, &ours);
    if (choice)
        note_folder(&places->folders, choice, strlen(choice));
    else
        note_usual_places(&places->folders, text_string(&places->own_file));
    struct places *none = NULL;
    if (!places->folders.failed && atomic_compare_exchange_strong(&noted, &none, places))
        return;
    text_close(&places->folders);
    text_close(&places->own_file);
    free(places);
}

/* Seen from lib/cuvet/libcuda.so.1, lib/libcuvet.so or bin/cuvet. */
static char *find_linker(const char *own_file)
{
    static const char *const ways[] = {"", "cuvet/", "../lib/cuvet/"};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        struct text path = {0};
        path_folder_of(&path, own_file);
        text_printf(&path, "%s" LINKER_NAME, ways[i]);
        if (!path.failed && access(path.data, X_OK) == 0)
            return path.data;
        text_close(&path);
    }
    return NULL;
}

static void fill_list(struct compiler_list *list, const struct places *places, const char *choice)
{
    const struct text *folders = &places->folders;
    list->linker = find_linker(text_string(&places->own_file));
    /* ptxas goes first, since it compiles a whole module as the driver does. */
    for (int pass = 0; pass < 2; pass++) {
        const struct search search = {list, .for_library = pass == 1};
        for (size_t at = 0; at < folders->size; at += strlen(folders->data + at) + 1)
            add_folder(&search, folders->data + at, strlen(folders->data + at));
        if (choice && search.for_library == (strstr(path_base(choice), ".so") != NULL))
            add_file(&search, choice);
    }
}

static void list_free(struct compiler_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].path);
    free(list->linker);
    free(list);
}

/* Racing threads each search, so that a fork can leave no lock held. */
const struct compiler_list *compiler_search(const char *choice)
{
    static const struct compiler_list empty;
    static _Atomic(struct compiler_list *) found;
    struct compiler_list *list = atomic_load(&found);
    if (list)
        return list;
    compiler_note_places(choice);
    struct compiler_list *made = noted ? calloc(1, sizeof *made) : NULL;
    if (!made)
        return &empty;
    fill_list(made, noted, choice);
    if (atomic_compare_exchange_strong(&found, &list, made))
        return made;
    list_free(made);
    return list;
}
