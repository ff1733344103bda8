/* What is behind a queue's handle, and its holds on buffers. */
#ifndef SDMABENCH_API_QUEUE_H
#define SDMABENCH_API_QUEUE_H

#include <stdalign.h>

#include "api/handles.h"
#include "sdma/device_queue.h"

#define NEVER UINT64_MAX
#define RARELY(condition) __builtin_expect(condition, 0)

struct sdmabench_queue {
    enum submitter submitter;
    uint64_t round;              /* counts submissions, from 1 */
    _Atomic uint64_t last_fence; /* other threads read it, to free buffers */
    uint32_t fence_origin;       /* the engine's number for the fence before our first */
    union {
        struct sdma_queue host;
        struct device_queue device;
    };
    struct sdma_gpu gpu;
    /* Each slot is whole after that fence; 0 is unused. */
    uint64_t stamp_fences[SDMABENCH_TIMESTAMP_SLOTS];
    struct hold *holds;
    bool has_awaits; /* and so is in the list of await_guard.c */
    sdmabench_queue *next_with_awaits;
    uint32_t peer; /* the owner of memory at the route's far end */
    bool is_peer_hidden;
    struct text route_name;
    char warning[320];
};

bool queue_refuse_use(const sdmabench_queue *queue, enum submitter submitter);

static inline bool queue_takes_packets(const sdmabench_queue *queue)
{
    return !connection_is_inherited && queue->submitter == SUBMITTED_BY_HOST &&
           !queue->host.has_hung;
}

/* Fails, in api_error(), unless the queue is the submitter's to use. */
static inline bool queue_check_use(const sdmabench_queue *queue, enum submitter submitter)
{
    bool is_usable = submitter == SUBMITTED_BY_HOST
                         ? queue_takes_packets(queue)
                         : !connection_is_inherited && queue->submitter == submitter;
    return is_usable || queue_refuse_use(queue, submitter);
}

/* The layer below adds fences of its own, and counts in 32 bits. */
static inline uint64_t queue_count_fences(sdmabench_queue *queue)
{
    uint64_t last = atomic_load_explicit(&queue->last_fence, memory_order_relaxed);
    last += queue->host.last_fence - queue->fence_origin - (uint32_t)last;
    atomic_store_explicit(&queue->last_fence, last, memory_order_relaxed);
    return last;
}

/* For any thread. */
bool queue_has_reached(const sdmabench_queue *queue, uint64_t fence);

/* Sets each flag that the engine stops at, until it is past them all or the timeout is up. */
void queue_release_awaits(sdmabench_queue *queue);

/* await_guard.c: does that at exit, and once a kernel's producer has timed out. */
bool await_guard_add(sdmabench_queue *queue, struct error *error);
void await_guard_remove(sdmabench_queue *queue);

/*
 * holds.c: which queues may still touch a buffer, so that it is not freed under an engine. A queue
 * finds and renews its hold with no lock, and never releases it: freeing the buffer looks at how
 * far each engine has come.
 */
struct hold {
    alignas(64) _Atomic(sdmabench_queue *) queue; /* NULL once closed; another may then take it */
    _Atomic uint64_t until_fence;
    uint64_t checked_round; /* HIP is asked about a buffer that may be gone once a round */
    bool is_placed;         /* it is mapped on the GPU, and has been compared with the route */
    struct hold *next_of_buffer;
    struct hold *next_of_queue;
    struct hold **link_from_queue;
};

/* The queue's hold on a buffer that it can use with no further check, or NULL. */
static inline struct hold *hold_find(const sdmabench_queue *queue, const sdmabench_buffer *buffer)
{
    struct hold *hold = atomic_load_explicit(&buffer->holds, memory_order_acquire);
    while (hold && RARELY(atomic_load_explicit(&hold->queue, memory_order_relaxed) != queue))
        hold = hold->next_of_buffer;
    bool may_be_gone = atomic_load_explicit(&buffer->watch.may_be_gone, memory_order_relaxed);
    return !hold || (RARELY(may_be_gone) && hold->checked_round != queue->round) ? NULL : hold;
}

/* Checks the buffer if need be, and gives a hold that has yet to be renewed; or NULL. */
struct hold *hold_take(sdmabench_queue *queue, sdmabench_buffer *buffer, struct error *error);

/* The same for a buffer that is copied, with a warning if it is not where the route says. */
struct hold *hold_take_placed(sdmabench_queue *queue, sdmabench_buffer *buffer,
                              struct error *error);

static inline void hold_renew(struct hold *hold, uint64_t until_fence)
{
    atomic_store_explicit(&hold->until_fence, until_fence, memory_order_relaxed);
}

/* False, and nothing changes, if an engine may still touch the buffer. */
bool holds_drop_buffer(sdmabench_buffer *buffer);

/* Before a queue is destroyed, and after. If that failed, its buffers are held for good. */
void holds_freeze_queue(sdmabench_queue *queue);
void holds_drop_queue(sdmabench_queue *queue, bool is_destroyed);

#endif
