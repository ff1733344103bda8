/*
 * A wave of 64 lanes and its instructions, by AMD's public CDNA 2, 3 and 4 instruction set
 * references. Memory is coherent and every instruction completes at once, so wait counts and cache
 * operations do nothing. There is no LDS and no scratch memory.
 */
#ifndef KFDSIM_SHADER_WAVE_H
#define KFDSIM_SHADER_WAVE_H

#include "device/queue.h"

enum {
    LANES = 64,
    /* Operand numbers. Those below 128 are scalar registers. */
    OPERAND_VCC = 106,
    OPERAND_M0 = 124,
    OPERAND_EXEC = 126,
    OPERAND_ZERO = 128,
    OPERAND_SDWA = 249,
    OPERAND_LITERAL = 255,
    OPERAND_FIRST_VGPR = 256,
    CACHED_SPANS = 4,
};

enum wave_status {
    WAVE_RUNNING,
    WAVE_YIELDED,
    WAVE_AT_BARRIER,
    WAVE_ENDED,
    WAVE_STOPPED, /* by a violation or a hang */
};

/* What all the waves of a dispatch did in one slice. */
struct slice {
    struct span spans[CACHED_SPANS];
    unsigned next_span;
    uint64_t moved_bytes[PLACE_COUNT][DIRECTION_COUNT];
    uint32_t sleep_ns;
    bool polled, changed_memory, rang_doorbell;
};

struct kernel {
    struct queue *queue;
    struct slice slice;
    /* For planted faults. */
    int source_place;
    uint64_t stored_bytes, judged_faults;
    bool is_spared, drops_stores;
};

struct wave {
    struct kernel *kernel;
    enum wave_status status;
    uint64_t pc; /* of the next instruction */
    uint64_t group;
    uint32_t number_in_group;
    uint32_t barriers;
    bool scc;
    bool indexes_vgprs; /* MODE.GPR_IDX_EN */
    /* With room for the widest operand at the highest number. */
    uint32_t sgprs[128 + 16];
    uint32_t vgprs[256 + 4][LANES];
};

/* Which bytes of a register an SDWA instruction takes or sets. */
enum {
    SELECT_WHOLE = 6
};

struct modifiers {
    uint8_t select;
    bool sign_extend, negate, absolute;
};

struct instruction {
    void (*execute)(struct wave *wave, const struct instruction *instruction);
    const void *operation; /* its row in the executing file's table */
    uint64_t address;
    uint32_t words[2];
    uint32_t literal;
    uint16_t sources[3], target, scalar_target;
    uint8_t bytes;
    struct modifiers modifiers[3];
    uint8_t target_select, target_padding, truth_table;
    bool clamp;
    bool is_vector_alu;
};

/* Each takes `words` and fills in the rest. False if the interpreter lacks the instruction. */
bool scalar_decode(struct instruction *instruction, const struct gpu *gpu);
bool vector_decode(struct instruction *instruction, const struct gpu *gpu);
bool access_decode(struct instruction *instruction);

/* Runs a vector ALU instruction with the register numbers that M0 makes of its own. */
void vector_execute_indexed(struct wave *wave, const struct instruction *instruction);

/* Whether an operand is a register or constant that scalar_operand() knows. */
bool scalar_operand_exists(unsigned operand);
uint64_t scalar_operand(const struct wave *wave, const struct instruction *instruction,
                        unsigned operand, bool wide);

/* As the disassembler writes it, if ROCm's is loaded. */
void instruction_name(const struct instruction *instruction, const struct gpu *gpu, char *name,
                      size_t name_bytes);

static inline uint64_t scalar_pair(const struct wave *wave, unsigned first)
{
    return address_at(wave->sgprs + first);
}

static inline void set_scalar_pair(struct wave *wave, unsigned first, uint64_t value)
{
    wave->sgprs[first] = (uint32_t)value;
    wave->sgprs[first + 1] = (uint32_t)(value >> 32);
}

/* The lowest `bits` of the value, from 1 to 64, as a signed number. */
static inline uint64_t sign_extend(uint64_t value, unsigned bits)
{
    return (uint64_t)((int64_t)(value << (64 - bits)) >> (64 - bits));
}

static inline uint64_t low_bits(uint64_t value, uint64_t bits)
{
    return bits >= 64 ? value : value & ((UINT64_C(1) << bits) - 1);
}

static inline uint32_t reverse_bits(uint32_t value)
{
    value = (value & 0x55555555) << 1 | (value >> 1 & 0x55555555);
    value = (value & 0x33333333) << 2 | (value >> 2 & 0x33333333);
    return __builtin_bswap32((value & 0x0f0f0f0f) << 4 | (value >> 4 & 0x0f0f0f0f));
}

#endif
