/* Which NUMA node host memory and the calling thread are on. A node of -1 means any. */
#ifndef SDMABENCH_BASE_PLACEMENT_H
#define SDMABENCH_BASE_PLACEMENT_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Drivers pin host pages as they allocate them, so the node is chosen through the thread's policy,
 * set before the allocation and put back after it. It is only a preference: see
 * placement_node_of().
 */
bool placement_prefer(int numa_node); /* false if it could not, as under Docker's seccomp profile */
void placement_restore(void);

/*
 * For pages that a GPU maps without pinning them. Automatic NUMA balancing, or a fork(), would
 * invalidate them, and the driver answers that by stopping all of the process's queues for a while.
 */
void placement_keep(void *address, size_t bytes, int numa_node);

/* The node that holds the page at `address`, or -1 if the kernel does not say. */
int placement_node_of(void *address);

/* Moves the thread to those of its original CPUs that are on the node, if it has any there. */
void placement_run_near(int numa_node);

#endif
