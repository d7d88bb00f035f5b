/*
 * fuzz_NAME [FOLDER|FILE]...: drives a fuzz target without libFuzzer. It gives it each seed, then
 * mutations of them from a fixed random sequence, so that a failure repeats. Each input ends at an
 * unreadable page, which catches an overrun without a sanitizer.
 */
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "policy/base/array.h"
#include "tests/fuzz/files.h"

enum {
    LARGEST_INPUT = 1 << 20,
    ROUNDS = 10000,
    TOTAL_BYTES = 64 << 20 /* ends the rounds early when the seeds are large */
};

static struct text *seeds;
static size_t seed_count, seed_capacity;
static uint8_t input[LARGEST_INPUT], *fence;
static size_t input_size;

static size_t below(size_t limit)
{
    static uint64_t state = 1;
    state = state * UINT64_C(6364136223846793005) + 1;
    return limit ? (size_t)(state >> 33) % limit : 0;
}

static void add_seeds(const char *path)
{
    struct stat status;
    char pattern[4096];
    glob_t found;
    REQUIRE(stat(path, &status) == 0);
    snprintf(pattern, sizeof pattern, S_ISDIR(status.st_mode) ? "%s/*" : "%s", path);
    REQUIRE(glob(pattern, 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        REQUIRE(ARRAY_RESERVE(seeds, seed_capacity, seed_count + 1));
        seeds[seed_count] = read_whole(found.gl_pathv[i]);
        REQUIRE(seeds[seed_count++].size <= LARGEST_INPUT);
    }
    globfree(&found);
}

static void replace(size_t at, size_t removed, const void *added, size_t size)
{
    if (removed > input_size - at)
        removed = input_size - at;
    if (input_size - removed + size > sizeof input)
        return;
    memmove(input + at + size, input + at + removed, input_size - at - removed);
    memcpy(input + at, added, size);
    input_size += size - removed;
}

static void mutate(void)
{
    static const uint64_t edges[] = {
        0, 1, 8, 0x7f, 0xff, 0xffff, 0x7fffffff, UINT32_MAX, INT64_MAX, UINT64_MAX - 7, UINT64_MAX};
    const struct span other = text_span(&seeds[below(seed_count)]);
    const size_t at = below(input_size + 1), from = below(other.size), width = 1U << below(4);
    const size_t length = below((size_t)min64(64, (int64_t)(other.size - from)) + 1);
    const uint8_t byte = (uint8_t)below(256);
    switch (below(12)) {
    case 0:
        input_size = at;
        break;
    case 1:
        replace(at, 1 + below(32), "", 0);
        break;
    case 2:
        replace(at, 0, other.data + from, length);
        break;
    case 3:
    case 4:
        replace(at, length, other.data + from, length);
        break;
    case 5:
    case 6:
    case 7:
        replace(at - at % width, width, &edges[below(COUNT_OF(edges))], width);
        break;
    default:
        replace(at, 1, &byte, 1);
    }
}

static void save_input(int signal_number)
{
    static const char words[] = "the input that failed is in the file failed-input\n";
    const int file = open("failed-input", O_WRONLY | O_CREAT | O_TRUNC, 0666);
    if (write(file, input, input_size) >= 0 && write(STDERR_FILENO, words, sizeof words - 1) < 0)
        _exit(1);
    _exit(128 + signal_number);
}

int main(int count, char **arguments)
{
    for (int i = 1; i < count; i++)
        add_seeds(arguments[i]);
    REQUIRE(ARRAY_RESERVE(seeds, seed_capacity, seed_count + 1));
    seeds[seed_count++] = (struct text){0};

    uint8_t *pages = mmap(NULL, 2 * sizeof input, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pages != MAP_FAILED && mprotect(pages, sizeof input, PROT_READ | PROT_WRITE) == 0);
    fence = pages + sizeof input;
    signal(SIGSEGV, save_input);
    signal(SIGABRT, save_input);
    signal(SIGFPE, save_input);

    size_t round = 0, turn = 0;
    for (size_t total = 0; round < seed_count || (round < ROUNDS && total < TOTAL_BYTES); round++) {
        const struct span seed = text_span(&seeds[turn]);
        turn = turn + 1 < seed_count ? turn + 1 : 0;
        input_size = 0;
        replace(0, 0, seed.data, seed.size);
        for (size_t left = round < seed_count ? 0 : 1 + below(6); left; left--)
            mutate();
        LLVMFuzzerTestOneInput(memcpy(fence - input_size, input, input_size), input_size);
        total += input_size;
    }
    printf("%zu inputs from %zu seeds\n", round, seed_count - 1);
    return 0;
}
