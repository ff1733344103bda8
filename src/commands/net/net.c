#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/stop.h"
#include "base/text.h"
#include "commands/net/report.h"
#include "commands/progress.h"
#include "commands/run_context.h"
#include "run/remote/address.h"
#include "run/remote/follower.h"
#include "topology/nics.h"

#define DEFAULT_WAIT_NS (60 * NS_PER_SECOND)

/* Below this a busy node would be taken for a dead one. */
#define LEAST_SILENCE_LIMIT_NS NS_PER_SECOND

struct rank {
    struct options options; /* the user's, as a job for ucx between hosts */
    struct run_context run;
    struct link_request request;
    struct link_end link;
    struct station station;
    struct team team;
};

_Static_assert((int)SCHEME_SIZE_LIMIT == (int)SIZE_LIMIT &&
                   (int)SCHEME_BATCH_LIMIT == (int)NUMBER_LIST_LIMIT,
               "the lists are copied whole");

static bool check_options(const struct options *options, struct error *error)
{
    if (options->listen_address && options->connect_address)
        return FAIL(error, ERROR_INPUT, "give --listen or --connect, not both");
    if (options->rank_count && !options->listen_address)
        return FAIL(error, ERROR_INPUT, "--ranks goes with --listen");
    if (options->rank && !options->connect_address)
        return FAIL(error, ERROR_INPUT, "--rank goes with --connect");
    if (options->connect_address && (options->output_path || options_has(options, "format")))
        return FAIL(error, ERROR_INPUT, "the rank with --listen writes the results, not this one");
    if (options_has(options, "pattern") && options->pattern != PATTERN_PAIRS &&
        options->pattern != PATTERN_ONE_TO_ALL && options->pattern != PATTERN_ALL_TO_ONE)
        return FAIL(error, ERROR_INPUT, "net's patterns are pairs, one-to-all and all-to-one");
    if (!options->listen_address && !options->connect_address && !getenv("PMIX_NAMESPACE"))
        return FAIL(error, ERROR_INPUT,
                    "net needs other ranks: start it with mpirun or 'srun --mpi=pmix', or give "
                    "--listen ADDRESS:PORT on one node and --connect ADDRESS:PORT on another");
    return true;
}

static bool open_job(struct rank *rank, const struct options *given, struct error *error)
{
    static struct listed_route between_hosts = {
        .route = {{PLACE_NEAR_HOST, 0}, {PLACE_NEAR_HOST, 0}, false}};
    uint64_t largest_batch = 1;
    for (size_t i = 0; i < given->batches.count; i++)
        largest_batch = max_u64(largest_batch, given->batches.items[i]);
    struct sweep_defaults on_hardware = {4 * KIB, 64 * MIB / largest_batch, 20, 2};
    struct sweep_defaults simulated = {4 * KIB, MIB / largest_batch, 4, 1};
    rank->options = *given;
    rank->options.methods = (struct number_list){{METHOD_UCX}, 1};
    rank->options.routes = (struct route_list){.items = &between_hosts, .count = 1};
    for (size_t i = 0; i < OPTION_ROW_COUNT; i++)
        rank->options.given[i] &= strcmp(OPTION_ROWS[i].name, "pattern") != 0;
    return run_open(&rank->run, &rank->options, on_hardware, simulated, error);
}

static struct scheme scheme_of(const struct options *options, const struct run_context *run)
{
    bool has_gpu = run->machine.gpu_count > 0;
    struct scheme scheme = {
        .pattern = options_has(options, "pattern") ? options->pattern : PATTERN_PAIRS,
        .is_pull = options->pull,
        .is_from_gpu = options_has(options, "from") ? options->from == END_GPU : has_gpu,
        .is_to_gpu = options_has(options, "to") ? options->to == END_GPU : has_gpu,
        .is_simulated = run->machine.simulated,
        .style = run->sweep.style,
        .sampling = run->sweep.sampling,
        .size_count = run->sweep.size_count,
        .batch_count = run->sweep.batches.count};
    memcpy(scheme.sizes_bytes, run->sweep.sizes_bytes, sizeof scheme.sizes_bytes);
    memcpy(scheme.batches, run->sweep.batches.items, sizeof scheme.batches);
    return scheme;
}

static bool open_link(struct rank *rank, struct launch *launch, struct error *error)
{
    const struct options *options = &rank->options;
    const char *address =
        options->listen_address ? options->listen_address : options->connect_address;
    rank->request =
        (struct link_request){.mode = options->listen_address ? LINK_LISTENS
                                      : address               ? LINK_CONNECTS
                                                              : LINK_BY_LAUNCHER,
                              .wait_ns = options->wait_ns ? options->wait_ns : DEFAULT_WAIT_NS};
    rank->link.silence_limit_ns =
        max_u64(rank->station.settings.timeout_ns, LEAST_SILENCE_LIMIT_NS);
    stop_catch_signals();
    if (!address)
        return link_open(&rank->link, rank->request, options->verbose, launch, error) &&
               scheme_set_rank_count(&rank->station.scheme, launch->rank_count, error);
    if (options->listen_address &&
        !scheme_set_rank_count(&rank->station.scheme, max_u64(options->rank_count, 2), error))
        return false;
    if (!address_resolve(address, &rank->request, error) ||
        !link_open(&rank->link, rank->request, options->verbose, launch, error))
        return FAIL_WITHIN(error, "--%s %s", options->listen_address ? "listen" : "connect",
                           address);
    launch->rank = options->listen_address ? 0 : (uint32_t)max_u64(options->rank, 1);
    if (options->listen_address)
        tell("listening on %s for %u more rank%s", address, rank->station.scheme.rank_count - 1,
             rank->station.scheme.rank_count > 2 ? "s" : "");
    return true;
}

