/*
 * Drives the log as the hooks would, with no CUDA. Each argument is a step, NAME[:ARG[:ARG]];
 * the last functions list them. It is linked with --wrap, so that it can fail our allocations.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shim/preload/log/findings.h"
#include "shim/preload/log/log.h"

static atomic_long allocations;
static long fail_from = -1;
static long fail_to = -1;

static bool should_fail(void)
{
    const long number = allocations++;
    if (number < fail_from || number > fail_to)
        return false;
    errno = ENOMEM;
    return true;
}

#define WRAP(type, name, parameters, ...)                                                          \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        return should_fail() ? NULL : __real_##name(__VA_ARGS__);                                  \
    }
/* NOLINTBEGIN(bugprone-macro-parentheses) */
WRAP(void *, malloc, (size_t size), size)
WRAP(void *, calloc, (size_t count, size_t size), count, size)
WRAP(void *, realloc, (void *old, size_t size), old, size)
WRAP(char *, strdup, (const char *string), string)
WRAP(char *, strndup, (const char *string, size_t size), string, size)
/* NOLINTEND(bugprone-macro-parentheses) */

#define CHECK(condition) ((condition) ? (void)0 : (printf("broken: %s\n", #condition), exit(99)))

static struct logged_finding *last;

static long number(const char *word)
{
    return word ? strtol(word, NULL, 10) : 0;
}

static void count_calls(struct summary *summary, void (*write)(struct summary *summary))
{
    summary->launches = 7;
    summary->never_ran = (struct name_list){(const char *[]){"_Z5scalePf"}, 1};
    write(summary);
}

static struct logged_finding *find(const char *id, const char *symbol, enum device_role role)
{
    struct verdict verdict = {.actual = 2, .limit = 1, .message = "too much", .fix = "less"};
    CHECK(rule_find(id, &verdict.rule, NULL));
    struct finding finding = finding_of(&verdict);
    finding.device = "T4";
    finding.role = role;
    finding.symbol = symbol;
    finding.object = symbol ? "/opt/libops.so" : NULL;
    finding.api = "cuLaunchKernel";
    finding.launch = &(struct launch){.grid = {1, 2, 1}, .block = {32, 1, 1}};
    errno = EDOM;
    struct logged_finding *entry = log_finding(&finding);
    CHECK(errno == EDOM && entry);
    return entry;
}

static void *crowd_member(void *rounds)
{
    for (long i = 0; i < *(const long *)rounds; i++) {
        char symbol[32];
        snprintf(symbol, sizeof symbol, "k%ld", i % 20);
        log_repeat(find("registers", symbol, ROLE_RUNNING));
        log_trouble("trouble %ld", i % 3);
        log_mark(TALLY_CHECKED);
    }
    return NULL;
}

/* Threads log, while this one forks children that log too. */
static void crowd(long rounds, long forks)
{
    pthread_t threads[16];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        CHECK(pthread_create(&threads[i], NULL, crowd_member, &rounds) == 0);
    for (long i = 0; i < forks; i++) {
        const pid_t child = fork();
        if (child == 0) {
            alarm(60);
            find("empty-launch", "child", ROLE_RUNNING);
            syscall(SYS_exit_group, 0); /* past the exit checks of a sanitizer */
        }
        int status;
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
}

static void *find_on_thread(void *unused)
{
    log_start(&(struct start_record){.driver = 13000}, count_calls);
    find("registers", "_Z5smallPf", ROLE_RUNNING);
    return unused;
}

static void on_thread(size_t stack)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, (size_t)PTHREAD_STACK_MIN + stack);
    CHECK(pthread_create(&thread, &attributes, find_on_thread, NULL) == 0);
    pthread_join(thread, NULL);
}

__attribute__((visibility("default"))) void log_script_constructing(void)
{
    on_thread(1 << 20);
}

static void many(long count, long name_length)
{
    static char symbol[1 << 15];
    for (long i = 0; i < count; i++) {
        snprintf(symbol, sizeof symbol, "k%0*ld", (int)name_length, i);
        last = find("registers", symbol, ROLE_RUNNING);
    }
}

/* Closes every descriptor from `lowest` up, and gives each number to a file of the program's. */
static void reuse(long lowest, const char *path)
{
    for (int fd = (int)lowest; fd < 600; fd++)
        close(fd);
    for (int fd = (int)lowest; fd < 600; fd++)
        CHECK(open(path, O_WRONLY | O_CREAT | O_APPEND, 0666) == fd);
}

