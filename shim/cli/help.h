/* What `cuvet` says about itself, on stdout. `commands` ends in a row with no `main`. */
#pragma once

#include "shim/cli/commands.h"

void help_overview(const struct command *commands);
void help_command(const struct command *command);

/* The manual page, in roff, and the shells' completion scripts. */
void help_manual(const struct command *commands);
void help_bash(const struct command *commands);
void help_zsh(const struct command *commands);
