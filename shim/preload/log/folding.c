#include "shim/preload/log/folding.h"

#include "shim/common/record/fold.h"
#include "shim/common/record/unjudged.h"
#include "shim/preload/base/thread_local.h"
#include "shim/preload/log/writer.h"

static THREAD_LOCAL struct {
    size_t depth;
    struct fold fold;
} held;

/* A forked child leaves its parent's note to the parent. */
static struct unjudged *own_unjudged(void)
{
    static struct unjudged unjudged;
    static uint32_t generation;
    if (generation != fork_generation())
        unjudged = (struct unjudged){0};
    generation = fork_generation();
    return &unjudged;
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
           (unjudged_add(own_unjudged(), finding) ||
            (held.depth && finding->role == ROLE_TARGET && fold_add(&held.fold, finding, NULL)));
}

static void write_note(struct text *out, const struct record_style *style, const void *unjudged)
{
    const struct options *options = options_of_process();
    const struct device_list *lists[] = {&options->simulate, &options->targets};
    struct text targets = {0};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (size_t k = 0; k < lists[i]->count; k++)
            text_printf(&targets, "%s%s", targets.size ? "," : "", lists[i]->items[k].id);
    }
    unjudged_write(out, style, unjudged, targets.failed ? NULL : targets.data);
    text_close(&targets);
}

void folding_write_note(void)
{
    struct unjudged *unjudged = own_unjudged();
    if (unjudged->count || unjudged->has_more)
        writer_put(write_note, unjudged);
    unjudged_close(unjudged);
}
