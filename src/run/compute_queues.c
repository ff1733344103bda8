/*
 * HIP deals its streams onto GPU_MAX_HW_QUEUES hardware queues, four by default, and streams that
 * share one take turns. But a GPU has only num_cp_queues for all processes, and beyond that the
 * driver makes whole processes take turns. So a run's workers each get a share.
 */

#include <stdlib.h>

#include "run/runner.h"

enum {
    /* ROCr's own, for its utility and copy kernels (amd_gpu_agent.cpp, InitDma). */
    ROCR_QUEUES_PER_PROCESS = 2
};

static uint32_t least_queue_count(const struct machine *machine)
{
    uint32_t least = machine->gpu_count > 0 ? UINT32_MAX : 0;
    for (size_t i = 0; i < machine->gpu_count; i++)
        least = (uint32_t)min_u64(least, machine->gpus[i]->compute_queue_count);
    return least;
}

void compute_queues_share(const struct machine *machine, const bool has_method[METHOD_COUNT],
                          bool needs_kernels, uint32_t limits[METHOD_COUNT])
{
    bool has_hip[METHOD_COUNT];
    uint32_t taken_count = 0;
    uint32_t sharer_count = 0;
    FOR_EACH_METHOD (method) {
        has_hip[method] = machine->vendor == VENDOR_AMD && has_method[method] &&
                          (!method_has(method, USES_NO_RUNTIME) || needs_kernels);
        /* The other methods use one stream at a time, for fills, checks and loads. */
        bool shares = method_has(method, COPIES_ON_STREAMS);
        if (has_hip[method])
            taken_count +=
                method_worker_count(method) * (ROCR_QUEUES_PER_PROCESS + (shares ? 0U : 1U));
        sharer_count += has_hip[method] && shares;
    }
    uint32_t queue_count = least_queue_count(machine);
    uint32_t spare_count = queue_count > taken_count ? queue_count - taken_count : 0;
    const char *users_limit = getenv(HARDWARE_QUEUES_VARIABLE);
    FOR_EACH_METHOD (method) {
        if (!has_hip[method] || (!users_limit && queue_count == 0))
            limits[method] = 0;
        else if (users_limit)
            limits[method] = (uint32_t)strtoul(users_limit, NULL, 10);
        else if (method_has(method, COPIES_ON_STREAMS))
            limits[method] = (uint32_t)max_u64(1, spare_count / max_u64(1, sharer_count));
        else
            limits[method] = 1;
    }
}
