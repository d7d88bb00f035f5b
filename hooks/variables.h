/*
 * Libraries that load CUDA on demand, as with cuew, keep its functions in variables of the same
 * names. If they export those, the loader binds them to our stubs, and their first assignment would
 * crash. So the references are put back: at start-up, and whenever a CUDA name is looked up, which
 * comes before the assignment.
 */
#pragma once

void variables_restore(void);
