#include "commands/bench/bench.h"

#include <stdlib.h>

#include "commands/run_context.h"
#include "output/table_parts.h"
#include "result/advice.h"
#include "result/rounds.h"
#include "result/winners.h"

#define DEFAULT_EXTRA_NS (1500 * NS_PER_MS)

static bool is_pattern(const struct options *options)
{
    return OPTION_GIVEN(options, pattern) || options->together || options->broadcast;
}

static struct sweep_defaults defaults_for(const struct options *options, bool simulated)
{
    struct sweep_defaults defaults =
        simulated ? (struct sweep_defaults){4 * KIB, 4 * MIB, 4, .warmup_count = 1}
                  : (struct sweep_defaults){4 * KIB, 256 * MIB, 20, .warmup_count = 2};

    defaults.max_bytes =
        max_u64(defaults.min_bytes, defaults.max_bytes / number_list_largest(&options->batches));
    /* A matrix for each size would be pages long. */
    if (is_pattern(options) || options->transfers_path)
        defaults.min_bytes = defaults.max_bytes =
            max_u64(defaults.min_bytes, defaults.max_bytes / 4);
    return defaults;
}

/* Where UCX can't reach GPU memory, the default run still shows what it does between hosts. */
static void add_host_route_for_ucx(struct run_context *run)
{
    const struct open_reply *ucx = runner_known(run->runner, METHOD_UCX);
    if (run->options->routes.count > 0 || run->options->transfers_path ||
        is_pattern(run->options) || !ucx || ucx->error.kind != ERROR_NONE ||
        ucx->info.no_gpu_memory.kind == ERROR_NONE)
        return;
    struct route route = {{PLACE_NEAR_HOST, 0}, {PLACE_NEAR_HOST, 0}, run->options->pull};
    sweep_add_stages(&run->sweep, &run->plan, "single", &(struct listed_route){route, 0}, 1);
}

static bool measure(struct run_context *run, struct error *error)
{
    add_host_route_for_ucx(run);
    return run_plan(run, error);
}

static bool check_options(struct run_context *run, struct error *error)
{
    if (run->options->budget_ns && run->options->iteration_count)
        return FAIL(error, ERROR_INPUT,
                    "-n fixes the number of copies, so --budget would do nothing");
    return !run->options->transfers_path || bench_check_transfer_options(run->options, error);
}

static bool prepare(struct run_context *run, struct error *error)
{
    const struct options *options = run->options;
    const char *pattern = OPTION_GIVEN(options, pattern) ? PATTERN_NAMES[options->pattern]
                          : options->broadcast           ? "broadcast"
                          : options->together            ? "together"
                                                         : "single";
    run->plan.sampling.ranks_methods = true;
    run->plan.sampling.extra_ns =
        options->budget_ns || options->iteration_count || run->machine.simulated
            ? options->budget_ns
            : DEFAULT_EXTRA_NS;
    if (options->transfers_path)
        return bench_plan_transfers(run, run->state, error);
    if (!sweep_routes(options, &run->machine, &run->routes, error))
        return false;
    sweep_add_stages(&run->sweep, &run->plan, pattern, run->routes.items, run->routes.count);

    const struct planned_route *routes = run->plan.stages->routes;
    return error_is_none(&run->plan.error, error) &&
           (!options->broadcast || routes[0].resolved.executor == routes[1].resolved.executor ||
            FAIL(error, ERROR_INPUT, "one GPU must copy both routes of a broadcast"));
}

static json_t *sets_to_json(const struct transfer_list *list)
{
    json_t *sets = json_array();
    for (size_t i = 0; i < list->set_count; i++)
        json_array_append_new(sets, json_pack("{sI sI ss}", "set", (json_int_t)i, "line",
                                              (json_int_t)list->sets[i].line, "label",
                                              list->sets[i].label));
    return sets;
}

static json_t *advice_to_json(const struct advice *advice)
{
    json_t *ranges = json_array();
    for (const struct advised_range *range = advice->items; range != advice->items + advice->count;
         range++) {
        const struct result *first = range->first;
        json_array_append_new(
            ranges, json_pack("{ss sI sI sI ss sf sI sI}", "route", first->route, "batch",
                              (json_int_t)first->batch, "min_bytes", (json_int_t)first->bytes,
                              "max_bytes", (json_int_t)range->max_bytes, "method",
                              first->method_name, "worst_loss", range->worst_loss, "set",
                              (json_int_t)first->set, "wave", (json_int_t)first->wave));
    }
    return ranges;
}

static void conclude(struct run_context *run)
{
    /* A line of a file can hold one route many times, in many ways, so it has no winner. */
    struct winners winners = {0};
    struct advice advice = {0};
    if (run->options->transfers_path) {
        json_object_set_new(run->document, "sets", sets_to_json(run->state));
    } else {
        results_rank(run->results.totals.count > 0 ? &run->results.totals : &run->results.rows);
        winners_find(winners_are_among(&run->results), &winners);
        advice_find(&run->results, &advice);
    }
    json_object_set_new(run->document, "advice", advice_to_json(&advice));
    free(advice.items);
    json_t *ranges = json_array();
    for (const struct winner *winner = winners.items; winner != winners.items + winners.count;
         winner++) {
        const struct result *first = winner->first;
        json_t *methods = json_array();
        FOR_EACH_METHOD (method)
            if (winner->methods >> method & 1)
                json_array_append_new(methods, json_string(METHOD_NAMES[method]));
        json_array_append_new(
            ranges, json_pack("{ss sI sI sI so sI sI}", "route", first->route, "batch",
                              (json_int_t)first->batch, "min_bytes", (json_int_t)first->bytes,
                              "max_bytes", (json_int_t)winner->max_bytes, "methods", methods, "set",
                              (json_int_t)first->set, "wave", (json_int_t)first->wave));
    }
    json_object_set_new(run->document, "winners", ranges);
    free(winners.items);
}

static void print(const struct run_context *run, FILE *out)
{
    if (run->options->transfers_path) {
        transfer_list_print(run->state, &run->results, out);
        table_print_notes(&run->results, run->machine.simulated, out);
    } else {
        bench_print(&run->machine, &run->results, is_pattern(run->options), out);
    }
}

static void close_bench(struct run_context *run)
{
    transfer_list_free(run->state);
}

const struct command BENCH_COMMAND = {
    .name = "bench",
    .formats = RESULT_FORMATS,
    .summary = "Compare copy methods over sizes and routes (the default)",
    .example = "sdmabench bench --route gpu0:gpu1 --method sdma,kernel -b 64K -e 1G",
    .details =
        "It ends with advice: one method for each range of sizes. By default it copies host:gpu0, "
        "gpu0:host, gpu0:gpu0 and gpu0:gpu1 at sizes from 4K to 256M, at least 20 times each; "
        "routes that "
        "run together, and those of --transfers, copy 64M. On a simulated machine the defaults are "
        "smaller. Rates are "
        "decimal GB/s, and every row's data is checked.",
    .option_groups = COPYING | COMPARING,

    .state_bytes = sizeof(struct transfer_list),

    .check_options = check_options,
    .defaults = defaults_for,
    .prepare = prepare,
    .measure = measure,
    .conclude = conclude,
    .print = print,
    .close = close_bench,

};
