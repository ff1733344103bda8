/* Deciding whether a planted fault hits. Its counts are the whole machine's. */
#ifndef KFDSIM_DEVICE_FAULTS_H
#define KFDSIM_DEVICE_FAULTS_H

#include "device/queue.h"

/*
 * The hang, corrupt or drop fault that hits a transfer, or NULL. A hang stops the queue.
 * `*judged` has a bit for each fault that has already counted this transfer.
 */
const struct fault *fault_hits_transfer(struct queue *queue, int peer, uint64_t bytes,
                                        uint64_t *judged);

/* What the drifts multiply the next copy's rate by. */
double fault_drift_factor(int gpu);

/* Stops the queue if a hang that names no peer or size hits. */
bool fault_hangs_fence(struct queue *queue);

/* Raises the GPU's error counters, if a ras fault hits this copy. */
void fault_counts_errors(const struct queue *queue);

bool fault_hits_ioctl(int number, const char *name, bool releases);

#endif
