#include "shim/preload/log/folding.h"

#include "shim/common/record/alike.h"
#include "shim/common/record/fold.h"
#include "shim/common/record/unjudged.h"
#include "shim/common/system/abandon.h"
#include "shim/preload/base/thread_local.h"
#include "shim/preload/log/writer.h"

static THREAD_LOCAL struct {
    size_t depth;
    struct fold fold;
} held;

/* What waits for the next summary. */
struct closing {
    uint32_t generation;
    struct unjudged unjudged;
    struct alike alike;
};

/* A forked child leaves its parent's to the parent. */
static struct closing *own_closing(void)
{
    static struct closing closing;
    if (closing.generation != fork_generation()) {
        abandon(closing.alike.groups);
        closing = (struct closing){.generation = fork_generation()};
    }
    return &closing;
}

void folding_begin(void)
{
    held.depth++;
}

static void write_fold(struct text *out, const struct record_style *style, const void *fold)
{
    fold_write(out, style, fold);
}

void folding_end(void)
{
    struct saved_state saved;
    if (--held.depth || !held.fold.count || !writer_enter(&saved))
        return;
    writer_put(write_fold, &held.fold);
    fold_close(&held.fold);
    writer_leave(&saved);
}

bool folding_hold(const struct finding *finding)
{
    return options_of_process()->format == FORMAT_TEXT &&
           (unjudged_add(&own_closing()->unjudged, finding) ||
            (finding->count == 1 && alike_add(&own_closing()->alike, finding)) ||
            (held.depth && finding->role == ROLE_TARGET && fold_add(&held.fold, finding, NULL)));
}

static void write_note(struct text *out, const struct record_style *style, const void *record)
{
    const struct closing *closing = record;
    const struct options *options = options_of_process();
    const struct device_list *lists[] = {&options->simulate, &options->targets};
    struct text targets = {0};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (size_t k = 0; k < lists[i]->count; k++)
            text_printf(&targets, "%s%s", targets.size ? "," : "", lists[i]->items[k].id);
    }
    alike_write(out, style, &closing->alike);
    unjudged_write(out, style, &closing->unjudged, targets.failed ? NULL : targets.data);
    text_close(&targets);
}

void folding_write_note(void)
{
    struct closing *closing = own_closing();
    if (closing->unjudged.count || closing->unjudged.has_more || closing->alike.count)
        writer_put(write_note, closing);
    unjudged_close(&closing->unjudged);
    alike_close(&closing->alike);
}
