/*
 * The few declarations of HIP's public API that these tests use, since HIP's headers may be absent
 * where its library is not. The library behind them is the real one.
 */
#ifndef SDMABENCH_TESTS_HIP_RUNTIME_H
#define SDMABENCH_TESTS_HIP_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

enum {
    hipDeviceMallocUncached = 3,
    hipMemcpyDefault = 4,
    hipHostMallocCoherent = 0x40000000,
    hipIpcMemLazyEnablePeerAccess = 1,
    hipStreamWaitValueEq = 1,
    hipMemAllocationTypePinned = 1,
    hipMemHandleTypePosixFileDescriptor = 1,
    hipMemLocationTypeDevice = 1,
    hipMemAccessFlagsProtReadWrite = 3,
    hipExternalMemoryHandleTypeOpaqueFd = 1,
};

typedef struct ihipStream_t *hipStream_t;

typedef struct {
    char reserved[64];
} hipIpcMemHandle_t;

typedef struct {
    int type, id;
} hipMemLocation;

typedef struct {
    int type, requestedHandleType;
    hipMemLocation location;
    void *unused[2];
} hipMemAllocationProp;

typedef struct {
    hipMemLocation location;
    int flags;
} hipMemAccessDesc;

typedef struct {
    int type;
    union {
        int fd;
        void *unused[2];
    } handle;
    unsigned long long size;
    unsigned flags, reserved[16];
} hipExternalMemoryHandleDesc;

typedef struct {
    unsigned long long offset, size;
    unsigned flags, reserved[16];
} hipExternalMemoryBufferDesc;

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
int hipHostRegister(void *pointer, size_t bytes, unsigned flags);
int hipIpcGetMemHandle(hipIpcMemHandle_t *handle, void *pointer);
int hipIpcOpenMemHandle(void **pointer, hipIpcMemHandle_t handle, unsigned flags);
int hipIpcCloseMemHandle(void *pointer);
int hipMemAddressReserve(void **pointer, size_t bytes, size_t alignment, void *wish,
                         unsigned long long flags);
int hipMemCreate(void **handle, size_t bytes, const hipMemAllocationProp *kind,
                 unsigned long long flags);
int hipMemMap(void *pointer, size_t bytes, size_t offset, void *handle, unsigned long long flags);
int hipMemUnmap(void *pointer, size_t bytes);
int hipMemSetAccess(void *pointer, size_t bytes, const hipMemAccessDesc *access, size_t count);
int hipMemExportToShareableHandle(void *descriptor, void *handle, int type,
                                  unsigned long long flags);
int hipImportExternalMemory(void **memory, const hipExternalMemoryHandleDesc *source);
int hipExternalMemoryGetMappedBuffer(void **pointer, void *memory,
                                     const hipExternalMemoryBufferDesc *range);
int hipStreamCreate(hipStream_t *stream);
int hipStreamSynchronize(hipStream_t stream);
int hipStreamWriteValue32(hipStream_t stream, void *word, uint32_t value, unsigned flags);
int hipStreamWaitValue32(hipStream_t stream, void *word, uint32_t value, unsigned flags,
                         uint32_t mask);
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
extern "C" int __hipPushCallConfiguration(dim3 groups, dim3 lanes, size_t lds_bytes = 0,
                                          hipStream_t stream = 0);
extern "C" int hipLaunchKernel(const void *function, dim3 groups, dim3 lanes, void **arguments,
                               size_t lds_bytes, hipStream_t stream);

template <class T> int hipMalloc(T **pointer, size_t bytes)
{
    return hipMalloc((void **)pointer, bytes);
}

template <class T> int hipHostMalloc(T **pointer, size_t bytes, unsigned flags = 0)
{
    return hipHostMalloc((void **)pointer, bytes, flags);
}
#endif

#endif
