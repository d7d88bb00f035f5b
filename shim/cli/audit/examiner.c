#include "shim/cli/audit/examiner.h"

#include "policy/base/vendor.h"
#include "policy/code/module_read.h"
#include "shim/cli/audit/inventory.h"

enum {
    /* A damaged library can have thousands of bad images, and the first few say it all. */
    MOST_COMPLAINTS = 5
};

static void complain_of(struct examiner *examiner, const struct source *source, const char *reason)
{
    if (++examiner->complaints <= MOST_COMPLAINTS)
        results_unread(examiner->results, source->name, source->named, reason);
    library_add_unread(examiner->library);
}

bool examiner_begin(struct examiner *examiner, const struct source *source)
{
    struct results *results = examiner->results;
    const struct options *options = results->options;
    if (!filter_wants_object(options, source->name)) {
        results->left_out++;
        return false;
    }
    examiner->object = source->name;
    examiner->complaints = 0;
    examiner->plan = (struct audit_plan){
        .devices = results->devices.items,
        .device_count = results->devices.count,
        .is_vendor = vendor_library(source->name),
        .inventory = options->kernels,
    };
    for (enum rule_id rule = 0; rule < RULE_COUNT; rule++)
        examiner->plan.advice |=
            rules[rule].group == GROUP_ADVICE && filter_wants_rule(options, rule);
    examiner->library = library_open(&examiner->plan);
    if (!examiner->library)
        results_unread(results, source->name, true, "out of memory");
    return examiner->library != NULL;
}

/* False if no survey was waiting. */
static bool collect(struct examiner *examiner, struct source *source)
{
    struct survey survey;
    struct span bytes;
    if (!pool_collect(examiner->pool, &survey, &bytes))
        return false;
    for (size_t i = 0; i < survey.module.count; i++) {
        const struct survey_image *slot = &survey.images[i];
        if (slot->state == IMAGE_FAILED)
            complain_of(examiner, source, slot->failure ? slot->failure : "out of memory");
    }
    if (examiner->plan.inventory)
        inventory_write(examiner->results->output, examiner->object, &survey);
    library_add(examiner->library, &survey);
    survey_close(&survey);
    source_passed(source, bytes.size);
    progress_show(&examiner->results->progress, source->name, source->passed,
                  source->file.bytes.size);
    return true;
}

static void submit(struct examiner *examiner, struct source *source, struct host_find *find)
{
    struct survey survey;
    while (pool_is_full(examiner->pool))
        collect(examiner, source);
    if (survey_open(&survey, &examiner->plan, &find->module, find->place))
        pool_submit(examiner->pool, &survey, find->walked);
    else
        complain_of(examiner, source, "out of memory");
}

static void walk(struct examiner *examiner, struct source *source, struct host_file *file)
{
    struct host_find find;
    struct error error;
    for (enum host_step step; (step = host_next(file, &find, &error)) != HOST_END;) {
        if (step == HOST_MODULE) {
            submit(examiner, source, &find);
            continue;
        }
        /* After the modules before it, so that complaints keep the order of the file. */
        while (step == HOST_DAMAGED && collect(examiner, source))
            continue;
        if (step == HOST_DAMAGED)
            complain_of(examiner, source, error.message);
        source_passed(source, find.walked.size);
    }
}

void examiner_add(struct examiner *examiner, struct source *source)
{
    const struct span bytes = source->file.bytes;
    const enum module_format format = module_format_of(bytes);
    struct host_file file;
    struct host_find bare = {.place = PLACE_REGISTERED, .walked = bytes};
    struct error error;
    if (format == MODULE_FATBIN) {
        host_open_packed(bytes, &file);
        walk(examiner, source, &file);
    } else if (format == MODULE_UNKNOWN && host_open(bytes, &file, &error)) {
        walk(examiner, source, &file);
    } else if (format != MODULE_UNKNOWN && module_open(bytes, &bare.module, &error)) {
        submit(examiner, source, &bare);
    } else {
        complain_of(examiner, source, error.message);
    }
    while (collect(examiner, source))
        continue;
    library_end_file(examiner->library);
}

void examiner_end(struct examiner *examiner)
{
    if (library_has_code(examiner->library))
        results_library(examiner->results, examiner->object, examiner->library);
    library_close(examiner->library);
    examiner->library = NULL;
}