static void late(void)
{
    find("empty-launch", "late", ROLE_RUNNING);
}

static void go_on_in_child(void)
{
    fflush(stdout);
    const pid_t child = fork();
    int status = 0;
    if (child != 0) {
        CHECK(waitpid(child, &status, 0) == child && status == 0);
        exit(0);
    }
}

static void check_signals(void)
{
    sigset_t set;
    sigpending(&set);
    CHECK(!sigismember(&set, SIGPIPE) && !sigismember(&set, SIGXFSZ));
    pthread_sigmask(SIG_BLOCK, NULL, &set);
    CHECK(!sigismember(&set, SIGPIPE));
}

static void limit(int resource, long value)
{
    struct rlimit limits;
    getrlimit((__rlimit_resource_t)resource, &limits);
    limits.rlim_cur = value < 0 ? limits.rlim_max : (rlim_t)value;
    CHECK(setrlimit((__rlimit_resource_t)resource, &limits) == 0);
}

#define IS(word) (!strcmp(name, word))

static bool log_step(const char *name, const char *a, const char *b)
{
    if (IS("start"))
        log_start(&(struct start_record){.driver = 13000}, count_calls);
    else if (IS("find"))
        last = find(a, b, ROLE_RUNNING);
    else if (IS("target"))
        last = find(a, b, ROLE_TARGET);
    else if (IS("repeat"))
        for (long i = number(a); i > 0; i--)
            log_repeat(last);
    else if (IS("violation"))
        puts(log_is_violation(last) ? "violation" : "none");
    else if (IS("event"))
        log_event(&(struct event){.action = a, .symbol = "_Z5scalePf", .message = "done"});
    else if (IS("trouble"))
        log_trouble("%s", a);
    else if (IS("unseen"))
        log_unchecked(a);
    else if (IS("checked"))
        log_mark(TALLY_CHECKED);
    else if (IS("abort"))
        log_abort();
    else if (IS("many"))
        many(number(a), number(b));
    else if (IS("crowd"))
        crowd(number(a), number(b));
    else if (IS("small-stack"))
        on_thread(8192);
    else if (IS("load"))
        CHECK(dlopen(a, RTLD_NOW));
    else if (IS("late"))
        atexit(late);
    else
        return false;
    return true;
}

static bool process_step(const char *name, const char *a, const char *b)
{
    static int saved_stderr = -1;
    if (IS("kill")) {
        raise(SIGKILL);
    } else if (IS("wait")) { /* for a line on stdin */
        puts("waiting");
        fflush(stdout);
        for (int c = 0; c != '\n' && c != EOF;)
            c = getchar();
    } else if (IS("fork")) {
        go_on_in_child();
    } else if (IS("reuse")) {
        reuse(number(a), b);
    } else if (IS("python-open")) { /* descriptor 2 by accident, and close-on-exec */
        close(STDERR_FILENO);
        CHECK(open(a, O_WRONLY | O_CREAT | O_CLOEXEC, 0666) == STDERR_FILENO);
    } else if (IS("capture")) {
        saved_stderr = dup(STDERR_FILENO);
        CHECK(freopen(a, "w", stderr) && fileno(stderr) == STDERR_FILENO);
    } else if (IS("release")) {
        CHECK(dup2(saved_stderr, STDERR_FILENO) == STDERR_FILENO);
    } else if (IS("file-limit")) {
        limit(RLIMIT_FSIZE, number(a));
    } else if (IS("descriptor-limit")) {
        limit(RLIMIT_NOFILE, number(a));
    } else if (IS("fail")) { /* allocations a to b, counted from here */
        fail_from = allocations + number(a);
        fail_to = allocations + number(b);
    } else if (IS("allocations")) {
        printf("%ld\n", (long)allocations);
    } else if (IS("peak")) { /* in KiB; getrusage() would count what came before exec */
        char line[128];
        FILE *status = fopen("/proc/self/status", "r");
        while (fgets(line, sizeof line, status))
            if (!strncmp(line, "VmHWM:", 6))
                printf("%ld\n", number(line + 6));
        fclose(status);
    } else {
        return false;
    }
    return true;
}

int main(int count, char **steps)
{
    for (int i = 1; i < count; i++) {
        const char *name = strsep(&steps[i], ":");
        const char *a = strsep(&steps[i], ":");
        CHECK(log_step(name, a ? a : "", steps[i]) ||
              process_step(name, a ? a : "", steps[i] ? steps[i] : ""));
        check_signals();
    }
    return 0;
}
