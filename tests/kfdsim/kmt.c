#include "kfdsim/kmt.h"

#include <stdatomic.h>
#include <string.h>

#include "base/clock.h"

static uint32_t first_gpu_node;

void kmt_open(void)
{
    HsaSystemProperties system;
    HsaNodeProperties node;
    CALL(hsaKmtOpenKFD());
    CALL(hsaKmtAcquireSystemProperties(&system));
    while (hsaKmtGetNodeProperties(first_gpu_node, &node) == 0 && !node.KFDGpuID)
        first_gpu_node++;
}

uint32_t node_of(int gpu)
{
    return first_gpu_node + (uint32_t)gpu;
}

int place_named(const char *name)
{
    REQUIRE(name);
    return strcmp(name, "host") == 0 ? HOST : (int)number(name);
}

void *allocate(int place, uint64_t bytes, int mapped_gpu)
{
    HsaMemFlags flags = {.ui32 = {.NonPaged = 1, .HostAccess = 1, .NoSubstitute = place != HOST}};
    uint32_t owner = place == HOST ? 0 : node_of(place), user = node_of(mapped_gpu);
    void *memory;
    bytes = round_up(bytes, 4096);
    if (hsaKmtAllocMemory(owner, bytes, flags, &memory) != 0) {
        flags.ui32.HostAccess = 0;
        CALL(place == HOST || hsaKmtAllocMemory(owner, bytes, flags, &memory));
    }
    CALL(hsaKmtMapMemoryToGPUNodes(memory, bytes, NULL, (HSAKMT_MAP_FLAGS){0}, 1, &user));
    return memory;
}

void release(void *memory, uint64_t bytes)
{
    CALL(hsaKmtUnmapMemoryToGPU(memory));
    CALL(hsaKmtFreeMemory(memory, round_up(bytes, 4096)));
}

bool ring_create(struct ring *ring, int gpu, int engine)
{
    HsaNodeProperties node;
    CALL(hsaKmtGetNodeProperties(node_of(gpu), &node));
    *ring = (struct ring){.words = allocate(HOST, RING_BYTES, gpu),
                          .marks = allocate(HOST, 4096, gpu),
                          .fence_header = node.EngineId.ui32.Major >= 10 ? 0x30005 : 5};
    HSA_QUEUE_TYPE type = engine == PLAIN_QUEUE  ? HSA_QUEUE_SDMA
                          : engine == XGMI_QUEUE ? HSA_QUEUE_SDMA_XGMI
                                                 : HSA_QUEUE_SDMA_BY_ENG_ID;
    return hsaKmtCreateQueueExt(node_of(gpu), type, 100, HSA_QUEUE_PRIORITY_MAXIMUM,
                                (uint32_t)engine, ring->words, RING_BYTES, NULL,
                                &ring->resource) == 0;
}

void ring_destroy(struct ring *ring)
{
    CALL(hsaKmtDestroyQueue(ring->resource.QueueId));
    release(ring->words, RING_BYTES);
    release((void *)ring->marks, 4096);
}

void ring_put(struct ring *ring, const uint32_t *words, size_t count)
{
    uint64_t left_bytes = RING_BYTES - ring->written_bytes % RING_BYTES;
    if (count * sizeof *words > left_bytes) {
        memset((uint8_t *)ring->words + ring->written_bytes % RING_BYTES, 0, left_bytes);
        ring->written_bytes += left_bytes;
    }
    memcpy((uint8_t *)ring->words + ring->written_bytes % RING_BYTES, words, count * sizeof *words);
    ring->written_bytes += count * sizeof *words;
}

void put_copy(struct ring *ring, void *to, const void *from, uint64_t bytes)
{
    PUT(ring, 1, (uint32_t)bytes - 1, 0, LOW_HIGH(from), LOW_HIGH(to));
}

void ring_doorbell(struct ring *ring)
{
    atomic_thread_fence(memory_order_seq_cst);
    *(volatile uint64_t *)ring->resource.Queue_write_ptr_aql = ring->written_bytes;
    atomic_thread_fence(memory_order_seq_cst);
    *(volatile uint64_t *)ring->resource.Queue_DoorBell_aql = ring->written_bytes;
}

void ring_submit(struct ring *ring)
{
    ring->fences++;
    PUT(ring, ring->fence_header, LOW_HIGH(ring->marks), ring->fences);
    ring_doorbell(ring);
}

bool ring_wait(struct ring *ring, uint64_t timeout_ms)
{
    uint64_t deadline_ns = clock_now_ns() + timeout_ms * NS_PER_MS;
    while (ring->marks[0] != ring->fences && clock_now_ns() < deadline_ns)
        continue;
    atomic_thread_fence(memory_order_acquire);
    return ring->marks[0] == ring->fences;
}

void ring_finish(struct ring *ring)
{
    ring_submit(ring);
    REQUIRE(ring_wait(ring, 20000));
}
