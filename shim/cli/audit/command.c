/* `cuvet audit`: what would run on which GPU, from the files alone. */
#include "policy/device/catalog.h"
#include "shim/cli/audit/inputs.h"
#include "shim/cli/common/commands.h"

/* One for each compute capability that current toolkits build for, on x86. */
static const char *const usual_ids[] = {"t4", "a100", "a10", "rtx4090", "h100", "b200", "rtx5090"};

int command_audit(const struct options *options, size_t count, char *const *arguments)
{
    struct device usual[COUNT_OF(usual_ids)];
    struct device_list devices = options->targets;
    struct error error;
    if (!count)
        return command_fail("name a file or a folder to audit; see `cuvet audit --help`");
    if (devices.count + options->reference.count > AUDIT_DEVICES)
        return command_fail("an audit takes at most %d targets%s", AUDIT_DEVICES,
                            options->reference.count ? ", the reference included" : "");
    if (!devices.count) {
        for (size_t i = 0; i < COUNT_OF(usual); i++)
            if (!catalog_find(usual_ids[i], &usual[i], &error))
                return command_fail("%s", error.message);
        devices = (struct device_list){.items = usual, .count = COUNT_OF(usual)};
    }

    struct results results;
    struct auditor auditor = {.results = &results, .pool = pool_open(options->jobs)};
    int status = EXIT_TROUBLE;
    if (!auditor.pool)
        return command_fail("out of memory");
    if (results_open(&results, options, devices)) {
        inputs_audit(&auditor, arguments);
        status = results_close(&results);
    }
    compilation_close(&auditor.compilation);
    pool_close(auditor.pool);
    return status;
}
