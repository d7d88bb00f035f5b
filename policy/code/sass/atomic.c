#include "policy/code/sass/atomic.h"

#include <stdio.h>

#include "policy/code/ptx/isa.h"

enum operation {
    ADD,
    MIN,
    MAX,
    INC,
    DEC,
    AND,
    OR,
    XOR,
    EXCH, /* so far, as the instructions number them */
    CAS,
    ENCODED_ARRIVE = EXCH + 1
};

enum type {
    UNTYPED,
    U32,
    S32,
    U64,
    S64,
    B128,
    F32,
    F64,
    F16X2,
    F16X4,
    F16X8,
    BF16X2,
    BF16X4,
    BF16X8,
    F32X2,
    F32X4
};

enum family {
    ATOM,
    RED,
    RED_ASYNC,
    RED_ASYNC_CLUSTER,
    BULK,
    BULK_TENSOR,
    SURFACE
};

enum operands {
    INTEGER, /* before sm_90, floats too */
    FLOAT,
    SWAP,
    UNDECODED
};

enum {
    OPCODE_SHARED_COUNTING = 0xf8c
};

static const struct encoding {
    uint16_t opcode;
    enum family family;
    enum atomic_space space;
    enum operands operands;
} encodings[] = {
    {0x38a, ATOM, SPACE_GENERIC, INTEGER},
    {0x98a, ATOM, SPACE_GENERIC, INTEGER},
    {0x38b, ATOM, SPACE_GENERIC, SWAP},
    {0x3a2, ATOM, SPACE_GENERIC, FLOAT},
    {0x9a2, ATOM, SPACE_GENERIC, FLOAT},
    {0x3a8, ATOM, SPACE_GLOBAL, INTEGER},
    {0x9a8, ATOM, SPACE_GLOBAL, INTEGER},
    {0x3a9, ATOM, SPACE_GLOBAL, SWAP},
    {0x3a3, ATOM, SPACE_GLOBAL, FLOAT},
    {0x9a3, ATOM, SPACE_GLOBAL, FLOAT},
    {0x98e, RED, SPACE_GLOBAL, INTEGER},
    {0x9a6, RED, SPACE_GLOBAL, FLOAT},
    {0x38c, ATOM, SPACE_SHARED, INTEGER},
    {0x98c, ATOM, SPACE_SHARED, INTEGER},
    {OPCODE_SHARED_COUNTING, ATOM, SPACE_SHARED, INTEGER},
    {0x38d, ATOM, SPACE_SHARED, SWAP},
    {0x58d, ATOM, SPACE_SHARED, SWAP},
    {0x378, RED_ASYNC, SPACE_GLOBAL, UNDECODED},
    {0xdbe, RED_ASYNC_CLUSTER, SPACE_SHARED, UNDECODED},
    {0x3bb, BULK, SPACE_GENERIC, UNDECODED},
    {0x3b6, BULK_TENSOR, SPACE_GLOBAL, UNDECODED},
    {0x3a0, SURFACE, SPACE_GLOBAL, UNDECODED},
    {0xf9f, SURFACE, SPACE_GLOBAL, UNDECODED},
};

static const struct {
    const char *name;
    int32_t min_arch; /* on earlier architectures the opcode means something else */
    bool has_scope;
} families[] = {
    [ATOM] = {"atom", PTX_OLDEST_ARCH, true},
    [RED] = {"red", PTX_OLDEST_ARCH, true},
    [RED_ASYNC] = {"red.async", 100, true},
    [RED_ASYNC_CLUSTER] = {"red.async.cluster", 90, false},
    [BULK] = {"cp.reduce.async.bulk", 90, false},
    [BULK_TENSOR] = {"cp.reduce.async.bulk.tensor", 90, false},
    [SURFACE] = {"sured", PTX_OLDEST_ARCH, false},
};

static const struct {
    const char *name;
    const char *other; /* for bitwise operations on integers, and for min and max of halves */
} types[] = {
    [UNTYPED] = {"", NULL},
    [U32] = {".u32", ".b32"},
    [S32] = {".s32", NULL},
    [U64] = {".u64", ".b64"},
    [S64] = {".s64", NULL},
    [B128] = {".b128", NULL},
    [F32] = {".f32", NULL},
    [F64] = {".f64", NULL},
    [F16X2] = {".noftz.f16x2", ".noftz.v2.f16"},
    [F16X4] = {".noftz.v2.f16x2", NULL},
    [F16X8] = {".noftz.v4.f16x2", NULL},
    [BF16X2] = {".noftz.bf16x2", ".noftz.v2.bf16"},
    [BF16X4] = {".noftz.v2.bf16x2", NULL},
    [BF16X8] = {".noftz.v4.bf16x2", NULL},
    [F32X2] = {".v2.f32", NULL},
    [F32X4] = {".v4.f32", NULL},
};

/* A form, packed four bits a field. */
enum field {
    FIELD_TYPE = 0,
    FIELD_OPERATION = 4,
    FIELD_SPACE = 8,
    FIELD_SCOPE = 12,
    FIELD_FAMILY = 16,
    FIELD_DECODED = 20,
    FIELD_PRESENT = 24
};

static uint32_t field_of(uint32_t form, enum field field)
{
    return (form >> field) & 15;
}

