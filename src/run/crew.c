#include "run/crew.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

/* Time for a worker to notice its own deadline and answer. */
#define ANSWER_ALLOWANCE_NS (3 * NS_PER_SECOND)

/* The workers that this process starts. */
static size_t side_count(const struct crew *crew)
{
    return crew->settings->remote ? 0 : method_worker_count(crew->method);
}

static void forget_buffers(struct crew *crew)
{
    free(crew->specs);
    free(crew->setup_reports);
    free(crew->reports);
    crew->specs = NULL;
    crew->setup_reports = crew->reports = NULL;
    crew->transfer_count = 0;
}

void crew_dismiss(struct crew *crew)
{
    for (size_t side = 0; side < SIDE_LIMIT; side++)
        child_dismiss(&crew->children[side]);
}

bool crew_end(struct crew *crew, struct error *error)
{
    bool is_clean = true;
    crew_dismiss(crew);
    for (size_t side = 0; side < SIDE_LIMIT; side++) {
        struct error ending;
        /* After a hang, a worker leaves in haste; the hang has been reported already. */
        if (!child_end(&crew->children[side], &ending) && !crew->has_hung) {
            *error = ending;
            is_clean = false;
        }
    }
    forget_buffers(crew);
    crew->has_hung = false;
    if (crew->state != CREW_OUT)
        crew->state = CREW_IDLE;
    return is_clean;
}

static void put_out(struct crew *crew, const struct error *error)
{
    crew->opened.error = *error;
    crew->state = CREW_OUT;
    crew_end(crew, &(struct error){0});
}