static bool take_place(struct rank *rank, const struct options *options, struct error *error)
{
    if (!check_options(options, error) || !open_job(rank, options, error))
        return false;
    rank->station = (struct station){
        .machine = &rank->run.machine,
        .budget = &rank->run.budget,
        .settings = {.timeout_ns = run_timeout_ns(&rank->run), .verbose = options->verbose},
        .scheme = scheme_of(options, &rank->run)};
    struct launch launch;
    if (!open_link(rank, &launch, error))
        return false;
    rank->station.rank = launch.rank;
    station_open(&rank->station,
                 (struct seat_wishes){
                     .gpu = options_has(options, "gpu") ? (int)options->gpu : NO_GPU,
                     .nics = options->nics,
                     .interface = rank->request.interface,
                     .line_gbps = options->line_gigabits / BITS_PER_BYTE,
                     .local_rank = launch.local_rank,
                     .names_memory = options_has(options, "from") && options_has(options, "to")});
    return true;
}

static bool measure(struct rank *rank, struct error *error)
{
    struct run_context *run = &rank->run;
    static struct remote_workers ranks = {.call = team_call, .label = team_label};
    ranks.context = &rank->team;
    struct runner_settings settings = rank->station.settings;
    settings.remote = &ranks;
    settings.show_progress = settings.verbose ? NULL : progress_show;
    bool has_run = runner_create(&run->machine, settings, &run->runner, error) &&
                   scheme_plan(&rank->station.scheme, &run->plan, error) &&
                   runner_run(run->runner, &run->plan, &run->results, error);
    progress_clear();
    return has_run;
}

static enum exit_code report(struct rank *rank, FILE *out)
{
    struct run_context *run = &rank->run;
    const struct error *failure = &rank->team.failure;
    json_t *document = run_finish(run);
    document_add_ranks(document, &rank->team);
    if (failure->kind != ERROR_NONE) {
        json_object_set_new(document, "complete", json_false());
        json_object_set_new(document, "failure", json_printable(failure->message));
    }
    if (run->options->format == FORMAT_TABLE)
        net_table_print(&rank->team, &run->results, out);
    else
        run_print_document(run, document, out);
    json_decref(document);
    enum exit_code code = run_exit_code(run);
    /* After a signal no row names the failure. */
    return failure->kind != ERROR_NONE && stop_signal() != 0 ? complain(failure) : code;
}

static enum exit_code lead(struct rank *rank, FILE *out)
{
    struct team *team = &rank->team;
    struct error error;
    enum exit_code code = EXIT_FINE;
    *team = (struct team){.link = &rank->link, .station = &rank->station};
    bool has_gathered = team_gather(team, rank->request.wait_ns, &error);
    if (team->refused_count > 0)
        warn("refused %u connections that were no rank of this run", team->refused_count);
    if (has_gathered && team_pairs_within_nodes(team))
        warn("some pairs lie within one node, and do not use the network: rank N is paired with "
             "rank N+%u, so give each node consecutive ranks (srun -m block, mpirun --map-by "
             "ppr:N:node)",
             rank->station.scheme.rank_count / 2);
    if (has_gathered && measure(rank, &error))
        error = team->failure;
    else
        code = complain(&error);
    if (has_gathered)
        code = worse_exit_code(code, report(rank, out));
    team_dismiss(team, code, error.kind != ERROR_NONE ? error.message : "");
    return code;
}

static enum exit_code serve(struct rank *rank)
{
    struct verdict verdict;
    struct error error;
    if (!follow(&rank->link, &rank->station, rank->request.wait_ns, &verdict, &error)) {
        error_prefix(&error, "rank %u", rank->station.rank);
        return complain(&error);
    }
    /* A launcher ends every rank as soon as one fails, and rank 0 has yet to write its file. */
    if (verdict.code == EXIT_FINE || rank->request.mode == LINK_BY_LAUNCHER)
        return EXIT_FINE;
    error = verdict_error(verdict);
    tell("rank 0 ended the run: %s", error.message[0] ? error.message : "see its results");
    return verdict.code <= EXIT_CANNOT_RUN ? (enum exit_code)verdict.code : EXIT_HANG_OR_FAULT;
}

static struct rank own_rank;

enum exit_code run_net(const struct options *options, FILE *out)
{
    struct error error;
    if (!take_place(&own_rank, options, &error))
        return complain(&error);
    return own_rank.station.rank == 0 ? lead(&own_rank, out) : serve(&own_rank);
}

void end_net(enum exit_code code)
{
    struct error error;
    child_dismiss(&own_rank.link.child);
    if (!station_close(&own_rank.station, &error) && code == EXIT_FINE && stop_signal() == 0)
        warn("rank %u: %s", own_rank.station.rank, error.message);
    link_close(&own_rank.link);
    run_close(&own_rank.run);
}
