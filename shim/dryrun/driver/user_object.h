/* User objects: the program's own resources, kept alive by the graphs that use them. */
#pragma once

#include "shim/dryrun/driver/object.h"

/* Gives a graph's clone the references that the graph holds. */
CUresult user_objects_copy(struct object *clone, const struct object *graph);
