#include "sdma/buffer.h"

#include <errno.h>
#include <hsakmt/hsakmt.h>
#include <unistd.h>

#include "base/placement.h"
#include "base/units.h"

static bool is_vram(enum sdma_memory memory)
{
    return memory != SDMA_HOST_PINNED && memory != SDMA_HOST_CONTROL;
}

static HsaMemFlags flags_for(enum sdma_memory memory)
{
    bool is_ring = memory == SDMA_VRAM_RING || memory == SDMA_HOST_CONTROL;
    HsaMemFlags flags = {0};
    /* Without NonPaged, a request for VRAM silently gives host memory. */
    flags.ui32.NonPaged = memory != SDMA_HOST_PINNED;
    flags.ui32.NoSubstitute = is_vram(memory);
    /* VRAM is filled and read by the engines, so it needs no large BAR. */
    flags.ui32.HostAccess = !is_vram(memory);
    flags.ui32.CoarseGrain = memory == SDMA_VRAM_COARSE;
    flags.ui32.Uncached = is_ring || memory == SDMA_VRAM_UNCACHED;
    flags.ui32.ExecuteAccess = is_ring;
    /* The driver puts such pages on the NUMA node of the GPU that asks (ttm_device_init). Given a
     * CPU node, libhsakmt asks through its first GPU (fmm_allocate_host_gpu), so we give it our
     * GPU's node, and this flag to get host memory from there. */
    flags.ui32.GTTAccess = memory == SDMA_HOST_CONTROL;
    /* libhsakmt takes its own node number for the NUMA number, which is wrong where KFD has
     * skipped a node without CPUs. */
    flags.ui32.NoNUMABind = memory == SDMA_HOST_PINNED;
    return flags;
}

/* hsaKmtMapMemoryToGPU would map to every GPU, hidden ones included. */
static HSAKMT_STATUS map_on(const struct sdma_buffer *buffer, uint32_t *nodes, size_t node_count)
{
    HSAuint64 gpu_address = 0;
    return hsaKmtMapMemoryToGPUNodes((void *)buffer->address, buffer->bytes, &gpu_address,
                                     (HSAKMT_MAP_FLAGS){0}, node_count, nodes);
}

static bool map(struct sdma_buffer *buffer, const struct sdma_gpu *const *gpus, size_t gpu_count,
                struct error *error)
{
    uint32_t nodes[SDMA_NODE_LIMIT];
    size_t node_count = 0;
    for (size_t i = 0; i < gpu_count; i++) {
        if (!buffer->is_mapped_on[gpus[i]->node])
            nodes[node_count++] = gpus[i]->node;
        buffer->is_mapped_on[gpus[i]->node] = true;
    }
    errno = 0;
    HSAKMT_STATUS status = map_on(buffer, nodes, node_count);
    if (status != HSAKMT_STATUS_SUCCESS)
        return FAIL_CALL(error, ERROR_UNAVAILABLE, "hsaKmtMapMemoryToGPUNodes", status);
    return true;
}

bool sdma_buffer_allocate(enum sdma_memory memory, uint64_t bytes, int numa_node,
                          const struct sdma_gpu *const *gpus, size_t gpu_count,
                          struct sdma_buffer *buffer, struct error *error)
{
    *buffer = (struct sdma_buffer){0};
    if (bytes == 0 || bytes > UINT64_MAX / 2 || gpu_count == 0)
        return FAIL(error, ERROR_INPUT, "a buffer needs a size and a GPU");
    uint64_t whole_bytes = round_up(bytes, (uint64_t)sysconf(_SC_PAGESIZE));
    const char *what = is_vram(memory) ? "VRAM" : "host memory";

    void *address = NULL;
    placement_prefer(memory == SDMA_HOST_PINNED ? numa_node : -1); /* the driver places the rest */
    errno = 0;
    HSAKMT_STATUS status =
        hsaKmtAllocMemory(gpus[0]->node, whole_bytes, flags_for(memory), &address);
    if (status != HSAKMT_STATUS_SUCCESS)
        sdma_set_call_error(error, ERROR_UNAVAILABLE, "hsaKmtAllocMemory", status);
    placement_restore();
    if (status != HSAKMT_STATUS_SUCCESS)
        return FAIL_WITHIN(error, "allocating %s of %s", format_size_rounded(bytes).text, what);

    if (memory == SDMA_HOST_PINNED)
        placement_keep(address, whole_bytes, numa_node);
    buffer->address = (uint64_t)address;
    buffer->bytes = whole_bytes;
    buffer->owner = is_vram(memory) ? gpus[0]->model.gpu_id : SDMA_OWNER_HOST;
    buffer->host_address = is_vram(memory) ? 0 : buffer->address;
    if (map(buffer, gpus, gpu_count, error))
        return true;
    sdma_buffer_free(buffer);
    return FAIL_WITHIN(error, "mapping %s of %s", format_size_rounded(bytes).text, what);
}

static bool unmap_and_free(const struct sdma_buffer *buffer)
{
    hsaKmtUnmapMemoryToGPU((void *)buffer->address);
    return hsaKmtFreeMemory((void *)buffer->address, buffer->bytes) == HSAKMT_STATUS_SUCCESS;
}

void sdma_buffer_free(struct sdma_buffer *buffer)
{
    /* The driver frees nothing that is mapped, and libhsakmt forgets where a buffer is if mapping
     * fails on a later GPU, or one realloc() does (fmm.c). Mapping it again reminds it. */
    bool is_freed = buffer->address == 0 || unmap_and_free(buffer);
    for (uint32_t node = 0; !is_freed && node < SDMA_NODE_LIMIT; node++) {
        if (buffer->is_mapped_on[node]) {
            map_on(buffer, &node, 1);
            is_freed = unmap_and_free(buffer);
        }
    }
    *buffer = (struct sdma_buffer){0};
}
