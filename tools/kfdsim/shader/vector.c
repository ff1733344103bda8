/* The vector ALU's encodings (VOP1, VOP2, VOPC, SDWA, VOP3, VOP3P) and its operands. */
#include "shader/vector.h"

#include <string.h>

#define SIGN_BIT 0x80000000U

enum {
    PADDING_ZERO,
    PADDING_SIGN,
    PADDING_KEEP,
    V_MOV = VOP1 + 1,
    VGPR_COUNT = 256,
    GFX90A = 90010,
    GFX950 = 90500,
};

/* Where a source is put together when no register holds it as it is needed. */
struct staging {
    uint32_t halves[2][LANES];
};

static const uint32_t zeros[LANES];

static const uint32_t *broadcast(uint32_t *lanes, uint32_t value)
{
    if (value == 0)
        return zeros;
    for (unsigned lane = 0; lane < LANES; lane++)
        lanes[lane] = value;
    return lanes;
}

static const uint32_t *source_half(const struct wave *wave, const struct instruction *instruction,
                                   unsigned operand, unsigned half, bool wide, uint32_t *staging)
{
    if (operand >= OPERAND_FIRST_VGPR)
        return wave->vgprs[operand - OPERAND_FIRST_VGPR + half];
    return broadcast(staging,
                     (uint32_t)(scalar_operand(wave, instruction, operand, wide) >> 32 * half));
}

static unsigned select_shift(unsigned select)
{
    return select < 4 ? select * 8 : select == 5 ? 16 : 0;
}

static unsigned select_bits(unsigned select)
{
    return select < 4 ? 8 : select < SELECT_WHOLE ? 16 : 32;
}

static const uint32_t *modify(const uint32_t *source, struct modifiers how, uint32_t *staging)
{
    if (how.select == SELECT_WHOLE && !how.negate && !how.absolute)
        return source;
    unsigned shift = select_shift(how.select), bits = select_bits(how.select);
    for (unsigned lane = 0; lane < LANES; lane++) {
        uint64_t part = source[lane] >> shift;
        uint32_t value =
            (uint32_t)(how.sign_extend ? sign_extend(part, bits) : low_bits(part, bits));
        staging[lane] = (value & ~(how.absolute ? SIGN_BIT : 0)) ^ (how.negate ? SIGN_BIT : 0);
    }
    return staging;
}

static void gather_sources(const struct wave *wave, const struct instruction *instruction,
                           unsigned form, struct lanes *lanes, struct staging *staging)
{
    for (unsigned i = 0; i < 3; i++) {
        unsigned operand = instruction->sources[i];
        bool wide = form >> i & 1;
        uint32_t *low = staging[i].halves[0], *high = staging[i].halves[1];
        lanes->low[i] = modify(source_half(wave, instruction, operand, 0, wide, low),
                               instruction->modifiers[i], low);
        lanes->high[i] = wide ? source_half(wave, instruction, operand, 1, true, high) : zeros;
    }
    if (form & MASK_IN) {
        uint64_t mask = scalar_operand(wave, instruction, instruction->sources[2], true);
        for (unsigned lane = 0; lane < LANES; lane++)
            staging[2].halves[0][lane] = mask >> lane & 1;
        lanes->low[2] = staging[2].halves[0];
    }
}

static void write_active(uint32_t *target, const uint32_t *result, uint64_t exec)
{
    if (exec == UINT64_MAX)
        memcpy(target, result, LANES * sizeof *target);
    else
        for (; exec; exec &= exec - 1)
            target[__builtin_ctzll(exec)] = result[__builtin_ctzll(exec)];
}

static void place_in_target(const struct instruction *instruction, const uint32_t *old,
                            uint32_t *result)
{
    unsigned shift = select_shift(instruction->target_select);
    unsigned bits = select_bits(instruction->target_select);
    uint32_t mask = (uint32_t)low_bits(UINT64_MAX, bits) << shift;
    for (unsigned lane = 0; lane < LANES; lane++) {
        uint32_t extended = (uint32_t)(sign_extend(result[lane], bits) << shift);
        uint32_t padding = instruction->target_padding == PADDING_KEEP   ? old[lane]
                           : instruction->target_padding == PADDING_SIGN ? extended
                                                                         : 0;
        result[lane] = (extended & mask) | (padding & ~mask);
    }
}

static uint64_t pack_flags(const uint8_t *flags)
{
    uint64_t mask = 0;
    for (unsigned lane = 0; lane < LANES; lane += 8) {
        uint64_t eight;
        memcpy(&eight, flags + lane, sizeof eight);
        /* The product gathers the lowest bit of each byte into the top byte. */
        mask |= (eight * UINT64_C(0x0102040810204080) >> 56) << lane;
    }
    return mask;
}

