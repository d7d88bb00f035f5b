/* File names. Nothing here looks at the file itself. */
#pragma once

#include "policy/base/text.h"

/* What follows the last slash. */
const char *path_base(const char *path);

/* Appends the working folder and a slash; nothing if it has been deleted. */
void path_working_folder(struct text *out);

/* Appends the folder that holds `path`, made absolute, and a slash. */
void path_folder_of(struct text *out, const char *path);

/* Appends the path of the running program, with links resolved. False without /proc. */
bool path_of_program(struct text *out);
