/*
 * The kernels that a program registers with a shared runtime, for naming one whose launch the
 * runtime refuses before the driver sees it. Names are borrowed from the registering object.
 */
#pragma once

#include "shim/preload/base/call.h"

void registrations_open(const void *module, const void *fat_binary);
void registrations_add(const void *module, const void *stub, const char *symbol);

/* CUDA 13 launches by a handle that it gets for the host stub. */
void registrations_alias(const void *stub, const void *handle);

/* Returns the fat binary that it was opened with, or NULL. */
const void *registrations_close(const void *module);

/* The symbol of the call's kernel, or NULL. It lies in the object that holds the kernel. */
const char *registrations_symbol(const struct runtime_call *call);
