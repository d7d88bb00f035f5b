#include "hooks/variables.h"

#include <dlfcn.h>
#include <errno.h>

#include "hooks/hook.h"
#include "shim/journal/journal.h"
#include "shim/system/dynamic.h"
#include "shim/system/objects.h"

struct survey {
    uint64_t loads; /* how many objects the process has ever loaded */
    bool found;
    int failure; /* an errno */
    struct {
        uint32_t hash;
        bool is_global;
        void *variable; /* the global one, or else the first */
    } names[HOOK_COUNT];
};

/* The count of loads at which nothing was left to do. */
static _Atomic uint64_t clean_at;

static int find_variables(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct survey *survey = context;
    if (object->dlpi_adds == clean_at)
        return 1;
    survey->loads = object->dlpi_adds;
    const struct dynamic dynamic = dynamic_of(object);
    for (size_t row = 0; row < HOOK_COUNT; row++) {
        __typeof__(*survey->names) *name = &survey->names[row];
        if (!name->hash)
            name->hash = dynamic_hash(hooks[row].symbol);
        if (!name->variable)
            name->variable = dynamic_variable(&dynamic, hooks[row].symbol, name->hash);
        survey->found = survey->found || name->variable;
    }
    return 0;
}

/* dlsym() also waits for any other thread to finish relocating an object that we saw. */
static void find_globals(struct survey *survey)
{
    for (size_t row = 0; row < HOOK_COUNT; row++) {
        void *next =
            survey->names[row].variable ? hook_libc_dlsym(RTLD_NEXT, hooks[row].symbol) : NULL;
        Dl_info where;
        const ElfW(Sym) *symbol = NULL;
        if (next && dladdr1(next, &where, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
            ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT) {
            survey->names[row].variable = next;
            survey->names[row].is_global = true;
        }
    }
    dlerror();
}

/*
 * As the loader would have bound them without us: to the global one before the object's own. The
 * loader's list is locked meanwhile, so no two threads change a page's protection at once.
 */
static int rebind(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct survey *survey = context;
    const struct dynamic dynamic = dynamic_of(object);
    for (size_t i = 0; i < dynamic.relocation_count; i++) {
        void **reference = dynamic_variable_reference(&dynamic, i);
        const struct hook *hook = reference ? hook_of_stub(*reference) : NULL;
        if (!hook)
            continue;
        const __typeof__(*survey->names) name = survey->names[hook - hooks];
        void *own = name.is_global ? NULL : dynamic_variable(&dynamic, hook->symbol, name.hash);
        if (name.variable && !dynamic_rebind(&dynamic, reference, own ? own : name.variable))
            survey->failure = errno;
    }
    return 0;
}

void variables_restore(void)
{
    const int saved_errno = errno;
    struct survey survey = {0};
    objects_each(find_variables, &survey);
    if (survey.found) {
        find_globals(&survey);
        objects_each(rebind, &survey);
    }
    if (survey.loads)
        clean_at = survey.loads;
    if (survey.failure)
        journal_trouble("a library's variables are named after CUDA functions and are bound to "
                        "cuvet's (%s); it may crash unless built with -Wl,-Bsymbolic",
                        strerror(survey.failure));
    errno = saved_errno;
}
