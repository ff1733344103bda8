/* What `check` knows about a node: each route's row, what it is compared with, and the faults. */
#ifndef SDMABENCH_COMMANDS_CHECK_CHECKUP_H
#define SDMABENCH_COMMANDS_CHECK_CHECKUP_H

#include "commands/check/acceptance.h"
#include "gpu/gpu.h"
#include "result/result.h"
#include "result/saved.h"
#include "topology/counters.h"
#include "topology/kernel_log.h"

/* What a fault is laid to. */
enum part {
    PART_NONE,
    PART_ROUTE, /* its engine or its link; the evidence does not say which */
    PART_ENGINE,
    PART_LINK,
    PART_GPU,
    PART_NODE,
    PART_TEST, /* of the acceptance profile */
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

/* A proof belongs to the first pass, and counts only if it gave wrong data. */
void tally_add(struct tally *tally, const struct result *row, bool is_proof, double seconds);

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
    char link_kind[120];
    bool is_for_engine; /* added by --all-engines, for the engine in its row */
    bool has_row;
    /* As planned; then the gravest failure, or else the latest pass. Without samples. */
    struct result row;
    bool is_busy; /* someone else uses one of its GPUs */
    bool was_read_by_kernel;
    struct tally tally;

    /* Each is 0 where there is nothing to compare the route with. */
    double floor_gbps;
    double sibling_gbps;
    double baseline_gbps;
    double engine_allowance; /* added to the tolerances */

    bool is_explained; /* slow, and its engine or link has been found to be the cause */
};

/* The driver chose it, or the copy was striped over several. */
#define UNKNOWN_ENGINE UINT32_MAX

/* All that has been seen of one engine on one route. No pass or failure takes anything away. */
struct pairing {
    struct resolved_route resolved;
    uint32_t engine;
    uint64_t checked_count;
    uint64_t wrong_count;
    char first_reason[ERROR_MESSAGE_BYTES]; /* of the wrong data */
    bool was_retested;
    double gbps;         /* in its retest; 0 if that gave no rate */
    bool was_examined;   /* for its wrong data */
    bool is_wrong_again; /* after other engines had been tried */
};

/* A route that is slow or corrupt whichever engine carries it. */
struct bad_link {
    struct resolved_route resolved;
    enum status status;
    char message[ERROR_MESSAGE_BYTES + 256];
};

struct fault {
    enum part part;
    enum status status; /* STATUS_UNAVAILABLE for what is missing, too */
    bool is_missing;
    char name[64];          /* "gpu0 engine 14", "link gpu0:gpu1" */
    const struct node *gpu; /* NULL for PART_NODE and for a GPU that is not there */
    const struct node *peer;
    char pci[PCI_TEXT_BYTES]; /* of a GPU that is not there */
    bool has_engine;
    uint32_t engine;
    char routes[256]; /* the first few that show it, separated by spaces */
    char message[ERROR_MESSAGE_BYTES + 256];
};

struct checkup {
    const struct machine *machine;
    struct criteria criteria;
    struct checked_route *routes;
    size_t route_count;
    size_t route_capacity;
    size_t pathless_count; /* pairs of GPUs that have no peer path and are not expected to */
    bool covers_node;      /* false if only some routes were asked for */

    struct pairing **pairings; /* each stays where it is */
    size_t pairing_count;
    size_t pairing_capacity;
    bool is_unreachable[GPU_LIMIT]; /* no engine could fill or read back its memory */
    struct result_list incidents;
    struct bad_link *bad_links;
    size_t bad_link_count;
    size_t bad_link_capacity;

    struct error_counters counters; /* as they were before the copies */
    json_t *risen_counters;
    struct kernel_log log; /* the lines that came during the check */
    json_t *warnings;
    struct result_list retests;
    struct acceptance acceptance;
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

/* Takes in the rows and incidents of one pass, `seconds` into the check. */
void checkup_absorb_pass(struct checkup *checkup, struct results *results, bool is_proof,
                         double seconds);

/* Adds rows and incidents to the pairings, and to nothing else. */
void checkup_note_evidence(struct checkup *checkup, struct results *results, bool is_proof);

/* Makes it if need be. */
struct pairing *checkup_pairing(struct checkup *checkup, const struct resolved_route *route,
                                uint32_t engine);

/* The first checked route with these ends, or NULL. */
struct checked_route *checkup_find(const struct checkup *checkup,
                                   const struct resolved_route *route);

/* A fault with the same name and status as an earlier one only adds its routes to that. */
void checkup_add_fault(struct checkup *checkup, const struct fault *fault);

/* Something to look into that does not fail the node. */
void checkup_warn(struct checkup *checkup, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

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

static inline uint32_t engine_of_row(const struct result *row)
{
    return row->settings.engine_count == 1 ? row->settings.engines[0] : UNKNOWN_ENGINE;
}

/* Whether it ended because filling or reading back memory kept giving wrong data. */
static inline bool row_failed_in_staging(const struct result *row)
{
    return row->status == STATUS_CORRUPT &&
           (row->culprit.step == STEP_FILL || row->culprit.step == STEP_READ_BACK);
}

/* "gpu0:gpu1", or "gpu0:gpu0 on engine 3" for one that --all-engines added. */
static inline struct text checked_route_name(const struct checked_route *route)
{
    return route->is_for_engine
               ? text_of("%s on engine %u", route->row.route, engine_of_row(&route->row))
               : text_of("%s", route->row.route);
}

static inline const char *fault_pci(const struct fault *fault)
{
    return fault->gpu ? fault->gpu->pci : fault->pci;
}

#endif
