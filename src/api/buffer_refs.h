/* The buffers that one queue may still touch, so that none is freed under its engine. */
#ifndef SDMABENCH_API_BUFFER_REFS_H
#define SDMABENCH_API_BUFFER_REFS_H

#include "api/handles.h"

struct buffer_refs {
    struct buffer_ref {
        sdmabench_buffer *buffer;
        uint64_t until_fence;
        uint64_t checked_round;
    } *items;
    size_t count;
    size_t capacity;
    uint64_t round; /* HIP is asked about each of its buffers once a round */
};

/* Checks that the buffer is still there, and makes room to hold it, along with one other. */
bool buffer_refs_admit(struct buffer_refs *refs, const sdmabench_buffer *buffer,
                       const struct sdma_gpu *gpu, struct error *error);

/* For an admitted buffer, once a packet names it. */
void buffer_refs_add(struct buffer_refs *refs, sdmabench_buffer *buffer, uint64_t until_fence);

void buffer_refs_release(struct buffer_refs *refs, uint64_t completed_fence);

#endif
