/*
 * What makes two findings the same fault: for --baseline, for folding the logs of many processes
 * and as the SARIF fingerprint. It is each finding's `id` in a JSON Lines log.
 *
 * It is made of the rule, the device's name, the kernel's demangled name (with no kernel, the api),
 * the object's file name and, for `unchecked`, the message. It leaves out what changes with a
 * rebuild, a host, a rank or an install path: folders, library and Python versions in file names,
 * the hashes and architecture lists that nvcc and CUB put into names, launch shapes, numbers, call
 * sites and the severity.
 */
#pragma once

#include "shim/common/record/finding.h"

/*
 * Demangles `symbol` if `kernel` is NULL. A finding that is read back from a log has the identity
 * that it was written with. Returns 0, which is no finding's, if memory ran out.
 */
uint64_t identity_of(const struct finding *finding);

/*
 * Triton compiles one kernel name with many tile sizes, and each that is too large is a fault of
 * its own. For those this is the shared memory size, and is part of the identity. For all else it
 * is 0.
 */
uint64_t identity_variant(const struct finding *finding);

/* As a log spells it: 16 lower-case hex digits. */
struct identity_name {
    char text[17];
};

struct identity_name identity_name(uint64_t identity);

/* False unless the string starts with exactly those 16 digits. */
bool identity_parse(const char *name, uint64_t *identity);
