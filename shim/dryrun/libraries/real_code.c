#include "shim/dryrun/libraries/real_code.h"

#include <stdlib.h>
#include <string.h>

#include "policy/rules/code.h"
#include "shim/common/binary/elf_copy.h"
#include "shim/common/driver/standin.h"
#include "shim/common/system/path.h"
#include "shim/dryrun/libraries/report.h"

enum {
    MOST_DEVICES = 64
};

/* libcudnn.so itself only loads its parts. That for plain operations has code for every device. */
static void path_of_code(const struct loaded_library *library, struct text *path)
{
    if (library->id != LIBRARY_CUDNN) {
        text_puts(path, library->path);
        return;
    }
    const char *version = strstr(library->soname, ".so");
    path_folder_of(path, library->path);
    text_printf(path, "/libcudnn_ops%s%s", strstr(library->soname, ".so.8") ? "_infer" : "",
                version ? version : "");
}

/*
 * A library has many modules for single architectures, and chooses among them. So the module that
 * fits best speaks for it, and of those that do not fit, the one with the most images.
 */
static bool judge_file(struct elf_copy *copy, const struct device *device,
                       struct verdicts *verdicts)
{
    struct host_file file;
    struct host_find find;
    enum choice_outcome best = CHOICE_NONE;
    size_t most_images = 0;
    if (!elf_copy_walk(copy, &file, NULL))
        return false;
    for (enum host_step step;
         best != CHOICE_CUBIN && (step = elf_copy_next(copy, &file, &find)) != HOST_END;) {
        if (step != HOST_MODULE)
            continue;
        const enum choice_outcome outcome = image_choose(&find.module, device).outcome;
        if (outcome < best || (outcome == best && find.module.count > most_images)) {
            best = outcome;
            most_images = find.module.count;
            verdicts->count = 0;
            code_judge_module(device, &find.module, false, verdicts);
        }
        module_close(&find.module);
    }
    return !elf_copy_has_changed(copy);
}

enum outcome real_code_judge(const struct call *call, CUdevice device)
{
    static _Atomic(const struct loaded_library *) passed[LIBRARY_COUNT][MOST_DEVICES];
    const struct loaded_library *library = call->export->library;
    const struct device *profile = cuvet_dry_run_device(device);
    if (!profile || device >= MOST_DEVICES || passed[library->id][device] == library)
        return DONE;

    struct verdicts *verdicts = calloc(1, sizeof *verdicts); /* the caller's stack may be small */
    if (!verdicts)
        return NO_MEMORY;
    struct text path = {0};
    struct elf_copy copy;
    path_of_code(library, &path);
    if (!elf_copy_open(text_string(&path), &copy, NULL) || !judge_file(&copy, profile, verdicts)) {
        verdicts->count = 0;
        verdicts_add_unknown(verdicts, RULE_NO_KERNEL_IMAGE, "the library's own code");
    }
    /* The rules' fixes are for those who can rebuild the code. */
    for (size_t i = 0; i < verdicts->count; i++) {
        verdict_say(&verdicts->items[i], " (%s)", text_string(&path));
        verdicts->items[i].fix[0] = '\0';
        verdict_fix(&verdicts->items[i], "install a build of %s that has code for sm_%d",
                    library_name(library->id), profile->arch);
    }
    elf_copy_close(&copy);
    text_close(&path);

    report_verdicts(call, device, verdicts);
    const bool has_code = !verdicts_status(verdicts);
    free(verdicts);
    if (has_code)
        passed[library->id][device] = library;
    return has_code ? DONE : NO_CODE;
}
