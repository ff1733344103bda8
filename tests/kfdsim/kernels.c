/* Kernels for the simulator's tests, in plain C. */
#include "arithmetic.h"

#ifdef __AMDGCN__ /* a linter for the host sees none of this */

#define KERNEL __attribute__((amdgpu_kernel, visibility("protected"))) void
#define GROUP_LANES 128

static uint32_t lane_id(void)
{
    return __builtin_amdgcn_workgroup_id_x() * GROUP_LANES + __builtin_amdgcn_workitem_id_x();
}

KERNEL vector_arithmetic(const uint64_t *in, uint64_t *out)
{
    uint32_t id = lane_id();
    arithmetic(in[id], in[id + 1], (const uint8_t *)in, out + (uint64_t)id * ARITHMETIC_RESULTS);
}

/* The inputs are the same in every lane, so the compiler uses the scalar unit. */
KERNEL scalar_arithmetic(const uint64_t *restrict in, uint64_t *restrict out)
{
    uint32_t id = __builtin_amdgcn_workgroup_id_x();
    arithmetic(in[id], in[id + 1], (const uint8_t *)in, out + (uint64_t)id * ARITHMETIC_RESULTS);
}

KERNEL atomics(const uint64_t *in, uint64_t *out)
{
    uint64_t value = in[lane_id()], seen = 0;
    __atomic_fetch_add(out, value, __ATOMIC_SEQ_CST);
    __atomic_fetch_max(out + 1, value, __ATOMIC_RELAXED);
    __atomic_fetch_min((int32_t *)(out + 2), (int32_t)value, __ATOMIC_RELAXED);
    __atomic_fetch_xor(out + 3, value, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(out + 4, &seen, seen + 3, 0, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
        continue;
}

typedef uint32_t block __attribute__((ext_vector_type(4)));

KERNEL copy(const block *in, block *out)
{
    out[lane_id()] = in[lane_id()];
}

/* Each wave waits for the one after it, so all of them must be suspended and resumed. */
KERNEL relay(const uint64_t *in, uint64_t *out)
{
    (void)in;
    uint64_t wave = lane_id() / 64;
    while (__atomic_load_n(out, __ATOMIC_ACQUIRE) != wave + 1)
        __builtin_amdgcn_s_sleep(2);
    __atomic_store_n(out, wave, __ATOMIC_RELEASE);
}

/*
 * in: the write pointer's address, the doorbell's, the value for both, and the fence's address.
 * out: whether the fence came within a fifth of a second, and after how many ticks.
 */
KERNEL ring_and_wait(const uint64_t *in, uint64_t *out)
{
    if (lane_id() != 0)
        return;
    uint64_t start = __builtin_amdgcn_s_memrealtime();
    __atomic_store_n((uint64_t *)in[0], in[2], __ATOMIC_RELEASE);
    __atomic_store_n((uint64_t *)in[1], in[2], __ATOMIC_RELEASE);
    uint64_t came, ticks;
    do {
        __builtin_amdgcn_s_sleep(8);
        came = __atomic_load_n((uint64_t *)in[3], __ATOMIC_ACQUIRE);
        ticks = __builtin_amdgcn_s_memrealtime() - start;
    } while (!came && ticks < 20000000);
    out[0] = came;
    out[1] = ticks;
}

/* For each lane: XCC_ID where there is one, HW_ID, and HW_ID's bits 5:4 alone. */
KERNEL whereabouts(const uint64_t *in, uint32_t *out)
{
    (void)in;
    uint32_t die = 0, place, simd;
#ifndef __gfx90a__
    __asm__ volatile("s_getreg_b32 %0, hwreg(20)" : "=s"(die));
#endif
    __asm__ volatile("s_getreg_b32 %0, hwreg(4)" : "=s"(place));
    __asm__ volatile("s_getreg_b32 %0, hwreg(4, 4, 2)" : "=s"(simd));
    out += 3 * lane_id();
    out[0] = die, out[1] = place, out[2] = simd;
}

/* Of four registers that hold 10 to 13, workgroup N reads number N, and writes its lane's id to it.
 */
KERNEL indexing(const uint64_t *in, uint32_t *out)
{
    (void)in;
    uint32_t id = lane_id(), picked, sum;
    __asm__ volatile("v_mov_b32 v20, 10\n v_mov_b32 v21, 11\n v_mov_b32 v22, 12\n"
                     "v_mov_b32 v23, 13\n"
                     "s_set_gpr_idx_on %2, gpr_idx(SRC0)\n v_mov_b32 %0, v20\n s_set_gpr_idx_off\n"
                     "s_set_gpr_idx_on %2, gpr_idx(DST)\n v_mov_b32 v20, %3\n s_set_gpr_idx_off\n"
                     "v_add3_u32 %1, v20, v21, v22\n v_add_u32 %1, %1, v23"
                     : "=&v"(picked), "=&v"(sum)
                     : "s"(__builtin_amdgcn_workgroup_id_x()), "v"(id)
                     : "v20", "v21", "v22", "v23");
    out[2 * id] = picked, out[2 * id + 1] = sum;
}

KERNEL indexed_sum(const uint32_t *in, uint32_t *out)
{
    __asm__ volatile("s_set_gpr_idx_on 0, gpr_idx(SRC0)\n v_add_u32 %0, %1, %1\n s_set_gpr_idx_off"
                     : "=v"(*out)
                     : "v"(*in));
}

KERNEL trap_status(const uint32_t *in, uint32_t *out)
{
    (void)in;
    __asm__ volatile("s_getreg_b32 %0, hwreg(HW_REG_TRAPSTS)" : "=s"(*out));
}

KERNEL sine(const float *in, float *out)
{
    out[lane_id()] = __builtin_amdgcn_sinf(in[lane_id()]);
}

#endif
