#include "shim/cli/common/mapping.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

static struct {
    struct span bytes; /* empty while no file is mapped */
    int fd;
    struct stat status;
    struct sigaction before;
    atomic_bool faulted;
} mapped;

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    (void)context;
    const bool is_ours =
        info->si_code > 0 &&
        (uintptr_t)info->si_addr - (uintptr_t)mapped.bytes.data < mapped.bytes.size;
    /* Zeros end every string and every table, so the readers soon finish. */
    if (is_ours && mmap((void *)mapped.bytes.data, mapped.bytes.size, PROT_READ,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED) {
        mapped.faulted = true;
        return;
    }
    sigaction(number, &mapped.before, NULL);
    raise(number);
}

bool mapping_open(const char *path, struct file *file, struct error *error)
{
    *file = (struct file){0};
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return error_set(error, "cannot read %s: %m", path);
    struct stat status;
    if (mapped.bytes.size || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) ||
        !status.st_size) {
        const bool ok = file_take(fd, path, file, error);
        close(fd);
        return ok;
    }
    const void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED) {
        error_write(error, "cannot map %s: %m", path);
        close(fd);
        return false;
    }
    *file = (struct file){span_of(data, (size_t)status.st_size), true};
    mapped.bytes = file->bytes;
    mapped.fd = fd;
    mapped.status = status;
    mapped.faulted = false;
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              &mapped.before);
    return true;
}

void mapping_close(struct file *file)
{
    if (file->mapped && file->bytes.data == mapped.bytes.data) {
        sigaction(SIGBUS, &mapped.before, NULL);
        close(mapped.fd);
        mapped.bytes = (struct span){0};
    }
    file_close(file);
}

bool mapping_has_changed(void)
{
    return mapped.bytes.size && (mapped.faulted || file_has_changed(mapped.fd, &mapped.status));
}
