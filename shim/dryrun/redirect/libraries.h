/* Loads the stand-ins of NVIDIA's libraries, but only into a process that has loaded one of those.
 */
#pragma once

#include "shim/common/system/objects.h"

/* If the object is a library with a stand-in, has that take over its functions. */
void libraries_redirect(const struct loaded_object *object);
