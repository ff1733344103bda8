/* An SDMA queue whose packets kernels write, through <sdmabench/device.h>. The host writes none. */
#ifndef SDMABENCH_SDMA_DEVICE_QUEUE_H
#define SDMABENCH_SDMA_DEVICE_QUEUE_H

#include <sdmabench/device.h>

#include "sdma/queue.h"

struct device_queue {
    struct sdma_queue queue;
    struct sdma_buffer cursors;
    sdmabench_device_queue exported;
};

/* Proves the engine as sdma_queue_create() does, with a queue that it then replaces. */
bool device_queue_create(const struct sdma_gpu *gpu, struct sdma_queue_config config,
                         struct device_queue *queue, struct error *error);

/* Before draining a queue whose kernels could await, even one that has hung: sets each flag that
 * the engine stops at. */
void device_queue_release_awaits(struct device_queue *queue);

/* The same, briefly, and only if a producer's deadline has passed. */
void device_queue_release_if_timed_out(struct device_queue *queue);

/* Once its kernels have ended: waits for the engine to fetch everything that they submitted. */
bool device_queue_drain(struct device_queue *queue, struct error *error);

/* If this fails the engine may still be running: free nothing it used. */
bool device_queue_destroy(struct device_queue *queue, struct error *error);

bool device_queue_export_buffer(const struct device_queue *queue, const struct sdma_buffer *buffer,
                                sdmabench_device_buffer *exported, struct error *error);

/* `uses` has the bits SDMABENCH_FOR_ADD and SDMABENCH_FOR_AWAIT. */
bool device_queue_export_words(const struct device_queue *queue, const struct sdma_buffer *buffer,
                               unsigned uses, sdmabench_device_words *exported,
                               struct error *error);

/* Retires the queue and describes its state. */
void device_queue_declare_hung(struct device_queue *queue, struct error *error);

#endif
