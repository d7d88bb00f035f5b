/* cuvet devices: the limits and capabilities of live GPUs and of profiles. */
#include <inttypes.h>
#include <stdio.h>

#include "policy/base/array.h"
#include "policy/device/catalog.h"
#include "policy/rules/code.h"
#include "shim/cli/common/commands.h"
#include "shim/common/driver/pcie.h"
#include "shim/common/options/profile.h"

/* Whether this GPU has the attribute towards every other. Unknown if it is alone. */
static int64_t towards_all(const struct driver *driver, CUdevice_P2PAttribute attribute,
                           int32_t from, int32_t count)
{
    int64_t all = count > 1 ? 1 : UNKNOWN;
    for (int32_t to = 0; to < count && all != 0; to++) {
        const int64_t flag = to == from ? 1 : driver_peer_flag(driver, attribute, from, to);
        all = flag == 1 ? all : flag;
    }
    return all;
}

static bool find_live(struct device_list *list, struct error *error)
{
    struct driver driver;
    int count = 0;
    int32_t status = driver_open(&driver, true) ? (int32_t)driver.init(0) : INIT_NO_DRIVER;
    if (!status)
        status = (int32_t)driver.device_count(&count);
    if (status || count <= 0) {
        struct verdicts verdicts = {0};
        code_judge_init(status ? status : CUDA_ERROR_NO_DEVICE, false,
                        getenv("CUDA_VISIBLE_DEVICES"), &verdicts);
        return error_set(error, "%s; 'cuvet devices --list' names the built-in profiles",
                         verdicts.items[0].message);
    }
    list->items = calloc((size_t)count, sizeof *list->items);
    for (int32_t i = 0; list->items && i < count; i++) {
        struct device *device = &list->items[list->count++];
        if (!driver_describe(&driver, i, device))
            return error_set(error, "the driver would not describe device %d", i);
        snprintf(device->id, sizeof device->id, "%d", i);
        if (driver.dry_run_device)
            continue;
        device->peer_access =
            towards_all(&driver, CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED, i, count);
        device->peer_atomics =
            towards_all(&driver, CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED, i, count);
        pcie_describe(&driver, i, device);
    }
    return list->items || error_set(error, "out of memory");
}

static bool find_live_number(const char *number, struct device *device, struct error *error)
{
    struct device_list live = {0};
    const size_t index = strtoul(number, NULL, 10);
    const bool found =
        find_live(&live, error) &&
        (index < live.count ||
         error_set(error, "there is no device %s; there are %zu", number, live.count));
    if (found)
        *device = live.items[index];
    free(live.items);
    return found;
}

static void warn_of_sizes(const char *name, const struct device *device)
{
    struct input_errors input_errors = {0};
    profile_check_sizes(name, device, &input_errors);
    command_accepts(&input_errors);
    input_errors_close(&input_errors);
}

static bool find_devices(const struct options *options, size_t count, char *const *names,
                         struct device_list *list, struct error *error)
{
    if (!count && !options->list)
        return find_live(list, error);
    size_t capacity = 0;
    struct device device;
    for (size_t i = 0; count ? i < count : catalog_at(i, &device); i++) {
        /* "90" is a compute capability, and "1" is a GPU of this machine. */
        const bool is_number = count && *names[i] && !names[i][strspn(names[i], "0123456789")] &&
                               !catalog_find(names[i], &device, NULL);
        if (count &&
            !(is_number ? find_live_number : options_find_device)(names[i], &device, error))
            return false;
        if (count)
            warn_of_sizes(names[i], &device);
        if (!ARRAY_RESERVE(list->items, capacity, list->count + 1))
            return error_set(error, "out of memory");
        list->items[list->count++] = device;
    }
    return true;
}

static struct phrase describe_mask(enum field_kind kind, int64_t mask)
{
    static const char *const names[][7] = {
        {"add32", "add64", "swap32", "swap64", "cas32", "cas64", "cas128"},
        {"s", "u", "red", "32", "64", "128", "32x4"}};
    const char *const *bits = names[kind == FIELD_ATOMICS];
    struct phrase phrase = {"none"};
    size_t used = 0;
    for (size_t i = 0; i < COUNT_OF(names[0]); i++) {
        if (mask >> i & 1)
            used += (size_t)snprintf(phrase.text + used, sizeof phrase.text - used, "%s%s",
                                     used ? " " : "", bits[i]);
    }
    return phrase;
}

static struct phrase describe(enum field_kind kind, int64_t value)
{
    struct phrase phrase = {"unknown"};
    if (!known(value))
        return phrase;
    if (kind == FIELD_BYTES && (value % 1024 == 0 || value >= 1 << 20))
        return words_size((uint64_t)value);
    if (kind == FIELD_MASK || kind == FIELD_ATOMICS)
        return describe_mask(kind, value);
    if (kind == FIELD_FLAG)
        snprintf(phrase.text, sizeof phrase.text, "%s", value ? "yes" : "no");
    else
        snprintf(phrase.text, sizeof phrase.text, "%" PRId64 "%s", value,
                 kind == FIELD_BYTES ? " bytes" : "");
    return phrase;
}

