/*
 * The tests as lists of transfers. They follow TransferBench 1.52, whose output the guide showed
 * beside its first marks. Later versions make a2a faster, with 8 workgroups and uncached memory.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "commands/check/check.h"
#include "output/file.h"

enum {
    ALL_TO_ALL_GROUP_COUNT = 4,
    ITERATION_COUNT = 10,
    WARMUP_COUNT = 3,
    KERNEL_UNROLL = 4,
    /* HIP counts a link's hops as its weight over 13 (rocdevice.cpp, findLinkInfo). */
    LEAST_WEIGHT_OF_TWO_HOPS = 26,
};

const char *const ACCEPTANCE_TEST_NAMES[ACCEPTANCE_TEST_COUNT] = {
    "a2a",       "p2p",           "p2p-both",       "example-1",
    "example-2", "example-3-out", "example-3-back", "example-4",
    "example-5", "example-6"};

/* The tests of example.cfg. The third has a mark for each of its transfers. */
static const char *const EXAMPLE_LINES[ACCEPTANCE_TEST_COUNT] = {
    [TEST_KERNEL_COPY] = "1 4 G0 G0 G1",
    [TEST_ENGINE_COPY] = "1 1 G0 D0 G1",
    [TEST_SMALL_OUT] = "-2 G0 G0 G1 4 1M G1 G1 G0 8 2M",
    [TEST_FILL] = "1 32 N G0 G0",
    [TEST_HOST_READ] = "1 4 C0 C0 N",
    [TEST_BROADCAST] = "1 16 G0 G0 G0G1"};

/* a2a takes only the pairs that one link joins. */
static bool has_pair(const struct machine *machine, enum acceptance_test test, uint32_t from,
                     uint32_t to)
{
    struct resolved_route route;
    if (from == to || (test == TEST_BOTH_WAYS && from > to) ||
        !route_resolve(machine, (struct route){{PLACE_GPU, from}, {PLACE_GPU, to}, false}, &route,
                       &(struct error){0}))
        return false;
    return test != TEST_ALL_TO_ALL || (route.link_class == LINK_CLASS_XGMI && route.link &&
                                       route.link->weight < LEAST_WEIGHT_OF_TWO_HOPS);
}

/* p2p has a line for each pair, with a workgroup for each compute unit. a2a is one line. */
static void write_pairs(const struct machine *machine, enum acceptance_test test, FILE *out)
{
    uint32_t gpu_count = (uint32_t)machine->gpu_count;
    uint32_t pair_count = 0;
    for (uint32_t i = 0; i < gpu_count * gpu_count; i++)
        pair_count += has_pair(machine, test, i / gpu_count, i % gpu_count);
    if (test == TEST_ALL_TO_ALL && pair_count > 0)
        fprintf(out, "%" PRIu32 " %d", pair_count, ALL_TO_ALL_GROUP_COUNT);
    for (uint32_t i = 0; i < gpu_count * gpu_count; i++) {
        uint32_t from = i / gpu_count;
        uint32_t to = i % gpu_count;
        if (!has_pair(machine, test, from, to))
            continue;
        if (test != TEST_ALL_TO_ALL)
            fprintf(out, "%d %" PRIu32, test == TEST_BOTH_WAYS ? 2 : 1,
                    machine->gpus[from]->compute_units);
        fprintf(out, " G%" PRIu32 " G%" PRIu32 " G%" PRIu32, from, from, to);
        if (test == TEST_BOTH_WAYS)
            fprintf(out, " G%" PRIu32 " G%" PRIu32 " G%" PRIu32, to, to, from);
        if (test != TEST_ALL_TO_ALL)
            fputc('\n', out);
    }
}

static bool first_gpus_are_peers(const struct machine *machine, uint32_t count)
{
    struct resolved_route route;
    for (uint32_t i = 0; i < count * count; i++)
        if (!route_resolve(machine,
                           (struct route){{PLACE_GPU, i / count}, {PLACE_GPU, i % count}, false},
                           &route, &(struct error){0}) ||
            route.link_class == LINK_CLASS_NO_PATH)
            return false;
    return true;
}

/* NULL if the test can be tried. */
static const char *obstacle_to(const struct machine *machine, enum acceptance_test test)
{
    for (size_t i = 0; i < machine->gpu_count; i++) {
        if (machine->gpus[i]->partition_count > 1)
            return "AMD's tests are for whole GPUs, and these are partitioned";
        if (machine->gpus[i]->device_id != machine->gpus[0]->device_id)
            return "AMD's tests are for GPUs of one model; choose them with HIP_VISIBLE_DEVICES";
    }
    if (test == TEST_FILL || test == TEST_HOST_READ)
        return NULL;
    if (machine->gpu_count < 2)
        return "it needs two GPUs";
    uint32_t count = EXAMPLE_LINES[test] ? 2 : (uint32_t)machine->gpu_count;
    return test == TEST_ALL_TO_ALL || first_gpus_are_peers(machine, count)
               ? NULL
               : "two of its GPUs have no peer path";
}

static void set_aside(struct acceptance *acceptance, enum acceptance_test test, enum status status,
                      const char *reason)
{
    struct test_outcome *outcome = &acceptance->outcomes[test];
    *outcome = (struct test_outcome){.has_ended = true, .status = status};
    TEXT_FORMAT(outcome->reason, "%s", reason);
    if (test == TEST_SMALL_OUT)
        acceptance->outcomes[TEST_SMALL_BACK] = *outcome;
}

