/* What an opcode means: which GPUs and PTX versions have it, and how it can be lowered. */
#pragma once

#include "policy/code/common/image.h"
#include "policy/code/ptx/opcode.h"

enum {
    PTX_OLDEST_ARCH = 50,   /* the architecture given to a form that every target has */
    PTX_OLDEST_VERSION = 63 /* the PTX version given to such a form */
};

/* Forms that no opcode or directive shows. */
#define PTX_SPARSE_TEXTURE "a texture fetch that tests residency"
#define PTX_LARGE_PARAMETERS "a parameter list over 4 KiB"
#define PTX_LARGE_SHARED "static shared memory over 48 KiB"

/* Which part of the rewriter expresses a form on targets that lack it. */
enum ptx_lowering {
    LOWER_NEVER,
    LOWER_ATOMIC,
    LOWER_ACCESS,
    LOWER_FENCE,
    LOWER_HINT,
    LOWER_POLICY,
    LOWER_HALF_MATH,
    LOWER_HALF_COMPARE,
    LOWER_HALF_CONVERT,
    LOWER_MIN_MAX,
    LOWER_FLOAT_PAIR,
    LOWER_WARP_REDUCE,
    LOWER_ELECT,
    LOWER_MATCH,
    LOWER_DOT_PRODUCT,
    LOWER_MATRIX_PRODUCT,
    LOWER_FP8,
    LOWER_ASYNC_COPY,
    LOWER_WITH_LOCK
};

enum ptx_order {
    ORDER_RELAXED = 0,
    ORDER_ACQUIRE = 1,
    ORDER_RELEASE = 2,
    ORDER_ACQ_REL = ORDER_ACQUIRE | ORDER_RELEASE
};

enum ptx_order ptx_order_of(const struct ptx_opcode *opcode);
enum atomic_scope ptx_scope_of(const struct ptx_opcode *opcode); /* the device if none is named */
enum atomic_space ptx_space_of(const struct ptx_opcode *opcode);

/* What an instruction does, as far as the analyses need to know. */
enum ptx_op_class {
    OP_COMPUTE,
    OP_ATOMIC,      /* atom or red */
    OP_STORE,       /* to memory that may outlive the thread */
    OP_SIDE_EFFECT, /* changes such memory in another way, or may */
    OP_USES_NAME,   /* can name a function, a variable or a special register */
    OP_TEXTURE,
    OP_CALL
};

struct ptx_form {
    struct ptx_opcode opcode;
    int32_t min_arch;
    int32_t min_version;
    bool arch_specific;
    enum ptx_lowering lowering;
    int32_t fallback_arch,
        fallback_version; /* the least that it needs, once lowered if it can be */
    enum ptx_op_class op_class;
    bool is_fp64;
    bool is_trap;
    bool may_poll; /* it can read what another block has stored since the kernel began */
};

/*
 * A form that the tables lack is taken to need the `target` and `version` of the text that it is
 * in, and is never lowered.
 */
void ptx_classify(struct ptx_form *form, size_t operand_count, struct code_target target,
                  int32_t version);

/* Whether a name is a special register that not every target has. */
bool ptx_is_new_register(struct span name);

/* For a form of OP_ATOMIC. */
struct atomic_use ptx_atomic_use(const struct ptx_form *form);
