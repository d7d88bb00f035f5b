/* A temporary folder for one run. It is made on first use, since a run without one can exec. */
#pragma once

#include "policy/base/error.h"
#include "policy/base/text.h"
#include "shim/common/options/string_list.h"

/* The loader splits LD_PRELOAD at these, and has no quoting. The folder's path holds none. */
#define PRELOAD_SEPARATORS " :"

struct scratch {
    struct text folder;       /* empty until scratch_make() */
    struct string_list files; /* whoever makes a file in the folder adds its path here */
};

/* Does nothing if the folder is already made. */
bool scratch_make(struct scratch *scratch, struct error *error);

/* Removes the listed files and the folder. */
void scratch_remove(struct scratch *scratch);
