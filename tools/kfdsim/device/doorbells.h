/*
 * When the device takes notice of the host's doorbells.
 *
 * Doorbells rung back to back must start at one device time, even if the host thread loses its CPU
 * between two of them. So they are held until the host is seen to wait: it sleeps or yields, reads
 * the clock in a loop, has no thread that can run, or has spent much CPU time since the last
 * doorbell. Losing the CPU looks like none of these.
 */
#ifndef KFDSIM_DEVICE_DOORBELLS_H
#define KFDSIM_DEVICE_DOORBELLS_H

#include "device/queue.h"

enum {
    MAX_QUEUES = 1024 /* a queue's ID is also its place in a doorbell area */
};

/* A signature is a hash of the doorbells that the device has yet to take; 0 if there are none. */
struct doorbells {
    /* Host threads read these without the lock. */
    _Atomic uint64_t *_Atomic words[MAX_QUEUES];
    _Atomic uint64_t taken[MAX_QUEUES];
    _Atomic unsigned limit;
    _Atomic uint64_t awaited_signature;

    uint64_t held_signature;
    uint64_t held_since_ns;
    uint64_t first_cpu_ns, last_cpu_ns; /* of the host's threads, while holding; 0: not read yet */
};

enum doorbell_news {
    DOORBELLS_QUIET,
    DOORBELLS_HELD,
    DOORBELLS_TAKEN,
};

bool doorbells_attach(const struct queue *queue);
void doorbells_detach(const struct queue *queue);

enum doorbell_news doorbells_collect(void);

/* A kernel's doorbell is rung in device time, so it is taken at once. */
void doorbells_take_at(const void *word);

/* Called by host threads, without the lock. */
void doorbells_note_wait(void);
void doorbells_note_clock_read(void);

#endif
