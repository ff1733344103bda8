/* The definition of the test data. Freestanding, because GPU kernels include it too. */
#ifndef SDMABENCH_BASE_DATA_PATTERN_FORMULA_H
#define SDMABENCH_BASE_DATA_PATTERN_FORMULA_H

/* The top two bits of a poison byte are equal, and those of a data byte never are, so that even a
 * one-byte copy that did not happen is noticed. */
#define POISON_BYTE 0xeeU
#define POISON_WORD 0xeeeeeeeeeeeeeeeeUL

/* Little-endian word N of the data is TEST_DATA_WORD(seed + N * TEST_DATA_STEP). Macros, so that
 * they serve for vectors as well. */
#define TEST_DATA_STEP 0x9e3779b97f4a7c15UL
#define TEST_DATA_WORD(counter) TEST_DATA_UNLIKE_POISON((counter) ^ (counter) >> 29)
#define TEST_DATA_UNLIKE_POISON(word) \
    (((word) & 0x7f7f7f7f7f7f7f7fUL) | (~(word) << 1 & 0x8080808080808080UL))

#endif
