/* Temporary files that vanish with the process, however it ends. */
#pragma once

/* $TMPDIR, or /tmp. */
const char *unnamed_file_folder(void);

/* In that folder; in memory if none can be made there. -1, with errno, if that fails too. */
int unnamed_file_open(void);