void crew_fill_open_request(const struct machine *machine, const struct runner_settings *settings,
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

void crew_start(struct crew *crew)
{
    if (crew->state != CREW_IDLE)
        return;
    static struct open_request request;
    crew_fill_open_request(crew->machine, crew->settings, &request);
    request.hardware_queue_limit = crew->settings->hardware_queue_limits[crew->method];
    crew->state = CREW_STARTING;
    for (size_t side = 0; side < side_count(crew); side++) {
        struct error error;
        if (!child_start(crew->method, crew->settings->verbose, &crew->children[side], &error)) {
            put_out(crew, &error);
            return;
        }
        child_send(&crew->children[side], REQUEST_OPEN,
                   &(struct message_part){&request, sizeof request}, 1);
    }
}

bool crew_probe(struct crew *crew)
{
    crew_start(crew);
    crew->has_opened = true;
    for (size_t side = 0; crew->state == CREW_STARTING && side < side_count(crew); side++) {
        struct child *child = &crew->children[side];
        struct error error;
        if (child_await(child, NULL, crew->settings->timeout_ns + SETUP_ALLOWANCE_NS, &error)) {
            memcpy(&crew->opened, child->reply.body, sizeof crew->opened);
            error = crew->opened.error;
        } else if (child_lacked_library(&error)) {
            error.kind = ERROR_UNAVAILABLE;
        }
        if (error.kind != ERROR_NONE)
            put_out(crew, &error);
    }
    if (crew->state == CREW_STARTING)
        crew->state = CREW_READY;
    return crew->state == CREW_READY;
}

void crew_merge_report(struct transfer_report *merged, const struct transfer_report *report)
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

static void clear_reports(struct crew *crew)
{
    for (size_t i = 0; i < crew->transfer_count; i++)
        crew->reports[i] = (struct transfer_report){.host_numa_node = -1};
}

static bool fail_call(struct crew *crew, const struct error *error)
{
    crew->has_hung = error->kind == ERROR_HANG;
    if (!crew->has_hung)
        put_out(crew, error);
    return false;
}

static bool call_remote(struct crew *crew, enum message_type type, const void *body,
                        struct sample *samples, struct error *error)
{
    const struct remote_workers *remote = crew->settings->remote;
    return remote->call(remote->context, type, body, crew->reports, samples, error) ||
           fail_call(crew, error);
}

/* Sends one side a request, and merges the reports that its reply starts with. */
static bool call(struct crew *crew, size_t side, enum message_type type,
                 const struct message_part *parts, size_t part_count, struct error *error)
{
    struct child *child = &crew->children[side];
    struct child *partner = side_count(crew) > 1 ? &crew->children[1 - side] : NULL;
    bool only_waits = type == REQUEST_COPY && !method_has(crew->method, OWNS_QUEUES);
    child_send(child, type, parts, part_count);
    if (!child_await(child, partner,
                     crew->settings->timeout_ns +
                         (only_waits ? ANSWER_ALLOWANCE_NS : SETUP_ALLOWANCE_NS),
                     error))
        return fail_call(crew, error);
    const struct transfer_report *reports = child->reply.body;
    for (size_t i = 0; i < crew->transfer_count; i++) {
        crew_merge_report(&crew->reports[i], &reports[i]);
        crew->has_hung |= reports[i].error.kind == ERROR_HANG;
    }
    return true;
}

/* What follows the reports in a side's reply. */
static struct message_part reply_tail(const struct crew *crew, size_t side)
{
    const struct message *reply = &crew->children[side].reply;
    size_t reports_bytes = crew->transfer_count * sizeof(struct transfer_report);
    return (struct message_part){(const char *)reply->body + reports_bytes,
                                 reply->bytes - reports_bytes};
}

static int index_of(const struct node *gpu)
{
    return gpu ? gpu->visible_index : NO_GPU;
}

/* How the method's first trial on the route copies it; NULL if none does, or none may any more. */
static const struct transfer_settings *first_settings(const struct crew *crew,
                                                      const struct stage *stage, size_t route)
{
    for (size_t i = 0; i < stage->trial_count; i++) {
        const struct trial_route *styled = &stage->trials[i].routes[route];
        if (stage->trials[i].method == crew->method && styled->settings.is_active &&
            !styled->skip_reason &&
            hangs_allow(crew->hangs, crew->method, &stage->routes[route].resolved,
                        &styled->settings, &(struct error){0}))
            return &styled->settings;
    }
    return NULL;
}

/* As the active side sees it. */
static struct transfer_spec describe_transfer(const struct crew *crew, const struct stage *stage,
                                              size_t route, enum memory_kind memory)
{
    const struct resolved_route *resolved = &stage->routes[route].resolved;
    int executor = index_of(stage->routes[stage->is_broadcast ? 0 : route].resolved.executor);
    const struct transfer_settings *settings = first_settings(crew, stage, route);
    bool gets = settings && settings->ucx.operation == OPERATION_GET;
    /* UCX's transports between host and GPU memory, rocm_copy and cuda_copy, reach only their own
     * process; between two it would emulate the copy with small messages. */
    bool holds_both = side_count(crew) == 1 || !resolved->source_gpu != !resolved->destination_gpu;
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
static bool set_up_passive_side(struct crew *crew, struct setup_request *request,
                                struct error *error)
{
    struct transfer_spec *specs = calloc(crew->transfer_count + 1, sizeof *specs);
    if (!specs)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < crew->transfer_count; i++) {
        specs[i] = crew->specs[i];
        specs[i].is_left_out |= specs[i].holds_source && specs[i].holds_destination;
        specs[i].holds_source = !specs[i].holds_source;
        specs[i].holds_destination = !specs[i].holds_destination;
    }
    request->is_passive = true;
    struct message_part parts[] = {{request, sizeof *request},
                                   {specs, crew->transfer_count * sizeof *specs}};
    bool is_set_up = call(crew, PASSIVE_SIDE, REQUEST_SETUP, parts, COUNT_OF(parts), error);
    free(specs);
    return is_set_up;
}

static bool send_setup(struct crew *crew, const struct staging_engines *staging,
                       struct error *error)
{
    if (crew->settings->remote)
        return call_remote(crew, REQUEST_SETUP, NULL, NULL, error);
    struct setup_request request = {.seed = clock_now_ns() ^ (uint64_t)getpid() << 40};
    memcpy(request.staging, staging, sizeof request.staging);
    struct message_part parts[] = {{&request, sizeof request},
                                   {crew->specs, crew->transfer_count * sizeof *crew->specs}};
    /* The active side goes first, so that it lets go of the other's memory before that is freed. */
    if (!call(crew, ACTIVE_SIDE, REQUEST_SETUP, parts, COUNT_OF(parts), error))
        return false;
    if (side_count(crew) == 1 || crew->has_hung)
        return true;
    if (!set_up_passive_side(crew, &request, error))
        return false;
    struct message_part peers[] = {
        {&(struct peer_counts){.owner_count = 1}, sizeof(struct peer_counts)},
        reply_tail(crew, PASSIVE_SIDE)};
    return crew->has_hung ||
           call(crew, ACTIVE_SIDE, REQUEST_CONNECT, peers, COUNT_OF(peers), error);
}

bool crew_holds(const struct crew *crew, const struct stage *stage, enum memory_kind memory)
{
    bool holds = !crew->needs_new_buffers && crew->transfer_count == stage->route_count;
    for (size_t i = 0; holds && i < stage->route_count; i++) {
        struct transfer_spec wanted = describe_transfer(crew, stage, i, memory);
        const struct transfer_spec *held = &crew->specs[i];
        holds = buffer_specs_match(&wanted.source, &held->source) &&
                buffer_specs_match(&wanted.destination, &held->destination) &&
                wanted.holds_source == held->holds_source &&
                wanted.is_second_destination == held->is_second_destination &&
                wanted.is_left_out == held->is_left_out;
    }
    return holds;
}

bool crew_can_swap_buffers(const struct crew *crew, const struct stage *stage,
                           enum memory_kind memory)
{
    if (side_count(crew) != 1 || crew->transfer_count != 1 || stage->route_count != 1)
        return false;
    struct transfer_spec wanted = describe_transfer(crew, stage, 0, memory);
    return transfer_spec_is_way_back(crew->specs, &wanted);
}

bool crew_set_up(struct crew *crew, const struct stage *stage, enum memory_kind memory,
                 const struct staging_engines *staging, struct error *error)
{
    size_t count = stage ? stage->route_count : 0;
    if (stage && crew_holds(crew, stage, memory)) {
        memcpy(crew->reports, crew->setup_reports, count * sizeof *crew->reports);
        return true;
    }
    forget_buffers(crew);
    crew->specs = calloc(count + 1, sizeof *crew->specs);
    crew->reports = calloc(count + 1, sizeof *crew->reports);
    crew->setup_reports = calloc(count + 1, sizeof *crew->setup_reports);
    crew->needs_new_buffers = true;
    if (!crew->specs || !crew->reports || !crew->setup_reports)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        crew->specs[i] = describe_transfer(crew, stage, i, memory);
    crew->transfer_count = count;
    crew->buffer_bytes = stage ? stage->buffer_bytes : 0;
    crew->next_slot = (struct slot){0};
    clear_reports(crew);
    if (!send_setup(crew, staging, error))
        return false;
    memcpy(crew->setup_reports, crew->reports, count * sizeof *crew->reports);
    crew->needs_new_buffers = false;
    return true;
}

static bool call_each_side(struct crew *crew, enum message_type type, struct message_part part,
                           struct error *error)
{
    clear_reports(crew);
    if (crew->settings->remote)
        return call_remote(crew, type, part.data, NULL, error);
    for (size_t side = 0; side < side_count(crew) && !crew->has_hung; side++)
        if (!call(crew, side, type, &part, 1, error))
            return false;
    return true;
}

bool crew_set_lanes(struct crew *crew, const struct transfer_settings *settings,
                    struct error *error)
{
    return call_each_side(crew, REQUEST_LANES,
                          (struct message_part){settings, crew->transfer_count * sizeof *settings},
                          error);
}

bool crew_copy(struct crew *crew, const struct copy_request *request, struct sample *samples,
               struct error *error)
{
    clear_reports(crew);
    if (crew->settings->remote)
        return call_remote(crew, REQUEST_COPY, request, samples, error);
    struct message_part part = {request, sizeof *request};
    if ((side_count(crew) > 1 && !call(crew, PASSIVE_SIDE, REQUEST_SERVE, &part, 1, error)) ||
        !call(crew, ACTIVE_SIDE, REQUEST_COPY, &part, 1, error))
        return false;
    struct message_part tail = reply_tail(crew, ACTIVE_SIDE);
    memcpy(samples, tail.data, tail.bytes);
    return true;
}

bool crew_verify(struct crew *crew, const struct copy_request *request, struct error *error)
{
    return call_each_side(crew, REQUEST_VERIFY, (struct message_part){request, sizeof *request},
                          error);
}

void crew_take_slots(struct crew *crew, uint32_t wanted_count, struct copy_request *request)
{
    uint64_t slot_bytes = shape_slot_bytes(request->shape);
    uint64_t count = min_u64(wanted_count, crew->buffer_bytes / slot_bytes);
    /* Wrapping early keeps a turn's copies back to back, with no check between them. */
    if (!range_fits(crew->next_slot.offset_bytes, count * slot_bytes, crew->buffer_bytes))
        crew->next_slot = (struct slot){.lap = crew->next_slot.lap + 1};
    request->first_slot = crew->next_slot;
    request->count = (uint32_t)count;
    crew->next_slot = slot_after(crew->next_slot, request->shape, count);
}
