#include "shim/common/system/objects.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "shim/common/system/path.h"

static atomic_int walking;
static atomic_int forking;

/* Bounded, so that no order of fork handlers and locks can make it a deadlock. */
static void wait_for_zero(const atomic_int *count)
{
    for (int tries = 0; tries < 2000 && *count > 0; tries++)
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
}

static void before_fork(void)
{
    forking++;
    wait_for_zero(&walking);
}

static void in_parent(void)
{
    forking--;
}

static void in_child(void)
{
    forking = walking = 0;
}

static void watch_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

int objects_each(int (*visit)(struct dl_phdr_info *object, size_t size, void *context),
                 void *context)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    walking++;
    if (forking > 0) {
        walking--;
        wait_for_zero(&forking);
        walking++;
    }
    const int result = dl_iterate_phdr(visit, context);
    walking--;
    return result;
}

static int name_ends_with(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    const char *ending = *(const char **)context;
    const size_t length = strlen(object->dlpi_name);
    return length >= strlen(ending) && !strcmp(object->dlpi_name + length - strlen(ending), ending);
}

bool objects_have(const char *ending)
{
    return objects_each(name_ends_with, &ending);
}

struct search {
    uintptr_t address;
    struct loaded_object *found;
};

static int holds_address(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    const struct search *search = context;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            search->address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            *search->found = (struct loaded_object){object->dlpi_name, object->dlpi_addr,
                                                    object->dlpi_phdr, object->dlpi_phnum};
            return 1;
        }
    }
    return 0;
}

bool object_at(uintptr_t address, struct loaded_object *object)
{
    return objects_each(holds_address, &(struct search){address, object});
}

void object_path(struct text *out, const struct loaded_object *object)
{
    if (*object->name)
        text_puts(out, object->name);
    else if (!path_of_program(out))
        text_puts(out, program_invocation_name);
}
