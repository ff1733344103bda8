/* A GPU through its vendor's runtime: HIP or the CUDA driver. One thread at a time. */
#ifndef SDMABENCH_GPU_GPU_H
#define SDMABENCH_GPU_GPU_H

#include "topology/machine.h"

enum {
    GPU_LIMIT = 128,
    GPU_KERNEL_LIMIT = 32,
    GPU_IPC_HANDLE_BYTES = 64
};

/* Host memory that is given a kind of GPU memory is MEMORY_COHERENT. */
enum memory_kind {
    MEMORY_COARSE,
    MEMORY_FINE,
    MEMORY_UNCACHED,
    MEMORY_MANAGED,

    /* Of the host. All but the last are pinned. */
    MEMORY_PINNED,
    MEMORY_COHERENT,
    MEMORY_NONCOHERENT,
    MEMORY_HOST_UNCACHED,
    MEMORY_PAGEABLE,

    /* A fill's source, which is never allocated, or a read's destination, which holds checksums. */
    MEMORY_NONE,
    MEMORY_KIND_COUNT,
};

struct gpu {
    int ordinal;
    enum gpu_vendor vendor;
    struct node model;
    void *context;

    void *kernels[GPU_KERNEL_LIMIT];
};

/* Does nothing if it is already open. */
bool gpu_open(enum gpu_vendor vendor, struct error *error);

/*
 * Loads HIP, if there is one, without starting it. A process has one ROCr, and HIP works only with
 * its own, so call this before any other library that links ROCr can bring in an older one.
 */
void gpu_preload_hip(void);

/* "HIP" or "CUDA", and the version, which is known even when the runtime found no GPU. */
const char *gpu_runtime_name(void);
const char *gpu_runtime_version(void);

/* NVIDIA's GPUs in the runtime's order, and which can reach which. */
bool gpu_list(struct node nodes[GPU_LIMIT], bool reaches[GPU_LIMIT][GPU_LIMIT], uint32_t *count,
              struct error *error);

/* By PCI address, since the runtime's numbering is only predicted by ours. Makes it current. */
bool gpu_find(const struct node *model, struct gpu **gpu, struct error *error);

/* Makes the GPU current. The functions here do so themselves; other libraries may need it. */
bool gpu_select(struct gpu *gpu, struct error *error);

/* Lets `gpu` reach the memory of `peer`. */
bool gpu_enable_peer(struct gpu *gpu, struct gpu *peer, struct error *error);

bool gpu_allocate(struct gpu *gpu, enum memory_kind memory, uint64_t bytes, uint64_t *address,
                  struct error *error);
bool gpu_allocate_host(struct gpu *gpu, int numa_node, uint64_t bytes, uint64_t *address,
                       struct error *error);
bool gpu_allocate_host_as(struct gpu *gpu, enum memory_kind memory, int numa_node, uint64_t bytes,
                          uint64_t *address, struct error *error);
void gpu_free(struct gpu *gpu, uint64_t address);
void gpu_free_host(struct gpu *gpu, uint64_t address);

/* GPU memory between processes, on HIP only. The importer need not see the memory's GPU. */
bool gpu_export(struct gpu *gpu, uint64_t address, void *handle, struct error *error);
bool gpu_import(struct gpu *gpu, const void *handle, uint64_t *address, struct error *error);
void gpu_drop_import(struct gpu *gpu, uint64_t address);

/* A stream, with a pair of events to put around its work. */
struct gpu_stream {
    struct gpu *gpu;
    void *handle;
    void *start_event;
    void *end_event;
};

bool gpu_stream_open(struct gpu *gpu, struct gpu_stream *stream, struct error *error);
/* Safe on a zeroed stream. */
void gpu_stream_close(struct gpu_stream *stream);

/*
 * Where the runtime can, keeps what is queued on the stream next from starting until
 * gpu_let_streams_go(), so that a start mark does not wait on the host for the work behind it.
 * Until then, make no call that could wait for the GPU, except those of this header.
 */
void gpu_stream_hold(struct gpu_stream *stream);
void gpu_let_streams_go(void);

bool gpu_stream_mark_start(struct gpu_stream *stream, struct error *error);
bool gpu_stream_mark_end(struct gpu_stream *stream, struct error *error);
bool gpu_stream_has_ended(struct gpu_stream *stream, bool *ended, struct error *error);

/* The same for work that has no mark behind it. */
bool gpu_stream_is_idle(struct gpu_stream *stream, bool *is_idle, struct error *error);

/* Marks the end and waits for it. */
bool gpu_stream_finish(struct gpu_stream *stream, uint64_t timeout_ns, struct error *error);

/* The marks of an ended stream, from the start mark of `origin`, which is on the same GPU. */
bool gpu_stream_times(const struct gpu_stream *stream, const struct gpu_stream *origin,
                      double *start_ns, double *end_ns, struct error *error);

/* The runtime's own asynchronous copies. */
bool gpu_copy(struct gpu_stream *stream, uint64_t destination, uint64_t source, uint64_t bytes,
              struct error *error);
/* The same, asking for a copy engine and not a kernel where the runtime lets us. */
bool gpu_copy_by_engine(struct gpu_stream *stream, uint64_t destination, uint64_t source,
                        uint64_t bytes, struct error *error);
bool gpu_copy_rows(struct gpu_stream *stream, uint64_t destination, uint64_t source,
                   uint64_t row_bytes, uint64_t row_count, uint64_t pitch_bytes,
                   struct error *error);
bool gpu_has_batch_call(void);
/* One call where the runtime has one, else a call for each block. */
bool gpu_copy_batch(struct gpu_stream *stream, uint64_t *destinations, uint64_t *sources,
                    size_t *sizes_bytes, size_t count, struct error *error);

#endif
