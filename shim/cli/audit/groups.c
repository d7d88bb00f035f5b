#include "shim/cli/audit/groups.h"

#include <ctype.h>
#include <stdlib.h>

#include "policy/audit/find_variants.h"
#include "policy/device/image_choice.h"
#include "shim/common/system/path.h"

struct place {
    const struct audited_file *file;
    size_t package; /* numbers in the order found */
    size_t group;   /* SIZE_MAX if the file is no library */
};

/* The length of a version that picks a build, as in "cuda128", "cu12", "sm_90a" and "torch2.7". */
static size_t build_mark(const char *path, const char *at, size_t *word)
{
    static const char *const words[] = {"cuda", "cu", "sm", "torch"};
    if (at > path && isalpha((uint8_t)at[-1]))
        return 0;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (!words_start(at, words[i]))
            continue;
        size_t end = *word = strlen(words[i]);
        while (isdigit((uint8_t)at[end]) ||
               (at[end] && strchr("._-", at[end]) && isdigit((uint8_t)at[end + 1])))
            end++;
        if (end > *word)
            return end + (at[end] && strchr("afx", at[end]) && !isalpha((uint8_t)at[end + 1]));
    }
    return 0;
}

static void put_build_pattern(struct text *out, const struct audited_file *file, const char *own)
{
    text_append(out, file->object, (size_t)(own - file->object));
    for (const char *at = own; *at;) {
        size_t word = 0;
        const size_t mark = build_mark(own, at, &word);
        text_append(out, at, mark ? word : 1);
        text_puts(out, mark ? "*" : "");
        at += mark ? mark : 1;
    }
}

/* A program loads such a file when it meets that architecture. One that the user names is judged.
 */
static bool is_for_one_arch(const struct audited_file *file, const char *own)
{
    const struct code_target target = file->facts.only_target;
    return *own && file->is_bare && target.arch &&
           (target.suffix || arch_mark_first(own).arch == target.arch);
}

static size_t number_of(struct collected *collected, struct string_table *table, struct text *key)
{
    size_t number = 0;
    collected->failed |= key->failed || !string_table_add(table, text_string(key), &number);
    return number;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_places(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    if (a->package != b->package)
        return COMPARE(a->package, b->package);
    return a->group != b->group ? COMPARE(a->group, b->group) : COMPARE(a->file, b->file);
}

/* Leaves out each FILE_SERVED, unless another build of it fails. Returns how many places stay. */
static size_t drop_served(struct collected *collected, struct place *places, size_t group_count)
{
    bool *has_failure = calloc(group_count + 1, sizeof *has_failure);
    size_t kept = 0;
    collected->failed |= !has_failure;
    if (collected->failed) {
        free(has_failure);
        return 0;
    }
    for (size_t i = 0; i < collected->file_count; i++)
        if (places[i].file->is_host_code && places[i].file->kind == FILE_LIBRARY)
            has_failure[places[i].group] = true;
    for (size_t i = 0; i < collected->file_count; i++)
        if (places[i].file->kind != FILE_SERVED || has_failure[places[i].group])
            places[kept++] = places[i];
    free(has_failure);
    return kept;
}

/* Returns their number. */
static size_t find_places(struct collected *collected, struct place *places)
{
    struct string_table keys = {0};
    struct text key = {0};
    for (size_t i = 0; i < collected->file_count; i++) {
        const struct audited_file *file = &collected->files[i];
        const char *own = file->object + file->own_part;
        text_clear(&key);
        text_printf(&key, "%zu %.*s", file->input, (int)file->package, file->object);
        places[i] = (struct place){file, number_of(collected, &keys, &key), SIZE_MAX};
        if (file->kind != FILE_LIBRARY && file->kind != FILE_SERVED)
            continue;
        text_puts(&key, "\n");
        if (is_for_one_arch(file, own))
            text_printf(&key, "\n%s", code_target_name(file->facts.only_target).text);
        else
            put_build_pattern(&key, file, own);
        places[i].group = number_of(collected, &keys, &key);
    }
    text_close(&key);
    const size_t count = drop_served(collected, places, keys.count);
    string_table_close(&keys);
    qsort(places, count, sizeof *places, compare_places);
    return count;
}

static void put_shared_folder(struct text *out, const struct group *group)
{
    const char *first = group->files[0]->object;
    size_t length = (size_t)(path_base(first) - first);
    for (size_t i = 1; i < group->count; i++)
        while (length &&
               (first[length - 1] != '/' || strncmp(first, group->files[i]->object, length) != 0))
            length--;
    text_append(out, first, length);
}

static void name_group(struct collected *collected, struct group *group)
{
    const struct audited_file *first = group->files[0];
    const char *own = first->object + first->own_part;
    struct text name = {0};
    if (is_for_one_arch(first, own))
        group->target = first->facts.only_target;
    if (group->count == 1) {
        text_puts(&name, first->object);
    } else if (group->target.arch) {
        put_shared_folder(&name, group);
        text_printf(&name, "* (%zu files for %s)", group->count,
                    code_target_name(group->target).text);
    } else {
        put_build_pattern(&name, first, own);
        text_printf(&name, " (%zu builds)", group->count);
    }
    collected->failed |= name.failed;
    group->name = collected_keep(collected, text_string(&name));
    text_close(&name);
}

static const char *package_path(struct collected *collected, const struct audited_file *file)
{
    char *path = file->package ? strndup(file->object, file->package) : NULL;
    collected->failed |= file->package && !path;
    const char *kept = collected_keep(collected, path);
    free(path);
    return kept;
}

static void fill_in(struct grouping *grouping, struct collected *collected,
                    const struct place *places, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        grouping->files[i] = places[i].file;
        if (!i || places[i].package != places[i - 1].package)
            grouping->packages[grouping->package_count++] =
                (struct package){.input = places[i].file->input,
                                 .path = package_path(collected, places[i].file),
                                 .files = &grouping->files[i],
                                 .groups = &grouping->groups[grouping->group_count]};
        struct package *package = &grouping->packages[grouping->package_count - 1];
        package->file_count++;
        if (places[i].group == SIZE_MAX)
            continue;
        if (!i || places[i].group != places[i - 1].group) {
            grouping->groups[grouping->group_count++].files = &grouping->files[i];
            package->group_count++;
        }
        grouping->groups[grouping->group_count - 1].count++;
    }
    for (size_t i = 0; i < grouping->group_count; i++)
        name_group(collected, &grouping->groups[i]);
}

bool grouping_open(struct grouping *grouping, struct collected *collected)
{
    const size_t most = collected->file_count + 1;
    struct place *places = calloc(most, sizeof *places);
    *grouping = (struct grouping){.packages = calloc(most, sizeof *grouping->packages),
                                  .groups = calloc(most, sizeof *grouping->groups),
                                  .files = calloc(most, sizeof(const struct audited_file *))};
    collected->failed |= !places || !grouping->packages || !grouping->groups || !grouping->files;
    const size_t count = collected->failed ? 0 : find_places(collected, places);
    if (!collected->failed)
        fill_in(grouping, collected, places, count);
    free(places);
    return !collected->failed;
}

void grouping_close(struct grouping *grouping)
{
    free(grouping->packages);
    free(grouping->groups);
    free(grouping->files);
    *grouping = (struct grouping){0};
}

bool group_serves(const struct audited_file *file, const struct device *device)
{
    return image_fits(CODE_CUBIN, file->facts.only_target, device->arch) ||
           (image_fits(CODE_PTX, file->facts.only_target, device->arch) && file->facts.has_ptx);
}
