/* The table of options, and how each reads its value. */
#pragma once

#include "shim/common/options/options.h"

enum option_kind {
    KIND_FLAG,
    KIND_CHOICE,
    KIND_STATUS,
    KIND_SECONDS,
    KIND_INDEX,
    KIND_PATH,
    KIND_LOG,     /* a path with placeholders */
    KIND_LIBRARY, /* a path, or a bare name for the loader to find */
    KIND_DEVICE,
    /* From here on, an option may be given more than once. */
    KIND_DEVICES,
    KIND_INPUTS,
    KIND_GLOBS,
    KIND_WORDS,
    KIND_REPAIRS,
    KIND_SEVERITIES,
    KIND_SUBSTITUTION
};

struct option_row {
    const char *name;
    enum option_kind kind;
    size_t offset;     /* in struct options */
    uint32_t commands; /* bit 1 << enum command_id for each that takes it */
    const char *value; /* as help shows it; empty for a flag */
    const char *help;
};

extern const struct option_row option_rows[OPTION_COUNT];
extern const char *const command_names[COMMAND_COUNT];

static inline bool option_is_for(enum option_id id, enum command_id command)
{
    return option_rows[id].commands >> command & 1;
}

/* What help shows for the value: only `audit` and `report` write every format. */
const char *option_value_for(enum option_id id, enum command_id command);

/* The one-letter flag, or 0. */
char option_letter(enum option_id id);

void options_default(struct options *options, enum command_id command);

/*
 * Reads one value; NULL means yes for a flag. A relative path starts from `folder`, which is empty
 * or ends in a slash. On failure the option keeps what it had, except that a list gains its valid
 * items.
 */
bool option_set(struct options *options, enum option_id id, const char *value, const char *folder,
                struct error *error);

/* Back to the default. */
void option_reset(struct options *options, enum option_id id);

/* Appends a DEVICE that means the same from any folder; a built-in name stays as it is. */
void option_device_from(struct text *out, const char *name, const char *folder);

/* Appends the path of the profile that a DEVICE names; nothing for a built-in one. */
void option_device_path(struct text *out, const char *name);

/* Whether the name is that of a file, ignoring any "@branch". */
bool option_device_is_file(const char *name);

/* Adds each DEVICE of "t4,l4", "7.5;8.6+PTX", "7.5 8.0" or "Ampere". False if out of memory. */
bool option_device_items(const char *list, struct string_list *items);

void substitution_close(struct substitution *substitution);
