/* The calls that encode a tensor map. device_call_after() follows. */
#pragma once

#include "policy/rules/tensor_map.h"
#include "shim/preload/calls/device_call.h"

struct tensor_map_call {
    struct device_call common;
    struct tensor_map map;
};

enum answer tensor_map_before(struct tensor_map_call *call);
