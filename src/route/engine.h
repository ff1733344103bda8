/* Which SDMA engine carries a route, and why. */
#ifndef SDMABENCH_ROUTE_ENGINE_H
#define SDMABENCH_ROUTE_ENGINE_H

#include "route/route.h"

/* In order of precedence. */
enum engine_rule {
    RULE_NONE,
    RULE_PINNED,
    RULE_DRIVER,
    RULE_TUNED,
    RULE_RECOMMENDED,
    RULE_POOL,
    RULE_FALLBACK,
};

const char *engine_rule_name(enum engine_rule rule);

/* What the user asked for. All zero leaves the choice to the topology. */
struct engine_wish {
    enum {
        WISH_AUTOMATIC,
        WISH_PINNED,
        WISH_DRIVER,
        WISH_TUNED,
    } kind;
    uint32_t engine; /* under WISH_PINNED and WISH_TUNED */
};

struct engine_choice {
    enum engine_rule rule;
    bool has_engine; /* false under RULE_NONE and RULE_DRIVER */
    uint32_t engine;
    bool wants_xgmi_queue; /* under RULE_DRIVER: the kind of queue to ask the driver for */
    char reason[200];
};

/*
 * Needs a route with an executor. Fails only for a wish that can't be met: with ERROR_INPUT for an
 * engine that the executor lacks, and with ERROR_UNAVAILABLE for a driver too old to pin one.
 */
bool engine_choose(const struct machine *machine, const struct resolved_route *route,
                   struct engine_wish wish, struct engine_choice *choice, struct error *error);

/*
 * How one GPU shares its engines among its peers. engine_choose() works this out anew for each
 * route; a caller with many routes can keep it for each executor.
 */
struct engine_spread {
    uint8_t engines[MACHINE_MAX_NODES]; /* by the peer's position in machine->nodes */
};

void engine_spread_make(const struct machine *machine, const struct node *executor,
                        struct engine_spread *spread);

/* The choice where nothing is wished, given the spread of the route's executor. */
void engine_choose_automatic(const struct machine *machine, const struct resolved_route *route,
                             const struct engine_spread *spread, struct engine_choice *choice);

/* Whether the engine is of the kind that is meant for the route: xGMI or host-facing. */
bool engine_suits_link(const struct resolved_route *route, uint32_t engine);

/* A bit for each engine that the GPU has. */
uint64_t engine_mask_all(const struct node *gpu);

/* The bit of the engine that the driver's table has for these two GPUs' sockets; 0 if none. */
uint64_t engine_mask_for_sockets(const struct node *executor, const struct node *peer);

/* "2-4,8"; "none" for an empty mask. */
struct text engine_mask_text(uint64_t mask);

/* The one place where an engine number is range-checked. */
bool engine_check(const struct node *gpu, uint32_t engine, struct error *error);

enum submitter {
    SUBMITTED_BY_HOST,
    SUBMITTED_BY_GPU,
};

/* A sentence on the hangs reported for this engine of this part, or NULL if there are none. */
const char *engine_hang_report(const struct node *gpu, uint32_t engine, enum submitter submitter);

/* The engines that AMD's runtime lets copy only from the host. */
uint64_t engine_mask_reserved(const struct node *gpu);

/* Why the route should keep off this engine: reported hangs, or a reservation. NULL if it need not.
 */
const char *engine_warning(const struct resolved_route *route, uint32_t engine,
                           enum submitter submitter);

/*
 * For a queue whose doorbell a kernel rings: moves a choice that was not pinned off an engine with
 * reported hangs. Fails, with ERROR_UNAVAILABLE, if the driver would pick and might pick one.
 */
bool engine_suit_gpu_submitter(const struct node *executor, struct engine_choice *choice,
                               struct error *error);

#endif
