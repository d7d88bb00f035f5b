#include "shim/dryrun/libraries/report.h"

#include <pthread.h>
#include <string.h>

#include "policy/base/text.h"
#include "shim/common/driver/standin.h"

#pragma weak cuvet_dry_run_verdicts
#pragma weak cuvet_dry_run_type
#pragma weak cuvet_dry_run_unjudged

void report_verdicts(const struct call *call, CUdevice device, const struct verdicts *verdicts)
{
    if (verdicts->count && cuvet_dry_run_verdicts)
        cuvet_dry_run_verdicts(call->export->name, call->export->library->path, device, verdicts);
}

void report_type(const struct call *call, enum type_family family)
{
    const struct export *export = call->export;
    /* To ask for an algorithm is to ask whether the type is supported. */
    if (cuvet_dry_run_type && !strstr(export->name, "Heuristic"))
        cuvet_dry_run_type(export->name, export->library->path, library_name(export->library->id),
                           family);
}

/* `libraries` has a bit for each. */
static void say_unjudged(struct text *sentence, uint32_t libraries)
{
    const bool several = libraries & (libraries - 1);
    for (enum library_id id = 0; libraries >> id; id++) {
        const uint32_t later = libraries >> id >> 1;
        const char *separator = later & (later - 1) ? ", " : later ? " and " : "";
        if (libraries >> id & 1)
            text_printf(sentence, "%s%s", library_name(id), separator);
    }
    text_puts(sentence, several ? " were stand-ins: their" : " was a stand-in: its");
    text_puts(sentence, " own launches were not judged");
}

void report_launches(const struct call *call)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static _Atomic uint32_t named;
    const uint32_t library = 1U << call->export->library->id;
    if (!cuvet_dry_run_unjudged || named & library)
        return;
    struct text before = {0}, after = {0};
    pthread_mutex_lock(&lock);
    say_unjudged(&before, named);
    named |= library;
    say_unjudged(&after, named);
    cuvet_dry_run_unjudged(text_string(&after), text_string(&before));
    pthread_mutex_unlock(&lock);
    text_close(&before);
    text_close(&after);
}
