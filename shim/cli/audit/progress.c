#include "shim/cli/audit/progress.h"

#include <stdio.h>

#include "shim/common/record/escape.h"
#include "shim/common/system/clock.h"
#include "shim/common/system/path.h"
#include "shim/common/system/terminal.h"

enum {
    INTERVAL_MS = 100
};

struct progress progress_open(bool wanted)
{
    return (struct progress){
        .enabled = wanted && terminal_takes_escapes(STDERR_FILENO),
        .next_ms = clock_ms(CLOCK_MONOTONIC) + INTERVAL_MS,
    };
}

void progress_show(struct progress *progress, const char *name, uint64_t done, uint64_t total)
{
    if (!progress->enabled || clock_ms(CLOCK_MONOTONIC) < progress->next_ms)
        return;
    /* Short enough not to wrap, which would leave lines behind. */
    char cut[48];
    struct text safe = {0};
    snprintf(cut, sizeof cut, "%s", path_base(name));
    escape_terminal(&safe, cut);
    fprintf(stderr, "\rcuvet: %3d%% of %s\033[K", total ? (int)(done * 100 / total) : 0,
            text_string(&safe));
    text_close(&safe);
    progress->shown = true;
    progress->next_ms = clock_ms(CLOCK_MONOTONIC) + INTERVAL_MS;
}

void progress_clear(struct progress *progress)
{
    if (progress->shown)
        fputs("\r\033[K", stderr);
    progress->shown = false;
}
