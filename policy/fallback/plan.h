/* Decides the output's .target and .version, and what becomes of each form. */
#pragma once

#include "policy/code/ptx/index.h"
#include "policy/fallback/request.h"

struct plan {
    struct code_target target, source_target;
    int32_t version, source_version;
    bool force;
};

enum fate {
    FATE_KEEP,
    FATE_LOWER,
    FATE_REFUSE
};

bool plan_make(const struct ptx_index *index, const struct fallback_request *request,
               struct plan *plan, struct error *error);

enum fate plan_fate(const struct plan *plan, const struct ptx_form *form);
