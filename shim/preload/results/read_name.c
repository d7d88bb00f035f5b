#include "shim/preload/results/read_name.h"

#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "policy/base/hash.h"
#include "shim/common/system/file.h"
#include "shim/common/system/path.h"
#include "shim/preload/log/python.h"

/* Whether a comprehension has a frame of its own depends on the version of Python. */
static bool take_function(void *context, const char *function, const char *file, int32_t line)
{
    (void)file, (void)line;
    struct read_name *name = context;
    if (function[0] == '<' && strcmp(function, "<module>") != 0)
        return true;
    snprintf(name->text, sizeof name->text, "%s", function);
    return false;
}

struct read_name read_name_here(const char *library)
{
    struct read_name name = {.by_library = library};
    const char *file = library ? path_base(library) : NULL;
    if (file)
        snprintf(name.text, sizeof name.text, "%.*s", (int)strcspn(file, ".-_"), file);
    else
        python_frames(take_function, &name);
    return name;
}

uint64_t command_hash(void)
{
    struct text command = {0};
    uint64_t hash = HASH_START;
    const bool has_arguments = file_read("/proc/self/cmdline", 1 << 24, &command, NULL);
    for (size_t at = strlen(text_string(&command)) + 1; has_arguments && at < command.size;
         at += strlen(command.data + at) + 1) {
        const char *name = path_base(command.data + at);
        hash_mix(&hash, name, strlen(name) + 1);
    }
    text_close(&command);
    return hash;
}

uint32_t thread_id(void)
{
    return (uint32_t)syscall(SYS_gettid);
}

bool is_main_thread(void)
{
    return thread_id() == (uint32_t)getpid();
}