/* A row of the table; before the fields come the name, the capability and the driver. */
static struct phrase cell(const struct device *device, size_t row)
{
    struct phrase phrase = {"current"};
    if (row == 0 || row == 1)
        snprintf(phrase.text, sizeof phrase.text, "%s", row ? device->name : device->id);
    else if (row == 2)
        snprintf(phrase.text, sizeof phrase.text, "%d.%d", device->arch / 10, device->arch % 10);
    else if (row == 3 && known(device->cuda_version))
        snprintf(phrase.text, sizeof phrase.text, "CUDA %" PRId64 ".%" PRId64,
                 device->cuda_version / 1000, device->cuda_version % 1000 / 10);
    else if (row > 3)
        phrase = describe(device_fields[row - 4].kind, device_get(device, &device_fields[row - 4]));
    return phrase;
}

/* The rows for single atomics say something only of a link that has some and not all. */
static bool is_shown(const struct device_list *list, const struct device_field *field)
{
    bool is_partial = false;
    for (size_t i = 0; i < list->count; i++)
        is_partial |= device_has_partial_host_atomics(&list->items[i]);
    return field->kind != FIELD_ATOMICS || is_partial;
}

static void print_table(const struct device_list *list)
{
    static const char *const heads[] = {"Device", "Name", "Compute capability", "Driver"};
    const size_t rows = COUNT_OF(heads) + device_field_count;
    for (size_t row = 0; row < rows; row++) {
        if (row >= COUNT_OF(heads) && !is_shown(list, &device_fields[row - COUNT_OF(heads)]))
            continue;
        printf("%-37s", row < COUNT_OF(heads) ? heads[row]
                                              : device_fields[row - COUNT_OF(heads)].description);
        for (size_t i = 0; i < list->count; i++) {
            int64_t width = 0;
            for (size_t each = 0; i + 1 < list->count && each < rows; each++)
                width = max64(width, (int64_t)strlen(cell(&list->items[i], each).text));
            printf("  %-*s", (int)width, cell(&list->items[i], row).text);
        }
        putchar('\n');
    }
}

static void print_list(const struct device_list *list)
{
    printf("%-18s %-27s %-5s %-8s %-10s %s\n", "DEVICE", "NAME", "CC", "SMS", "MEMORY", "SHARED");
    for (const struct device *device = list->items; device < list->items + list->count; device++)
        printf("%-18s %-27s %-5s %-8s %-10s %s\n", device->id, device->name, cell(device, 2).text,
               describe(FIELD_COUNT, device->sm_count).text,
               describe(FIELD_BYTES, device->total_memory).text,
               describe(FIELD_BYTES, device->shared_opt_in).text);
}

/* "cluster-launch", "shared-opt-in>=96K" or "cc>=8.0". Answers 1, 0 or UNKNOWN. */
static bool meets(const struct device *device, const char *requirement, int64_t *answer,
                  struct error *error)
{
    const char *bound = strstr(requirement, ">=");
    if (!bound && strpbrk(requirement, "<=>"))
        return error_set(error, "'%s': the only comparison is >=, as in cc>=8.0", requirement);
    char name[64];
    snprintf(name, sizeof name, "%.*s", bound ? (int)(bound - requirement) : 63, requirement);
    if (bound && words_equal(name, "cc")) {
        struct device lowest;
        if (!catalog_find(bound + 2, &lowest, error))
            return false;
        *answer = device->arch >= lowest.arch;
        return true;
    }
    const struct device_field *field = device_field_named(name);
    struct nearest nearest = {.typed = name};
    for (size_t i = 0; !field && i < device_field_count; i++)
        nearest_offer(&nearest, device_fields[i].name);
    if (!field)
        return error_set(error, "unknown capability '%s'%s", name, nearest_phrase(&nearest).text);
    int64_t least = 1;
    if (bound && !words_parse_size(bound + 2, &least))
        return error_set(error, "'%s' in '%s' is not a number", bound + 2, requirement);
    const int64_t value = device_get(device, field);
    *answer = known(value) ? value >= least : UNKNOWN;
    return true;
}

static int print_matching(const struct device_list *list, const struct string_list *required)
{
    size_t printed = 0;
    for (const struct device *device = list->items; device < list->items + list->count; device++) {
        int64_t answer = 1;
        for (size_t i = 0; i < required->count; i++) {
            struct error error;
            int64_t each;
            if (!meets(device, required->items[i], &each, &error))
                return command_fail("%s", error.message);
            if (!known(each) && answer == 1)
                command_fail("left out %s: its %s is unknown", device->id, required->items[i]);
            answer = answer == 1 ? each : answer;
        }
        if (answer == 1)
            printf("%s%s", printed++ ? "," : "", device->id);
    }
    putchar('\n');
    return printed ? EXIT_CLEAN : EXIT_FINDINGS;
}

static int print_profile(const struct device_list *list, size_t index)
{
    if (index >= list->count)
        return command_fail("there is no device %zu; there are %zu", index, list->count);
    struct text profile = {0};
    profile_write(&profile, &list->items[index]);
    const bool failed = profile.failed;
    fputs(failed ? "" : text_string(&profile), stdout);
    text_close(&profile);
    return failed ? command_fail("out of memory") : EXIT_CLEAN;
}

int command_devices(const struct options *options, size_t count, char *const *arguments)
{
    struct device_list list = {0};
    struct error error;
    int status = EXIT_CLEAN;
    if (!find_devices(options, count, arguments, &list, &error))
        status = command_fail("%s", error.message);
    else if (options->require.count)
        status = print_matching(&list, &options->require);
    else if (options->dump >= 0)
        status = print_profile(&list, (size_t)options->dump);
    else if (options->list)
        print_list(&list);
    else
        print_table(&list);
    free(list.items);
    if (fflush(stdout) != 0 || ferror(stdout))
        return command_fail("cannot write the output");
    return status;
}
