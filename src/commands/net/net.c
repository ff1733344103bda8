#include "commands/net/net.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/stop.h"
#include "base/units.h"
#include "commands/run_context.h"
#include "result/document.h"
#include "topology/nics.h"

#define DEFAULT_WAIT_NS (60 * NS_PER_SECOND)

/* Below this a busy node would be taken for a dead one. */
#define LEAST_SILENCE_LIMIT_NS NS_PER_SECOND

struct net_run {
    struct control_request request;
    struct control_channel channel;
    struct rank self;
    struct coordinator coordinator;
    struct transport transport;
    struct launch launch;
};

_Static_assert((int)NET_PLAN_SIZE_LIMIT == (int)SIZE_LIMIT &&
                   (int)NET_PLAN_BATCH_LIMIT == (int)NUMBER_LIST_LIMIT,
               "the lists are copied whole");

static bool check_options(struct run_context *run, struct error *error)
{
    const struct options *options = run->options;
    if (options->listen_address && options->connect_address)
        return FAIL(error, ERROR_INPUT, "give --listen or --connect, not both");
    if (options->rank_count && !options->listen_address)
        return FAIL(error, ERROR_INPUT, "--ranks goes with --listen");
    if (options->rank && !options->connect_address)
        return FAIL(error, ERROR_INPUT, "--rank goes with --connect");
    if (options->connect_address && (options->output_path || OPTION_GIVEN(options, format)))
        return FAIL(error, ERROR_INPUT, "the rank with --listen writes the results, not this one");
    if (OPTION_GIVEN(options, pattern) && options->pattern != PATTERN_PAIRS &&
        options->pattern != PATTERN_ONE_TO_ALL && options->pattern != PATTERN_ALL_TO_ONE)
        return FAIL(error, ERROR_INPUT, "net's patterns are pairs, one-to-all and all-to-one");
    if (!options->listen_address && !options->connect_address && !getenv("PMIX_NAMESPACE"))
        return FAIL(error, ERROR_INPUT,
                    "net needs other ranks: start it with mpirun or 'srun --mpi=pmix', or give "
                    "--listen ADDRESS:PORT on one node and --connect ADDRESS:PORT on another");
    return true;
}

static struct sweep_defaults defaults(const struct options *options, bool simulated)
{
    uint64_t max_bytes = (simulated ? MIB : 64 * MIB) / number_list_largest(&options->batches);
    return (struct sweep_defaults){4 * KIB, max_bytes, simulated ? 4 : 20, simulated ? 1 : 2,
                                   .methods = 1 << METHOD_UCX};
}

static struct net_plan net_plan_of(const struct options *options, const struct run_context *run)
{
    bool has_gpu = run->machine.gpu_count > 0;
    struct net_plan net_plan = {
        .method = METHOD_UCX,
        .pattern = OPTION_GIVEN(options, pattern) ? options->pattern : PATTERN_PAIRS,
        .is_pull = options->pull,
        .is_from_gpu = OPTION_GIVEN(options, from) ? options->from == END_GPU : has_gpu,
        .is_to_gpu = OPTION_GIVEN(options, to) ? options->to == END_GPU : has_gpu,
        .is_simulated = run->machine.simulated,
        .style = run->sweep.style,
        .sampling = run->sweep.sampling,
        .size_count = run->sweep.size_count,
        .batch_count = run->sweep.batches.count};
    memcpy(net_plan.sizes_bytes, run->sweep.sizes_bytes, sizeof net_plan.sizes_bytes);
    memcpy(net_plan.batches, run->sweep.batches.items, sizeof net_plan.batches);
    return net_plan;
}

static bool open_channel(struct net_run *net, const struct options *options, struct error *error)
{
    struct launch *launch = &net->launch;
    const char *address =
        options->listen_address ? options->listen_address : options->connect_address;
    net->request =
        (struct control_request){.mode = options->listen_address ? CONTROL_LISTENS
                                         : address               ? CONTROL_CONNECTS
                                                                 : CONTROL_BY_LAUNCHER,
                                 .wait_ns = options->wait_ns ? options->wait_ns : DEFAULT_WAIT_NS};
    net->channel.silence_limit_ns = max_u64(net->self.settings.timeout_ns, LEAST_SILENCE_LIMIT_NS);
    stop_catch_signals();
    if (!address)
        return control_open(&net->channel, net->request, options->verbose, launch, error) &&
               net_plan_set_rank_count(&net->self.net_plan, launch->rank_count, error);
    if (options->listen_address &&
        !net_plan_set_rank_count(&net->self.net_plan, max_u64(options->rank_count, 2), error))
        return false;
    if (!address_resolve(address, &net->request, error) ||
        !control_open(&net->channel, net->request, options->verbose, launch, error))
        return FAIL_WITHIN(error, "--%s %s", options->listen_address ? "listen" : "connect",
                           address);
    launch->rank = options->listen_address ? 0 : (uint32_t)max_u64(options->rank, 1);
    if (options->listen_address)
        tell("listening on %s for %u more rank%s", address, net->self.net_plan.rank_count - 1,
             net->self.net_plan.rank_count > 2 ? "s" : "");
    return true;
}

