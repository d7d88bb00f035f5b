#include "shim/cli/audit/collected.h"

#include "policy/base/array.h"

const char *collected_keep(struct collected *collected, const char *string)
{
    size_t number;
    if (string && string_table_add(&collected->strings, string, &number))
        return collected->strings.items[number];
    collected->failed |= string != NULL;
    return NULL;
}

bool collected_begin_input(struct collected *collected, const char *path)
{
    const size_t count = collected->inputs.count;
    size_t number;
    collected->input_is_site = false;
    collected->failed |= !string_table_add(&collected->inputs, path, &number);
    return collected->inputs.count > count;
}

/* The end of the name that starts here. */
static size_t name_end(const char *object, const char *name)
{
    name += strspn(name, "/");
    return (size_t)(name - object) + strcspn(name, "/");
}

/* A package is a wheel inside the input, or an entry of a folder that pip installs into. */
static size_t package_length(const struct collected *collected, const char *object)
{
    static const char *const sites[] = {"/site-packages/", "/dist-packages/"};
    const size_t input = strlen(collected->inputs.items[collected->inputs.count - 1]);
    if (strlen(object) <= input)
        return 0;
    const char *inside = object + input;
    for (const char *wheel = inside; (wheel = strstr(wheel, ".whl")); wheel++)
        if (wheel[4] == '/' || !wheel[4])
            return name_end(object, wheel);
    if (collected->input_is_site)
        return name_end(object, inside);
    for (size_t i = 0; i < COUNT_OF(sites); i++) {
        const char *site = strstr(inside - (inside[-1] == '/'), sites[i]);
        if (site)
            return name_end(object, site + strlen(sites[i]));
    }
    return 0;
}

struct audited_file *collected_add_file(struct collected *collected, enum file_kind kind,
                                        const char *object)
{
    object = collected_keep(collected, object);
    collected->failed |=
        !ARRAY_RESERVE(collected->files, collected->file_capacity, collected->file_count + 1);
    if (collected->failed)
        return NULL;
    struct audited_file *file = &collected->files[collected->file_count++];
    *file = (struct audited_file){.kind = kind,
                                  .object = object,
                                  .input = collected->inputs.count - 1,
                                  .package = package_length(collected, object),
                                  .first_finding = collected->finding_count};
    const size_t outer = strnlen(
        object, file->package ? file->package : strlen(collected->inputs.items[file->input]));
    file->own_part = outer + strspn(object + outer, "/");
    return file;
}

void collected_add_finding(struct collected *collected, struct held_finding held)
{
    struct finding *finding = &held.finding;
    const char **const strings[] = {&finding->kernel, &finding->symbol, &finding->message,
                                    &finding->effect, &finding->fix};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        *strings[i] = collected_keep(collected, *strings[i]);
    collected->failed |= !ARRAY_RESERVE(collected->findings, collected->finding_capacity,
                                        collected->finding_count + 1);
    if (collected->failed)
        return;
    struct audited_file *file = &collected->files[collected->file_count - 1];
    finding->object = file->object;
    collected->findings[collected->finding_count++] = held;
    file->finding_count++;
}

void collected_repeat(struct collected *collected, size_t first, size_t end, size_t old_path_length,
                      const char *path)
{
    struct text object = {0};
    for (size_t i = first; i < end; i++) {
        struct audited_file copy = collected->files[i];
        text_clear(&object);
        text_printf(&object, "%s%s", path, copy.object + old_path_length);
        collected->failed |= object.failed;
        struct audited_file *file = collected_add_file(collected, copy.kind, text_string(&object));
        if (!file)
            break;
        copy.object = file->object;
        copy.input = file->input;
        copy.package = file->package;
        copy.own_part = file->own_part;
        copy.is_repeat = true;
        *file = copy;
    }
    text_close(&object);
}

void collected_close(struct collected *collected)
{
    string_table_close(&collected->inputs);
    string_table_close(&collected->strings);
    free(collected->files);
    free(collected->findings);
    *collected = (struct collected){0};
}
