/* Users store identities in baselines and code scanners, so the hash must never change.
 */
#include "shim/common/record/identity.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "policy/base/framework.h"
#include "policy/base/hash.h"
#include "policy/base/words.h"
#include "shim/common/record/demangle.h"
#include "shim/common/record/escape.h"
#include "shim/common/system/path.h"

#define DIGITS "0123456789"
#define HEX DIGITS "abcdef"
#define WORD DIGITS "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static void mix_whole(uint64_t *hash, const char *string)
{
    hash_mix(hash, string, strlen(string));
}

/* How much of a word stays the same from one build to the next. */
static size_t stable_length(const char *word, size_t length)
{
    static const char *const hashed[] = {"_INTERNAL_", "_GLOBAL__N_"};
    static const char *const versioned[] = {"CUB_", "THRUST_"}; /* CUB_200800_SM_750_900_NS */
    for (size_t i = 0; i < COUNT_OF(hashed); i++) {
        if (words_start(word, hashed[i]))
            return strlen(hashed[i]);
    }
    for (size_t i = 0; i < COUNT_OF(versioned); i++) {
        const size_t prefix = strlen(versioned[i]);
        if (words_start(word, versioned[i]) && strspn(word + prefix, DIGITS) >= 6)
            return prefix;
    }
    /* The same from CUB 3 on: _V_300001_SM_900. */
    return words_start(word, "_V_") && strspn(word + 3, DIGITS) >= 6 ? 3 : length;
}

static void mix_kernel(uint64_t *hash, const char *name)
{
    while (*name) {
        const size_t length = strspn(name, WORD);
        hash_mix(hash, name, length ? stable_length(name, length) : 1);
        name += length ? length : 1;
    }
}

/* libops.so.2.1, libops-1a2b3c4d.so (auditwheel) and libops.cpython-312-ARCH.so are all libops. */
static void mix_object(uint64_t *hash, const char *path)
{
    const char *name = path_base(path);
    const char *end = name + strlen(name);
    for (const char *at = name; (at = strstr(at, ".so")); at++) {
        if (at[3 + strspn(at + 3, DIGITS ".")])
            continue;
        end = name + strcspn(name, ".");
        if (end - name > 9 && end[-9] == '-' && strspn(end - 8, HEX) == 8)
            end -= 9;
        break;
    }
    hash_mix(hash, name, (size_t)(end - name));
}

/* Every word, but of a path only the last part. */
static void mix_sentence(uint64_t *hash, const char *sentence)
{
    while (*sentence) {
        size_t length = strcspn(sentence, " /");
        if (sentence[length] != '/')
            hash_mix(hash, sentence, length + (sentence[length] == ' '));
        length += sentence[length] != '\0';
        sentence += length;
    }
}

/* Each field is taken as a JSON reader would get it back, and ends in a byte that none holds. */
static bool mix_field(uint64_t *hash, const char *field, void (*mixer)(uint64_t *, const char *))
{
    struct text valid = {0};
    escape_invalid(&valid, field ? field : "");
    mixer(hash, text_string(&valid));
    hash_mix(hash, "", 1);
    const bool mixed = !valid.failed;
    text_close(&valid);
    return mixed;
}

uint64_t identity_variant(const struct finding *finding)
{
    return finding->rule == RULE_SHARED_MEMORY_LIMIT && finding->launch &&
                   framework_of(finding->object) == FRAMEWORK_TRITON
               ? finding->launch->shared
               : 0;
}

uint64_t identity_of(const struct finding *finding)
{
    struct text demangled = {0};
    const char *kernel = record_kernel_name(&demangled, finding->kernel, finding->symbol);
    uint64_t hash = HASH_START;
    const bool mixed =
        !demangled.failed && mix_field(&hash, rules[finding->rule].id, mix_whole) &&
        mix_field(&hash, finding->device, mix_whole) && mix_field(&hash, kernel, mix_kernel) &&
        mix_field(&hash, kernel ? NULL : finding->api, mix_whole) &&
        mix_field(&hash, finding->object, mix_object) &&
        mix_field(&hash, finding->rule == RULE_UNCHECKED ? finding->message : NULL, mix_sentence);
    text_close(&demangled);
    const uint64_t variant = identity_variant(finding);
    if (variant)
        hash_mix(&hash, (const char *)&variant, sizeof variant);
    return mixed ? hash + !hash : 0;
}

struct identity_name identity_name(uint64_t identity)
{
    struct identity_name name;
    snprintf(name.text, sizeof name.text, "%016" PRIx64, identity);
    return name;
}

bool identity_parse(const char *name, uint64_t *identity)
{
    if (strspn(name, HEX) != sizeof(struct identity_name) - 1)
        return false;
    *identity = strtoull(name, NULL, 16);
    return true;
}
