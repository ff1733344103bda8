/* A kernel launch on the interpreter. */
#ifndef KFDSIM_SHADER_DISPATCH_H
#define KFDSIM_SHADER_DISPATCH_H

#include "device/queue.h"

/* gfx90a, gfx942 and gfx950. */
static inline bool shader_can_run(const struct gpu *gpu)
{
    return gpu->gfx_version == 90010 || gpu->gfx_version == 90402 || gpu->gfx_version == 90500;
}

/* From the dispatch packet in queue->packet. Reports a violation and gives NULL on failure. */
struct dispatch *dispatch_create(struct queue *queue, uint64_t packet_address);

/*
 * Gives the waves a turn, and starts the queue's work for the time that it takes. False when
 * the kernel had already ended, or has been stopped.
 */
bool dispatch_run_slice(struct dispatch *dispatch);

/* Accepts NULL. */
void dispatch_destroy(struct dispatch *dispatch);

#endif
