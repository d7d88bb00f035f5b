#include "shim/cli/audit/unseen.h"

#include "policy/base/vendor.h"
#include "policy/base/words.h"
#include "policy/code/elf/elf_file.h"
#include "policy/code/pe/pe_file.h"

enum {
    /* A binding that loads NVRTC by dlopen() is small, and has the name only among its data. */
    WHOLLY_SEARCHED_BYTES = 8 << 20
};

static const char nvrtc_call[] = "nvrtcCompileProgram";

static bool has_ending(const char *name, const char *ending)
{
    const char *dot = strrchr(name, '.');
    return dot && strcmp(dot, ending) == 0;
}

bool unseen_needs_text(const char *name)
{
    return has_ending(name, ".py");
}

static const uint8_t *find(struct span bytes, const char *word)
{
    return bytes.size ? memmem(bytes.data, bytes.size, word, strlen(word)) : NULL;
}

/* At the start of a line, and so not in a comment. */
static bool has_decorator(struct span text, const char *decorator)
{
    for (const uint8_t *at; (at = find(text, decorator));) {
        const uint8_t *start = at;
        while (start > text.data && (start[-1] == ' ' || start[-1] == '\t'))
            start--;
        if (start == text.data || start[-1] == '\n')
            return true;
        text = span_after(text, (size_t)(at - text.data) + 1);
    }
    return false;
}

static bool imports_nvrtc(const struct pe_file *pe)
{
    const char *name;
    for (size_t i = 0; (name = pe_import(pe, i)); i++)
        if (words_start(name, "nvrtc64_"))
            return true;
    return false;
}

static bool names_nvrtc(struct span bytes)
{
    struct elf_file elf;
    struct pe_file pe;
    if (bytes.size <= WHOLLY_SEARCHED_BYTES)
        return find(bytes, nvrtc_call);
    if (pe_open(bytes, &pe, NULL))
        return imports_nvrtc(&pe);
    if (!elf_open(bytes, &elf, NULL))
        return false;
    for (uint32_t i = 0; i < elf.section_count; i++) {
        const Elf64_Shdr section = elf_section(&elf, i);
        if (section.sh_type == SHT_DYNSYM)
            return find(elf_strings_in(&elf, section.sh_link).bytes, nvrtc_call);
    }
    return false;
}

uint32_t unseen_in(const char *name, struct span bytes)
{
    static const char *const decorators[UNSEEN_COUNT] = {[UNSEEN_TRITON] = "@triton.jit",
                                                         [UNSEEN_NUMBA] = "@cuda.jit",
                                                         [UNSEEN_CUTE] = "@cute.kernel"};
    if (elf_has_magic(bytes) || pe_is_image(bytes))
        return !vendor_library(name) && names_nvrtc(bytes) ? 1U << UNSEEN_NVRTC : 0;
    if (!unseen_needs_text(name))
        return has_ending(name, ".cu") ? 1U << UNSEEN_SOURCE : 0;
    uint32_t kinds = find(bytes, nvrtc_call) ? 1U << UNSEEN_NVRTC : 0;
    for (size_t kind = 0; kind < UNSEEN_COUNT; kind++)
        if (decorators[kind] && has_decorator(bytes, decorators[kind]))
            kinds |= 1U << kind;
    return kinds;
}

void unseen_describe(struct text *out, const size_t files[UNSEEN_COUNT])
{
    static const char *const names[UNSEEN_COUNT] = {NULL, "Triton kernels", "Numba kernels",
                                                    "CuTe DSL kernels", "NVRTC use"};
    const size_t start = out->size;
    for (size_t kind = 0; kind < UNSEEN_COUNT; kind++) {
        if (!files[kind])
            continue;
        text_puts(out, out->size > start ? ", " : "");
        if (kind == UNSEEN_SOURCE)
            text_printf(out, "%zu .cu source", files[kind]);
        else
            text_printf(out, "%s in %zu file", names[kind], files[kind]);
        text_puts(out, files[kind] == 1 ? "" : "s");
    }
}
