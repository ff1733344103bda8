/*
 * Compiled for the host and for the GPU, and compared. Its only purpose is to make the compiler
 * emit many kinds of instruction.
 */
#ifndef SDMABENCH_TESTS_KFDSIM_ARITHMETIC_H
#define SDMABENCH_TESTS_KFDSIM_ARITHMETIC_H

#include <stdint.h>

enum {
    ARITHMETIC_RESULTS = 56
};

#define LEAST(x, y) ((x) < (y) ? (x) : (y))
#define MOST(x, y) ((x) > (y) ? (x) : (y))

static inline
    __attribute__((always_inline)) void arithmetic(uint64_t x, uint64_t y, const uint8_t *bytes,
                                                   volatile uint64_t *out)
{
    uint32_t a = (uint32_t)x, b = (uint32_t)y, c = (uint32_t)(x >> 32), d = (uint32_t)(y >> 32);
    int32_t i = (int32_t)a, j = (int32_t)b, k = (int32_t)c;
    *out++ = x + y;
    *out++ = x - y;
    *out++ = x * y;
    *out++ = x / (y >> (a & 63) | 1);
    *out++ = x % (d | 1);
    *out++ = a / (b >> (c & 31) | 1);
    *out++ = (uint32_t)(i / ((j >> 8) * 4 + 2));
    *out++ = x / 1000003;
    *out++ = (uint64_t)((int64_t)i * j);
    *out++ = (uint64_t)((int64_t)i * j) + y;
    *out++ = (uint64_t)a * b + y;
    *out++ = (a & 0xffffff) * (b & 0xffffff) + c;
    *out++ = (uint64_t)((int64_t)(i >> 8) * (j >> 8));
    *out++ = x << (b & 63);
    *out++ = x >> (b & 63);
    *out++ = (uint64_t)((int64_t)x >> (b & 63));
    *out++ = (a << (b & 31)) + c;
    *out++ = (a + b) << (c & 31);
    *out++ = (uint32_t)(i >> (b & 31));
    *out++ = a << 7 | a >> 25;
    *out++ = (uint32_t)(x >> (b & 3) * 8);
    *out++ = a >> 5 & 0x7ff;
    *out++ = (uint32_t)((int32_t)(a << 6) >> 19);
    *out++ = (a & b) | (~a & c);
    *out++ = (a & b) ^ (c | ~d);
    *out++ = a | b | c;
    *out++ = (a ^ b) + c;
    *out++ = a + b + c;
    *out++ = ~(x ^ y) & ~(x << 3);
    *out++ = __builtin_bswap32(a);
    *out++ = (a & 0xff00) | (b >> 24) | (c & 0xff) << 16;
    *out++ = (a >> 8 & 0xff) + (b >> 16);
    *out++ = (uint32_t)((int8_t)(a >> 16) * (int16_t)b);
    *out++ = (uint16_t)((uint16_t)a * (uint32_t)(uint16_t)b + (uint16_t)c);
    *out++ = (uint16_t)a > (uint16_t)d ? c : b;
    *out++ = (uint8_t)(a >> 8) == (uint8_t)b ? x : y;
    *out++ = (uint64_t)__builtin_popcountll(x);
    *out++ = (uint64_t)__builtin_clzll(x | 1) + (uint64_t)__builtin_ctzll(y | UINT64_C(1) << 63);
    *out++ = LEAST(x, y);
    *out++ = (uint64_t)MOST((int64_t)x, (int64_t)y);
    *out++ = LEAST(LEAST(a, b), c);
    *out++ = (uint32_t)MOST(MOST(i, j), k);
    *out++ = (uint32_t)LEAST(MOST(i, -50), 60);
    *out++ = a > b ? a - b : 0;
    *out++ = a + b < a ? UINT32_MAX : a + b;
    *out++ = i < 0 ? 0 - a : a;
    *out++ = (x <= y) + 2U * (i >= j) + 4U * (a != c) + 8U * (i > -300) + 16U * (b < 40000);
    *out++ = (x & UINT64_C(1) << (b & 63)) ? a | 1U << (c & 31) : a & ~(1U << (d & 31));
    *out++ = x * 8 + y;
    *out++ = (uint64_t)(int64_t)(int8_t)bytes[a % 61] + bytes[b % 61];
    *out++ = (uint32_t)(__builtin_fmaf((float)(a & 0xfff), (float)(b & 0xff), 3.5F) * 2);
    *out++ =
        (uint32_t)(int32_t)__builtin_fmaf(-(float)(i >> 20), (float)(c & 0x3ff), (float)(j >> 12));
    *out++ = (float)(i >> 9) < (float)(j >> 9);
    uint64_t sum = 0;
    for (uint32_t turn = 0; turn < (a & 15) && sum % 7 != 6; turn++)
        sum = sum * 31 + (turn & 1 ? x : y);
    *out++ = sum;
    *out++ = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    *out = x + UINT64_C(0xffffffff) - (y & UINT64_C(0xffffffff80000000));
}

#endif