static bool gather(struct run_context *run, struct net_run *net, struct error *error)
{
    struct coordinator *coordinator = &net->coordinator;
    *coordinator = (struct coordinator){.channel = &net->channel, .self = &net->self};
    bool has_gathered = coordinator_gather(coordinator, net->request.wait_ns, error);
    if (coordinator->refused_count > 0)
        warn("refused %s that did not come from a rank of this run",
             format_count(coordinator->refused_count, "connection").text);
    if (!has_gathered)
        return false;
    if (coordinator_pairs_within_nodes(coordinator))
        warn("some pairs lie within one node, and do not use the network: rank N is paired with "
             "rank N+%u, so give each node consecutive ranks (srun -m block, mpirun --map-by "
             "ppr:N:node)",
             net->self.net_plan.rank_count / 2);
    net->transport = (struct transport){coordinator, net->self.net_plan.rank_count,
                                        coordinator_send, coordinator_await, coordinator_label};
    net_plan_build(&net->self.net_plan, net->self.gpu, net->self.hello.placement.numa_node,
                   &run->plan);
    return true;
}

static bool prepare(struct run_context *run, struct error *error)
{
    const struct options *options = run->options;
    struct net_run *net = run->state;
    net->self = (struct rank){.machine = &run->machine,
                              .budget = &run->budget,
                              .settings = run->settings,
                              .net_plan = net_plan_of(options, run)};
    run->settings.remote = &net->transport;
    if (!open_channel(net, options, error))
        return false;
    net->self.number = net->launch.rank;
    run->has_no_output = net->self.number != 0;
    rank_open(&net->self,
              (struct placement_wishes){
                  .gpu = OPTION_GIVEN(options, gpu) ? (int)options->gpu : NO_GPU,
                  .nics = options->nics,
                  .interface = net->request.interface,
                  .line_gbps = options->line_gigabits / BITS_PER_BYTE,
                  .local_rank = net->launch.local_rank,
                  .names_memory = OPTION_GIVEN(options, from) && OPTION_GIVEN(options, to)});
    return net->self.number != 0 || gather(run, net, error);
}

static bool serve(struct run_context *run, struct net_run *net, struct error *error)
{
    struct verdict verdict;
    bool has_verdict = follow(&net->channel, &net->self, net->request.wait_ns, &verdict, error);
    /*
     * Rank 0 has yet to write its file. A launcher ends every rank as soon as one fails, and mpirun
     * cuts their last second short when another exits.
     */
    bool has_launcher = net->request.mode == CONTROL_BY_LAUNCHER;
    if (has_launcher && (!has_verdict || verdict.code != EXIT_FINE))
        outlast_rank_0(&net->channel);
    if (!has_verdict)
        return FAIL_WITHIN(error, "rank %u", net->self.number);
    if (verdict.code == EXIT_FINE || has_launcher)
        return true;
    struct error cause = verdict_error(verdict);
    tell("rank 0 ended the run: %s", cause.message[0] ? cause.message : "see its results");
    run->exit_code =
        verdict.code <= EXIT_CANNOT_RUN ? (enum exit_code)verdict.code : EXIT_HANG_OR_FAULT;
    return true;
}

/* Each rank fits its own buffers in its own memory, so the plan is not fitted here. */
static bool measure(struct run_context *run, struct error *error)
{
    struct net_run *net = run->state;
    if (net->self.number != 0)
        return serve(run, net, error);
    runner_run(run->runner, &run->plan, &run->results);
    progress_clear();
    return true;
}

static void conclude(struct run_context *run)
{
    const struct coordinator *coordinator = &((struct net_run *)run->state)->coordinator;
    net_add_ranks(coordinator, run->document);
    if (coordinator->failure.kind == ERROR_NONE)
        return;
    json_object_update_new(run->document, json_pack("{sb so}", "complete", false, "failure",
                                                    json_printable(coordinator->failure.message)));
    run->failure = coordinator->failure;
    /* After a signal no row names the failure. */
    if (stop_signal() != 0)
        run_fail(run, &coordinator->failure);
}

static void print(const struct run_context *run, FILE *out)
{
    net_print(&((struct net_run *)run->state)->coordinator, &run->results, out);
}

/* Before the output is written, since the others would take a slow disk for a dead rank. */
static bool dismiss(struct run_context *run, struct error *error)
{
    struct coordinator *coordinator = &((struct net_run *)run->state)->coordinator;
    (void)error;
    if (coordinator->channel)
        coordinator_dismiss(coordinator, run->exit_code, run->failure.message);
    coordinator->channel = NULL;
    return true;
}

/* After it is written: a launcher that has lost a rank leaves rank 0 only about a second. */
static void end_workers(struct run_context *run)
{
    struct net_run *net = run->state;
    struct error error;
    dismiss(run, &error);
    process_dismiss(&net->channel.process);
    if (!rank_close(&net->self, &error) && run->exit_code == EXIT_FINE && stop_signal() == 0)
        warn("rank %u: %s", net->self.number, error.message);
    control_close(&net->channel);
}

const struct command NET_COMMAND = {
    .name = "net",
    .formats = RESULT_FORMATS,
    .summary = "Measure UCX between nodes",
    .example = "srun --mpi=pmix -N 2 --ntasks-per-node 8 sdmabench net -o net.json",
    .details =
        "Start it under a PMIx launcher, or by hand with --listen and --connect. By default it "
        "copies sizes from 4K to 64M, 20 times each, and rank 0 writes the results.",
    .state_bytes = sizeof(struct net_run),
    .check_options = check_options,
    .defaults = defaults,
    .prepare = prepare,
    .measure = measure,
    .conclude = conclude,
    .print = print,
    .finish = dismiss,
    .close = end_workers,
    .runs_without_gpu = true,
};
