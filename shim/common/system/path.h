/* File names. Nothing here opens a file. */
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

/* Whether it leads to whatever is open on a descriptor, as /dev/stdout does. */
bool path_names_descriptor(const char *path);

/*
 * Fills an empty text with the absolute path that opening `path` would write to: the file need not
 * exist, but its folder must. Stops at a link to a descriptor. Sets errno if it fails.
 */
bool path_follow_links(struct text *out, const char *path);
