/*
 * What ranks say to each other: rank 0's requests, and the workers' replies. Ranks
 * of different builds get no further than a greeting, so the rest are plain structs. Each starts
 * with its kind. The receiver checks every field, since the sender is another machine.
 */
#ifndef SDMABENCH_RUN_REMOTE_WIRE_H
#define SDMABENCH_RUN_REMOTE_WIRE_H

#include "run/remote/net_plan.h"

/* These two values, struct greeting and struct verdict are kept for good, so that any two versions
 * can tell each other that they differ. */
#define WIRE_HELLO UINT64_C(0x74656e2d616d6473) /* "sdma-net" */
#define WIRE_END UINT64_C(0x646e652d616d6473)   /* "sdma-end" */

/* Any other kind is an enum message_type, with the body that a worker takes or gives. That of
 * REPLY_FAILED makes a struct verdict. */

struct greeting {
    uint64_t kind;
    char build[32];
    uint64_t rank;
};

/* Where a rank is, and what it copies with. */
struct rank_placement {
    char host[72];
    char boot_id[40];
    char gpu[16]; /* empty if it has none */
    char gpu_pci[PCI_TEXT_BYTES];
    char nic[128];                            /* empty where UCX chooses */
    char net_devices[NET_DEVICES_TEXT_BYTES]; /* those, and the interfaces kept for wire-up */
    uint32_t rail_count;                      /* of `nic` */
    char no_gpu_reason[256]; /* empty unless it copies host memory because its GPUs are hidden */
    char ucx_version[32];
    int32_t numa_node;
    double line_gbps; /* 0 is unknown */
    uint64_t gpu_cache_bytes;
    uint64_t cpu_cache_bytes;
};

struct verdict {
    uint64_t kind;
    uint64_t code; /* of WIRE_END, the exit code; otherwise an enum error_kind */
    char message[768];
};

struct hello {
    struct greeting greeting;
    struct rank_placement placement;
    char net_plan[NET_PLAN_TEXT_BYTES];
    struct verdict obstacle; /* its code is 0 if the rank is ready */
};

struct verdict verdict_of(uint64_t kind, uint64_t code, const char *message);

/* These take what came from a peer: they end each text, and bring each value into range. */
struct error verdict_error(struct verdict verdict);
void hello_clean(struct hello *hello);
void report_clean(struct transfer_report *report);
bool sample_is_sound(const struct sample *sample);

#endif
