/* Conversions to and from pairs of 8-bit floats, with the bits that the native ones give. */
#include "policy/fallback/emit.h"

struct format {
    int fraction_bits, bias;
    uint32_t largest; /* as the bits of an f32 */
};

static const struct format e4m3 = {3, 7, 0x43e00000}, e5m2 = {2, 15, 0x47600000};

/* Sets `byte` from the f32 in #wide, rounding to nearest even and saturating. */
static void narrow(struct emitter *emitter, const struct format *format, const char *byte)
{
    const int dropped = 23 - format->fraction_bits;
    const int least_normal = (128 - format->bias) << 23;
    /* The last bit of this number is worth one subnormal step, so adding it does the rounding. */
    const int rounder = least_normal + (dropped << 23);
    emit(emitter,
         "and.b32 #size, #wide, 0x7fffffff; min.u32 #size, #size, %u;"
         "bfe.u32 #normal, #size, %d, 1; add.u32 #normal, #normal, #size;"
         "add.s32 #normal, #normal, %d; shr.u32 #normal, #normal, %d;",
         format->largest, dropped, (1 << (dropped - 1)) - 1 - ((127 - format->bias) << 23),
         dropped);
    emit(emitter,
         "add.rn.f32 #tiny, #size, 0f%08X; sub.u32 #tiny, #tiny, %d;"
         "setp.lt.u32 #p, #size, %d; selp.b32 %s, #tiny, #normal, #p; setp.lt.s32 #p, #wide, 0;",
         (unsigned)rounder, rounder, least_normal, byte);
    if (ptx_has(emitter->opcode, "relu"))
        emit(emitter, "@#p mov.b32 %s, 0;", byte);
    else
        emit(emitter, "@#p or.b32 %s, %s, 0x80;", byte, byte);
    emit(emitter, "setp.nan.f32 #p, #wide, #wide; @#p mov.b32 %s, 0x7f;", byte);
}

static void to_bytes(struct emitter *emitter, const struct format *format)
{
    const bool from_halves = ptx_has(emitter->opcode, "f16x2");
    emit(emitter, ".reg .b32 #wide, #size, #normal, #tiny, #low, #high;");
    if (from_halves)
        emit(emitter, "mov.b32 {#half0, #half1}, $1;");
    emit(emitter, "%s", from_halves ? "cvt.f32.f16 #wide, #half1;" : "mov.f32 #wide, $1;");
    narrow(emitter, format, "#high");
    emit(emitter, "%s", from_halves ? "cvt.f32.f16 #wide, #half0;" : "mov.f32 #wide, $2;");
    narrow(emitter, format, "#low");
    emit(emitter, "bfi.b32 #low, #high, #low, 8, 8; cvt.u16.u32 $0, #low;");
}

/* e5m2 is the upper byte of an f16. So is e4m3, if it is moved down a bit and then scaled. */
static void to_half(struct emitter *emitter, const struct format *format, const char *half)
{
    emit(emitter, "and.b16 #size, %s, 0x7f00; setp.gt.u16 #p, #size, %d;", half,
         format == &e4m3 ? 0x7e00 : 0x7c00);
    if (format == &e4m3)
        emit(emitter,
             "shr.s16 %s, %s, 1; and.b16 %s, %s, 0xbfff; cvt.f32.f16 #wide, %s;"
             "mul.rn.f32 #wide, #wide, 0f43800000; cvt.rn.f16.f32 %s, #wide;",
             half, half, half, half, half, half);
    if (ptx_has(emitter->opcode, "relu"))
        emit(emitter, "max.s16 %s, %s, 0;", half, half);
    emit(emitter, "@#p mov.b16 %s, 0x7fff;", half);
}

static void to_halves(struct emitter *emitter, const struct format *format)
{
    emit(emitter, ".reg .b16 #size; .reg .b32 #wide; cvt.u16.u16 #size, $1;"
                  "shl.b16 #half0, #size, 8; and.b16 #half1, #size, 0xff00;");
    to_half(emitter, format, "#half0");
    to_half(emitter, format, "#half1");
    emit(emitter, "mov.b32 $0, {#half0, #half1};");
}

bool lower_fp8(struct emitter *emitter)
{
    const struct ptx_opcode *opcode = emitter->opcode;
    const struct format *format = ptx_has(opcode, "e4m3x2") ? &e4m3 : &e5m2;
    if (emitter->statement->operand_count != 2U + ptx_has(opcode, "f32"))
        return false;
    emit_open(emitter);
    emit(emitter, ".reg .b16 #half<2>; .reg .pred #p;");
    if (ptx_has(opcode, "satfinite"))
        to_bytes(emitter, format);
    else
        to_halves(emitter, format);
    emit_close(emitter);
    return true;
}
