/* This process's connection to KFD, through libhsakmt. */
#ifndef SDMABENCH_SDMA_DRIVER_H
#define SDMABENCH_SDMA_DRIVER_H

#include "sdma/packet.h"
#include "topology/machine.h"
#include "topology/parts.h"

enum {
    SDMA_NODE_LIMIT = 256
};

/* A GPU as libhsakmt numbers it, which differs from sysfs when a container hides some. */
struct sdma_gpu {
    struct node model; /* without its links */
    uint32_t node;
    struct generation format;
    double ns_per_tick; /* of its timestamps; 0 if the driver does not say */
    /* Whether its links carry 64-bit atomics. Left false, atomics stay within its own memory. */
    bool has_host_atomics;
    bool has_peer_atomics;
};

/*
 * A process has one page of KFD events. Where HIP is or will be in the process the page is HIP's,
 * and a GPU fault then reaches HIP instead of sdma_describe_fault().
 */
bool sdma_open(bool leave_events_to_hip, struct error *error);

/* After every queue and buffer is gone. */
void sdma_close(void);

bool sdma_can_pin_engines(void);

bool sdma_gpu_find(const struct node *model, struct sdma_gpu *gpu, struct error *error);

/* Allows the atomics that the links of `model`, a node of `machine`, carry. */
void sdma_gpu_note_atomics(const struct machine *machine, const struct node *model,
                           struct sdma_gpu *gpu);

/* The clock behind the timestamps, read together with the host's, in ns. */
bool sdma_gpu_read_clocks(const struct sdma_gpu *gpu, uint64_t *gpu_ticks, uint64_t *host_ns,
                          struct error *error);

/* If the driver has reported a memory fault or a reset, describes it and returns true. */
bool sdma_describe_fault(char *text, size_t text_bytes);

/* Records a failed libhsakmt call. errno must have been cleared before that call. */
void sdma_set_call_error(struct error *error, enum error_kind kind, const char *call,
                         unsigned status);
#define FAIL_CALL(error, kind, call, status) (sdma_set_call_error(error, kind, call, status), false)

#endif