static void finish(struct wave *wave, const struct instruction *instruction, struct lanes *lanes)
{
    const struct vector_operation *operation = instruction->operation;
    uint64_t exec = scalar_pair(wave, OPERAND_EXEC);
    uint32_t (*target)[LANES] = wave->vgprs + instruction->target;
    lanes->truth_table = instruction->truth_table;
    lanes->clamp = instruction->clamp;
    operation->compute(lanes);
    if (instruction->target_select != SELECT_WHOLE)
        place_in_target(instruction, target[0], lanes->result_low);
    if (!(operation->form & NO_TARGET))
        write_active(target[0], lanes->result_low, exec);
    if (operation->form & WIDE_RESULT)
        write_active(target[1], lanes->result_high, exec);
    if (operation->form & MASK_OUT)
        set_scalar_pair(wave, instruction->scalar_target, pack_flags(lanes->flags) & exec);
}

static void execute(struct wave *wave, const struct instruction *instruction)
{
    const struct vector_operation *operation = instruction->operation;
    struct lanes lanes;
    struct staging staging[3];
    gather_sources(wave, instruction, operation->form, &lanes, staging);
    finish(wave, instruction, &lanes);
}

/* Each half of a packed source is either half of its register pair, and may be negated. */
static void execute_packed(struct wave *wave, const struct instruction *instruction)
{
    const uint32_t *words = instruction->words;
    const uint32_t picks[] = {field(words[0], 11, 3),
                              field(words[1], 27, 2) | field(words[0], 14, 1) << 2};
    const uint32_t negations[] = {field(words[1], 29, 3), field(words[0], 8, 3)};
    struct lanes lanes;
    struct staging staging[3];
    for (unsigned i = 0; i < 3; i++) {
        unsigned operand = instruction->sources[i];
        for (unsigned half = 0; half < 2; half++) {
            uint32_t *space = staging[i].halves[half];
            struct modifiers how = {.select = SELECT_WHOLE, .negate = negations[half] >> i & 1};
            (half ? lanes.high : lanes.low)[i] =
                modify(source_half(wave, instruction, operand, picks[half] >> i & 1,
                                   operand < OPERAND_ZERO, space),
                       how, space);
        }
    }
    finish(wave, instruction, &lanes);
}

static uint32_t read_lane(const struct wave *wave, const struct instruction *instruction,
                          uint64_t lane)
{
    uint32_t staging[LANES];
    return source_half(wave, instruction, instruction->sources[0], 0, false, staging)[lane % LANES];
}

static void execute_readfirstlane(struct wave *wave, const struct instruction *instruction)
{
    uint64_t exec = scalar_pair(wave, OPERAND_EXEC);
    wave->sgprs[instruction->target % OPERAND_ZERO] =
        read_lane(wave, instruction, exec ? (unsigned)__builtin_ctzll(exec) : 0);
}

static void execute_readlane(struct wave *wave, const struct instruction *instruction)
{
    uint64_t lane = scalar_operand(wave, instruction, instruction->sources[1], false);
    wave->sgprs[instruction->target % OPERAND_ZERO] = read_lane(wave, instruction, lane);
}

static void execute_writelane(struct wave *wave, const struct instruction *instruction)
{
    uint64_t lane = scalar_operand(wave, instruction, instruction->sources[1], false);
    wave->vgprs[instruction->target][lane % LANES] = read_lane(wave, instruction, 0);
}

/* Compilers index only with v_mov_b32. Several other instructions have rules of their own. */
void vector_execute_indexed(struct wave *wave, const struct instruction *instruction)
{
    uint32_t m0 = wave->sgprs[OPERAND_M0], index = field(m0, 0, 8);
    struct instruction moved = *instruction;
    if (field(m0, 12, 1) && moved.sources[0] >= OPERAND_FIRST_VGPR)
        moved.sources[0] = (uint16_t)(moved.sources[0] + index);
    if (field(m0, 15, 1))
        moved.target = (uint16_t)(moved.target + index);
    const char *flaw =
        instruction->operation != &vector_operations[V_MOV]
            ? "the interpreter lacks register indexing for any instruction but v_mov_b32"
        : moved.sources[0] >= OPERAND_FIRST_VGPR + VGPR_COUNT || moved.target >= VGPR_COUNT
            ? "a kernel indexed past the last vector register"
            : NULL;
    if (flaw) {
        queue_violation(wave->kernel->queue, "%s", flaw);
        wave->status = WAVE_STOPPED;
    } else {
        execute(wave, &moved);
    }
}

static bool decode_sdwa(struct instruction *instruction, unsigned number)
{
    uint32_t word = instruction->words[1];
    instruction->bytes = 8;
    instruction->sources[0] = (uint16_t)(OPERAND_FIRST_VGPR + field(word, 0, 8));
    for (unsigned i = 0; i < (number < VOP1 ? 2U : 1U); i++) {
        uint32_t bits = field(word, 16 + 8 * i, 8);
        instruction->modifiers[i] =
            (struct modifiers){(uint8_t)(bits & 7), bits >> 3 & 1, bits >> 4 & 1, bits >> 5 & 1};
        if (bits >> 7)
            instruction->sources[i] = (uint16_t)(instruction->sources[i] - OPERAND_FIRST_VGPR);
    }
    if (number < VOP2) {
        if (field(word, 15, 1))
            instruction->scalar_target = (uint16_t)field(word, 8, 7);
        return true;
    }
    instruction->target_select = (uint8_t)field(word, 8, 3);
    instruction->target_padding = (uint8_t)field(word, 11, 2);
    instruction->clamp = field(word, 13, 1);
    return field(word, 14, 2) == 0;
}

