/* One line for each vector operation. The loops are plain enough for the compiler to vectorise. */
#include <math.h>
#include <string.h>

#include "shader/vector.h"

#define I16(x) ((int16_t)(x))
#define U16(x) ((x) & 0xffff)
#define I24(x) ((int64_t)sign_extend(x, 24))
#define U24(x) ((uint64_t)(x) & 0xffffff)
#define I32(x) ((int32_t)(x))
#define I64(x) ((int64_t)(x))
#define U64(x) ((uint64_t)(x))
#define LEAST(x, y) ((x) < (y) ? (x) : (y))
#define MOST(x, y) ((x) > (y) ? (x) : (y))
#define MEDIAN(x, y, z) MOST(LEAST(x, y), LEAST(MOST(x, y), z))

static inline float real(uint64_t bits)
{
    uint32_t word = (uint32_t)bits;
    float value;
    memcpy(&value, &word, sizeof value);
    return value;
}

static inline uint32_t bits_of(float value)
{
    uint32_t word;
    memcpy(&word, &value, sizeof word);
    return word;
}

static inline uint32_t fused(uint64_t a, uint64_t b, uint64_t c)
{
    return bits_of(fmaf(real(a), real(b), real(c)));
}

static inline uint64_t pair(uint64_t high, uint32_t low)
{
    return high << 32 | low;
}

static inline int64_t saturate(float value, double lowest, double highest)
{
    return isnan(value) ? 0 : (int64_t)fmax(lowest, fmin(highest, value));
}

static inline uint32_t permute(uint64_t bytes, uint32_t selectors)
{
    uint32_t result = 0;
    for (unsigned shift = 0; shift < 32; shift += 8) {
        uint32_t selector = selectors >> shift & 0xff;
        uint64_t byte = selector < 8    ? bytes >> selector * 8
                        : selector < 12 ? -(bytes >> ((selector - 8) * 16 + 15) & 1)
                                        : -U64(selector > 12);
        result |= (uint32_t)(byte & 0xff) << shift;
    }
    return result;
}

