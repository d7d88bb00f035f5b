#include "policy/code/sass_atomic.h"

#include <stdio.h>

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
    MULTIMEM,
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
    OPCODE_SHARED_COUNTING = 0xf8c,
    BASELINE_ARCH = 50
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
    {0x9a4, MULTIMEM, SPACE_GLOBAL, UNDECODED},
    {0x9a5, MULTIMEM, SPACE_GLOBAL, UNDECODED},
    {0x3bb, BULK, SPACE_GENERIC, UNDECODED},
    {0x3b6, BULK_TENSOR, SPACE_GLOBAL, UNDECODED},
    {0x3a0, SURFACE, SPACE_GLOBAL, UNDECODED},
    {0xf9f, SURFACE, SPACE_GLOBAL, UNDECODED},
};

static const struct {
    const char *name;
    int32_t first_encoded; /* on earlier architectures the opcode means something else */
    int32_t min_arch;
    bool has_scope;
} families[] = {
    [ATOM] = {"atom", 0, BASELINE_ARCH, true},
    [RED] = {"red", 0, BASELINE_ARCH, true},
    [RED_ASYNC] = {"red.async", 100, 100, true},
    [RED_ASYNC_CLUSTER] = {"red.async.cluster", 90, 90, false},
    [MULTIMEM] = {"multimem.ld_reduce", 90, 90, true},
    [BULK] = {"cp.reduce.async.bulk", 90, 90, false},
    [BULK_TENSOR] = {"cp.reduce.async.bulk.tensor", 90, 90, false},
    [SURFACE] = {"sured", 0, BASELINE_ARCH, false},
};

static const struct {
    const char *name;
    const char *bits; /* for operations that take no arithmetic type */
    int32_t min_arch;
} types[] = {
    [UNTYPED] = {"", "", 0},
    [U32] = {".u32", ".b32", 0},
    [S32] = {".s32", ".b32", 0},
    [U64] = {".u64", ".b64", 0},
    [S64] = {".s64", ".b64", 0},
    [B128] = {".b128", ".b128", 90},
    [F32] = {".f32", "", 0},
    [F64] = {".f64", "", 60},
    [F16X2] = {".noftz.f16x2", "", 60},
    [F16X4] = {".noftz.v2.f16x2", "", 90},
    [F16X8] = {".noftz.v4.f16x2", "", 90},
    [BF16X2] = {".noftz.bf16x2", "", 90},
    [BF16X4] = {".noftz.v2.bf16x2", "", 90},
    [BF16X8] = {".noftz.v4.bf16x2", "", 90},
    [F32X2] = {".v2.f32", "", 90},
    [F32X4] = {".v4.f32", "", 90},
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
    if (arch < families[encoding->family].first_encoded ||
        (arch < 90 && encoding->operands == FLOAT) || sass_is_barrier_arrival(instruction))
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

struct atomic_use sass_atomic_use(uint32_t form)
{
    static const char *const operations[] = {".add", ".min", ".max", ".inc",  ".dec",
                                             ".and", ".or",  ".xor", ".exch", ".cas"};
    static const char *const spaces[] = {
        [SPACE_GENERIC] = "", [SPACE_GLOBAL] = ".global", [SPACE_SHARED] = ".shared"};
    const uint32_t family = field_of(form, FIELD_FAMILY), type = field_of(form, FIELD_TYPE);
    const uint32_t operation = field_of(form, FIELD_OPERATION);
    /* has_fallback stays false: only PTX can be rewritten. */
    struct atomic_use use = {
        .scope = field_of(form, FIELD_SCOPE),
        .space = field_of(form, FIELD_SPACE),
        .min_arch = (int32_t)max64(families[family].min_arch, types[type].min_arch),
    };

    /* Device scope is PTX's default, and shared memory has no scope in machine code. */
    const char *scope = "";
    if (use.space != SPACE_SHARED && use.scope != SCOPE_DEVICE) {
        scope = use.scope == SCOPE_SYSTEM ? ".sys" : ".cta";
        use.min_arch = (int32_t)max64(use.min_arch, 60);
    }
    const char *type_name = operation >= AND ? types[type].bits : types[type].name;
    if (operation != ADD && (type == F16X2 || type == BF16X2)) {
        type_name = type == F16X2 ? ".noftz.v2.f16" : ".noftz.v2.bf16";
        use.min_arch = 90;
    }
    snprintf(use.form, sizeof use.form, "%s%s%s%s%s", families[family].name, scope,
             spaces[use.space], field_of(form, FIELD_DECODED) ? operations[operation] : "",
             type_name);
    return use;
}
