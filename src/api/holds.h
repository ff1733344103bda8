/* The buffers that one queue may still touch, so that none is freed under its engine. */
#ifndef SDMABENCH_API_HOLDS_H
#define SDMABENCH_API_HOLDS_H

#include "api/handles.h"

struct holds {
    struct hold {
        sdmabench_buffer *buffer;
        uint64_t until_fence;
        uint64_t checked_round;
    } *items;
    size_t count;
    size_t capacity;
    uint64_t round; /* HIP is asked about each of its buffers once a round */
};

/* Checks that the buffer is still there, and makes room to hold it, along with one other. */
bool holds_admit(struct holds *holds, const sdmabench_buffer *buffer, const struct sdma_gpu *gpu,
                 struct error *error);

/* For an admitted buffer, once a packet names it. */
void holds_add(struct holds *holds, sdmabench_buffer *buffer, uint64_t until_fence);

void holds_release(struct holds *holds, uint64_t completed_fence);

#endif