static inline uint32_t look_up(uint32_t a, uint32_t b, uint32_t c, unsigned table)
{
    uint32_t result = 0;
    for (unsigned row = 0; row < 8; row++)
        result |=
            -(table >> row & 1) & (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
}

static inline uint64_t signed_field(uint32_t value, uint32_t offset, uint32_t bits)
{
    return bits ? sign_extend(U64(I32(value) >> offset), bits) : 0;
}

/* X(number, name, form, type of a, b and c, result, flag) */
/* clang-format off */
#define PLAIN(X, number, name, result) X(number, name, 0, uint32_t, result, 0)
#define THREE(X, number, name, result) X(number, name, TERNARY, uint32_t, result, 0)
#define CARRY(X, number, name, form, result) \
    X(number, name, MASK_OUT | (form), uint64_t, result, (result) >> 32 & 1)
#define TEST(X, number, name, form, type, flag) \
    X(number, name, MASK_OUT | NO_TARGET | (form), type, 0, flag)
#define COMPARE(X, opcode, name, test) \
    TEST(X, 0xa0 + (opcode), cmp_##name##_i16, 0, uint32_t, I16(a) test I16(b)) \
    TEST(X, 0xa8 + (opcode), cmp_##name##_u16, 0, uint32_t, U16(a) test U16(b)) \
    TEST(X, 0xc0 + (opcode), cmp_##name##_i32, 0, uint32_t, I32(a) test I32(b)) \
    TEST(X, 0xc8 + (opcode), cmp_##name##_u32, 0, uint32_t, a test b) \
    TEST(X, 0xe0 + (opcode), cmp_##name##_i64, WIDE_A | WIDE_B, uint64_t, I64(a) test I64(b)) \
    TEST(X, 0xe8 + (opcode), cmp_##name##_u64, WIDE_A | WIDE_B, uint64_t, a test b)
#define COMPARE_REALS(X, opcode, name, opposite, flag) \
    TEST(X, 0x40 + (opcode), cmp_##name##_f32, 0, uint32_t, flag) \
    TEST(X, 0x4f - (opcode), cmp_##opposite##_f32, 0, uint32_t, !(flag))
#define OPERATIONS(X) \
    COMPARE(X, 1, lt, <) COMPARE(X, 2, eq, ==) COMPARE(X, 3, le, <=) \
    COMPARE(X, 4, gt, >) COMPARE(X, 5, ne, !=) COMPARE(X, 6, ge, >=) \
    COMPARE_REALS(X, 1, lt, nlt, real(a) < real(b)) \
    COMPARE_REALS(X, 2, eq, neq, real(a) == real(b)) \
    COMPARE_REALS(X, 3, le, nle, real(a) <= real(b)) \
    COMPARE_REALS(X, 4, gt, ngt, real(a) > real(b)) \
    COMPARE_REALS(X, 5, lg, nlg, islessgreater(real(a), real(b))) \
    COMPARE_REALS(X, 6, ge, nge, real(a) >= real(b)) \
    COMPARE_REALS(X, 7, o, u, !isunordered(real(a), real(b))) \
    X(VOP2 + 0, cndmask_b32, MASK_IN, uint32_t, c ? b : a, 0) \
    PLAIN(X, VOP2 + 1, add_f32, bits_of(real(a) + real(b))) \
    PLAIN(X, VOP2 + 2, sub_f32, bits_of(real(a) - real(b))) \
    PLAIN(X, VOP2 + 3, subrev_f32, bits_of(real(b) - real(a))) \
    PLAIN(X, VOP2 + 5, mul_f32, bits_of(real(a) * real(b))) \
    PLAIN(X, VOP2 + 6, mul_i32_i24, I24(a) * I24(b)) \
    PLAIN(X, VOP2 + 7, mul_hi_i32_i24, I24(a) * I24(b) >> 32) \
    PLAIN(X, VOP2 + 8, mul_u32_u24, U24(a) * U24(b)) \
    PLAIN(X, VOP2 + 9, mul_hi_u32_u24, U24(a) * U24(b) >> 32) \
    PLAIN(X, VOP2 + 10, min_f32, bits_of(fminf(real(a), real(b)))) \
    PLAIN(X, VOP2 + 11, max_f32, bits_of(fmaxf(real(a), real(b)))) \
    PLAIN(X, VOP2 + 12, min_i32, LEAST(I32(a), I32(b))) \
    PLAIN(X, VOP2 + 13, max_i32, MOST(I32(a), I32(b))) \
    PLAIN(X, VOP2 + 14, min_u32, LEAST(a, b)) \
    PLAIN(X, VOP2 + 15, max_u32, MOST(a, b)) \
    PLAIN(X, VOP2 + 16, lshrrev_b32, b >> (a & 31)) \
    PLAIN(X, VOP2 + 17, ashrrev_i32, I32(b) >> (a & 31)) \
    PLAIN(X, VOP2 + 18, lshlrev_b32, b << (a & 31)) \
    PLAIN(X, VOP2 + 19, and_b32, a & b) \
    PLAIN(X, VOP2 + 20, or_b32, a | b) \
    PLAIN(X, VOP2 + 21, xor_b32, a ^ b) \
    /* gfx90a's unfused mac, madmk, madak and mad differ from these only in rounding. */ \
    X(VOP2 + 22, mac_f32, ACCUMULATES, uint32_t, fused(a, b, c), 0) \
    X(VOP2 + 23, fmamk_f32, LITERAL_B, uint32_t, fused(a, b, c), 0) \
    X(VOP2 + 24, fmaak_f32, LITERAL_C, uint32_t, fused(a, b, c), 0) \
    THREE(X, 0x1c1, mad_f32, fused(a, b, c)) \
    CARRY(X, VOP2 + 25, add_co_u32, 0, a + b) \
    CARRY(X, VOP2 + 26, sub_co_u32, 0, a - b) \
    CARRY(X, VOP2 + 27, subrev_co_u32, 0, b - a) \
    CARRY(X, VOP2 + 28, addc_co_u32, MASK_IN, a + b + c) \
    CARRY(X, VOP2 + 29, subb_co_u32, MASK_IN, a - b - c) \
    CARRY(X, VOP2 + 30, subbrev_co_u32, MASK_IN, b - a - c) \
    PLAIN(X, VOP2 + 38, add_u16, U16(a + b)) \
    PLAIN(X, VOP2 + 39, sub_u16, U16(a - b)) \
    PLAIN(X, VOP2 + 40, subrev_u16, U16(b - a)) \
    PLAIN(X, VOP2 + 41, mul_lo_u16, U16(a * b)) \
    PLAIN(X, VOP2 + 42, lshlrev_b16, U16(b << (a & 15))) \
    PLAIN(X, VOP2 + 43, lshrrev_b16, U16(b) >> (a & 15)) \
    PLAIN(X, VOP2 + 44, ashrrev_i16, U16(I16(b) >> (a & 15))) \
    PLAIN(X, VOP2 + 47, max_u16, MOST(U16(a), U16(b))) \
    PLAIN(X, VOP2 + 48, max_i16, U16(MOST(I16(a), I16(b)))) \
    PLAIN(X, VOP2 + 49, min_u16, LEAST(U16(a), U16(b))) \
    PLAIN(X, VOP2 + 50, min_i16, U16(LEAST(I16(a), I16(b)))) \
    X(VOP2 + 52, add_u32, CLAMPS, uint32_t, clamp && a + b < a ? UINT32_MAX : a + b, 0) \
    X(VOP2 + 53, sub_u32, CLAMPS, uint32_t, clamp && a < b ? 0 : a - b, 0) \
    X(VOP2 + 54, subrev_u32, CLAMPS, uint32_t, clamp && b < a ? 0 : b - a, 0) \
    X(VOP2 + 59, fmac_f32, ACCUMULATES, uint32_t, fused(a, b, c), 0) \
    PLAIN(X, VOP2 + 61, xnor_b32, ~(a ^ b)) \
    X(VOP1 + 0, nop, NO_TARGET, uint32_t, 0, 0) \
    PLAIN(X, VOP1 + 1, mov_b32, a) \
    PLAIN(X, VOP1 + 5, cvt_f32_i32, bits_of((float)I32(a))) \
    PLAIN(X, VOP1 + 6, cvt_f32_u32, bits_of((float)a)) \
    PLAIN(X, VOP1 + 7, cvt_u32_f32, saturate(real(a), 0, UINT32_MAX)) \
    PLAIN(X, VOP1 + 8, cvt_i32_f32, saturate(real(a), INT32_MIN, INT32_MAX)) \
    PLAIN(X, VOP1 + 17, cvt_f32_ubyte0, bits_of((float)(a & 0xff))) \
    PLAIN(X, VOP1 + 18, cvt_f32_ubyte1, bits_of((float)(a >> 8 & 0xff))) \
    PLAIN(X, VOP1 + 19, cvt_f32_ubyte2, bits_of((float)(a >> 16 & 0xff))) \
    PLAIN(X, VOP1 + 20, cvt_f32_ubyte3, bits_of((float)(a >> 24))) \
    PLAIN(X, VOP1 + 28, trunc_f32, bits_of(truncf(real(a)))) \
    PLAIN(X, VOP1 + 31, floor_f32, bits_of(floorf(real(a)))) \
    PLAIN(X, VOP1 + 34, rcp_f32, bits_of(1 / real(a))) \
    PLAIN(X, VOP1 + 35, rcp_iflag_f32, bits_of(1 / real(a))) \
    PLAIN(X, VOP1 + 43, not_b32, ~a) \
    PLAIN(X, VOP1 + 44, bfrev_b32, reverse_bits(a)) \
    PLAIN(X, VOP1 + 45, ffbh_u32, a ? __builtin_clz(a) : -1) \
    PLAIN(X, VOP1 + 46, ffbl_b32, a ? __builtin_ctz(a) : -1) \
    X(VOP1 + 56, mov_b64, WIDE_A | WIDE_RESULT | NOT_GFX90A, uint64_t, a, 0) \
    THREE(X, 0x1c2, mad_i32_i24, I24(a) * I24(b) + c) \
    THREE(X, 0x1c3, mad_u32_u24, U24(a) * U24(b) + c) \
    THREE(X, 0x1c8, bfe_u32, a >> (b & 31) & ((1U << (c & 31)) - 1)) \
    THREE(X, 0x1c9, bfe_i32, signed_field(a, b & 31, c & 31)) \
    THREE(X, 0x1ca, bfi_b32, (a & b) | (~a & c)) \
    THREE(X, 0x1cb, fma_f32, fused(a, b, c)) \
    THREE(X, 0x1ce, alignbit_b32, pair(a, b) >> (c & 31)) \
    THREE(X, 0x1cf, alignbyte_b32, pair(a, b) >> (c & 3) * 8) \
    THREE(X, 0x1d1, min3_i32, LEAST(LEAST(I32(a), I32(b)), I32(c))) \
    THREE(X, 0x1d2, min3_u32, LEAST(LEAST(a, b), c)) \
    THREE(X, 0x1d4, max3_i32, MOST(MOST(I32(a), I32(b)), I32(c))) \
    THREE(X, 0x1d5, max3_u32, MOST(MOST(a, b), c)) \
    THREE(X, 0x1d7, med3_i32, MEDIAN(I32(a), I32(b), I32(c))) \
    THREE(X, 0x1d8, med3_u32, MEDIAN(a, b, c)) \
    THREE(X, 0x1dc, sad_u32, MOST(a, b) - LEAST(a, b) + c) \
    X(0x1e8, mad_u64_u32, TERNARY | WIDE_C | WIDE_RESULT | MASK_OUT, uint64_t, a * b + c, \
      a * b + c < c) \
    X(0x1e9, mad_i64_i32, TERNARY | WIDE_C | WIDE_RESULT | MASK_OUT, uint64_t, \
      U64(I64(I32(a)) * I32(b)) + c, 0) \
    THREE(X, 0x1eb, mad_legacy_u16, U16(a * b + c)) \
    THREE(X, 0x1ed, perm_b32, permute(pair(a, b), c)) \
    THREE(X, 0x1f1, mad_u32_u16, U16(a) * U16(b) + c) \
    THREE(X, 0x1f3, xad_u32, (a ^ b) + c) \
    THREE(X, 0x1fd, lshl_add_u32, (a << (b & 31)) + c) \
    THREE(X, 0x1fe, add_lshl_u32, (a + b) << (c & 31)) \
    THREE(X, 0x1ff, add3_u32, a + b + c) \
    THREE(X, 0x200, lshl_or_b32, a << (b & 31) | c) \
    THREE(X, 0x201, and_or_b32, (a & b) | c) \
    THREE(X, 0x202, or3_b32, a | b | c) \
    X(0x208, lshl_add_u64, TERNARY | WIDE_A | WIDE_C | WIDE_RESULT | NOT_GFX90A, uint64_t, \
      (a << (b & 7)) + c, 0) \
    X(0x233, bitop3_b16, TERNARY | TRUTH_TABLE, uint32_t, U16(look_up(a, b, c, table)), 0) \
    X(0x234, bitop3_b32, TERNARY | TRUTH_TABLE, uint32_t, look_up(a, b, c, table), 0) \
    PLAIN(X, 0x285, mul_lo_u32, a * b) \
    PLAIN(X, 0x286, mul_hi_u32, U64(a) * b >> 32) \
    PLAIN(X, 0x287, mul_hi_i32, I64(I32(a)) * I32(b) >> 32) \
    PLAIN(X, 0x28b, bcnt_u32_b32, (uint32_t)__builtin_popcount(a) + b) \
    PLAIN(X, 0x28c, mbcnt_lo_u32_b32, (uint32_t)__builtin_popcountll(low_bits(a, lane)) + b) \
    PLAIN(X, 0x28d, mbcnt_hi_u32_b32, \
          (uint32_t)__builtin_popcountll(low_bits(pair(a, 0), lane)) + b) \
    X(0x28f, lshlrev_b64, WIDE_B | WIDE_RESULT, uint64_t, b << (a & 63), 0) \
    X(0x290, lshrrev_b64, WIDE_B | WIDE_RESULT, uint64_t, b >> (a & 63), 0) \
    X(0x291, ashrrev_i64, WIDE_B | WIDE_RESULT, uint64_t, I64(b) >> (a & 63), 0) \
    PLAIN(X, 0x293, bfm_b32, ((1U << (a & 31)) - 1) << (b & 31)) \
    PLAIN(X, 0x29c, add_i32, a + b) \
    PLAIN(X, 0x29d, sub_i32, a - b) \
    X(VOP3P + 0x30, pk_fma_f32, TERNARY | WIDE, uint64_t, \
      pair(fused(a >> 32, b >> 32, c >> 32), fused(a, b, c)), 0) \
    X(VOP3P + 0x31, pk_mul_f32, WIDE, uint64_t, \
      pair(bits_of(real(a >> 32) * real(b >> 32)), bits_of(real(a) * real(b))), 0) \
    X(VOP3P + 0x32, pk_add_f32, WIDE, uint64_t, \
      pair(bits_of(real(a >> 32) + real(b >> 32)), bits_of(real(a) + real(b))), 0) \
    X(VOP3P + 0x33, pk_mov_b32, WIDE, uint64_t, pair(b, (uint32_t)a), 0)
/* clang-format on */

#define SOURCE(type, index, is_wide) \
    (type)((is_wide) ? pair(high[index][lane], low[index][lane]) : low[index][lane])

#define DEFINE(number, name, form, type, result, flag) \
    static void v_##name(struct lanes *restrict lanes) \
    { \
        const uint32_t *low[] = {lanes->low[0], lanes->low[1], lanes->low[2]}; \
        const uint32_t *high[] = {lanes->high[0], lanes->high[1], lanes->high[2]}; \
        const unsigned table = lanes->truth_table, clamp = lanes->clamp; \
        for (unsigned lane = 0; lane < LANES; lane++) { \
            type a = SOURCE(type, 0, (form) & WIDE_A), b = SOURCE(type, 1, (form) & WIDE_B); \
            type c = SOURCE(type, 2, (form) & WIDE_C); \
            (void)a, (void)b, (void)c, (void)table, (void)clamp; \
            lanes->result_low[lane] = (uint32_t)(result); \
            if ((form) & WIDE_RESULT) \
                lanes->result_high[lane] = (uint32_t)(U64(result) >> 32); \
            if ((form) & MASK_OUT) \
                lanes->flags[lane] = (uint8_t)((flag) != 0); \
        } \
    }
OPERATIONS(DEFINE) // NOLINT(bugprone-*-widening-*,bugprone-macro-parentheses)

#define ROW(number, name, form, type, result, flag) [number] = {v_##name, form},
const struct vector_operation vector_operations[VECTOR_OPERATION_LIMIT] = {OPERATIONS(ROW)};
