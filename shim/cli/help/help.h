/* What `cuvet` says about itself, on stdout. `commands` ends in a row with no `main`. */
#pragma once

#include "shim/cli/common/commands.h"

/* Fills lines from `indent` on, where the cursor already is. */
void help_wrapped(const char *words, int indent);

void help_overview(const struct command *commands);
void help_command(const struct command *command);

/* The manual page, in roff, and the shells' completion scripts. */
void help_manual(const struct command *commands);
void help_bash(const struct command *commands);
void help_zsh(const struct command *commands);
