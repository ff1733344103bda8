/*
 * A user-mode SDMA queue. Adding packets makes no system call, allocation or lock, and the engine
 * sees nothing until sdma_queue_submit(), unless the ring fills first. One thread at a time.
 */
#ifndef SDMABENCH_SDMA_QUEUE_H
#define SDMABENCH_SDMA_QUEUE_H

#include "sdma/buffer.h"
#include "sdma/packet.h"
#include "sdma/ring.h"

enum {
    SDMA_STAMP_COUNT = 64
};
#define DEFAULT_RING_BYTES MIB

struct sdma_queue_config {
    bool has_engine; /* false leaves the engine to the driver, which does not say which it took */
    uint32_t engine;
    bool wants_xgmi_engine; /* when the driver chooses */
    uint64_t ring_bytes;    /* a power of two, at least a page; 0 is the default */
    uint64_t chunk_bytes;   /* the most in one packet; 0 is the default */
    uint64_t timeout_ns;    /* for each wait */
    bool allow_experimental;
    bool proves_by_fence_alone; /* for the first packet that a machine is ever sent */
};

struct sdma_queue {
    const struct sdma_gpu *gpu;
    struct sdma_queue_config config;
    char name[48]; /* "gpu0 engine 14" */
    struct ring ring;
    struct sdma_buffer ring_buffer;
    struct sdma_buffer control_buffer;
    bool exists; /* in the driver */
    uint64_t id;
    uint32_t last_fence;
    uint64_t last_fence_end_bytes; /* in the ring */
    uint32_t submitted_fence;      /* the last that the engine has been told of, and its end */
    uint64_t fenced_bytes;
    uint32_t last_await;         /* its ticket */
    uint32_t submitted_await;    /* the last that the engine has been told of */
    uint32_t forced_await_count; /* released by us, and not by their flags */
    bool has_unfenced_copy;
    bool is_abandoned; /* destroying it failed */
    bool has_hung;     /* its ring is then never touched again */
};

/* A place in a buffer. Copies never take bare addresses. */
struct sdma_span {
    const struct sdma_buffer *buffer;
    uint64_t offset_bytes;
};

/*
 * Creates the queue and proves it with a lone fence and a small checked copy. A full engine is
 * ERROR_BUSY. Creating or destroying a queue preempts every process on the GPU.
 */
bool sdma_queue_create(const struct sdma_gpu *gpu, struct sdma_queue_config config,
                       struct sdma_queue *queue, struct error *error);

/* Releases its awaits and drains it first. If this fails the engine may still be running: free
 * nothing it used. */
bool sdma_queue_destroy(struct sdma_queue *queue, struct error *error);

/* Sets the most bytes in one packet from now on; 0 is the default. */
bool sdma_queue_set_chunk(struct sdma_queue *queue, uint64_t chunk_bytes, struct error *error);

bool sdma_queue_copy(struct sdma_queue *queue, struct sdma_span destination,
                     struct sdma_span source, uint64_t bytes, struct error *error);
bool sdma_queue_copy_rectangle(struct sdma_queue *queue, struct sdma_span destination,
                               struct sdma_span source, struct rectangle shape,
                               struct error *error);
/* The same, with a linear copy for each row where the strided packet can't express the shape. */
bool sdma_queue_copy_rows(struct sdma_queue *queue, struct sdma_span destination,
                          struct sdma_span source, struct rectangle shape, struct error *error);
bool sdma_queue_broadcast(struct sdma_queue *queue, struct sdma_span destination,
                          struct sdma_span second_destination, struct sdma_span source,
                          uint64_t bytes, struct error *error);

/* Repeats `pattern` over a range whose address and length are multiples of 4. */
bool sdma_queue_fill(struct sdma_queue *queue, struct sdma_span destination, uint32_t pattern,
                     uint64_t bytes, struct error *error);

/* Adds a fence, which completes after everything before it. Its number is then last_fence. */
bool sdma_queue_fence(struct sdma_queue *queue, struct error *error);

/*
 * These change a word of the caller's once everything before them is complete. A fence of the
 * queue's goes first, so that whoever sees the word can also tell which work is done.
 */
bool sdma_queue_signal(struct sdma_queue *queue, struct sdma_span word, uint64_t value,
                       size_t value_bytes, struct error *error);
bool sdma_queue_add(struct sdma_queue *queue, struct sdma_span word, uint64_t amount,
                    struct error *error);

/*
 * Holds back everything after it until 32 bits of host memory equal `value`. An engine that polls
 * for ever can end in a reset, so a missed deadline and sdma_queue_destroy() both store the value
 * themselves. The work behind the await then runs. The flag must outlive the await.
 */
bool sdma_queue_await(struct sdma_queue *queue, struct sdma_span flag, uint32_t value,
                      struct error *error);

/* However short the caller's deadline, the engine gets this long to come to its awaits. */
#define SDMA_SHORTEST_RELEASE_NS UINT64_C(1000000000)

/* Sets each flag that the engine stops at, until it is past every submitted await or time is up. */
void sdma_queue_release_awaits(struct sdma_queue *queue, uint64_t timeout_ns);

/* Adds a timestamp, which reads 0 until the engine has written it. */
bool sdma_queue_stamp(struct sdma_queue *queue, uint32_t slot, struct error *error);

/* Whole once a later fence has completed. */
uint64_t sdma_queue_stamp_ticks(const struct sdma_queue *queue, uint32_t slot);

void sdma_queue_submit(struct sdma_queue *queue);

bool sdma_queue_has_reached(const struct sdma_queue *queue, uint32_t fence);

/* Submits, and waits for the fence until the queue's timeout. */
bool sdma_queue_wait(struct sdma_queue *queue, uint32_t fence, struct error *error);

/* Adds a fence, and waits for that. */
bool sdma_queue_finish(struct sdma_queue *queue, struct error *error);

/* For a caller whose own deadline has passed: retires the queue, describes its state, and releases
 * its awaits. */
void sdma_queue_declare_hung(struct sdma_queue *queue, struct error *error);

#endif
