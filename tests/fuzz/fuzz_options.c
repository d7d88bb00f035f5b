/*
 * Everything that a user types: flags, CUVET_OPTIONS, a config file, a profile, suppressions and a
 * baseline. Each input is read as all of them.
 */
#include "policy/rules/launch.h"
#include "policy/rules/launch_judge.h"
#include "shim/common/filter/filter.h"
#include "shim/common/options/profile.h"
#include "shim/common/options/sources.h"
#include "tests/fuzz/fuzz.h"

/* What `cuvet run` hands on must read back as the same options. */
static void read_options(const struct option_sources *sources, enum command_id command)
{
    struct options first;
    struct operands operands = {0};
    options_read(&first, command, sources, &operands);
    if (!first.input_errors.count && command == COMMAND_RUN) {
        struct options second;
        struct text spelled = {0};
        struct text again = {0};
        options_to_string(&spelled, &first);
        options_read(&second, command, &(struct option_sources){.variable = text_string(&spelled)},
                     NULL);
        options_to_string(&again, &second);
        REQUIRE(!second.input_errors.count);
        REQUIRE(!strcmp(text_string(&spelled), text_string(&again)));
        REQUIRE(first.targets.count == second.targets.count);
        REQUIRE(first.dry_run.count == second.dry_run.count);
        REQUIRE(!memcmp(first.severity, second.severity, sizeof first.severity));
        text_close(&spelled);
        text_close(&again);
        options_close(&second);
    }
    free(operands.items);
    options_close(&first);
}

static void read_flags(char *words)
{
    char *arguments[65] = {0};
    for (size_t count = 0; words && count + 1 < COUNT_OF(arguments); count++)
        arguments[count] = strsep(&words, " \n");
    read_options(&(struct option_sources){.arguments = arguments}, COMMAND_RUN);
    read_options(&(struct option_sources){.arguments = arguments}, COMMAND_LOWER);
    read_options(&(struct option_sources){.arguments = arguments}, COMMAND_DEVICES);
}

/* A profile that is accepted can be written and read again, and no rule trips over its numbers. */
static void read_profile(struct span bytes)
{
    struct device device;
    struct device again;
    if (!profile_parse("p.ini", bytes, &device, NULL))
        return;
    struct text written = {0};
    profile_write(&written, &device);
    REQUIRE(profile_parse("p.ini", text_span(&written), &again, NULL));
    REQUIRE(device.arch == again.arch && device.cuda_version == again.cuda_version);
    for (size_t i = 0; i < device_field_count; i++)
        REQUIRE(device_get(&device, &device_fields[i]) == device_get(&again, &device_fields[i]));
    text_close(&written);

    struct kernel_facts kernel = kernel_facts_unknown();
    kernel.registers = 64;
    kernel.static_shared = 1024;
    struct verdicts verdicts = {.count = 0};
    const struct launch launch = {.grid = {64, 1, 1}, .block = {32, 1, 1}, .cooperative = true};
    launch_judge(&device, &kernel, &launch, &verdicts);
}

static void read_filter(struct span bytes)
{
    struct options options;
    struct input_errors input_errors = {0};
    options_read(&options, COMMAND_AUDIT, &(struct option_sources){0}, NULL);
    struct filter *filter = filter_open(&options, &input_errors);
    filter_add_suppressions(filter, "s", bytes, &input_errors);
    filter_add_baseline(filter, "b", bytes, &input_errors);
    struct finding finding = finding_of(&(struct verdict){.rule = RULE_REGISTERS});
    finding.object = "/opt/libops.so";
    REQUIRE(filter_judge(filter, &finding) != FINDING_HIDDEN);
    finding.symbol = "_Z8rms_normILi256EEvPKfPfi";
    REQUIRE(filter_judge(filter, &finding) != FINDING_HIDDEN);
    free((void *)filter_unused(filter).items);
    filter_close(filter);
    input_errors_close(&input_errors);
    options_close(&options);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_profile(span_of(data, size));
    read_filter(span_of(data, size));

    /* Options name files. Without these two characters, none outside the working folder. */
    char *words = calloc(size + 1, 1);
    for (size_t i = 0; i < size; i++)
        words[i] = (char)(data[i] == '/' || data[i] == '~' ? '_' : data[i]);
    read_options(&(struct option_sources){.config = span_of(words, size)}, COMMAND_RUN);
    read_options(&(struct option_sources){.variable = words}, COMMAND_RUN);
    read_flags(words);
    free(words);
    return 0;
}
