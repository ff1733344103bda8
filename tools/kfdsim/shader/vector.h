/* The vector ALU's operations, apart from how they are encoded. */
#ifndef KFDSIM_SHADER_VECTOR_H
#define KFDSIM_SHADER_VECTOR_H

#include "shader/wave.h"

enum {
    /* An operation's number is its opcode in the long encoding, VOP3. */
    VOPC = 0x000,
    VOP2 = 0x100,
    VOP1 = 0x140,
    VOP3 = 0x1c0,
    VOP3P = 0x380,
    VECTOR_OPERATION_LIMIT = 0x400,
    /* These three cross between lanes and scalars, and are not in the table. */
    V_READFIRSTLANE = VOP1 + 2,
    V_READLANE = 0x289,
    V_WRITELANE = 0x28a,
};

enum vector_form {
    WIDE_A = 1, /* which operands are 64 bits wide */
    WIDE_B = 2,
    WIDE_C = 4,
    WIDE_RESULT = 8,
    WIDE = 15,
    TERNARY = 1 << 4,
    MASK_IN = 1 << 5,     /* c is the lane's bit of a scalar pair */
    MASK_OUT = 1 << 6,    /* a flag for each lane goes to a scalar pair */
    NO_TARGET = 1 << 7,   /* and nothing else is written */
    ACCUMULATES = 1 << 8, /* c is the target's old value */
    LITERAL_B = 1 << 9,   /* a constant follows the instruction */
    LITERAL_C = 1 << 10,
    CLAMPS = 1 << 11,      /* it honours the clamp bit */
    TRUTH_TABLE = 1 << 12, /* gfx950: the modifier bits hold one */
    NOT_GFX90A = 1 << 13,
};

/* An operation computes every lane; the caller keeps those that are active. */
struct lanes {
    const uint32_t *low[3], *high[3];
    uint32_t result_low[LANES], result_high[LANES];
    uint8_t flags[LANES];
    uint8_t truth_table;
    bool clamp;
};

struct vector_operation {
    void (*compute)(struct lanes *lanes);
    unsigned form;
};

extern const struct vector_operation vector_operations[VECTOR_OPERATION_LIMIT];

#endif
