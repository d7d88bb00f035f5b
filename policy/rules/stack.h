/* The stack that a driver sets aside for every thread that a device can hold. */
#pragma once

#include "policy/device/device.h"
#include "policy/rules/rule.h"

enum {
    DEFAULT_STACK = 1024
};

enum stack_source {
    STACK_OF_KERNEL, /* a launch raises the stack limit to the kernel's frame */
    STACK_LIMIT      /* cudaLimitStackSize */
};

/* The device memory that stacks of this size take, or UNKNOWN. */
int64_t stack_reservation(const struct device *device, int64_t bytes);

/*
 * `available` is the free memory, with that of the present stacks, which the driver gives back
 * first. With UNKNOWN, the stacks are held against all of the device's memory.
 */
void stack_judge(const struct device *device, enum stack_source source, uint64_t bytes,
                 int64_t available, struct verdicts *verdicts);
