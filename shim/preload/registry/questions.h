/*
 * What each program or library has asked about its device: the evidence that its calls follow the
 * device. It is kept only under --target and --simulate. `caller` is an address in the asker.
 */
#pragma once

#include <cuda.h>

#include "policy/rules/adaptation.h"

bool questions_are_kept(void);

/* From the driver, or from a shared runtime, whose attributes have the driver's numbers. */
void questions_note_attribute(const void *caller, int32_t attribute);
void questions_note_properties(const void *caller);

/* `asked` is a set of enum question. */
void questions_note_kernel(const void *handle, uint32_t asked);

void questions_note_free_memory(const void *caller, uint64_t bytes);

/* The last such answer, or 0. */
uint64_t questions_free_memory(void);

/* `object` is from object_names.h, or NULL. */
uint32_t questions_of(const char *object);

/* It has used the shared memory limit as it is, so asking for that explains no other size. */
void questions_settle_shared_memory(const char *object);
