#include <zstd.h>

#include "policy/code/common/image.h"
#include "policy/code/fatbin/fatbin.h"
#include "policy/code/fatbin/write.h"
#include "policy/code/image_read.h"
#include "policy/code/module_read.h"
#include "tests/unit/built.h"

static const char ptx[] = "// a comment\n/* .version 1.0 */ .version 8.4\n.target sm_90a, debug\n"
                          ".address_size 64\n.visible .entry k() { ret; }\n";

static const struct code_entry *entry_for(const struct code_module *module, enum code_kind kind,
                                          const char *target)
{
    for (size_t i = 0; i < module->count; i++)
        if (module->entries[i].kind == kind &&
            strcmp(code_target_name(module->entries[i].target).text, target) == 0)
            return &module->entries[i];
    fail_msg("no entry for %s", target);
    abort();
}

static const struct code_variable *variable_named(const struct code_image *image, const char *name)
{
    for (size_t i = 0; i < image->variable_count; i++)
        if (strcmp(image->variables[i].symbol, name) == 0)
            return &image->variables[i];
    fail_msg("no variable %s", name);
    abort();
}

static void check_variables(const struct code_image *image)
{
    static const int32_t primes[] = {2, 3, 5};
    assert_int_equal(variable_named(image, "zeroed")->size, 40);
    assert_null(variable_named(image, "zeroed")->initial);
    assert_memory_equal(variable_named(image, "primes")->initial, primes, sizeof primes);
    assert_false(variable_named(image, "primes")->is_managed);
    assert_false(variable_named(image, "primes")->is_constant);
    assert_true(variable_named(image, "table")->is_constant);
    assert_true(variable_named(image, "shared_with_host")->is_managed);
    assert_int_equal(variable_named(image, "shared_with_host")->initial[0], 7);
}

static void check_cubin(const struct code_entry *entry, int64_t toolkit)
{
    static const struct kernel_parameter layout[] = {{0, 1}, {8, 8}, {16, 16}, {32, 4}};
    struct code_image image;
    assert_true(image_read(entry, READ_VARIABLES, &image, NULL));
    assert_int_equal(image.toolkit, toolkit);
    assert_int_equal(image.kernel_count, entry->target.arch >= 90 ? 5 : 4);
    assert_null(image_kernel(&image, "absent"));

    const struct code_kernel *bounded = image_kernel(&image, "bounded");
    assert_in_range(bounded->facts.registers, 8, 32);
    assert_int_equal(bounded->facts.static_shared, 400);
    assert_int_equal(bounded->facts.max_threads, 256);
    assert_int_equal(bounded->facts.constant_bytes, 256);
    assert_int_equal(bounded->facts.parameter_bytes, 36);
    assert_int_equal(bounded->parameter_count, COUNT_OF(layout));
    assert_memory_equal(bounded->parameters, layout, sizeof layout);

    assert_int_equal(image_kernel(&image, "nothing")->facts.static_shared, 0);
    assert_int_equal(image_kernel(&image, "nothing")->facts.parameter_bytes, 0);
    assert_int_equal(image_kernel(&image, "large")->parameters[1].size, 5000);
    assert_int_equal(image_kernel(&image, "large")->facts.parameter_bytes, 5008);
    assert_int_equal(image_kernel(&image, "stacked")->facts.local_bytes, 800);
    if (entry->target.arch >= 90) {
        const struct kernel_facts *facts = &image_kernel(&image, "clustered")->facts;
        assert_memory_equal(&facts->required_cluster, &((struct extent){2, 3, 1}), 12);
        assert_true(facts->needs_cluster);
    }
    check_variables(&image);
    image_close(&image);
}

static void check_bare_cubin(const struct code_entry *entry)
{
    struct text scratch = {0};
    struct span plain;
    struct code_module bare;
    assert_true(module_unpack(entry, &scratch, &plain, NULL));
    assert_int_equal(module_bytes_at(plain.data).size, plain.size);
    assert_true(module_open(plain, &bare, NULL));
    assert_string_equal(code_target_name(bare.entries[0].target).text,
                        code_target_name(entry->target).text);
    module_close(&bare);
    text_close(&scratch);
}