/* False where the instruction has none, which marks the shared branch of a generic atomic. */
static bool decode_scope(struct sass_instruction instruction, int32_t arch,
                         enum atomic_scope *scope)
{
    const uint32_t code = sass_bits(instruction, 77, 4);
    if (arch < 80)
        *scope = (code & 3) == 3 ? SCOPE_SYSTEM : (code & 3) == 2 ? SCOPE_DEVICE : SCOPE_BLOCK;
    else
        *scope = code >= 9 ? SCOPE_SYSTEM : code >= 6 ? SCOPE_DEVICE : SCOPE_BLOCK;
    return code != 0;
}

static enum type decode_type(struct sass_instruction instruction, int32_t arch,
                             enum operands operands)
{
    static const enum type early[8] = {U32, S32, U64, F32, F16X2, S64, F64};
    static const enum type integers[8] = {U32, S32, U64, S64, B128};
    static const enum type floats[16] = {F16X2, F16X4, F16X8, BF16X2, BF16X4, BF16X8, [9] = F32,
                                         F32X2, F32X4, F32,   F32X2,  F32X4,  F64};
    if (operands == FLOAT)
        return floats[sass_bits(instruction, 73, 4)];
    return (arch < 90 ? early : integers)[sass_bits(instruction, 73, 3)];
}

static uint32_t decode_operation(struct sass_instruction instruction,
                                 const struct encoding *encoding)
{
    if (encoding->operands == SWAP)
        return CAS;
    if (encoding->operands == FLOAT)
        return sass_bits(instruction, 88, 2);
    const uint32_t code = sass_bits(instruction, 87, encoding->family == RED ? 3 : 4);
    /* The others count the warp's lanes and add that, which is how an add of 1 is compiled. */
    return code <= EXCH ? code : ADD;
}

bool sass_is_barrier_arrival(struct sass_instruction instruction)
{
    return sass_opcode(instruction) == OPCODE_SHARED_COUNTING &&
           sass_bits(instruction, 87, 4) == ENCODED_ARRIVE;
}

uint32_t sass_atomic_form(struct sass_instruction instruction, int32_t arch)
{
    const struct encoding *encoding = encodings;
    while (encoding->opcode != sass_opcode(instruction))
        if (++encoding == encodings + COUNT_OF(encodings))
            return 0;
    if (arch < families[encoding->family].min_arch || (arch < 90 && encoding->operands == FLOAT) ||
        sass_is_barrier_arrival(instruction))
        return 0;

    enum atomic_space space = encoding->space;
    enum atomic_scope scope = SCOPE_DEVICE;
    if (encoding->family == RED_ASYNC_CLUSTER) {
        scope = SCOPE_CLUSTER;
    } else if (space == SPACE_SHARED ||
               (families[encoding->family].has_scope && !decode_scope(instruction, arch, &scope) &&
                space == SPACE_GENERIC)) {
        space = SPACE_SHARED;
        scope = SCOPE_BLOCK;
    }
    uint32_t form = 1U << FIELD_PRESENT | encoding->family << FIELD_FAMILY | scope << FIELD_SCOPE |
                    space << FIELD_SPACE;
    if (encoding->operands == UNDECODED)
        return form;
    const uint32_t operation = decode_operation(instruction, encoding);
    enum type type = decode_type(instruction, arch, encoding->operands);
    if ((operation == ADD || operation >= AND) && (type == S32 || type == S64))
        type = type == S32 ? U32 : U64; /* the sign makes no difference */
    return form | 1U << FIELD_DECODED | operation << FIELD_OPERATION | type << FIELD_TYPE;
}

struct atomic_use sass_atomic_use(uint32_t form, int32_t arch)
{
    static const char *const operations[] = {".add", ".min", ".max", ".inc",  ".dec",
                                             ".and", ".or",  ".xor", ".exch", ".cas"};
    static const char *const spaces[] = {
        [SPACE_GENERIC] = "", [SPACE_GLOBAL] = ".global", [SPACE_SHARED] = ".shared"};
    const uint32_t family = field_of(form, FIELD_FAMILY), type = field_of(form, FIELD_TYPE);
    const uint32_t operation = field_of(form, FIELD_OPERATION);
    const bool is_decoded = field_of(form, FIELD_DECODED);
    struct atomic_use use = {
        .scope = field_of(form, FIELD_SCOPE),
        .space = field_of(form, FIELD_SPACE),
        .min_arch = families[family].min_arch,
    };

    /* Device scope is PTX's default, and shared memory has no scope in machine code. */
    const char *scope = "";
    if (use.space != SPACE_SHARED && use.scope != SCOPE_DEVICE)
        scope = use.scope == SCOPE_SYSTEM ? ".sys" : ".cta";
    const bool is_other = types[type].other && operation >= (type >= F16X2 ? MIN : AND);
    snprintf(use.form, sizeof use.form, "%s%s%s%s%s", families[family].name, scope,
             spaces[use.space], is_decoded ? operations[operation] : "",
             is_other ? types[type].other : types[type].name);

    /* The PTX table says which GPUs have the form, and whether it can be lowered. */
    struct ptx_form as_ptx = {0};
    if (is_decoded && ptx_opcode_of(span_of(use.form, strlen(use.form)), &as_ptx.opcode)) {
        const size_t operand_count =
            2U + ptx_opcode_is(&as_ptx.opcode, "atom") + ptx_has(&as_ptx.opcode, "cas");
        ptx_classify(&as_ptx, operand_count, (struct code_target){arch, 0}, PTX_OLDEST_VERSION);
        use.min_arch = as_ptx.min_arch;
        use.has_fallback = ptx_atomic_use(&as_ptx).has_fallback;
        use.fallback_arch = as_ptx.fallback_arch;
    }
    return use;
}
