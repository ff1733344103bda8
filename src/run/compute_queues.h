/*
 * HIP deals its streams onto GPU_MAX_HW_QUEUES hardware queues, four by default, and streams that
 * share one take turns. But a GPU has only num_cp_queues for all processes, and beyond that the
 * driver makes whole processes take turns. So a run's workers each get a share.
 */
#ifndef SDMABENCH_RUN_COMPUTE_QUEUES_H
#define SDMABENCH_RUN_COMPUTE_QUEUES_H

#include "worker/protocol.h"

/* Gives each method's workers their limit on each GPU: the user's, if there is one. It is 0 for a
 * method that does not run or has no HIP, and where the limit is left to HIP. */
void compute_queues_share(const struct machine *machine, const bool has_method[METHOD_COUNT],
                          bool sdma_needs_kernels, uint32_t limits[METHOD_COUNT]);

#endif
