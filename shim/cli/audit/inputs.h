/* Finds what there is to audit: in files, in folders and in archives. */
#pragma once

#include "shim/cli/audit/auditor.h"

/* `paths` ends in NULL. A file that several paths or links lead to is read once. */
void inputs_audit(struct auditor *auditor, char *const *paths);
