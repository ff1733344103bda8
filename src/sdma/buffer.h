/* Memory that copies may name. A buffer records where it is mapped, so packets can be checked. */
#ifndef SDMABENCH_SDMA_BUFFER_H
#define SDMABENCH_SDMA_BUFFER_H

#include "sdma/driver.h"

enum sdma_memory {
    SDMA_VRAM_COARSE, /* as hipMalloc gives */
    SDMA_VRAM_FINE,
    SDMA_VRAM_UNCACHED,
    SDMA_VRAM_RING,    /* uncached, and executable so that an engine can fetch packets from it */
    SDMA_HOST_PINNED,  /* coherent, and placed by NUMA node */
    SDMA_HOST_CONTROL, /* uncached and owned by the driver: for rings, fences and timestamps */
};

/* Whose memory a buffer is: a GPU's gpu_id, or one of these. */
#define SDMA_OWNER_UNKNOWN UINT32_C(0)
#define SDMA_OWNER_HOST UINT32_MAX
#define SDMA_OWNER_HIDDEN_GPU (UINT32_MAX - 1)

struct sdma_buffer {
    uint64_t address; /* the same on the CPU and on every GPU; the CPU can't touch VRAM */
    uint64_t bytes;
    bool is_mapped_on[SDMA_NODE_LIMIT];
    uint32_t owner;
    uint64_t host_address; /* 0 unless it is host memory; HIP's can have a second address */
};

/*
 * Allocates whole pages and maps them on `gpus` and nowhere else. VRAM is that of gpus[0], and
 * SDMA_HOST_CONTROL is on its NUMA node. `numa_node` is for SDMA_HOST_PINNED, and may be -1.
 */
bool sdma_buffer_allocate(enum sdma_memory memory, uint64_t bytes, int numa_node,
                          const struct sdma_gpu *const *gpus, size_t gpu_count,
                          struct sdma_buffer *buffer, struct error *error);

/* Only once no queue has unfinished work on it. Safe on a zeroed buffer. */
void sdma_buffer_free(struct sdma_buffer *buffer);

#endif
