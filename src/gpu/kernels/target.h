/* The little that differs between AMD's and NVIDIA's targets. */
#ifndef SDMABENCH_GPU_KERNELS_TARGET_H
#define SDMABENCH_GPU_KERNELS_TARGET_H

#include "gpu/kernels/arguments.h"

#define GLOBAL __attribute__((address_space(1)))
#define INLINE static inline __attribute__((always_inline))

typedef uint64_t element __attribute__((ext_vector_type(2)));

#if defined(__AMDGCN__)

/* The clang of ROCm 6 refuses a group size on a kernel that is written in C. */
#if __clang_major__ >= 22
#define KERNEL \
    __attribute__((amdgpu_kernel, visibility("default"), \
                   amdgpu_flat_work_group_size(KERNEL_GROUP_THREADS, KERNEL_GROUP_THREADS))) void
#else
#define KERNEL __attribute__((amdgpu_kernel, visibility("default"))) void
#endif
#define THREAD_IN_GROUP __builtin_amdgcn_workitem_id_x()
#define GROUP_X __builtin_amdgcn_workgroup_id_x()
#define GROUP_Y __builtin_amdgcn_workgroup_id_y()

INLINE element load_streaming(const GLOBAL element *source)
{
    return __builtin_nontemporal_load(source);
}

INLINE void store_streaming(GLOBAL element *destination, element value)
{
    __builtin_nontemporal_store(value, destination);
}

/* The barrier alone does not wait for the group's stores. */
INLINE void meet_in_group(void)
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

INLINE void publish_stores(void)
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "");
}

#else

#define KERNEL __attribute__((nvptx_kernel)) void
#define THREAD_IN_GROUP ((uint32_t)__nvvm_read_ptx_sreg_tid_x())
#define GROUP_X ((uint32_t)__nvvm_read_ptx_sreg_ctaid_x())
#define GROUP_Y ((uint32_t)__nvvm_read_ptx_sreg_ctaid_y())

/* LLVM drops the non-temporal hint for PTX, so the instructions are named. */
INLINE element load_streaming(const GLOBAL element *source)
{
    uint64_t low;
    uint64_t high;
    __asm__ volatile("ld.global.cs.v2.u64 {%0, %1}, [%2];" : "=l"(low), "=l"(high) : "l"(source));
    return (element){low, high};
}

INLINE void store_streaming(GLOBAL element *destination, element value)
{
    __asm__ volatile("st.global.cs.v2.u64 [%0], {%1, %2};" ::"l"(destination), "l"(value.x),
                     "l"(value.y));
}

INLINE void meet_in_group(void)
{
    __asm__ volatile("bar.sync 0;" ::: "memory");
}

INLINE void publish_stores(void)
{
    __asm__ volatile("membar.sys;" ::: "memory");
}

#endif

#endif
