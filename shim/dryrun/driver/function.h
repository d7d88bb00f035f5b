/* A kernel's attributes: those of its image, and those that the program has set. */
#pragma once

#include "shim/dryrun/driver/library.h"

/* What launches are judged by. Of a kernel that has only PTX, some facts are UNKNOWN. */
struct kernel_facts program_facts(const struct program *program);

/* The same with placeholders for those, for answering queries. */
struct kernel_facts program_shown_facts(const struct program *program);

/* Changes whenever an attribute of any kernel is set. Never 0. */
uint64_t settings_epoch(void);