static bool make_list(const struct machine *machine, enum acceptance_test test,
                      struct transfer_list *list, struct error *error)
{
    const char *obstacle = obstacle_to(machine, test);
    if (obstacle)
        return FAIL(error, ERROR_UNAVAILABLE, "%s", obstacle);
    struct output_buffer text;
    output_buffer_open(&text);
    if (EXAMPLE_LINES[test])
        fputs(EXAMPLE_LINES[test], text.out);
    else
        write_pairs(machine, test, text.out);
    output_buffer_close(&text);
    bool is_made = text.bytes > 0
                       ? transfer_list_parse(text.data, text.bytes, machine, list, error)
                       : FAIL(error, ERROR_UNAVAILABLE, "no xGMI link joins two of the GPUs");
    free(text.data);
    return is_made;
}

/* Of check's options only -b, -n and -w apply. TransferBench reuses one buffer at each end. */
static bool make_plan(const struct run_context *run, const struct acceptance *acceptance,
                      enum acceptance_test test, uint32_t first_set, struct plan *plan,
                      struct error *error)
{
    struct sampling sampling = {.iteration_count = run->sweep.sampling.iteration_count,
                                .warmup_count = run->sweep.sampling.warmup_count,
                                .round_count = 1,
                                .rotation_bytes = 1};
    if (!run->options->iteration_count && !run->machine.simulated)
        sampling.iteration_count = ITERATION_COUNT;
    if (!OPTION_GIVEN(run->options, warmup_count) && !run->machine.simulated)
        sampling.warmup_count = WARMUP_COUNT;
    const struct sweep sweep = {.sizes_bytes = {acceptance->bytes},
                                .size_count = 1,
                                .style.kernel = {.unroll = KERNEL_UNROLL, .access = ACCESS_CACHED}};
    *plan = (struct plan){.machine = &run->machine, .sampling = sampling, .set_count = first_set};
    if (!transfer_list_plan(&acceptance->lists[test], &sweep, 0, plan, error))
        return false;
    for (size_t i = 0; i < plan->stage_count; i++) {
        plan->stages[i].pattern = ACCEPTANCE_TEST_NAMES[test];
        plan->stages[i].trials->iteration_count = sampling.iteration_count;
    }
    return plan_fit(plan, &run->budget, error);
}

static void add_to_dry_run(struct run_context *run, const struct acceptance *acceptance,
                           enum acceptance_test test)
{
    struct plan *whole = &run->plan;
    struct plan plan;
    struct error error;
    if (make_plan(run, acceptance, test, whole->set_count, &plan, &error)) {
        for (size_t i = 0; i < plan.stage_count; i++)
            *APPEND(whole->stages, whole->stage_count, whole->stage_capacity) = plan.stages[i];
        whole->set_count = plan.set_count;
        plan.stage_count = 0;
    } else {
        warn("test %s would not run: %s", ACCEPTANCE_TEST_NAMES[test], error.message);
    }
    plan_free(&plan);
}

void acceptance_prepare(struct run_context *run, struct acceptance *acceptance)
{
    bool has_own_size = run->options->min_bytes || run->options->max_bytes;
    acceptance->bytes =
        has_own_size || run->machine.simulated ? run->sweep.sizes_bytes[0] : PASS_MARK_BYTES;
    uint32_t methods = 1U << METHOD_SDMA;
    for (enum acceptance_test test = 0; test < ACCEPTANCE_TEST_COUNT; test++) {
        struct error error;
        if (test == TEST_SMALL_BACK)
            continue;
        if (!make_list(&run->machine, test, &acceptance->lists[test], &error)) {
            set_aside(acceptance, test, STATUS_UNAVAILABLE, error.message);
            if (run->options->dry_run)
                warn("test %s would not run: %s", ACCEPTANCE_TEST_NAMES[test], error.message);
            continue;
        }
        methods = transfer_list_set_up_run(&acceptance->lists[test], methods, run);
        if (run->options->dry_run)
            add_to_dry_run(run, acceptance, test);
    }
}

static void run_test(struct run_context *run, struct acceptance *acceptance,
                     enum acceptance_test test)
{
    struct result_list *rows = &acceptance->results.rows;
    size_t first = rows->count;
    struct plan plan;
    struct error error;
    if (make_plan(run, acceptance, test, run->plan.set_count, &plan, &error)) {
        runner_run(run->runner, &plan, &acceptance->results);
        progress_clear();
        run->plan.set_count = plan.set_count;
        acceptance->outcomes[test].has_ended = !runner_has_stopped(run->runner);
    } else {
        set_aside(acceptance, test, STATUS_UNAVAILABLE, error.message);
    }
    plan_free(&plan);
    if (test != TEST_SMALL_OUT)
        return;
    acceptance->outcomes[TEST_SMALL_BACK] = acceptance->outcomes[test];
    for (size_t i = first; i < rows->count; i++)
        if (rows->items[i].transfer == 2)
            TEXT_FORMAT(rows->items[i].pattern, "%s", ACCEPTANCE_TEST_NAMES[TEST_SMALL_BACK]);
}

void acceptance_measure(struct run_context *run, struct acceptance *acceptance)
{
    for (enum acceptance_test test = 0; test < ACCEPTANCE_TEST_COUNT; test++) {
        if (test == TEST_SMALL_BACK || acceptance->outcomes[test].has_ended)
            continue;
        if (run_has_other_users(run) && !run->options->allow_busy)
            set_aside(acceptance, test, STATUS_BUSY, "someone else is using a GPU");
        else if (!runner_has_stopped(run->runner))
            run_test(run, acceptance, test);
    }
}

void acceptance_free(struct acceptance *acceptance)
{
    for (size_t test = 0; test < ACCEPTANCE_TEST_COUNT; test++)
        transfer_list_free(&acceptance->lists[test]);
    results_free(&acceptance->results);
}
