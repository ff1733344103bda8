#include "method/settings.h"

#include "base/numbers.h"

const char *const MEMORY_KIND_NAMES[] = {"coarse", "fine", "uncached", NULL};
const char *const ALL_MEMORY_NAMES[] = {"coarse",   "fine",     "uncached",    "managed",
                                        "pinned",   "coherent", "noncoherent", "host-uncached",
                                        "pageable", "none",     NULL};
const char *const KERNEL_ACCESS_NAMES[] = {"auto", "cached", "streaming", NULL};
const char *const OPERATION_NAMES[] = {"put", "get", "send", NULL};

/*
 * rocm_copy and rocm_ipc each have 1,024 completion signals for a worker. An operation that finds
 * none fails, or before 1.19 can crash, instead of waiting (uct_rocm_ipc_ep_zcopy). The shares are
 * equal so that concurrent routes start together, and each keeps one signal back for its flush.
 */
void ucx_style_fit_rocm(struct ucx_style *style, uint64_t lane_count, uint64_t operation_count)
{
    const uint64_t signal_count = 1024;
    uint32_t share = (uint32_t)max_u64(signal_count / lane_count, 2) - 1;
    if (operation_count > share && (style->in_flight_count == 0 || style->in_flight_count > share))
        style->in_flight_count = share;
}
