/* Reads all the PTX in a library. Prints each fault or error, and then what it read. */
#include <stdio.h>

#include "policy/code/common/image.h"
#include "policy/code/host_file.h"
#include "policy/code/image_read.h"
#include "shim/common/system/file.h"

struct totals {
    size_t texts, kernels, with_atomics;
};

static void survey(const struct code_entry *entry, struct totals *totals)
{
    struct code_image image;
    struct error error;
    if (!image_read(entry, READ_BEHAVIOUR | READ_VARIABLES, &image, &error)) {
        puts(error.message);
        return;
    }
    totals->texts++;
    for (size_t i = 0; i < image.kernel_count; i++) {
        const struct kernel_behaviour *behaviour = &image.kernels[i].behaviour;
        totals->kernels++;
        totals->with_atomics += behaviour->atomic_count > 0;
        if (behaviour->local_atomic_line || behaviour->float_cas_line)
            printf("a fault in %s\n", image.kernels[i].symbol);
    }
    image_close(&image);
}

int main(int count, char **arguments)
{
    struct file file;
    struct host_file host;
    struct host_find find;
    struct error error = {"usage: ptx_survey LIBRARY"};
    struct totals totals = {0};
    if (count != 2 || !file_open(arguments[1], &file, &error) ||
        !host_open(file.bytes, &host, &error)) {
        puts(error.message);
        return 2;
    }
    for (enum host_step step; (step = host_next(&host, &find, &error)) != HOST_END;) {
        if (step != HOST_MODULE)
            continue;
        for (size_t i = 0; i < find.module.count && find.place != PLACE_DATA; i++) {
            if (find.module.entries[i].kind == CODE_PTX)
                survey(&find.module.entries[i], &totals);
        }
        module_close(&find.module);
    }
    file_close(&file);
    printf("%zu texts, %zu kernels, %zu with atomics\n", totals.texts, totals.kernels,
           totals.with_atomics);
    return 0;
}
