/*
 * HIP and the CUDA driver as one table of calls, opened at run time so that one build starts
 * without either. Every call returns 0 for success. Handles are opaque, and addresses are 64-bit.
 */
#ifndef SDMABENCH_GPU_TABLE_H
#define SDMABENCH_GPU_TABLE_H

#include "gpu/gpu.h"

/* Both vendors use these numbers. */
enum {
    GPU_OUT_OF_MEMORY = 2,
    GPU_NOT_READY = 600,
    GPU_PEER_ALREADY_ENABLED = 704
};
enum {
    GPU_NOT_SUPPORTED = 801,
    GPU_STREAM_NON_BLOCKING = 1
};

struct gpu_ipc_handle {
    char bytes[GPU_IPC_HANDLE_BYTES];
};

struct gpu_table {
    const char *name;
    char version[32];

    /* Calls that the two spell differently, and otherwise share. */
    int (*device_count)(int *count);
    int (*pci_address)(char *text, int text_bytes, int device);
    int (*can_access_peer)(int *can, int device, int peer);
    int (*allocate_host)(uint64_t *address, size_t bytes, unsigned flags);
    int (*free_host)(uint64_t address);
    int (*free_device)(uint64_t address);
    int (*stream_create)(void **stream, unsigned flags);
    int (*stream_destroy)(void *stream);
    int (*stream_query)(void *stream);
    int (*event_create)(void **event, unsigned flags);
    int (*event_destroy)(void *event);
    int (*event_record)(void *event, void *stream);
    int (*event_query)(void *event);
    int (*event_elapsed_ms)(float *elapsed_ms, void *start, void *end);
    int (*module_load)(void **module, const void *image);
    int (*module_function)(void **function, void *module, const char *name);
    int (*launch)(void *function, unsigned groups_x, unsigned groups_y, unsigned groups_z,
                  unsigned threads_x, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                  void *stream, void **arguments, void **extra);
    unsigned host_flags;
    /* In place of those. Each is 0 where the runtime lacks that kind. */
    unsigned noncoherent_host_flags;
    unsigned uncached_host_flags;
    unsigned host_placement_flags; /* to follow the thread's NUMA policy; they fail without one */

    /* Calls that need adapting. */
    const char *(*error_name)(int status);
    int (*select)(struct gpu *gpu);
    int (*enable_peer)(const struct gpu *peer);
    int (*allocate_device)(uint64_t *address, size_t bytes, enum memory_kind memory);
    int (*copy)(uint64_t destination, uint64_t source, size_t bytes, void *stream);
    /* NULL for CUDA, which has no way to ask. */
    int (*copy_by_engine)(uint64_t destination, uint64_t source, size_t bytes, void *stream);
    int (*copy_rows)(uint64_t destination, uint64_t source, size_t row_bytes, size_t row_count,
                     size_t pitch_bytes, void *stream);
    /* NULL where the installed version has no batch call. */
    int (*copy_batch)(uint64_t *destinations, uint64_t *sources, size_t *sizes, size_t count,
                      void *stream);
    /* NULL for HIP, where it takes a kernel or a kind of memory that not every GPU has. */
    int (*wait_for_count)(void *stream, uint64_t address, uint32_t count, unsigned flags);
    /* NULL for CUDA, where a worker for each GPU is not offered. */
    int (*ipc_export)(struct gpu_ipc_handle *handle, uint64_t address);
    int (*ipc_import)(uint64_t *address, struct gpu_ipc_handle handle, unsigned flags);
    int (*ipc_close)(uint64_t address);
    /* NULL for HIP, whose GPUs KFD describes. */
    int (*describe)(int device, struct node *node);
};

bool hip_load(struct gpu_table *table, struct error *error);
bool cuda_load(struct gpu_table *table, struct error *error);

/* The table that gpu_open() loaded. */
extern struct gpu_table gpu_calls;

bool gpu_check(int status, const char *action, struct error *error);

struct symbol {
    const char *name;
    void *pointer; /* the address of a function pointer */
    bool is_optional;
};

/* Opens the first of `paths` that loads, and resolves `symbols`. Both lists end with NULL. */
bool library_load(const char *const *paths, const struct symbol *symbols, struct error *error);

#endif
