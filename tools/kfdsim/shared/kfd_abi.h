/*
 * KFD's ioctl interface. The system's header has the older part. What it may lack is declared
 * here under names of our own, from include/uapi/linux/kfd_ioctl.h of interface 1.17 and, for the
 * two IPC calls, of AMD's packaged driver.
 */
#ifndef KFDSIM_SHARED_KFD_ABI_H
#define KFDSIM_SHARED_KFD_ABI_H

#include <linux/kfd_ioctl.h>
#include <stdbool.h>
#include <stdint.h>

/* X(name, number, handler, whether it only releases something) */
#define KFD_CALLS(X) \
    X(GET_VERSION, 0x01, get_version, false) \
    X(CREATE_QUEUE, 0x02, create_queue, false) \
    X(DESTROY_QUEUE, 0x03, destroy_queue, true) \
    X(SET_MEMORY_POLICY, 0x04, set_memory_policy, false) \
    X(GET_CLOCK_COUNTERS, 0x05, get_clock_counters, false) \
    X(UPDATE_QUEUE, 0x07, update_queue, false) \
    X(CREATE_EVENT, 0x08, create_event, false) \
    X(DESTROY_EVENT, 0x09, destroy_event, true) \
    X(SET_EVENT, 0x0a, set_event, false) \
    X(RESET_EVENT, 0x0b, reset_event, false) \
    X(WAIT_EVENTS, 0x0c, wait_events, false) \
    X(SET_SCRATCH_BACKING_VA, 0x11, set_scratch_backing, false) \
    X(SET_TRAP_HANDLER, 0x13, set_trap_handler, false) \
    X(GET_PROCESS_APERTURES_NEW, 0x14, get_apertures, false) \
    X(ACQUIRE_VM, 0x15, acquire_vm, false) \
    X(ALLOC_MEMORY_OF_GPU, 0x16, alloc_memory, false) \
    X(FREE_MEMORY_OF_GPU, 0x17, free_memory, true) \
    X(MAP_MEMORY_TO_GPU, 0x18, map_memory, false) \
    X(UNMAP_MEMORY_FROM_GPU, 0x19, unmap_memory, true) \
    X(SET_CU_MASK, 0x1a, set_cu_mask, false) \
    X(GET_DMABUF_INFO, 0x1c, get_dmabuf_info, false) \
    X(IMPORT_DMABUF, 0x1d, import_dmabuf, false) \
    X(SVM, 0x20, svm, false) \
    X(SET_XNACK_MODE, 0x21, set_xnack_mode, false) \
    X(AVAILABLE_MEMORY, 0x23, available_memory, false) \
    X(EXPORT_DMABUF, 0x24, export_dmabuf, false) \
    X(RUNTIME_ENABLE, 0x25, runtime_enable, false) \
    X(IPC_IMPORT_HANDLE, 0x80, ipc_import, false) \
    X(IPC_EXPORT_HANDLE, 0x81, ipc_export, false)

enum {
    ABI_QUEUE_SDMA_BY_ENGINE = 4,
    ABI_ENOTSUPP = 524,
    ABI_SVM_ALWAYS_MAPPED = 0x40,
    ABI_RUNTIME_ENABLE = 1,
    ABI_PAGE_BYTES = 4096,
    ABI_DOORBELL_AREA_BYTES = 8192,
};

/* The system header shifts this into the sign bit of an int. */
#define ABI_ALLOC_WRITABLE 0x80000000U

/* An mmap offset on /dev/kfd holds a type and a gpu_id. */
#define ABI_MMAP_TYPE_SHIFT 62
#define ABI_MMAP_GPU_SHIFT 46
#define ABI_MMAP_DOORBELL UINT64_C(3)

struct abi_create_queue {
    uint64_t ring_address;
    uint64_t write_pointer_address;
    uint64_t read_pointer_address;
    uint64_t doorbell_offset;
    uint32_t ring_bytes;
    uint32_t gpu_id;
    uint32_t type;
    uint32_t percentage;
    uint32_t priority;
    uint32_t queue_id;
    uint64_t compute_buffers[4];
    uint32_t engine;
    uint32_t unused;
};

struct abi_event_data {
    union {
        struct kfd_hsa_memory_exception_data memory;
        struct kfd_hsa_hw_exception_data hardware;
        uint64_t last_age;
    };
    uint64_t extension;
    uint32_t event_id;
    uint32_t unused;
};

struct abi_available_memory {
    uint64_t bytes;
    uint32_t gpu_id;
    uint32_t unused;
};

struct abi_export_dmabuf {
    uint64_t handle;
    uint32_t flags;
    uint32_t descriptor;
};

struct abi_runtime_enable {
    uint64_t debug_address;
    uint32_t mode;
    uint32_t capabilities;
};

struct abi_ipc_export {
    uint64_t handle;
    uint32_t token[4];
    uint32_t gpu_id;
    uint32_t flags;
};

struct abi_ipc_import {
    uint64_t handle;
    uint64_t address;
    uint64_t mmap_offset;
    uint32_t token[4];
    uint32_t gpu_id;
    uint32_t flags;
};

#endif
