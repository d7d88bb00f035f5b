#include "shim/cli/common/unnamed_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

const char *unnamed_file_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

int unnamed_file_open(void)
{
    /* O_EXCL: it can never be given a name. */
    const int fd = open(unnamed_file_folder(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    return fd >= 0 ? fd : memfd_create("cuvet", MFD_CLOEXEC);
}
