/*
 * The thread that plays all of a process's GPUs, and their clock. Device time passes only while
 * there is work, one event after another, so the host's scheduling has no part in it.
 */
#ifndef KFDSIM_DEVICE_DEVICE_H
#define KFDSIM_DEVICE_DEVICE_H

#include "device/doorbells.h"
#include "device/queue.h"

struct device {
    struct queue *queues[MAX_QUEUES]; /* by ID */
    unsigned queue_limit;             /* above every ID in use */
    uint64_t queues_made;
    struct doorbells doorbells;
    bool thread_started;
    _Atomic uint32_t wake_count; /* a futex */
    _Atomic bool asleep;
    uint64_t origin_ns;
    double elapsed_ns;
    double engine_loads[MAX_GPUS][MAX_ENGINES + 1];
    double link_loads[PLACE_COUNT][PLACE_COUNT];
};

/* Gives the queue its ID and doorbell. */
bool device_add_queue(struct queue *queue);
void device_remove_queue(struct queue *queue);

/* Whether a queue on the GPU keeps its ring or pointers in the buffer. */
bool device_uses_buffer(int gpu, const struct buffer *buffer);

/* Needs no lock. */
void device_wake(void);

/* Called when the host reads the clock counters. */
void device_sync_clock(void);
uint64_t device_time_ns(void);
uint64_t device_ticks(int gpu);
/* What engines and kernels see of that counter, which a clock fault changes. */
uint64_t device_stamp_ticks(int gpu);

#endif
