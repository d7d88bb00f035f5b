/* Finds what there is to audit: in files, in folders and in archives. */
#pragma once

#include "shim/cli/audit/examiner.h"

/* `paths` ends in NULL. A file that several paths or links lead to is audited once. */
void inputs_audit(struct examiner *examiner, char *const *paths);
