/*
 * Lets a program or library with its own copy of NVIDIA's runtime run dry. That runtime cannot
 * start without the driver's private tables, so it is never entered: before the object's
 * constructors run, each public function is overwritten, in memory only, with a jump to where a
 * call of the shared runtime would go.
 */
#pragma once

/*
 * The code at `caller` has asked for a private table. If that means that some calls go unchecked,
 * tells the user why, once for each object.
 */
void redirect_explain(const void *caller);
