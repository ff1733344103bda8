#include "run/worker_group.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "run/holders.h"

/* Time for a worker to notice its own deadline and answer. */
#define ANSWER_ALLOWANCE_NS (3 * NS_PER_SECOND)

static uint64_t every_worker(const struct worker_group *group)
{
    const struct transport *remote = group->settings->remote;
    return remote ? UINT64_MAX >> (64 - remote->worker_count) : local_workers(group);
}

static void forget_buffers(struct worker_group *group)
{
    free(group->routes);
    free(group->reports);
    group->routes = NULL;
    group->reports = NULL;
    group->transfer_count = 0;
}

void group_dismiss(struct worker_group *group)
{
    FOR_EACH_WORKER (worker, local_workers(group))
        process_dismiss(&group->processes[worker]);
}

bool group_end(struct worker_group *group, struct error *error)
{
    bool is_clean = true;
    group_dismiss(group);
    FOR_EACH_WORKER (worker, local_workers(group)) {
        struct error ending;
        /* After a hang, a worker leaves in haste; the hang has been reported already. */
        if (!process_end(&group->processes[worker], &ending) && !group->has_hung) {
            *error = ending;
            is_clean = false;
        }
    }
    forget_buffers(group);
    group->has_hung = false;
    if (group->state != GROUP_OUT)
        group->state = GROUP_IDLE;
    return is_clean;
}

static void put_out(struct worker_group *group, const struct error *error)
{
    group->opened.error = *error;
    group->state = GROUP_OUT;
    group_end(group, &(struct error){0});
}

void group_fill_open_request(const struct machine *machine, const struct runner_settings *settings,
                             struct open_request *request)
{
    request->config = (struct method_config){.vendor = machine->vendor,
                                             .simulated = machine->simulated,
                                             .allow_experimental = settings->allow_experimental,
                                             .needs_kernels = settings->needs_kernels,
                                             .timeout_ns = settings->timeout_ns,
                                             .gpu_count = (uint32_t)machine->gpu_count};
    TEXT_FORMAT(request->build, "%s", protocol_build());
    for (size_t i = 0; i < machine->gpu_count; i++) {
        request->config.gpus[i] = *machine->gpus[i];
        request->config.gpus[i].links = NULL;
        request->config.gpus[i].link_count = 0;
    }
}

void group_start(struct worker_group *group)
{
    if (group->state != GROUP_IDLE)
        return;
    static struct open_request request;
    group_fill_open_request(group->machine, group->settings, &request);
    request.hardware_queue_limit = group->settings->hardware_queue_limits[group->method];
    group->state = GROUP_STARTING;
    if (group_is_per_gpu(group) && group->sharing == SHARING_NONE)
        group->sharing = sharing_choose(SHARING_NONE);
    request.config.sharing = group->sharing;
    FOR_EACH_WORKER (worker, local_workers(group)) {
        struct error error;
        if (!process_start(METHOD_NAMES[group->method], group->settings->verbose,
                           &group->processes[worker], &error)) {
            put_out(group, &error);
            return;
        }
        if (group_is_per_gpu(group)) {
            request.config.home_gpu = worker;
            TEXT_APPEND(group->processes[worker].name, " of gpu%u", worker);
        }
        process_send(&group->processes[worker], REQUEST_OPEN,
                     &(struct message_part){&request, sizeof request}, 1);
    }
}

static void await_opening(struct worker_group *group)
{
    FOR_EACH_WORKER (worker, group->state == GROUP_STARTING ? local_workers(group) : 0) {
        struct worker_process *process = &group->processes[worker];
        struct error error;
        if (process_await(process, NULL, group->settings->timeout_ns + SETUP_ALLOWANCE_NS,
                          &error)) {
            memcpy(&group->opened, process->reply.body, sizeof group->opened);
            error = group->opened.error;
        } else if (process_lacked_library(&error)) {
            error.kind = ERROR_UNAVAILABLE;
        }
        if (error.kind != ERROR_NONE)
            put_out(group, &error);
    }
}