static bool decode_short(struct instruction *instruction, unsigned number, unsigned form)
{
    uint32_t word = instruction->words[0];
    uint16_t *sources = instruction->sources;
    sources[0] = (uint16_t)field(word, 0, 9);
    sources[1] = number < VOP1 ? (uint16_t)(OPERAND_FIRST_VGPR + field(word, 9, 8)) : OPERAND_ZERO;
    sources[2] = form & MASK_IN     ? OPERAND_VCC
                 : form & LITERAL_B ? sources[1]
                 : form & LITERAL_C ? OPERAND_LITERAL
                                    : OPERAND_ZERO;
    if (form & LITERAL_B)
        sources[1] = OPERAND_LITERAL;
    instruction->target = (uint16_t)field(word, 17, 8);
    instruction->scalar_target = OPERAND_VCC;
    instruction->literal = instruction->words[1];
    instruction->bytes = sources[0] == OPERAND_LITERAL || form & (LITERAL_B | LITERAL_C) ? 8 : 4;
    return sources[0] != OPERAND_SDWA || decode_sdwa(instruction, number);
}

static bool decode_long(struct instruction *instruction, unsigned number, unsigned form)
{
    const uint32_t *words = instruction->words;
    unsigned count = form & (TERNARY | MASK_IN) ? 3 : number >= VOP1 && number < VOP3 ? 1 : 2;
    /* With a carry, the scalar target takes the bits of the absolute and half selectors. */
    bool has_carry = form & MASK_OUT && number >= VOP2;
    uint32_t absolutes = has_carry ? 0 : field(words[0], 8, 3), negations = field(words[1], 29, 3);
    uint32_t halves = has_carry ? 0 : field(words[0], 11, 4), scale = field(words[1], 27, 2);
    instruction->bytes = 8;
    instruction->target = (uint16_t)field(words[0], 0, 8);
    instruction->scalar_target = (uint16_t)field(words[0], has_carry ? 8 : 0, 7);
    instruction->clamp = field(words[0], 15, 1);
    for (unsigned i = 0; i < 3; i++)
        instruction->sources[i] = i < count ? (uint16_t)field(words[1], 9 * i, 9) : OPERAND_ZERO;
    if (number >= VOP3P)
        return true;
    if (form & TRUTH_TABLE) {
        instruction->truth_table = (uint8_t)(scale << 6 | absolutes << 3 | negations);
        return !halves;
    }
    for (unsigned i = 0; i < 3; i++) {
        instruction->modifiers[i].negate = negations >> i & 1;
        instruction->modifiers[i].absolute = absolutes >> i & 1;
    }
    return !halves && !scale;
}

static unsigned operation_number(uint32_t word)
{
    if (word >> 31)
        return field(word, 16, 10);
    if (word >> 25 == 0x3f)
        return VOP1 + field(word, 9, 7);
    return word >> 25 == 0x3e ? VOPC + field(word, 17, 8) : VOP2 + field(word, 25, 6);
}

bool vector_decode(struct instruction *instruction, const struct gpu *gpu)
{
    unsigned number = operation_number(instruction->words[0]);
    const struct vector_operation *operation = &vector_operations[number];
    unsigned form = operation->form;
    instruction->operation = operation;
    instruction->is_vector_alu = true;
    instruction->execute = number == V_READFIRSTLANE ? execute_readfirstlane
                           : number == V_READLANE    ? execute_readlane
                           : number == V_WRITELANE   ? execute_writelane
                           : !operation->compute     ? NULL
                           : number >= VOP3P         ? execute_packed
                                                     : execute;
    instruction->target_select = SELECT_WHOLE;
    for (unsigned i = 0; i < 3; i++)
        instruction->modifiers[i].select = SELECT_WHOLE;
    bool known =
        (instruction->words[0] >> 31 ? decode_long : decode_short)(instruction, number, form);
    if (form & ACCUMULATES)
        instruction->sources[2] = (uint16_t)(OPERAND_FIRST_VGPR + instruction->target);
    for (unsigned i = 0; i < 3; i++)
        known &= instruction->sources[i] >= OPERAND_FIRST_VGPR ||
                 scalar_operand_exists(instruction->sources[i]);
    return known && instruction->execute && (!instruction->clamp || form & CLAMPS) &&
           !(form & NOT_GFX90A && gpu->gfx_version == GFX90A) &&
           !(form & TRUTH_TABLE && gpu->gfx_version != GFX950);
}
