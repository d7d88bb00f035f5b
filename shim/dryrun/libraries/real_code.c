#include "shim/dryrun/libraries/real_code.h"

#include <string.h>

#include "policy/code/host_file.h"
#include "policy/rules/code.h"
#include "shim/common/driver/standin.h"
#include "shim/common/system/file.h"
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
static void judge_file(struct span bytes, const struct device *device, struct verdicts *verdicts)
{
    struct host_file file;
    struct host_find find;
    struct error error;
    enum choice_outcome best = CHOICE_NONE;
    size_t most_images = 0;
    if (!host_open(bytes, &file, &error))
        return;
    for (enum host_step step;
         best != CHOICE_CUBIN && (step = host_next(&file, &find, &error)) != HOST_END;) {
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
}

enum outcome real_code_judge(const struct call *call, CUdevice device)
{
    static _Atomic(const struct loaded_library *) passed[LIBRARY_COUNT][MOST_DEVICES];
    const struct loaded_library *library = call->export->library;
    const struct device *profile = cuvet_dry_run_device(device);
    if (!profile || device >= MOST_DEVICES || passed[library->id][device] == library)
        return DONE;

    struct text path = {0};
    struct file file = {0};
    struct error error;
    struct verdicts verdicts = {.count = 0};
    path_of_code(library, &path);
    if (file_open(text_string(&path), &file, &error))
        judge_file(file.bytes, profile, &verdicts);
    else
        verdicts_add_unknown(&verdicts, RULE_NO_KERNEL_IMAGE, "the library's own code");
    /* The rules' fixes are for those who can rebuild the code. */
    for (size_t i = 0; i < verdicts.count; i++) {
        verdict_say(&verdicts.items[i], " (%s)", text_string(&path));
        verdicts.items[i].fix[0] = '\0';
        verdict_fix(&verdicts.items[i], "install a build of %s that has code for sm_%d",
                    library_name(library->id), profile->arch);
    }
    file_close(&file);
    text_close(&path);

    report_verdicts(call, device, &verdicts);
    if (verdicts_status(&verdicts))
        return NO_CODE;
    passed[library->id][device] = library;
    return DONE;
}