static void check_fatbin(const char *name, enum code_codec codec, int64_t toolkit,
                         int32_t ptx_version)
{
    struct text file = built_file(name), scratch = {0};
    struct code_module module;
    struct span plain;
    assert_true(module_open(text_span(&file), &module, NULL));
    for (size_t i = 0; i < module.count; i++) {
        assert_int_equal(module.entries[i].codec, codec);
        if (module.entries[i].kind == CODE_CUBIN)
            check_cubin(&module.entries[i], toolkit);
    }
    check_bare_cubin(entry_for(&module, CODE_CUBIN, "sm_75"));
    check_bare_cubin(entry_for(&module, CODE_CUBIN, "sm_90a"));
    if (toolkit >= 13000)
        entry_for(&module, CODE_CUBIN, "sm_100f");

    const struct code_entry *text = entry_for(&module, CODE_PTX, "sm_90a");
    assert_int_equal(text->ptx_version, ptx_version);
    assert_true(module_unpack(text, &scratch, &plain, NULL));
    assert_int_equal(plain.size, strlen(scratch.data));
    assert_contains(scratch.data, ".entry bounded");
    module_close(&module);
    text_close(&scratch);
    text_close(&file);
}

static void reads_what_cuda_13_writes(void **state)
{
    (void)state;
    check_fatbin("reader_facts.fatbin", CODEC_ZSTD, 13000, 90);
}

static void reads_what_cuda_12_writes(void **state)
{
    (void)state;
    check_fatbin("reader_facts12.fatbin", CODEC_LZ4, 12040, 84);
}

static void bare_ptx_gives_its_version_and_target(void **state)
{
    (void)state;
    struct code_module module;
    struct error error;
    assert_true(module_open(module_bytes_at(ptx), &module, NULL));
    assert_int_equal(entry_for(&module, CODE_PTX, "sm_90a")->ptx_version, 84);
    module_close(&module);
    assert_false(module_open(module_bytes_at(".version 8.4\n.entry"), &module, &error));
    assert_contains(error.message, ".target");
    assert_int_equal(module_bytes_at("// only a comment").size, 0);
    assert_int_equal(module_bytes_at("").size, 0);
    assert_int_equal(module_bytes_at(NULL).size, 0);
}

static void a_wrapper_leads_to_its_fat_binary(void **state)
{
    (void)state;
    struct text file = built_file("reader_facts.fatbin");
    const struct {
        uint32_t magic, version;
        const void *data, *unused;
    } wrapper = {FATBIN_WRAPPER_MAGIC, 1, file.data, NULL};
    assert_ptr_equal(module_bytes_at(&wrapper).data, file.data);
    assert_int_equal(module_bytes_at(&wrapper).size, file.size);
    text_close(&file);
}

static void every_truncation_is_refused(void **state)
{
    (void)state;
    struct text file = built_file("reader_facts.fatbin");
    struct code_module module;
    struct error error;
    for (size_t size = 4; size < file.size; size++) {
        assert_false(module_open(span_of(file.data, size), &module, &error));
        assert_contains(error.message, "truncated");
    }
    text_close(&file);
}

static void added_ptx_follows_the_original_entries(void **state)
{
    (void)state;
    struct text file = built_file("reader_facts.fatbin"), out = {0}, scratch = {0};
    struct code_module original, grown;
    struct span plain;
    assert_true(module_open(text_span(&file), &original, NULL));
    assert_true(fatbin_with_ptx(&original, span_of(ptx, strlen(ptx)), (struct code_target){89, 0},
                                78, "", &out));
    assert_true(module_open(module_bytes_at(out.data), &grown, NULL));
    assert_int_equal(grown.count, original.count + 1);
    assert_memory_equal(out.data + 16, file.data + 16, file.size - 16);
    assert_int_equal(entry_for(&grown, CODE_PTX, "sm_89")->ptx_version, 78);
    assert_true(module_unpack(entry_for(&grown, CODE_PTX, "sm_89"), &scratch, &plain, NULL));
    assert_string_equal((const char *)plain.data, ptx);
    module_close(&grown);
    module_close(&original);
    text_close(&out);
    text_close(&file);
}

static void a_small_image_cannot_leave_huge_names_behind(void **state)
{
    (void)state;
    struct text text = {0};
    uint8_t packed[4096];
    struct code_image image;
    struct error error;
    text_printf(&text, ".version 8.0\n.target sm_80\n.entry k%0*d() { ret; }", 4 << 20, 0);
    const size_t size = ZSTD_compress(packed, sizeof packed, text.data, text.size, 1);
    const struct code_entry entry = {
        .kind = CODE_PTX, .codec = CODEC_ZSTD, .stored = {packed, size}, .size = text.size};
    assert_false(ZSTD_isError(size));
    assert_false(image_read(&entry, 0, &image, &error));
    assert_contains(error.message, "1024 times");
    text_close(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_what_cuda_13_writes),
        cmocka_unit_test(reads_what_cuda_12_writes),
        cmocka_unit_test(bare_ptx_gives_its_version_and_target),
        cmocka_unit_test(a_wrapper_leads_to_its_fat_binary),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(a_small_image_cannot_leave_huge_names_behind),
        cmocka_unit_test(added_ptx_follows_the_original_entries),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
