#include "shim/cli/audit/families.h"

#include "policy/base/array.h"
#include "policy/base/words.h"
#include "shim/common/record/formats.h"

enum {
    SHOWN = 4,
    KEPT = 512, /* later ones are not told apart, which keeps the search short */
    LONGEST_NAME = 88
};

struct family {
    char name[LONGEST_NAME + 1]; /* of its first kernel */
    const char *first;
    bool is_cut;
    size_t stem;   /* the length of what comes before the template or function arguments */
    size_t device; /* the latest */
    size_t on_device;
    size_t most; /* on any one device */
};

size_t families_stem(const char *kernel)
{
    static const char anonymous[] = "(anonymous namespace)";
    size_t length = strcspn(kernel, "<(");
    while (words_start(kernel + length, anonymous))
        length += 1 + strcspn(kernel + length + 1, "<(");
    return length < LONGEST_NAME ? length : LONGEST_NAME;
}

bool families_add(struct families *families, const char *kernel, size_t device)
{
    const size_t stem = families_stem(kernel);
    size_t at = 0;
    while (at < families->count && (families->items[at].stem != stem ||
                                    memcmp(families->items[at].name, kernel, stem) != 0))
        at++;
    if (at == KEPT)
        return true;
    if (!ARRAY_RESERVE(families->items, families->capacity, at + 1))
        return false;
    struct family *family = &families->items[at];
    if (at == families->count) {
        *family =
            (struct family){.first = kernel, .stem = stem, .is_cut = strlen(kernel) > LONGEST_NAME};
        memcpy(family->name, kernel, strnlen(kernel, LONGEST_NAME));
        families->count++;
    }
    family->on_device = family->device == device ? family->on_device + 1 : 1;
    family->device = device;
    if (family->on_device > family->most)
        family->most = family->on_device;
    return true;
}

static bool comes_before(const struct family *a, const struct family *b)
{
    return a->most != b->most ? a->most > b->most : a < b;
}

/* With no `previous`, the first. */
static const struct family *next_largest(const struct families *families,
                                         const struct family *previous)
{
    const struct family *best = NULL;
    for (size_t i = 0; i < families->count; i++) {
        const struct family *family = &families->items[i];
        if ((!previous || comes_before(previous, family)) && (!best || comes_before(family, best)))
            best = family;
    }
    return best;
}

void families_write(const struct families *families, struct text *out)
{
    struct text line = {0};
    const struct family *family = NULL;
    for (size_t i = 0; i < SHOWN && (family = next_largest(families, family)); i++) {
        text_clear(&line);
        if (family->most > 1)
            text_printf(&line, "%.*s (%zu variants)", (int)family->stem, family->name,
                        family->most);
        else
            text_printf(&line, "%s%s", family->name, family->is_cut ? "..." : "");
        plain_line(out, i ? "" : "kernel", text_string(&line));
    }
    plain_line(out, "", families->count > SHOWN ? "and others" : NULL);
    text_close(&line);
}

const char *families_largest(const struct families *families, size_t *count)
{
    const struct family *largest = next_largest(families, NULL);
    *count = largest ? largest->most : 0;
    return largest ? largest->first : NULL;
}

bool families_are_all_named(const struct families *families)
{
    const struct family *largest = next_largest(families, NULL);
    return !largest || (families->count <= SHOWN && largest->most == 1);
}

void families_close(struct families *families)
{
    free(families->items);
    *families = (struct families){0};
}
