/* Seeds: fatbin, host */
#include "policy/audit/library.h"
#include "policy/device/catalog.h"
#include "tests/fuzz/fuzz.h"

static const char *const targets[] = {"v100@470", "t4", "a100", "h100", "rtx5090"};

struct tally {
    const struct device *devices;
    enum support cells[COUNT_OF(targets)];
    bool explained[COUNT_OF(targets)];
};

static void take_finding(void *context, const struct library_finding *finding)
{
    struct tally *tally = context;
    REQUIRE(finding->verdict->message[0]);
    if (finding->device)
        tally->explained[finding->device - tally->devices] = true;
}

static void take_kernel(void *context, const char *symbol, const enum support *cells)
{
    (void)context, (void)symbol;
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        REQUIRE(cells[i] < SUPPORT_COUNT);
}

static void take_library(void *context, const struct library_facts *facts,
                         const enum support *cells)
{
    (void)facts;
    struct tally *tally = context;
    take_kernel(context, NULL, cells);
    memcpy(tally->cells, cells, sizeof tally->cells);
}

static void read_wanted(struct survey *survey)
{
    for (size_t i = 0; i < survey->module.count; i++) {
        const struct code_entry *entry = &survey->module.entries[i];
        if (survey->images[i].state != IMAGE_WANTED)
            continue;
        void *room = module_can_unpack(entry, NULL) ? malloc(entry->size + 1) : NULL;
        survey->images[i].state = survey_read(survey, i, room);
        free(room);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct device devices[COUNT_OF(targets)];
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        REQUIRE(devices[i].arch || catalog_find(targets[i], &devices[i], NULL));
    const struct audit_plan plan = {devices, COUNT_OF(devices), .is_vendor = size & 1,
                                    .advice = true};
    struct library *library = library_open(&plan);
    struct host_file file;
    struct host_find find;
    struct survey survey;
    if (!host_open(span_of(data, size), &file, NULL))
        host_open_packed(span_of(data, size), &file);
    while (host_next(&file, &find, NULL) != HOST_END) {
        REQUIRE(library && survey_open(&survey, &plan, &find.module, find.place));
        while (survey_plan(&survey))
            read_wanted(&survey);
        library_add(library, &survey);
        survey_close(&survey);
    }

    /* A library is never said to fail without a finding that says why. */
    struct tally tally = {.devices = devices};
    const struct library_listener listener = {take_finding, take_library, take_kernel, &tally};
    REQUIRE(library_conclude(library, &listener));
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        REQUIRE(tally.explained[i] || tally.cells[i] <= SUPPORT_JIT ||
                tally.cells[i] == SUPPORT_UNKNOWN);
    library_close(library);
    return 0;
}
