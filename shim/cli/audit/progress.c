#include "shim/cli/audit/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "shim/common/record/escape.h"
#include "shim/common/system/path.h"

enum {
    INTERVAL_MS = 100
};

static int64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

struct progress progress_open(bool wanted)
{
    const char *kind = getenv("TERM");
    return (struct progress){
        .enabled = wanted && isatty(STDERR_FILENO) && !(kind && strcmp(kind, "dumb") == 0),
        .next_ms = now_ms() + INTERVAL_MS,
    };
}

void progress_show(struct progress *progress, const char *name, uint64_t done, uint64_t total)
{
    if (!progress->enabled || now_ms() < progress->next_ms)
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
    progress->next_ms = now_ms() + INTERVAL_MS;
}

void progress_clear(struct progress *progress)
{
    if (progress->shown)
        fputs("\r\033[K", stderr);
    progress->shown = false;
}
