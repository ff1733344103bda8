/* What a user can choose about how a copy is made. Plain data, shared by the parent and workers. */
#ifndef SDMABENCH_METHOD_SETTINGS_H
#define SDMABENCH_METHOD_SETTINGS_H

#include <stdint.h>

#include "gpu/gpu.h"
#include "method/methods.h"

enum kernel_access {
    ACCESS_AUTOMATIC,
    ACCESS_CACHED,
    ACCESS_STREAMING, /* non-temporal loads and stores */
    ACCESS_COUNT,
};

/* A zero leaves that choice to the method. */
struct kernel_shape {
    uint32_t group_count;
    uint32_t unroll;
    enum kernel_access access;
};

enum ucx_operation {
    OPERATION_PUT,
    OPERATION_GET,
    OPERATION_SEND,
    OPERATION_COUNT,
};

struct ucx_style {
    enum ucx_operation operation;
    uint32_t in_flight_count; /* on each endpoint; 0 is the whole submission */
};

/* Lowers in_flight_count, if need be, so that `lane_count` endpoints of one process can each carry
 * `operation_count` operations on AMD GPU memory. */
void ucx_style_fit_rocm(struct ucx_style *style, uint64_t lane_count, uint64_t operation_count);

/* Of sdma-gpu, on two opposite routes at once: each copy answers the other. */
enum ping_pong_role {
    PING_PONG_NONE,
    PING_PONG_SERVER,
    PING_PONG_RETURNER,
    PING_PONG_ROLE_COUNT,
};

enum {
    STRIPE_ENGINE_LIMIT = 16,
    PATH_TEXT_BYTES = 200
};

/* How a transfer is copied. All zero is the method's own choice throughout. */
struct copy_settings {
    uint8_t engine_count; /* 0 leaves the engine to the rules, and after them to the driver */
    uint8_t engines[STRIPE_ENGINE_LIMIT];
    uint32_t queue_count; /* on each engine */
    uint64_t chunk_bytes;
    struct kernel_shape kernel;
    enum ping_pong_role ping_pong_role;
    struct ucx_style ucx;
    bool is_broadcast;    /* one packet writes both destinations, which otherwise take turns */
    bool asks_for_engine; /* of the runtime, which may otherwise take a kernel */
    uint32_t
        piece_count; /* the runtime gets the block as a batch of this many; 0 is a plain copy */
    uint32_t thread_count; /* on the CPU */

    /* What a command tells the plan. */
    bool by_driver;
    bool is_tuned;            /* the engines come from a tuning file and not from the user */
    bool allows_host_engines; /* on xGMI routes */
    bool has_ucx_operation;   /* otherwise each route gets the one that suits it */

    /* What the plan tells the workers. */
    bool is_active;
    bool wants_xgmi_engine;
    int thread_numa_node; /* -1 is any */
};

/* Each ends with NULL. */
extern const char *const OPERATION_NAMES[OPERATION_COUNT + 1];
extern const char *const MEMORY_KIND_NAMES[MEMORY_UNCACHED + 2]; /* those of --memory */
extern const char *const ALL_MEMORY_NAMES[MEMORY_KIND_COUNT + 1];
extern const char *const KERNEL_ACCESS_NAMES[ACCESS_COUNT + 1];

static inline uint32_t settings_lane_count(const struct copy_settings *settings)
{
    return (settings->engine_count ? settings->engine_count : 1) * settings->queue_count;
}

/*
 * Before 1.21, UCX emulates an operation between host and GPU memory with small messages unless its
 * local buffer is the GPU's. Its puts pass over rocm_ipc unless UCX_ROCM_IPC_MIN_ZCOPY is 0, and
 * its gets pass over cuda_ipc unless there is NVLink.
 */
static inline enum ucx_operation ucx_suitable_operation(const struct machine *machine,
                                                        const struct resolved_route *resolved)
{
    bool needs_get =
        resolved->destination_gpu && (!resolved->source_gpu || machine->vendor == VENDOR_AMD);
    return resolved->route.pull || needs_get ? OPERATION_GET : OPERATION_PUT;
}

#endif
