#include "run/worker_group.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

/* Time for a worker to notice its own deadline and answer. */
#define ANSWER_ALLOWANCE_NS (3 * NS_PER_SECOND)

/* The workers that this process starts. */
static size_t side_count(const struct worker_group *group)
{
    return group->settings->remote ? 0 : method_worker_count(group->method);
}

static void forget_buffers(struct worker_group *group)
{
    free(group->specs);
    free(group->setup_reports);
    free(group->reports);
    group->specs = NULL;
    group->setup_reports = group->reports = NULL;
    group->transfer_count = 0;
}

void group_dismiss(struct worker_group *group)
{
    for (size_t side = 0; side < SIDE_LIMIT; side++)
        process_dismiss(&group->processes[side]);
}

bool group_end(struct worker_group *group, struct error *error)
{
    bool is_clean = true;
    group_dismiss(group);
    for (size_t side = 0; side < SIDE_LIMIT; side++) {
        struct error ending;
        /* After a hang, a worker leaves in haste; the hang has been reported already. */
        if (!process_end(&group->processes[side], &ending) && !group->has_hung) {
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
    for (size_t side = 0; side < side_count(group); side++) {
        struct error error;
        if (!process_start(group->method, group->settings->verbose, &group->processes[side],
                           &error)) {
            put_out(group, &error);
            return;
        }
        process_send(&group->processes[side], REQUEST_OPEN,
                     &(struct message_part){&request, sizeof request}, 1);
    }
}

bool group_probe(struct worker_group *group)
{
    group_start(group);
    group->has_opened = true;
    for (size_t side = 0; group->state == GROUP_STARTING && side < side_count(group); side++) {
        struct worker_process *process = &group->processes[side];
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
    if (group->state == GROUP_STARTING)
        group->state = GROUP_READY;
    return group->state == GROUP_READY;
}

void group_merge_report(struct transfer_report *merged, const struct transfer_report *report)
{
    if (merged->error.kind == ERROR_NONE && report->error.kind != ERROR_NONE) {
        merged->error = report->error;
        merged->culprit = report->culprit;
    }
    merged->copy_count += report->copy_count;
    merged->checked_count += report->checked_count;
    merged->wrong_count += report->wrong_count;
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

static bool fail_call(struct worker_group *group, const struct error *error)
{
    group->has_hung = error->kind == ERROR_HANG;
    if (!group->has_hung)
        put_out(group, error);
    return false;
}

static bool call_remote(struct worker_group *group, enum message_type type, const void *body,
                        struct sample *samples, struct error *error)
{
    const struct remote_workers *remote = group->settings->remote;
    return remote->call(remote->context, type, body, group->reports, samples, error) ||
           fail_call(group, error);
}

/* Sends one side a request, and merges the reports that its reply starts with. */
static bool call(struct worker_group *group, size_t side, enum message_type type,
                 const struct message_part *parts, size_t part_count, struct error *error)
{
    struct worker_process *process = &group->processes[side];
    struct worker_process *partner = side_count(group) > 1 ? &group->processes[1 - side] : NULL;
    bool only_waits = type == REQUEST_COPY && !method_has(group->method, OWNS_QUEUES);
    process_send(process, type, parts, part_count);
    if (!process_await(process, partner,
                       group->settings->timeout_ns +
                           (only_waits ? ANSWER_ALLOWANCE_NS : SETUP_ALLOWANCE_NS),
                       error))
        return fail_call(group, error);
    const struct transfer_report *reports = process->reply.body;
    for (size_t i = 0; i < group->transfer_count; i++) {
        group_merge_report(&group->reports[i], &reports[i]);
        group->has_hung |= reports[i].error.kind == ERROR_HANG;
    }
    return true;
}

/* What follows the reports in a side's reply. */
static struct message_part reply_tail(const struct worker_group *group, size_t side)
{
    const struct message *reply = &group->processes[side].reply;
    size_t reports_bytes = group->transfer_count * sizeof(struct transfer_report);
    return (struct message_part){(const char *)reply->body + reports_bytes,
                                 reply->bytes - reports_bytes};
}

static int index_of(const struct node *gpu)
{
    return gpu ? gpu->visible_index : NO_GPU;
}

/* How the method's first trial on the route copies it; NULL if none does, or none may any more. */
static const struct transfer_settings *first_settings(const struct worker_group *group,
                                                      const struct stage *stage, size_t route)
{
    for (size_t i = 0; i < stage->trial_count; i++) {
        const struct trial_route *styled = &stage->trials[i].routes[route];
        if (stage->trials[i].method == group->method && styled->settings.is_active &&
            !styled->skip_reason &&
            hangs_allow(group->hangs, group->method, &stage->routes[route].resolved,
                        &styled->settings, &(struct error){0}))
            return &styled->settings;
    }
    return NULL;
}

/* As the active side sees it. */
static struct transfer_spec describe_transfer(const struct worker_group *group,
                                              const struct stage *stage, size_t route,
                                              enum memory_kind memory)
{
    const struct resolved_route *resolved = &stage->routes[route].resolved;
    int executor = index_of(stage->routes[stage->is_broadcast ? 0 : route].resolved.executor);
    const struct transfer_settings *settings = first_settings(group, stage, route);
    bool gets = settings && settings->ucx.operation == OPERATION_GET;
    /* UCX's transports between host and GPU memory, rocm_copy and cuda_copy, reach only their own
     * process; between two it would emulate the copy with small messages. */
    bool holds_both = side_count(group) == 1 || !resolved->source_gpu != !resolved->destination_gpu;
    uint64_t bytes = stage->buffer_bytes + SOURCE_EXTRA_BYTES; /* at both ends, so they can swap */
    return (struct transfer_spec){
        .source = {index_of(resolved->source_gpu), resolved->source_numa_node, executor, memory,
                   bytes},
        .destination = {index_of(resolved->destination_gpu), resolved->destination_numa_node,
                        executor, memory, bytes},
        .link_class = resolved->link_class,
        .holds_source = holds_both || !gets,
        .holds_destination = holds_both || gets,
        .is_second_destination = stage->is_broadcast && route > 0,
        .is_left_out = !settings,
    };
}

/* It holds what the active side does not. */
static bool set_up_passive_side(struct worker_group *group, struct setup_request *request,
                                struct error *error)
{
    struct transfer_spec *specs = calloc(group->transfer_count + 1, sizeof *specs);
    if (!specs)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < group->transfer_count; i++) {
        specs[i] = group->specs[i];
        specs[i].is_left_out |= specs[i].holds_source && specs[i].holds_destination;
        specs[i].holds_source = !specs[i].holds_source;
        specs[i].holds_destination = !specs[i].holds_destination;
    }
    request->is_passive = true;
    struct message_part parts[] = {{request, sizeof *request},
                                   {specs, group->transfer_count * sizeof *specs}};
    bool is_set_up = call(group, PASSIVE_SIDE, REQUEST_SETUP, parts, COUNT_OF(parts), error);
    free(specs);
    return is_set_up;
}

static bool send_setup(struct worker_group *group, const struct staging_engines *staging,
                       struct error *error)
{
    if (group->settings->remote)
        return call_remote(group, REQUEST_SETUP, NULL, NULL, error);
    struct setup_request request = {.seed = clock_now_ns() ^ (uint64_t)getpid() << 40};
    memcpy(request.staging, staging, sizeof request.staging);
    struct message_part parts[] = {{&request, sizeof request},
                                   {group->specs, group->transfer_count * sizeof *group->specs}};
    /* The active side goes first, so that it lets go of the other's memory before that is freed. */
    if (!call(group, ACTIVE_SIDE, REQUEST_SETUP, parts, COUNT_OF(parts), error))
        return false;
    if (side_count(group) == 1 || group->has_hung)
        return true;
    if (!set_up_passive_side(group, &request, error))
        return false;
    struct message_part peers[] = {
        {&(struct peer_counts){.owner_count = 1}, sizeof(struct peer_counts)},
        reply_tail(group, PASSIVE_SIDE)};
    return group->has_hung ||
           call(group, ACTIVE_SIDE, REQUEST_CONNECT, peers, COUNT_OF(peers), error);
}

bool group_holds(const struct worker_group *group, const struct stage *stage,
                 enum memory_kind memory)
{
    bool holds = !group->needs_new_buffers && group->transfer_count == stage->route_count;
    for (size_t i = 0; holds && i < stage->route_count; i++) {
        struct transfer_spec wanted = describe_transfer(group, stage, i, memory);
        const struct transfer_spec *held = &group->specs[i];
        holds = buffer_specs_match(&wanted.source, &held->source) &&
                buffer_specs_match(&wanted.destination, &held->destination) &&
                wanted.holds_source == held->holds_source &&
                wanted.is_second_destination == held->is_second_destination &&
                wanted.is_left_out == held->is_left_out;
    }
    return holds;
}

bool group_can_swap_buffers(const struct worker_group *group, const struct stage *stage,
                            enum memory_kind memory)
{
    if (side_count(group) != 1 || group->transfer_count != 1 || stage->route_count != 1)
        return false;
    struct transfer_spec wanted = describe_transfer(group, stage, 0, memory);
    return transfer_spec_is_way_back(group->specs, &wanted);
}

bool group_set_up(struct worker_group *group, const struct stage *stage, enum memory_kind memory,
                  const struct staging_engines *staging, struct error *error)
{
    size_t count = stage ? stage->route_count : 0;
    if (stage && group_holds(group, stage, memory)) {
        memcpy(group->reports, group->setup_reports, count * sizeof *group->reports);
        return true;
    }
    forget_buffers(group);
    group->specs = calloc(count + 1, sizeof *group->specs);
    group->reports = calloc(count + 1, sizeof *group->reports);
    group->setup_reports = calloc(count + 1, sizeof *group->setup_reports);
    group->needs_new_buffers = true;
    if (!group->specs || !group->reports || !group->setup_reports)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        group->specs[i] = describe_transfer(group, stage, i, memory);
    group->transfer_count = count;
    group->buffer_bytes = stage ? stage->buffer_bytes : 0;
    group->next_slot = (struct slot){0};
    clear_reports(group);
    if (!send_setup(group, staging, error))
        return false;
    memcpy(group->setup_reports, group->reports, count * sizeof *group->reports);
    group->needs_new_buffers = false;
    return true;
}

static bool call_each_side(struct worker_group *group, enum message_type type,
                           struct message_part part, struct error *error)
{
    clear_reports(group);
    if (group->settings->remote)
        return call_remote(group, type, part.data, NULL, error);
    for (size_t side = 0; side < side_count(group) && !group->has_hung; side++)
        if (!call(group, side, type, &part, 1, error))
            return false;
    return true;
}

bool group_set_lanes(struct worker_group *group, const struct transfer_settings *settings,
                     struct error *error)
{
    return call_each_side(group, REQUEST_LANES,
                          (struct message_part){settings, group->transfer_count * sizeof *settings},
                          error);
}

bool group_copy(struct worker_group *group, const struct copy_request *request,
                struct sample *samples, struct error *error)
{
    clear_reports(group);
    if (group->settings->remote)
        return call_remote(group, REQUEST_COPY, request, samples, error);
    struct message_part part = {request, sizeof *request};
    if ((side_count(group) > 1 && !call(group, PASSIVE_SIDE, REQUEST_SERVE, &part, 1, error)) ||
        !call(group, ACTIVE_SIDE, REQUEST_COPY, &part, 1, error))
        return false;
    struct message_part tail = reply_tail(group, ACTIVE_SIDE);
    memcpy(samples, tail.data, tail.bytes);
    return true;
}

bool group_verify(struct worker_group *group, const struct copy_request *request,
                  struct error *error)
{
    return call_each_side(group, REQUEST_VERIFY, (struct message_part){request, sizeof *request},
                          error);
}

void group_take_slots(struct worker_group *group, uint32_t wanted_count,
                      struct copy_request *request)
{
    uint64_t slot_bytes = shape_slot_bytes(request->shape);
    uint64_t count = min_u64(wanted_count, group->buffer_bytes / slot_bytes);
    /* Wrapping early keeps a turn's copies back to back, with no check between them. */
    if (!range_fits(group->next_slot.offset_bytes, count * slot_bytes, group->buffer_bytes))
        group->next_slot = (struct slot){.lap = group->next_slot.lap + 1};
    request->first_slot = group->next_slot;
    request->count = (uint32_t)count;
    group->next_slot = slot_after(group->next_slot, request->shape, count);
}
