/* Measuring ways to copy one set of routes against each other. */
#ifndef SDMABENCH_COMMANDS_TUNE_EVALUATE_H
#define SDMABENCH_COMMANDS_TUNE_EVALUATE_H

#include "commands/tune/tuner.h"
#include "topology/machine.h"

/* The most that a launch can have, which leaves each workgroup one tile. */
#define UNLIMITED_GROUPS (16 * MIB - 1)

/* One way to copy a set's routes at one shape. */
struct candidate {
    enum method_id method;
    enum role role;
    bool is_thorough;                 /* it gets a final's number of samples, whatever its role */
    bool is_new;                      /* the search has changed it since the last final */
    struct copy_settings *styles;     /* one for each route */
    double gbps[WHOLE_SET + 1];       /* 0 where a route gave no rate */
    const struct round_rates *rounds; /* likewise by judge; they last until the next evaluation */
};

/* Of two candidates that were evaluated together. */
static inline struct ratio candidate_ratio(const struct candidate *candidate,
                                           const struct candidate *reference, size_t judge)
{
    return round_rates_ratio(&candidate->rounds[judge], &reference->rounds[judge]);
}

/* Any rate beats none. */
static inline bool candidate_beats(const struct candidate *candidate,
                                   const struct candidate *reference, size_t judge,
                                   double least_gain)
{
    return candidate->gbps[judge] > 0 &&
           (reference->gbps[judge] == 0 ||
            ratio_gains(candidate_ratio(candidate, reference, judge), least_gain));
}

static inline int set_executor(const struct search_set *set, size_t route)
{
    return set->routes[route].resolved.executor->visible_index;
}

/* Whether the search may go on. */
bool set_has_time(const struct search_set *set);

/* With every setting left to the method. */
struct candidate candidate_make(const struct search_set *set, enum method_id method);

/* False for an engine that has failed here, or that has a warning and was not named. */
bool tuner_trusts_engine(const struct tuner *tuner, const struct resolved_route *route,
                         uint32_t engine);

/* Scores the candidates, which take turns. Those of ROLE_SEARCH get few samples. */
bool evaluate(struct search_set *set, size_t shape, struct candidate *const *candidates,
              size_t count, struct error *error);

/* search.c. These go on until the search is done, or the set's time is up. */
bool search_sdma(struct search_set *set, struct method_search *search, struct error *error);
bool search_kernel(struct search_set *set, struct method_search *search, struct error *error);

/* final.c. A case is due until it has had a final, and again when the search finds more. */
bool final_is_due(const struct search_set *set, size_t shape);
bool final_hold(struct search_set *set, size_t shape, struct error *error);

/* gains.c. Records that `after` beat `before` on the routes that one GPU copies, or on WHOLE_SET.
 */
void gains_add(const struct search_set *set, size_t shape, int judge,
               const struct candidate *before, const struct candidate *after);

/* One route's rates alone, by shape and engine; 0 is unknown. */
struct screened_route {
    struct screened_route *next;
    struct resolved_route route;
    size_t step; /* how many of them have been dealt with */
    double gbps[TUNED_SHAPE_LIMIT][MACHINE_MAX_ENGINES];
};

/* The kernel shapes found for one kind of route. */
struct known_shapes {
    struct known_shapes *next;
    enum traffic traffic;
    enum link_class link_class;
    bool reads_remotely;
    struct kernel_shape shapes[TUNED_SHAPE_LIMIT];
};

/* assignment.c: giving each of a GPU's concurrent routes an engine. Pure. */
enum {
    ASSIGNED_ROUTE_LIMIT = 128
};

struct assignment {
    size_t route_count;
    uint32_t engine_count;
    /* What the route takes alone on the engine; INFINITY where it can't use it. */
    double times[ASSIGNED_ROUTE_LIMIT][MACHINE_MAX_ENGINES];
    uint8_t engines[ASSIGNED_ROUTE_LIMIT];
};

/*
 * An engine runs its copies one after another, so the routes are done when the busiest engine is.
 * Changes `engines`, which start as the defaults, to make that as soon as a bounded search can.
 * A route keeps its default wherever that costs nothing.
 */
void assignment_improve(struct assignment *assignment);

#endif
