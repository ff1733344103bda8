/* What `check` knows about a node: each route's row, what it is held against, and the faults. */
#ifndef SDMABENCH_COMMANDS_CHECK_CHECKUP_H
#define SDMABENCH_COMMANDS_CHECK_CHECKUP_H

#include "gpu/gpu.h"
#include "result/result.h"
#include "result/saved.h"

/* What a fault is laid to. */
enum part {
    PART_NONE,
    PART_ROUTE, /* its engine or its link; the evidence does not say which */
    PART_ENGINE,
    PART_LINK,
    PART_GPU,
    PART_NODE,
};

extern const char *const PART_NAMES[];

enum {
    LINK_CLASS_LIMIT = LINK_CLASS_HOST_ONLY + 1
};

struct criteria {
    double sibling_tolerance; /* the fraction that a route may be slower by */
    double baseline_tolerance;
    bool has_own_floor[LINK_CLASS_LIMIT];
    double own_floor_gbps[LINK_CLASS_LIMIT];
    struct saved_run baseline; /* zeroed if there is none */
    const char *baseline_path;
    uint64_t expected_gpu_count;
};

/* tally.c: one route's record over the passes of a soak. Its size does not grow with their number.
 */
struct tally {
    uint64_t copy_count;
    uint64_t checked_count;
    uint64_t wrong_count;
    uint64_t pass_count;
    uint64_t first_wrong_pass; /* from 1; 0 if there was none */
    struct culprit first_wrong;

    /* Of each pass's rate against its time, kept by Welford's method. */
    uint64_t rate_count;
    double lowest_gbps;
    double highest_gbps;
    double first_seconds;
    double last_seconds;
    double mean_gbps;
    double mean_seconds;
    double seconds_squares;
    double products;
};

void tally_add(struct tally *tally, const struct result *row, double seconds);

/* How much the fitted line changes from the first pass to the last, as a fraction of the mean. */
double tally_drift(const struct tally *tally);

struct interval {
    double low;
    double high;
};

/* A 95% confidence interval for the chance of a failure. */
struct interval failure_interval(uint64_t failure_count, uint64_t attempt_count);

struct checked_route {
    struct resolved_route resolved;
    bool has_row;
    struct result row;   /* the first failure, or else the latest pass; without samples */
    bool awaits_staging; /* its latest try failed in filling or reading back memory */
    bool was_read_by_kernel;
    struct tally tally;

    /* Each is 0 where there is nothing to compare the route with. */ double floor_gbps;
    double sibling_gbps;
    double baseline_gbps;

    enum part blamed;
    char evidence[200];
};

struct fault {
    enum part part;
    enum status status; /* STATUS_UNAVAILABLE for what is missing, too */
    bool is_missing;
    char name[64];          /* "gpu0 engine 14", "link gpu0:gpu1" */
    const struct node *gpu; /* NULL for PART_NODE and for a GPU that is not there */
    const struct node *peer;
    bool has_engine;
    uint32_t engine;
    char routes[256]; /* the first few that show it, separated by spaces */
    char message[ERROR_MESSAGE_BYTES + 256];
};

/* The engines of one GPU that gave wrong data while filling or reading back its memory. */
struct staging_faults {
    uint64_t engines;
    uint64_t count;
    char first_reason[ERROR_MESSAGE_BYTES];
};

struct checkup {
    const struct machine *machine;
    struct criteria criteria;
    struct checked_route *routes;
    size_t route_count;
    size_t pathless_count; /* pairs of GPUs that have no peer path and are not expected to */
    struct staging_faults staging[GPU_LIMIT];
    struct result_list retests;
    struct fault *faults;
    size_t fault_count;
    size_t fault_capacity;
    bool is_soak;
    uint64_t pass_count;
    uint64_t start_ns;
    double seconds;
    bool was_cut_short;
    char no_kernels_reason[ERROR_MESSAGE_BYTES];
};

/* Takes in a row of one pass, `seconds` into the check. A proof's rate is not the route's. */
void checkup_absorb(struct checkup *checkup, const struct result *row, bool is_proof,
                    double seconds);

struct checked_route *checkup_find(const struct checkup *checkup,
                                   const struct resolved_route *route);

/* Whether the row failed in filling or reading back memory, which says nothing of its route. */
bool result_is_staging_fault(const struct result *row);

/* A fault with the same name and status as an earlier one only adds its routes to that. */
void checkup_add_fault(struct checkup *checkup, const struct fault *fault);

void checkup_free(struct checkup *checkup);

static inline bool route_touches(const struct resolved_route *route, const struct node *gpu)
{
    return route->source_gpu == gpu || route->destination_gpu == gpu;
}

static inline bool route_joins_gpus(const struct resolved_route *route)
{
    return route->source_gpu && route->destination_gpu &&
           route->source_gpu != route->destination_gpu;
}

/* Whether there is any rate that it could have fallen short of. */
static inline bool checked_route_has_standard(const struct checked_route *route)
{
    return route->floor_gbps > 0 || route->sibling_gbps > 0 || route->baseline_gbps > 0;
}

static inline bool checked_route_is(const struct checked_route *route, enum status status)
{
    return route->has_row && route->row.status == status;
}

#endif