bool group_probe(struct worker_group *group)
{
    group_start(group);
    group->has_opened = true;
    await_opening(group);
    /* ROCr chooses its way as it starts, so another way takes new workers. */
    if (group->opened.cannot_share && sharing_choose(group->sharing) != SHARING_NONE) {
        group->sharing = sharing_choose(group->sharing);
        group->state = GROUP_IDLE;
        group_start(group);
        await_opening(group);
    } else if (group->opened.cannot_share && group->sharing == SHARING_IPC) {
        TEXT_APPEND(group->opened.error.message,
                    "; the mainline driver lacks the IPC calls, so unset " IPC_MODE_VARIABLE);
    }
    group->opened.cannot_share = false;
    if (group->state == GROUP_STARTING)
        group->state = GROUP_READY;
    return group->state == GROUP_READY;
}

static void merge_report(struct transfer_report *merged, const struct transfer_report *report)
{
    bool is_first_hang = report->error.kind == ERROR_HANG && merged->error.kind != ERROR_HANG;
    if (is_first_hang || (merged->error.kind == ERROR_NONE && report->error.kind != ERROR_NONE)) {
        merged->error = report->error;
        merged->culprit = report->culprit;
    }
    merged->copy_count += report->copy_count;
    merged->checked_count += report->checked_count;
    merged->wrong_count += report->wrong_count;
    merged->was_late |= report->was_late;
    merged->was_read_by_kernel |= report->was_read_by_kernel;
    if (report->host_numa_node >= 0)
        merged->host_numa_node = report->host_numa_node;
    if (report->path[0])
        memcpy(merged->path, report->path, sizeof merged->path);
}

static void clear_reports(struct worker_group *group)
{
    for (size_t i = 0; i < group->transfer_count; i++)
        group->reports[i] = (struct transfer_report){.host_numa_node = -1};
}

static void send_to(struct worker_group *group, uint32_t worker, enum message_type type,
                    const struct message_part *parts, size_t part_count)
{
    const struct transport *remote = group->settings->remote;
    if (remote)
        remote->send(remote->context, worker, type, parts, part_count);
    else
        process_send(&group->processes[worker], type, parts, part_count);
}

static bool await_reply(struct worker_group *group, uint32_t worker, enum message_type type,
                        size_t tail_bytes, const void **reply, struct error *error)
{
    const struct transport *remote = group->settings->remote;
    if (remote)
        return remote->await(remote->context, worker, tail_bytes, reply, error);
    struct worker_process *partner = is_local_pair(group) ? &group->processes[worker == 0] : NULL;
    bool only_waits = type == REQUEST_COPY && !method_has(group->method, OWNS_QUEUES);
    bool has_replied = process_await(&group->processes[worker], partner,
                                     group->settings->timeout_ns +
                                         (only_waits ? ANSWER_ALLOWANCE_NS : SETUP_ALLOWANCE_NS),
                                     error);
    *reply = group->processes[worker].reply.body;
    return has_replied;
}

/* Returns false. A group that has hung is left for the runner to end. */
static bool fail_request(struct worker_group *group, const struct error *error)
{
    group->has_hung = error->kind == ERROR_HANG;
    if (!group->has_hung)
        put_out(group, error);
    return false;
}

/* Merges the reports that each reply starts with. `tails`, unless NULL, gets what follows them. */
static bool collect(struct worker_group *group, uint64_t workers, enum message_type type,
                    size_t tail_bytes, const void *tails[PEER_LIMIT], struct error *error)
{
    FOR_EACH_WORKER (worker, workers) {
        const void *reply;
        if (!await_reply(group, worker, type, tail_bytes, &reply, error))
            return fail_request(group, error);
        const struct transfer_report *reports = reply;
        for (size_t i = 0; i < group->transfer_count; i++) {
            /* A worker is believed only about its own transfers. */
            if (!takes_part(group->routes[i].holders, worker))
                continue;
            merge_report(&group->reports[i], &reports[i]);
            group->has_hung |= reports[i].error.kind == ERROR_HANG;
        }
        if (tails)
            tails[worker] = reports + group->transfer_count;
    }
    return true;
}

