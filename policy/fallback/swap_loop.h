/* One atomic update of one word, by a native instruction or by a compare-and-swap loop. */
#pragma once

#include "policy/fallback/emit.h"

struct update {
    struct modifier_text operation; /* ".add" */
    struct modifier_text type;      /* of the word: ".f64", ".bf16x2" */
    int bits;
    enum atomic_space space;
    enum atomic_scope scope;
    enum ptx_order order; /* the caller writes the thread's own fences */
    bool returns;
};

/*
 * Applies #value to the word at #address, relaxed, and sets #old if the update `returns`. A swap
 * expects #value and stores #second. The caller declares them all, as wide as the word.
 */
void emit_update(struct emitter *emitter, const struct update *update);

/* Whether the target has the update as one instruction. */
bool update_is_native(const struct update *update, int32_t arch, bool force);
