/* Why CUDA did not start: init-failed and driver-too-old. Only the first reason is logged. */
#pragma once

#include "policy/base/base.h"

/* `status` is cuInit's. */
void init_failure_log(const char *api, int32_t status);

/* A runtime of this CUDA version (12000) has found the driver too old, or missing. */
void init_failure_log_for_runtime(const char *api, int32_t runtime_version);
