/* The scalar ALU and program control: encodings SOP1, SOP2, SOPK, SOPC and SOPP. */
#include "base/numbers.h"
#include "shader/wave.h"

enum {
    /* An operation's number is its encoding's base plus its opcode. */
    SOP2 = 0x000,
    SOPK = 0x080,
    SOP1 = 0x100,
    SOPC = 0x200,
    SOPP = 0x280,
    OPERATION_LIMIT = 0x300,
    /* Its form: which operands are 64 bits wide, and what becomes of the result. */
    A64 = 1,
    B64 = 2,
    D64 = 4,
    ALL64 = A64 | B64 | D64,
    NONZERO = 8,     /* SCC tells whether the result is not zero */
    CARRY = 16,      /* SCC is bit 32 of the result */
    OVERFLOW = 32,   /* SCC tells whether the result fits 32 signed bits */
    TEST = 64,       /* the result goes to SCC alone */
    SAVE_EXEC = 128, /* b is EXEC, which the target saves and the result replaces */
    NO_RESULT = 256,
    UNSIGNED_K = 512,
    RAW_B = 1024,       /* b is its field's own bits, and no operand */
    SLEEP_UNIT_NS = 30, /* 64 clocks */
    S_GETREG = SOPK + 17,
    /* The hardware registers that are modelled. */
    REGISTER_HW_ID = 4,
    REGISTER_XCC_ID = 20,
    FIRST_GFX_WITH_XCC_ID = 90400,
};

#define I32(x) ((int64_t)(int32_t)(x))
#define BIT(x, mask) (UINT64_C(1) << ((x) & (mask)))

static uint64_t extract(uint64_t value, uint64_t control, unsigned offset_mask, bool is_signed)
{
    uint64_t offset = control & offset_mask, bits = min_u64(control >> 16 & 0x7f, 64);
    value = is_signed ? (uint64_t)((int64_t)value >> offset) : value >> offset;
    return bits && is_signed ? sign_extend(value, (unsigned)bits) : low_bits(value, bits);
}

static uint64_t choose(struct wave *wave, bool first, uint64_t a, uint64_t b)
{
    wave->scc = first;
    return first ? a : b;
}

static uint64_t jump(struct wave *wave, uint64_t address)
{
    uint64_t next = wave->pc;
    wave->pc = address;
    return next;
}

static uint64_t branch(struct wave *wave, bool taken, uint64_t words)
{
    return jump(wave, wave->pc + (taken ? words * 4 : 0));
}

static uint64_t suspend(struct wave *wave, enum wave_status status)
{
    wave->barriers += status == WAVE_AT_BARRIER;
    wave->status = status;
    return 0;
}

static uint64_t nap(struct wave *wave, uint64_t units)
{
    struct slice *slice = &wave->kernel->slice;
    slice->polled = true;
    slice->sleep_ns = (uint32_t)max_u64(slice->sleep_ns, (units & 0x7f) * SLEEP_UNIT_NS);
    return suspend(wave, WAVE_YIELDED);
}

static uint64_t trap(struct wave *wave, uint64_t code)
{
    queue_violation(wave->kernel->queue, "a kernel executed s_trap %u", (unsigned)(code & 0xff));
    return suspend(wave, WAVE_STOPPED);
}

/*
 * "Hardware ID Registers" has the fields, but leaves open where a wave runs. Here workgroups are
 * dealt out over the dies, and then over a die's compute units. The queue's fields are 0.
 */
static uint64_t read_register(const struct wave *wave, uint32_t selector)
{
    const struct gpu *gpu = &sim->gpus[wave->kernel->queue->gpu];
    uint64_t unit = wave->group / gpu->die_count % divide_up(gpu->compute_units, gpu->die_count);
    uint64_t slot = wave->number_in_group / 4, simd = wave->number_in_group % 4;
    uint64_t value = field(selector, 0, 6) == REGISTER_XCC_ID
                         ? wave->group % gpu->die_count
                         : slot | simd << 4 | unit % 16 << 8 | unit / 16 % 8 << 13;
    return low_bits(value >> field(selector, 6, 5), field(selector, 11, 5) + 1);
}

static bool register_exists(uint32_t number, const struct gpu *gpu)
{
    return number == REGISTER_HW_ID ||
           (number == REGISTER_XCC_ID && gpu->gfx_version >= FIRST_GFX_WITH_XCC_ID);
}

