/* The options of the process that we are loaded into. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "shim/common/options/named_files.h"
#include "shim/common/options/sources.h"
#include "shim/common/options/table.h"
#include "shim/common/system/objects.h"
#include "shim/common/system/origin.h"

static struct options options;

static void refuse(enum option_id id)
{
    input_errors_add(&options.input_errors, "%s needs the `cuvet run` command",
                     option_rows[id].name);
    option_reset(&options, id);
}

/* The command checks too, but a bare preload has none, and only a process knows its own %r. */
static void check_log_file(void)
{
    struct text path = {0};
    origin_fill_in(&path, options.log_file);
    const enum option_id other = options_naming_file(&options, OPTION_LOG_FILE, text_string(&path));
    if (other != OPTION_COUNT) {
        input_errors_add(&options.input_errors,
                         "log-file is %s, which is also the file of %s; logging to stderr",
                         text_string(&path), option_rows[other].name);
        option_reset(&options, OPTION_LOG_FILE);
    }
    text_close(&path);
}

static void read_options(void)
{
    const int saved = errno;
    const struct option_sources sources = {.variable = secure_getenv(OPTIONS_VARIABLE)};
    options_read(&options, COMMAND_RUN, &sources, NULL);
    if (options.error_exitcode)
        refuse(OPTION_ERROR_EXITCODE);
    if (options.require_cuda)
        refuse(OPTION_REQUIRE_CUDA);
    if (options.dry_run.count && !objects_have("cuvet/libcuda.so.1"))
        refuse(OPTION_DRY_RUN);
    if (options.log_file)
        check_log_file();
    errno = saved;
}

const struct options *options_of_process(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_options);
    return &options;
}
