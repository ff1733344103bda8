/* Searching for the best settings, and confirming them on fresh samples. */
#ifndef SDMABENCH_COMMANDS_TUNE_TUNER_H
#define SDMABENCH_COMMANDS_TUNE_TUNER_H

#include <jansson.h>
#include <stdio.h>

#include "result/rounds.h"
#include "run/budget.h"
#include "run/round.h"

enum {
    TUNED_SIZE_LIMIT = 12,
    TUNED_SHAPE_LIMIT = 64, /* sizes times batches */
    /* Scores are kept for the routes of each executing GPU, and here for all together. */
    WHOLE_SET = GPU_LIMIT
};

/* A change that was confirmed. */
struct gain {
    char routes[32]; /* a route; or "gpuN", for those that one GPU copies; or "all" */
    enum method_id method;
    bool is_for_slower_method; /* of a kernel shape, where another method is still faster */
    double default_gbps;       /* 0 if the default failed or was unsafe to try */
    double tuned_gbps;
    struct ratio ratio; /* of the two, round by round */
    char change[256];
};

/* What the last final found in one case: a set of routes at one shape. */
struct verdict {
    struct copy_settings *styles; /* for each route; NULL until there has been a final */
    enum method_id winner;
    double gbps; /* 0 if no method gave a rate */
    struct gain *gains;
    size_t gain_count;
    size_t gain_capacity;
};

/* How far the search for one method's settings has come. It goes on from there in the next turn. */
struct method_search {
    struct candidate *best; /* for each shape; NULL if the method has nothing to search */
    size_t step;
    bool is_done;
};

/* Routes that run together. */
struct search_set {
    struct tuner *tuner;
    uint32_t number;
    enum traffic traffic;
    const struct listed_route *listed;
    struct planned_route *routes;
    size_t route_count;
    size_t member_counts[WHOLE_SET + 1];
    uint64_t search_deadline_ns;
    struct method_search searches[METHOD_COUNT];
    struct verdict *verdicts; /* for each shape; NULL until the set's first turn */
    bool is_finished;
};

struct tuner {
    /* The caller sets these. */
    struct plan *plan; /* its machine and sampling are used, and its stages replaced */
    struct runner *runner;
    const struct budget *budget;
    struct results *results;
    struct tuning *tuning;
    struct shape shapes[TUNED_SHAPE_LIMIT]; /* each of the rising sizes, for each rising batch */
    size_t shape_count;
    size_t size_count;
    const bool *has_method; /* sdma-gpu comes alone, since its entries are apart */
    uint64_t named_engines; /* only these are tried, unless it is 0 */
    bool allows_host_engines;
    bool by_device_clock;
    bool samples_until_clear;
    uint64_t deadline_ns;

    struct round_rates round_rates[2 * METHOD_COUNT][WHOLE_SET + 1]; /* of the last evaluation */
    struct search_set *sets;
    size_t set_count;
    size_t set_capacity;
    struct plan resolved;                     /* holds the sets' routes */
    char untried_reason[ERROR_MESSAGE_BYTES]; /* a full engine, or too little memory */

    /* What one set of routes learns for the next. */
    uint64_t failed_engines[GPU_LIMIT];
    struct screened_route *screened;
    struct known_shapes *kernel_shapes;
};

/* The method whose engines are searched. */
static inline enum method_id tuner_engine_method(const struct tuner *tuner)
{
    return tuner->has_method[METHOD_SDMA_GPU] ? METHOD_SDMA_GPU : METHOD_SDMA;
}

static inline bool tuner_can_run(const struct tuner *tuner, enum method_id method)
{
    return tuner->has_method[method] && tuner->budget->can_run[method];
}

/* The routes must outlive the tuner. */
void tuner_add_set(struct tuner *tuner, enum traffic traffic, const struct listed_route *routes,
                   size_t route_count);

/*
 * Gives each unfinished set a turn with its share of the time until `end_ns`, and enters what it
 * finds in the table.
 */
bool tuner_take_turns(struct tuner *tuner, uint64_t end_ns, struct error *error);

/* Whether a set is unfinished, and there is time left for it. */
bool tuner_can_go_on(const struct tuner *tuner);

void tuner_free(struct tuner *tuner);

/* gains.c. What the routes that one GPU copies are called, or those of WHOLE_SET. */
struct text set_name(const struct search_set *set, int judge);

/* report.c: what tuning gained. */
bool tuner_has_measured(const struct tuner *tuner);
void tuner_add_to_document(const struct tuner *tuner, double seconds, json_t *document);
void tuner_print(const struct tuner *tuner, double seconds, FILE *out);

/* best_methods.c: the fastest method by block size and count. */
json_t *best_methods_json(const struct tuner *tuner);
void best_methods_print(const struct tuner *tuner, FILE *out);

#endif
