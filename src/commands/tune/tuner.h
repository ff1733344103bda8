/* Searching for the best settings, and confirming them on fresh samples. */
#ifndef SDMABENCH_COMMANDS_TUNE_TUNER_H
#define SDMABENCH_COMMANDS_TUNE_TUNER_H

#include <jansson.h>
#include <stdio.h>

#include "run/budget.h"
#include "run/round.h"

enum {
    TUNED_SIZE_LIMIT = 12
};

/* A change that was confirmed. */
struct gain {
    enum traffic traffic;
    char routes[32]; /* a route; or "gpuN", for those that one GPU copies; or "all" */
    uint64_t bytes;
    enum method_id method;
    bool is_for_slower_method; /* of a kernel shape, where another method is still faster */
    double default_gbps;       /* 0 if the default failed or was unsafe to try */
    double tuned_gbps;
    char change[256];
};

struct tuning_outcome {
    struct gain *gains;
    size_t gain_count;
    size_t gain_capacity;
    size_t case_count; /* sets of routes times sizes, measured */
    size_t changed_count;
    size_t cut_set_count; /* whose search ran out of time */
    size_t unreached_set_count;
    char untried_reason[ERROR_MESSAGE_BYTES]; /* a full engine, or too little memory */
};

struct tuner {
    /* The caller sets these. */
    struct plan *plan; /* its machine and sampling are used, and its stages replaced */
    struct runner *runner;
    const struct budget *budget;
    struct results *results;
    struct tuning *tuning;
    const uint64_t *sizes_bytes;
    size_t size_count;
    const bool *has_method; /* sdma-gpu comes alone, since its entries are apart */
    uint64_t named_engines; /* only these are tried, unless it is 0 */
    bool allows_host_engines;
    bool by_device_clock;
    uint64_t deadline_ns;

    struct tuning_outcome outcome;

    /* What one set of routes learns for the next. */
    uint32_t set_count;
    uint64_t failed_engines[GPU_LIMIT];
    struct screened_route *screened;
    struct known_shapes *shapes;
};

/* The method whose engines are searched. */
static inline enum method_id tuner_engine_method(const struct tuner *tuner)
{
    return tuner->has_method[METHOD_SDMA_GPU] ? METHOD_SDMA_GPU : METHOD_SDMA;
}

/* Tunes routes that run together, in about `share_ns`, and enters them in the table. */
bool tuner_tune_set(struct tuner *tuner, enum traffic traffic, const struct listed_route *routes,
                    size_t route_count, uint64_t share_ns, struct error *error);

void tuner_free(struct tuner *tuner);

/* report.c: what tuning gained. */
void tuner_add_to_document(const struct tuner *tuner, double seconds, json_t *document);
void tuner_print(const struct tuner *tuner, double seconds, FILE *out);

#endif
