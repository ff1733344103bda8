/* What the parent knows of each method. It links none of them: each runs in a worker of its own. */
#ifndef SDMABENCH_METHOD_METHODS_H
#define SDMABENCH_METHOD_METHODS_H

#include "route/engine.h"

enum method_id {
#define METHOD(id, ...) METHOD_##id,
#include "method/table.def"
#undef METHOD
    METHOD_COUNT,
};

#define FOR_EACH_METHOD(method) for (enum method_id method = 0; (method) < METHOD_COUNT; (method)++)

enum method_trait {
    RUNS_BY_DEFAULT = 1 << 0, /* any other runs only when --method names it */
    NEEDS_AMD = 1 << 1,
    TAKES_ENGINES = 1 << 2, /* it copies on the SDMA engines that --engine names */
    /* It makes SDMA queues and writes their packets. So the rules choose its engines, its queues
     * count in the budget, and it may be held up by the driver's timeout when it leaves. */
    OWNS_QUEUES = 1 << 3,
    SUBMITS_FROM_GPU = 1 << 4,
    TAKES_KERNEL_SHAPE = 1 << 5,
    COPIES_ON_STREAMS =
        1 << 6, /* each of its concurrent copies needs one of the runtime's queues */
    /* It has a worker at each end and an operation, and can copy where there is no GPU. */
    COPIES_BETWEEN_PROCESSES = 1 << 7,
    /* It fills and reads back memory on engines that we choose, and loads HIP only for kernels. */
    USES_NO_RUNTIME = 1 << 8,
    PAYS_FOR_TIMESTAMPS = 1 << 9, /* or events: one lies inside the span that the host times */
    LACKS_DEVICE_CLOCK = 1 << 10,
    RUNS_ON_CPU = 1 << 11, /* with threads, and so also where there is no GPU */
    FILLS_AND_READS = 1 << 12,
    TAKES_SEVERAL_DESTINATIONS = 1 << 13,
    COPIES_FROM_AN_END = 1 << 14, /* its executor must hold the source or the destination */
    REACHES_PAGEABLE = 1 << 15,
    REACHES_MANAGED = 1 << 16,
    SHARES_BUFFERS = 1 << 17, /* so it can run with a worker for each GPU */
    PRELAUNCHES = 1 << 18,
};

struct method_description {
    unsigned traits;
    const char *colour;
    const char *marker; /* an SVG path, so that colour is never the only sign */
};

extern const struct method_description METHODS[METHOD_COUNT];
extern const char *const METHOD_NAMES[METHOD_COUNT + 1]; /* ends with NULL */

static inline bool method_has(enum method_id method, unsigned trait)
{
    return METHODS[method].traits & trait;
}

/* Either trait lets a method copy from host to host with no executor. */
#define NEEDS_NO_GPU (COPIES_BETWEEN_PROCESSES | RUNS_ON_CPU)

static inline uint32_t method_worker_count(enum method_id method)
{
    return method_has(method, COPIES_BETWEEN_PROCESSES) ? 2 : 1;
}

/* A bit for each method that has one of the traits. */
uint32_t methods_with(unsigned traits);

static inline enum submitter method_submitter(enum method_id method)
{
    return method_has(method, SUBMITS_FROM_GPU) ? SUBMITTED_BY_GPU : SUBMITTED_BY_HOST;
}

#endif
