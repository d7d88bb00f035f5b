/* Names the launches that may have crashed or may hang, and what is known against them. */
#pragma once

#include "policy/rules/crash.h"
#include "shim/preload/cache/recent_launches.h"
#include "shim/preload/calls/judging.h"
#include "shim/preload/registry/loaded_module.h"

/* Keeps the calling thread's place, if this is the kernel's first launch. A warm one cannot. */
void suspects_note_site(struct loaded_kernel *kernel);

/* Keeps the kernels of a graph that was just made executable, or that updated one. */
void suspects_note_graph(const struct process_state *process, CUgraphExec executable,
                         CUgraph graph);

/* Owns all that `subject` and `in_flight` point to. */
struct suspects {
    struct subject subject; /* with a kernel if there is one suspect, or a likely cause */
    struct in_flight in_flight;
    struct suspect items[MOST_SUSPECTS];
    struct string_list strings;
};

/* `trait` is TRAIT_MAY_CRASH or TRAIT_MAY_HANG. NULL if memory ran out. It calls no driver. */
struct suspects *suspects_open(enum rule_trait trait);
void suspects_close(struct suspects *suspects);
