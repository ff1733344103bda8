/* What a user can choose about how a copy is made. Plain data, shared by the parent and workers. */
#ifndef SDMABENCH_METHOD_SETTINGS_H
#define SDMABENCH_METHOD_SETTINGS_H

#include <stdint.h>

#include "method/methods.h"

/* Of GPU memory. Host memory is always pinned and coherent. */
enum memory_kind {
    MEMORY_COARSE,
    MEMORY_FINE,
    MEMORY_UNCACHED,
    MEMORY_KIND_COUNT,
};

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

/* Each ends with NULL. */
extern const char *const OPERATION_NAMES[OPERATION_COUNT + 1];
extern const char *const MEMORY_KIND_NAMES[MEMORY_KIND_COUNT + 1];
extern const char *const KERNEL_ACCESS_NAMES[ACCESS_COUNT + 1];

#endif