static bool ask(struct worker_group *group, uint64_t workers, enum message_type type,
                struct message_part body, struct error *error)
{
    FOR_EACH_WORKER (worker, group->has_hung ? 0 : workers)
        send_to(group, worker, type, &body, 1);
    return group->has_hung || collect(group, workers, type, 0, NULL, error);
}

/* A worker that has hung leaves, which would fail its peers, so they are then asked nothing. */
static bool ask_everyone(struct worker_group *group, enum message_type type,
                         struct message_part body, struct error *error)
{
    clear_reports(group);
    return ask(group, group->starters, type, body, error) &&
           ask(group, every_worker(group) & ~group->starters, type, body, error);
}

static bool set_up_workers(struct worker_group *group, uint64_t workers,
                           const struct setup_request *request, const void *exports[PEER_LIMIT],
                           struct error *error)
{
    struct transfer_spec *specs = NEW_ARRAY(struct transfer_spec, group->transfer_count);
    FOR_EACH_WORKER (worker, workers) {
        for (size_t i = 0; i < group->transfer_count; i++)
            specs[i] = as_seen_by(group->routes[i].spec, group->routes[i].holders, worker);
        struct message_part parts[] = {{request, sizeof *request},
                                       {specs, group->transfer_count * sizeof *specs}};
        send_to(group, worker, REQUEST_SETUP, parts, COUNT_OF(parts));
    }
    free(specs);
    return collect(group, workers, REQUEST_SETUP, peer_exports_bytes(group->transfer_count),
                   exports, error);
}

/* Gives a starter the addresses of its peers, and the keys to their buffers. */
static void introduce_peers(struct worker_group *group, uint32_t starter,
                            const void *const exports[PEER_LIMIT])
{
    size_t route_count = group->transfer_count;
    struct holders *routes = NEW_ARRAY(struct holders, route_count);
    struct peer_key *keys = NEW_ARRAY(struct peer_key, route_count);
    for (size_t i = 0; i < route_count; i++)
        routes[i] = group->routes[i].holders;
    uint32_t workers[PEER_LIMIT];
    struct peer_counts counts = list_peers(routes, route_count, starter, workers);
    struct message_part parts[PEER_LIMIT + 2] = {{&counts, sizeof counts}};
    size_t part_count = 1;
    for (uint32_t peer = 0; peer < counts.owner_count + counts.starter_count; peer++) {
        const struct peer_exports *theirs = exports[workers[peer]];
        parts[part_count++] = (struct message_part){&theirs->address, sizeof theirs->address};
        for (size_t i = 0; peer < counts.owner_count && i < route_count; i++) {
            if (routes[i].starter == starter && owner_of(routes[i]) == workers[peer]) {
                keys[i] = theirs->keys[i];
                keys[i].owner = peer;
            }
        }
    }
    parts[part_count++] = (struct message_part){keys, route_count * sizeof *keys};
    send_to(group, starter, REQUEST_CONNECT, parts, part_count);
    free(routes);
    free(keys);
}

static bool send_setup(struct worker_group *group, const struct staging_engines *staging,
                       struct error *error)
{
    uint64_t owners = every_worker(group) & ~group->starters;
    const void *exports[PEER_LIMIT] = {0};
    struct setup_request request = {.seed = clock_now_ns() ^ (uint64_t)getpid() << 40,
                                    .worker_count =
                                        (uint32_t)__builtin_popcountll(every_worker(group))};
    memcpy(request.staging, staging, sizeof request.staging);
    if (group_is_per_gpu(group))
        return set_up_workers(group, every_worker(group), &request, exports, error) &&
               (group->has_hung || sharing_pass_buffers(group, error) ||
                fail_request(group, error));
    /* The starters go first, so that they let go of the others' memory before that is freed. */
    if (!set_up_workers(group, group->starters, &request, exports, error))
        return false;
    if (owners == 0 || group->has_hung)
        return true;

