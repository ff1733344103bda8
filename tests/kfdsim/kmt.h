/* A bare SDMA queue on the real libhsakmt, with none of the product's checks in the way. */
#ifndef SDMABENCH_TESTS_KFDSIM_KMT_H
#define SDMABENCH_TESTS_KFDSIM_KMT_H

#include <hsakmt/hsakmt.h>

#include "base/numbers.h"
#include "kfdsim/client.h"

enum {
    HOST = -1,        /* a place; the others are the visible GPUs from 0 */
    PLAIN_QUEUE = -1, /* engines that the driver chooses */
    XGMI_QUEUE = -2,
    RING_BYTES = 4096,
};

struct ring {
    HsaQueueResource resource;
    uint32_t *words;
    uint64_t written_bytes;
    volatile uint64_t *marks; /* the fence, then two timestamps */
    uint32_t fences;
    uint32_t fence_header;
};

void kmt_open(void);
uint32_t node_of(int gpu);

/* "host" or a number. */
int place_named(const char *name);

/* Mapped on `mapped_gpu` alone. VRAM is open to the host where the BAR allows. */
void *allocate(int place, uint64_t bytes, int mapped_gpu);
void release(void *memory, uint64_t bytes);

bool ring_create(struct ring *ring, int gpu, int engine);
void ring_destroy(struct ring *ring);

#define LOW_HIGH(pointer) (uint32_t)(uintptr_t)(pointer), (uint32_t)((uintptr_t)(pointer) >> 32)
#define PUT(ring, ...) \
    ring_put(ring, (uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t))

void ring_put(struct ring *ring, const uint32_t *words, size_t count);
void put_copy(struct ring *ring, void *to, const void *from, uint64_t bytes);
void ring_doorbell(struct ring *ring);

/* Adds a fence and rings. */
void ring_submit(struct ring *ring);
/* False if the last fence has not come within the time. */
bool ring_wait(struct ring *ring, uint64_t timeout_ms);
void ring_finish(struct ring *ring);

#endif
