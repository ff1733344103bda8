/*
 * The few declarations of HIP's public API that these tests use, since HIP's headers may be absent
 * where its library is not. The library behind them is the real one.
 */
#ifndef SDMABENCH_TESTS_HIP_RUNTIME_H
#define SDMABENCH_TESTS_HIP_RUNTIME_H

#include <stddef.h>

enum {
    hipDeviceMallocUncached = 3,
    hipMemcpyDefault = 4
};

#ifdef __cplusplus
extern "C" {
#endif
int hipInit(unsigned flags);
int hipSetDevice(int device);
int hipDeviceGetPCIBusId(char *text, int text_bytes, int device);
int hipDeviceEnablePeerAccess(int peer, unsigned flags);
int hipDeviceSynchronize(void);
int hipMalloc(void **pointer, size_t bytes);
int hipExtMallocWithFlags(void **pointer, size_t bytes, unsigned flags);
int hipHostMalloc(void **pointer, size_t bytes, unsigned flags);
int hipFree(void *pointer);
int hipMemset(void *target, int value, size_t bytes);
int hipMemcpy(void *to, const void *from, size_t bytes, int kind);
int hipModuleLoad(void **module, const char *path);
int hipModuleGetFunction(void **function, void *module, const char *name);
int hipModuleLaunchKernel(void *function, unsigned groups_x, unsigned groups_y, unsigned groups_z,
                          unsigned lanes_x, unsigned lanes_y, unsigned lanes_z, unsigned lds_bytes,
                          void *stream, void **parameters, void **extra);
#ifdef __cplusplus
}
#endif

#ifdef __HIP__
#define __global__ __attribute__((global))
#define __threadfence_system() __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "")

/* What clang turns <<< >>> into. */
struct dim3 {
    unsigned x, y, z;
    dim3(unsigned count = 1) : x(count), y(1), z(1)
    {
    }
};
typedef struct ihipStream_t *hipStream_t;
extern "C" int __hipPushCallConfiguration(dim3 groups, dim3 lanes, size_t lds_bytes = 0,
                                          hipStream_t stream = 0);
extern "C" int hipLaunchKernel(const void *function, dim3 groups, dim3 lanes, void **arguments,
                               size_t lds_bytes, hipStream_t stream);

template <class T> int hipMalloc(T **pointer, size_t bytes)
{
    return hipMalloc((void **)pointer, bytes);
}

template <class T> int hipHostMalloc(T **pointer, size_t bytes)
{
    return hipHostMalloc((void **)pointer, bytes, 0);
}
#endif

#endif