    if (!set_up_workers(group, owners, &request, exports, error))
        return false;
    FOR_EACH_WORKER (starter, group->has_hung ? 0 : group->starters)
        introduce_peers(group, starter, exports);
    return group->has_hung || collect(group, group->starters, REQUEST_CONNECT, 0, NULL, error);
}

bool group_set_up(struct worker_group *group, const struct stage *stage, enum memory_kind memory,
                  const struct staging_engines *staging, struct error *error)
{
    size_t count = stage ? stage->route_count : 0;
    if (stage && group_holds(group, stage, memory)) {
        for (size_t i = 0; i < count; i++)
            group->reports[i] = group->routes[i].setup_report;
        return true;
    }
    forget_buffers(group);
    group->routes = NEW_ARRAY(struct held_route, count);
    group->reports = NEW_ARRAY(struct transfer_report, count);

    group->needs_new_buffers = true;
    /* A pair's or a rank's part outlasts a stage, but any GPU may be idle in the next. */
    if (group_is_per_gpu(group))
        group->starters = 0;
    for (size_t i = 0; i < count; i++) {
        group->routes[i] = describe_route(group, stage, i, memory);
        group->starters |= UINT64_C(1) << group->routes[i].holders.starter;
    }
    group->transfer_count = count;
    clear_reports(group);
    if (!send_setup(group, staging, error))
        return false;
    for (size_t i = 0; i < count; i++)
        group->routes[i].setup_report = group->reports[i];
    group->needs_new_buffers = false;
    return true;
}

bool group_set_lanes(struct worker_group *group, const struct trial *trial,
                     const struct copy_settings *settings, struct error *error)
{
    struct copy_settings *own = NEW_ARRAY(struct copy_settings, group->transfer_count);
    for (size_t i = 0; i < group->transfer_count; i++)
        if (trial->transfers[i].method == group->method)
            own[i] = settings[i];
    bool are_set =
        ask_everyone(group, REQUEST_LANES,
                     (struct message_part){own, group->transfer_count * sizeof *own}, error);
    free(own);
    return are_set;
}

static struct message_part body_of(const struct worker_group *group,
                                   const struct copy_request *request)
{
    return (struct message_part){request, copy_request_bytes(group->transfer_count)};
}

bool group_serve(struct worker_group *group, const struct copy_request *request,
                 struct error *error)
{
    clear_reports(group);
    return !method_has(group->method, COPIES_BETWEEN_PROCESSES) ||
           ask(group, every_worker(group) & ~group->starters, REQUEST_SERVE,
               body_of(group, request), error);
}

void group_start_copy(struct worker_group *group, const struct copy_request *request)
{
    struct message_part body = body_of(group, request);
    FOR_EACH_WORKER (worker, group->starters)
        send_to(group, worker, REQUEST_COPY, &body, 1);
}

bool group_finish_copy(struct worker_group *group, uint32_t count, struct sample *samples,
                       struct error *error)
{
    const void *tails[PEER_LIMIT];
    size_t sample_count = count * group->transfer_count;
    if (!collect(group, group->starters, REQUEST_COPY, sample_count * sizeof *samples, tails,
                 error))
        return false;
    for (size_t i = 0; i < sample_count; i++) {
        size_t route = i % group->transfer_count;
        /* The others are another group's. A load that runs alone has one transfer, and no copy. */
        if (group->reports[route].copy_count > 0 || group->transfer_count == 1)
            samples[i] = ((const struct sample *)tails[group->routes[route].holders.starter])[i];
    }
    return true;
}

bool group_verify(struct worker_group *group, const struct copy_request *request,
                  struct error *error)
{
    return ask_everyone(group, REQUEST_VERIFY, body_of(group, request), error);
}
