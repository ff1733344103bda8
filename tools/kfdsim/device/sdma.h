/* The SDMA engines: ring rules and packets. The decoder is the simulator's own, on purpose. */
#ifndef KFDSIM_DEVICE_SDMA_H
#define KFDSIM_DEVICE_SDMA_H

#include "device/queue.h"

extern const struct queue_kind sdma_queue_kind;

/* sdma_copy.c: the packets that take time. Each works on queue->packet. */
bool sdma_start_copy(struct queue *queue, const char *name);
void sdma_finish_copy(struct queue *queue, const char *name);

enum {
    SDMA_COPY_LINEAR = 0x00000001,
    SDMA_COPY_BROADCAST = 0x08000001,
    SDMA_COPY_RECT = 0x00000401,
    SDMA_FILL = 0x0000000b,
};

#endif
