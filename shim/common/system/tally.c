#include "shim/common/system/tally.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "policy/base/words.h"
#include "shim/common/system/path.h"

const char *const tally_variables[TALLY_COUNT] = {
    "CUVET_TALLY_FAILING", "CUVET_TALLY_CHECKED", "CUVET_TALLY_UNCOMPUTED",
    "CUVET_TALLY_NOT_MODELLED", "CUVET_TALLY_RECORDING_CUT"};

bool tally_mark(enum tally tally, struct error *error)
{
    /* Set only afterwards: another thread may go on to end the process. */
    static atomic_bool marked[TALLY_COUNT];
    if (marked[tally])
        return true;
    bool ok = true;
    for (const char *rest = secure_getenv(tally_variables[tally]); rest && *rest;) {
        char path[TALLY_LONGEST_PATH] = "";
        const size_t length = strcspn(rest, ":");
        if (length < sizeof path)
            memcpy(path, rest, length);
        rest += length + (rest[length] == ':');
        if (words_start(path_base(path), TALLY_PREFIX) &&
            TEMP_FAILURE_RETRY(truncate(path, 0)) != 0)
            ok = error_set(error,
                           "this process does not count towards the exit status of `cuvet run`, "
                           "which has ended or is on another host (%m)");
    }
    marked[tally] = true;
    return ok;
}