/* M0 takes the index in bits 7:0, and in 15:12 which operands it is added to. */
static uint64_t start_indexing(struct wave *wave, uint64_t index, uint64_t operands)
{
    uint32_t *m0 = &wave->sgprs[OPERAND_M0];
    *m0 = (*m0 & ~0xf0ffU) | (uint32_t)(index & 0xff) | (uint32_t)(operands & 0xf) << 12;
    wave->indexes_vgprs = true;
    return 0;
}

/* X(number, name, form, result from the sources a and b and the target's old value d) */
/* clang-format off */
#define LOGIC(X, opcode, saving, name, result) \
    X(SOP2 + (opcode), name##_b32, NONZERO, result) \
    X(SOP2 + (opcode) + 1, name##_b64, ALL64 | NONZERO, result) \
    X(SOP1 + (saving), name##_saveexec_b64, ALL64 | NONZERO | SAVE_EXEC, result)
#define COMPARE(X, opcode, name, test) \
    X(SOPC + (opcode), cmp_##name##_i32, TEST, I32(a) test I32(b)) \
    X(SOPC + (opcode) + 6, cmp_##name##_u32, TEST, a test b) \
    X(SOPK + (opcode) + 2, cmpk_##name##_i32, TEST, I32(d) test I32(a)) \
    X(SOPK + (opcode) + 8, cmpk_##name##_u32, TEST | UNSIGNED_K, d test a)
#define OPERATIONS(X) \
    X(SOP2 + 0, add_u32, CARRY, a + b) \
    X(SOP2 + 1, sub_u32, CARRY, a - b) \
    X(SOP2 + 2, add_i32, OVERFLOW, I32(a) + I32(b)) \
    X(SOP2 + 3, sub_i32, OVERFLOW, I32(a) - I32(b)) \
    X(SOP2 + 4, addc_u32, CARRY, a + b + wave->scc) \
    X(SOP2 + 5, subb_u32, CARRY, a - b - wave->scc) \
    X(SOP2 + 6, min_i32, 0, choose(wave, I32(a) < I32(b), a, b)) \
    X(SOP2 + 7, min_u32, 0, choose(wave, a < b, a, b)) \
    X(SOP2 + 8, max_i32, 0, choose(wave, I32(a) > I32(b), a, b)) \
    X(SOP2 + 9, max_u32, 0, choose(wave, a > b, a, b)) \
    X(SOP2 + 10, cselect_b32, 0, wave->scc ? a : b) \
    X(SOP2 + 11, cselect_b64, ALL64, wave->scc ? a : b) \
    LOGIC(X, 12, 32, and, a & b) \
    LOGIC(X, 14, 33, or, a | b) \
    LOGIC(X, 16, 34, xor, a ^ b) \
    LOGIC(X, 18, 35, andn2, a & ~b) \
    LOGIC(X, 20, 36, orn2, a | ~b) \
    LOGIC(X, 22, 37, nand, ~(a & b)) \
    LOGIC(X, 24, 38, nor, ~(a | b)) \
    LOGIC(X, 26, 39, xnor, ~(a ^ b)) \
    X(SOP2 + 28, lshl_b32, NONZERO, a << (b & 31)) \
    X(SOP2 + 29, lshl_b64, A64 | D64 | NONZERO, a << (b & 63)) \
    X(SOP2 + 30, lshr_b32, NONZERO, a >> (b & 31)) \
    X(SOP2 + 31, lshr_b64, A64 | D64 | NONZERO, a >> (b & 63)) \
    X(SOP2 + 32, ashr_i32, NONZERO, I32(a) >> (b & 31)) \
    X(SOP2 + 33, ashr_i64, A64 | D64 | NONZERO, (int64_t)a >> (b & 63)) \
    X(SOP2 + 34, bfm_b32, 0, (BIT(a, 31) - 1) << (b & 31)) \
    X(SOP2 + 35, bfm_b64, D64, (BIT(a, 63) - 1) << (b & 63)) \
    X(SOP2 + 36, mul_i32, 0, a * b) \
    X(SOP2 + 37, bfe_u32, NONZERO, extract(a, b, 31, false)) \
    X(SOP2 + 38, bfe_i32, NONZERO, extract(sign_extend(a, 32), b, 31, true)) \
    X(SOP2 + 39, bfe_u64, A64 | D64 | NONZERO, extract(a, b, 63, false)) \
    X(SOP2 + 40, bfe_i64, A64 | D64 | NONZERO, extract(a, b, 63, true)) \
    X(SOP2 + 44, mul_hi_u32, 0, a * b >> 32) \
    X(SOP2 + 45, mul_hi_i32, 0, I32(a) * I32(b) >> 32) \
    X(SOP2 + 46, lshl1_add_u32, 0, choose(wave, (a * 2 + b) >> 32, a * 2 + b, a * 2 + b)) \
    X(SOP2 + 47, lshl2_add_u32, 0, choose(wave, (a * 4 + b) >> 32, a * 4 + b, a * 4 + b)) \
    X(SOP2 + 48, lshl3_add_u32, 0, choose(wave, (a * 8 + b) >> 32, a * 8 + b, a * 8 + b)) \
    X(SOP2 + 49, lshl4_add_u32, 0, choose(wave, (a * 16 + b) >> 32, a * 16 + b, a * 16 + b)) \
    X(SOP2 + 50, pack_ll_b32_b16, 0, (a & 0xffff) | b << 16) \
    X(SOP2 + 51, pack_lh_b32_b16, 0, (a & 0xffff) | (b & 0xffff0000)) \
    X(SOP2 + 52, pack_hh_b32_b16, 0, a >> 16 | (b & 0xffff0000)) \
    X(SOPK + 0, movk_i32, 0, a) \
    X(SOPK + 1, cmovk_i32, 0, wave->scc ? a : d) \
    X(SOPK + 14, addk_i32, OVERFLOW, I32(d) + I32(a)) \
    X(SOPK + 15, mulk_i32, 0, d * a) \
    X(S_GETREG, getreg_b32, UNSIGNED_K, read_register(wave, (uint32_t)a)) \
    X(SOP1 + 0, mov_b32, 0, a) \
    X(SOP1 + 1, mov_b64, ALL64, a) \
    X(SOP1 + 2, cmov_b32, 0, wave->scc ? a : d) \
    X(SOP1 + 3, cmov_b64, ALL64, wave->scc ? a : d) \
    X(SOP1 + 4, not_b32, NONZERO, ~a) \
    X(SOP1 + 5, not_b64, ALL64 | NONZERO, ~a) \
    X(SOP1 + 8, brev_b32, 0, reverse_bits((uint32_t)a)) \
    X(SOP1 + 9, brev_b64, ALL64, \
      (uint64_t)reverse_bits((uint32_t)a) << 32 | reverse_bits((uint32_t)(a >> 32))) \
    X(SOP1 + 10, bcnt0_i32_b32, NONZERO, 32 - __builtin_popcountll(a)) \
    X(SOP1 + 11, bcnt0_i32_b64, A64 | NONZERO, __builtin_popcountll(~a)) \
    X(SOP1 + 12, bcnt1_i32_b32, NONZERO, __builtin_popcountll(a)) \
    X(SOP1 + 13, bcnt1_i32_b64, A64 | NONZERO, __builtin_popcountll(a)) \
    X(SOP1 + 16, ff1_i32_b32, 0, a ? __builtin_ctzll(a) : -1) \
    X(SOP1 + 17, ff1_i32_b64, A64, a ? __builtin_ctzll(a) : -1) \
    X(SOP1 + 18, flbit_i32_b32, 0, a ? __builtin_clzll(a) - 32 : -1) \
    X(SOP1 + 19, flbit_i32_b64, A64, a ? __builtin_clzll(a) : -1) \
    X(SOP1 + 22, sext_i32_i8, 0, sign_extend(a, 8)) \
    X(SOP1 + 23, sext_i32_i16, 0, sign_extend(a, 16)) \
    X(SOP1 + 24, bitset0_b32, 0, d & ~BIT(a, 31)) \
    X(SOP1 + 25, bitset0_b64, D64, d & ~BIT(a, 63)) \
    X(SOP1 + 26, bitset1_b32, 0, d | BIT(a, 31)) \
    X(SOP1 + 27, bitset1_b64, D64, d | BIT(a, 63)) \
    X(SOP1 + 28, getpc_b64, D64, wave->pc) \
    X(SOP1 + 29, setpc_b64, A64 | NO_RESULT, jump(wave, a)) \
    X(SOP1 + 30, swappc_b64, ALL64, jump(wave, a)) \
    X(SOP1 + 48, abs_i32, NONZERO, I32(a) < 0 ? -a : a) \
    X(SOP1 + 51, andn1_saveexec_b64, ALL64 | NONZERO | SAVE_EXEC, ~a & b) \
    X(SOP1 + 52, orn1_saveexec_b64, ALL64 | NONZERO | SAVE_EXEC, ~a | b) \
    COMPARE(X, 0, eq, ==) COMPARE(X, 1, lg, !=) COMPARE(X, 2, gt, >) \
    COMPARE(X, 3, ge, >=) COMPARE(X, 4, lt, <) COMPARE(X, 5, le, <=) \
    X(SOPC + 12, bitcmp0_b32, TEST, !(a & BIT(b, 31))) \
    X(SOPC + 13, bitcmp1_b32, TEST, a & BIT(b, 31)) \
    X(SOPC + 14, bitcmp0_b64, A64 | TEST, !(a & BIT(b, 63))) \
    X(SOPC + 15, bitcmp1_b64, A64 | TEST, a & BIT(b, 63)) \
    X(SOPC + 17, set_gpr_idx_on, RAW_B | NO_RESULT, start_indexing(wave, a, b)) \
    X(SOPC + 18, cmp_eq_u64, ALL64 | TEST, a == b) \
    X(SOPC + 19, cmp_lg_u64, ALL64 | TEST, a != b) \
    X(SOPP + 0, nop, NO_RESULT, 0) \
    X(SOPP + 1, endpgm, NO_RESULT, suspend(wave, WAVE_ENDED)) \
    X(SOPP + 2, branch, NO_RESULT, branch(wave, true, sign_extend(a, 16))) \
    X(SOPP + 4, cbranch_scc0, NO_RESULT, branch(wave, !wave->scc, sign_extend(a, 16))) \
    X(SOPP + 5, cbranch_scc1, NO_RESULT, branch(wave, wave->scc, sign_extend(a, 16))) \
    X(SOPP + 6, cbranch_vccz, NO_RESULT, \
      branch(wave, !scalar_pair(wave, OPERAND_VCC), sign_extend(a, 16))) \
    X(SOPP + 7, cbranch_vccnz, NO_RESULT, \
      branch(wave, scalar_pair(wave, OPERAND_VCC), sign_extend(a, 16))) \
    X(SOPP + 8, cbranch_execz, NO_RESULT, \
      branch(wave, !scalar_pair(wave, OPERAND_EXEC), sign_extend(a, 16))) \
    X(SOPP + 9, cbranch_execnz, NO_RESULT, \
      branch(wave, scalar_pair(wave, OPERAND_EXEC), sign_extend(a, 16))) \
    X(SOPP + 10, barrier, NO_RESULT, suspend(wave, WAVE_AT_BARRIER)) \
    X(SOPP + 12, waitcnt, NO_RESULT, 0) \
    X(SOPP + 14, sleep, NO_RESULT, nap(wave, a)) \
    X(SOPP + 15, setprio, NO_RESULT, 0) \
    X(SOPP + 18, trap, NO_RESULT, trap(wave, a)) \
    X(SOPP + 19, icache_inv, NO_RESULT, 0) \
    X(SOPP + 28, set_gpr_idx_off, NO_RESULT, wave->indexes_vgprs = false)
/* clang-format on */

#define DEFINE(number, name, form, result) \
    static uint64_t s_##name(struct wave *wave, uint64_t a, uint64_t b, uint64_t d) \
    { \
        (void)wave, (void)a, (void)b, (void)d; \
        return (uint64_t)(result); \
    }
OPERATIONS(DEFINE)

struct operation {
    uint64_t (*compute)(struct wave *wave, uint64_t a, uint64_t b, uint64_t d);
    unsigned form;
};

#define ROW(number, name, form, result) [number] = {s_##name, form},
static const struct operation operations[OPERATION_LIMIT] = {OPERATIONS(ROW)};

enum {
    LAST_POSITIVE = 192,
    LAST_NEGATIVE = 208,
    FIRST_FLOAT = 240,
    LAST_FLOAT = 248,
    OPERAND_SCC = 253,
};

bool scalar_operand_exists(unsigned operand)
{
    return operand <= LAST_NEGATIVE || (operand >= FIRST_FLOAT && operand <= LAST_FLOAT) ||
           operand == OPERAND_SCC || operand == OPERAND_LITERAL;
}

uint64_t scalar_operand(const struct wave *wave, const struct instruction *instruction,
                        unsigned operand, bool wide)
{
    /* 0.5, -0.5, 1, -1, 2, -2, 4, -4 and 1 / 2 pi */
    static const uint32_t singles[] = {0x3f000000, 0xbf000000, 0x3f800000, 0xbf800000, 0x40000000,
                                       0xc0000000, 0x40800000, 0xc0800000, 0x3e22f983};
    static const uint64_t doubles[] = {0x3fe0000000000000, 0xbfe0000000000000, 0x3ff0000000000000,
                                       0xbff0000000000000, 0x4000000000000000, 0xc000000000000000,
                                       0x4010000000000000, 0xc010000000000000, 0x3fc45f306dc9c882};
    if (operand < OPERAND_ZERO)
        return wide ? scalar_pair(wave, operand) : wave->sgprs[operand];
    if (operand <= LAST_POSITIVE)
        return operand - OPERAND_ZERO;
    if (operand <= LAST_NEGATIVE)
        return low_bits(LAST_POSITIVE - (uint64_t)operand, wide ? 64 : 32);
    if (operand >= FIRST_FLOAT && operand <= LAST_FLOAT)
        return wide ? doubles[operand - FIRST_FLOAT] : singles[operand - FIRST_FLOAT];
    return operand == OPERAND_SCC ? wave->scc : instruction->literal;
}

static void execute(struct wave *wave, const struct instruction *instruction)
{
    const struct operation *operation = instruction->operation;
    unsigned form = operation->form, target = instruction->target % OPERAND_ZERO;
    uint64_t a = scalar_operand(wave, instruction, instruction->sources[0], form & A64);
    uint64_t b = scalar_operand(wave, instruction, instruction->sources[1], form & B64);
    uint64_t full =
        operation->compute(wave, a, b, scalar_operand(wave, instruction, target, form & D64));
    uint64_t result = form & D64 ? full : (uint32_t)full;
    if (form & (NONZERO | TEST))
        wave->scc = (form & TEST ? full : result) != 0;
    else if (form & (CARRY | OVERFLOW))
        wave->scc = form & CARRY ? full >> 32 & 1 : full != sign_extend(full, 32);
    if (form & (TEST | NO_RESULT))
        return;
    if (form & D64)
        set_scalar_pair(wave, target, form & SAVE_EXEC ? b : result);
    else
        wave->sgprs[target] = (uint32_t)result;
    if (form & SAVE_EXEC)
        set_scalar_pair(wave, OPERAND_EXEC, result);
}

static unsigned operation_number(uint32_t word)
{
    switch (word >> 23) {
    case 0x17d:
        return SOP1 + field(word, 8, 8);
    case 0x17e:
        return SOPC + field(word, 16, 7);
    case 0x17f:
        return SOPP + field(word, 16, 7);
    default:
        return word >> 28 == 0xb ? SOPK + field(word, 23, 5) : SOP2 + field(word, 23, 7);
    }
}

bool scalar_decode(struct instruction *instruction, const struct gpu *gpu)
{
    uint32_t word = instruction->words[0];
    unsigned number = operation_number(word);
    const struct operation *operation = &operations[number];
    uint16_t *sources = instruction->sources;
    bool has_two_sources = number < SOPK || (number >= SOPC && number < SOPP);
    instruction->execute = execute;
    instruction->operation = operation;
    instruction->target = (uint16_t)field(word, 16, 7);
    sources[0] = (uint16_t)field(word, 0, 8);
    sources[1] = has_two_sources               ? (uint16_t)field(word, 8, 8)
                 : operation->form & SAVE_EXEC ? OPERAND_EXEC
                                               : OPERAND_ZERO;
    if (operation->form & RAW_B)
        sources[1] = (uint16_t)(OPERAND_ZERO + field(word, 8, 4));
    instruction->literal = instruction->words[1];
    instruction->bytes = sources[0] == OPERAND_LITERAL || sources[1] == OPERAND_LITERAL ? 8 : 4;
    if (number >= SOPP || (number >= SOPK && number < SOP1)) {
        sources[0] = OPERAND_LITERAL;
        instruction->literal =
            operation->form & UNSIGNED_K ? word & 0xffff : (uint32_t)sign_extend(word, 16);
        instruction->bytes = 4;
    }
    return operation->compute && scalar_operand_exists(sources[0]) &&
           scalar_operand_exists(sources[1]) &&
           (number != S_GETREG || register_exists(field(word, 0, 6), gpu));
}
