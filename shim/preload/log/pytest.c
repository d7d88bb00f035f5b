#include "shim/preload/log/pytest.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "shim/preload/base/thread_local.h"
#include "shim/preload/log/writer.h"

/* pytest sets this to "NODE-ID (PHASE)". */
#define TEST_VARIABLE "PYTEST_CURRENT_TEST"

/* shim/python/pytest_cuvet.py sets this to a file, which it reads after each phase of a test. */
#define FINDINGS_VARIABLE "CUVET_PYTEST_FINDINGS"

static THREAD_LOCAL const char *resumed;

static int held = -1; /* that file, with a shared lock */

void pytest_resume(const char *test)
{
    resumed = test;
}

/* Empty outside a test. */
static struct span current_test(void)
{
    if (resumed)
        return span_of(resumed, strlen(resumed));
    const char *value = getenv(TEST_VARIABLE);
    const char *phase = value ? strrchr(value, ' ') : NULL;
    return phase ? span_of(value, (size_t)(phase - value)) : span_of("", 0);
}

bool pytest_in_test(void)
{
    return current_test().size > 0;
}

const char *pytest_current_test(struct text *storage)
{
    const struct span test = current_test();
    if (test.size)
        text_append(storage, test.data, test.size);
    return storage->size ? storage->data : NULL;
}

bool pytest_is_current(const char *test)
{
    const struct span current = current_test();
    return test ? current.size == strlen(test) && span_starts(current, test) : !current.size;
}

void pytest_pass_on(const struct finding *finding)
{
    const char *path = secure_getenv(FINDINGS_VARIABLE);
    if (!path)
        return;
    struct text text = {0};
    record_finding(&text, &(struct record_style){.format = FORMAT_TEXT}, finding);
    const int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0 || text.failed || write(fd, text.data, text.size) != (ssize_t)text.size)
        writer_trouble("a finding could not be passed to pytest, so its test may pass");
    if (fd >= 0)
        close(fd);
    text_close(&text);
}

void pytest_hold(void)
{
    const char *path = secure_getenv(FINDINGS_VARIABLE);
    held = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (held >= 0)
        flock(held, LOCK_SH);
}

void pytest_release(void)
{
    if (held < 0)
        return;
    flock(held, LOCK_UN); /* a forked child may have the descriptor too */
    close(held);
}
