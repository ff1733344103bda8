/* What `engines` makes of its rows. */
#ifndef SDMABENCH_COMMANDS_ENGINES_ENGINES_H
#define SDMABENCH_COMMANDS_ENGINES_ENGINES_H

#include "commands/run_context.h"

/* Of the two methods that have queues of their own, the one that --method names. */
static inline enum method_id engines_method(const struct options *options)
{
    return number_list_has(&options->methods, METHOD_SDMA_GPU) ? METHOD_SDMA_GPU : METHOD_SDMA;
}

/* What a table's heading says after the size. */
static inline const char *submitter_phrase(const struct options *options)
{
    return engines_method(options) == METHOD_SDMA_GPU ? " by sdma-gpu" : "";
}

/* The tables are by the GPU's clock, unless the host's gave the only rates. */
static inline bool goes_by_host(const struct result_list *rows)
{
    bool has_rate = false;
    FOR_EACH_ROW (row, rows) {
        if (row->device_gbps.median > 0)
            return false;
        has_rate |= result_has_rate(row);
    }
    return has_rate;
}

/* engines.c */
void engines_add_trial(struct run_context *run, struct stage *stage, uint32_t engine,
                       struct shape shape);

/* map.c. The engines ran one after another, so where the rule's choice seems to lose, it and the
 * best engine now take turns. */
bool map_confirm_losses(struct run_context *run, struct error *error);

/* map.c: every engine on every route. Each route has a set of its own. */
void map_conclude(struct run_context *run);
void map_print(const struct run_context *run, FILE *out);

/* contention.c: which routes slow each other. Each pair has a set of its own, with these trials, in
 * the order that creates each route's queue once. */
enum pair_trial {
    PAIR_FIRST_ALONE,
    PAIR_TOGETHER,
    PAIR_SECOND_ALONE,
    PAIR_TRIAL_COUNT,
};

enum {
    PAIRED_ROUTE_LIMIT = 64
};

void contention_conclude(struct run_context *run);
void contention_print(const struct run_context *run, FILE *out);

#endif
