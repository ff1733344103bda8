#include "run/remote/rank.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "run/holders.h"
#include "run/worker_group.h"

#define REFUSE(error, ...) \
    (error_set(error, ERROR_FAULT, __VA_ARGS__), FAIL_WITHIN(error, "it refused rank 0's " \
                                                                    "request"))

static uint64_t patience_ns(const struct rank *self)
{
    return self->settings.timeout_ns + SETUP_ALLOWANCE_NS;
}

static bool uses_gpu(const struct rank *self)
{
    return self->net_plan.is_from_gpu || self->net_plan.is_to_gpu;
}

static bool start_worker(struct rank *self, struct error *error)
{
    static struct open_request request;
    struct rank_placement *placement = &self->hello.placement;
    group_fill_open_request(self->machine, &self->settings, &request);
    if (uses_gpu(self))
        request.config.home_gpu = (uint32_t)self->gpu;
    else
        request.config = (struct method_config){.timeout_ns = request.config.timeout_ns};
    request.config.is_rank = true;
    TEXT_FORMAT(request.config.net_devices, "%s", placement->net_devices);
    request.config.rail_count = placement->rail_count;
    if (!process_start(METHOD_NAMES[self->net_plan.method], self->settings.verbose, &self->worker,
                       error))
        return false;
    process_send(&self->worker, REQUEST_OPEN, &(struct message_part){&request, sizeof request}, 1);
    if (!process_await(&self->worker, NULL, patience_ns(self), error))
        return false;
    const struct open_reply *opened = self->worker.reply.body;
    TEXT_FORMAT(placement->ucx_version, "%s", opened->info.version);
    *error = opened->error;
    if (error->kind == ERROR_NONE && uses_gpu(self)) {
        *error = opened->info.no_gpu_memory;
        TEXT_APPEND(error->message, "; %s",
                    strstr(error->message, UCX_TLS_DROPS_GPU)
                        ? UCX_TLS_ADVICE
                        : "--from host --to host measures host memory");
    }
    return error->kind == ERROR_NONE;
}

void rank_open(struct rank *self, struct placement_wishes wishes)
{
    struct hello *hello = &self->hello;
    struct error error;
    *hello = (struct hello){.greeting = {.kind = WIRE_HELLO, .rank = self->number}};
    TEXT_FORMAT(hello->greeting.build, "%s", protocol_build());
    net_plan_describe(&self->net_plan, hello->net_plan);
    if (!placement_choose(self, wishes, &error) || !start_worker(self, &error))
        hello->obstacle = verdict_of(REPLY_FAILED, error.kind, error.message);
}

static void ask(struct rank *self, enum message_type type, const struct message_part *parts,
                size_t part_count)
{
    process_send(&self->worker, type, parts, part_count);
    self->deadline_ns = clock_awake_ns() + patience_ns(self);
}

static bool check_memory(const struct rank *self, const struct transfer_spec *specs,
                         struct error *error)
{
    uint64_t host_bytes = 0;
    uint64_t gpu_bytes = 0;
    for (size_t i = 0; i < net_plan_flow_count(&self->net_plan); i++) {
        struct buffer_spec held = specs[i].holds_source ? specs[i].source : specs[i].destination;
        /* A sum of sizes near 2^64 must not wrap round to one that fits. */
        if (!specs[i].is_left_out)
            *(held.gpu == NO_GPU ? &host_bytes : &gpu_bytes) +=
                min_u64(held.bytes, UINT64_MAX / RANK_LIMIT);
    }
    const struct budget *budget = self->budget;
    bool lacks_vram = gpu_bytes > 0 && gpu_bytes > budget->vram_bytes[self->gpu];
    if (!lacks_vram && host_bytes <= budget->host_bytes)
        return true;
    return FAIL(
        error, ERROR_UNAVAILABLE,
        "its buffers need %s, and %s leaves %s; lower -e, --batch or --rotate",
        format_size_rounded(lacks_vram ? gpu_bytes : host_bytes).text,
        lacks_vram ? "its GPU's free memory" : budget->host_limit,
        format_size_rounded(lacks_vram ? budget->vram_bytes[self->gpu] : budget->host_bytes).text);
}

/* Of rank 0's request it takes only the seed and the number of ranks. */
static bool set_up(struct rank *self, const struct setup_request *order, struct error *error)
{
    struct net_plan *net_plan = &self->net_plan;
    if (order->worker_count <= self->number ||
        (net_plan->rank_count != 0 && order->worker_count != net_plan->rank_count))
        return REFUSE(error, "this is not a run of %u ranks", order->worker_count);
    plan_free(&self->plan);
    self->plan.machine = self->machine;
    if (!net_plan_set_rank_count(net_plan, order->worker_count, error))
        return false;
    net_plan_build(net_plan, self->gpu, self->hello.placement.numa_node, &self->plan);
    struct setup_request request = {.seed = order->seed};
    for (size_t gpu = 0; gpu < GPU_LIMIT; gpu++)
        request.staging[gpu].by_driver = true;
    /* Every worker lists every flow, so that all give a flow the same data. */
    struct transfer_spec specs[RANK_LIMIT];
    for (size_t i = 0; i < net_plan_flow_count(net_plan); i++)
        specs[i] = transfer_spec_for(&self->plan.stages->routes[i], net_plan_flow(net_plan, i),
                                     self->number, MEMORY_COARSE);
    if (!check_memory(self, specs, error))
        return false;
    self->keyed_flows = 0;
    struct message_part parts[] = {{&request, sizeof request},
                                   {specs, net_plan_flow_count(net_plan) * sizeof *specs}};
    ask(self, REQUEST_SETUP, parts, COUNT_OF(parts));
    return true;
}

static bool connect_peers(struct rank *self, struct message_part body, struct error *error)
{
    size_t flow_count = net_plan_flow_count(&self->net_plan);
    struct holders flows[RANK_LIMIT];
    for (size_t i = 0; i < flow_count; i++)
        flows[i] = net_plan_flow(&self->net_plan, i);
    struct peer_counts counts =
        list_peers(flows, flow_count, self->number, (uint32_t[PEER_LIMIT]){0});
    size_t keys_offset_bytes =
        sizeof counts + (counts.owner_count + counts.starter_count) * sizeof(struct peer_address);
    if (body.bytes != keys_offset_bytes + flow_count * sizeof(struct peer_key) ||
        memcmp(body.data, &counts, sizeof counts) != 0)
        return REFUSE(error, "those are not this rank's peers");
    const struct peer_key *keys = (const void *)((const char *)body.data + keys_offset_bytes);
    for (size_t i = 0; i < flow_count; i++) {
        if (keys[i].owner >= counts.owner_count)
            return REFUSE(error, "a key has no owner");
        self->keyed_flows |= (uint64_t)(keys[i].address != 0) << i;
    }
    ask(self, REQUEST_CONNECT, &body, 1);
    return true;
}

/* Of rank 0's settings it takes only which flows are active. */
static void set_lanes(struct rank *self, const struct copy_settings *order)
{
    const struct stage *stage = self->plan.stages;
    uint64_t possible =
        net_plan_is_starter(&self->net_plan, self->number) ? self->keyed_flows : UINT64_MAX;
    struct copy_settings settings[RANK_LIMIT];
    for (size_t i = 0; i < stage->route_count; i++) {
        settings[i] = stage->trials->transfers[i].settings;
        settings[i].is_active = *(const uint8_t *)&order[i].is_active && possible >> i & 1;
    }
    ask(self, REQUEST_LANES,
        &(struct message_part){settings, stage->route_count * sizeof *settings}, 1);
}

/* Of rank 0's request it takes which of its own sizes to copy, how often, and in which slots. */
static bool copy(struct rank *self, enum message_type type, const struct copy_request *order,
                 struct error *error)
{
    const struct stage *stage = self->plan.stages;
    if (order->count == 0 || order->count > MOST_COPIES_PER_REQUEST)
        return REFUSE(error, "it asks for %u copies, and the limit is %d", order->count,
                      MOST_COPIES_PER_REQUEST);
    struct copy_slots slots[RANK_LIMIT];
    for (size_t i = 0; i < stage->route_count; i++) {
        const struct trial *trial = stage->trials;
        struct shape asked = order->slots[i].shape;
        while (trial < stage->trials + stage->trial_count &&
               (trial->transfers[i].shape.block_bytes != asked.block_bytes ||
                trial->transfers[i].shape.block_count != asked.block_count))
            trial++;
        if (trial == stage->trials + stage->trial_count)
            return REFUSE(error, "the plan has no copy of %u x %" PRIu64 " bytes",
                          asked.block_count, asked.block_bytes);
        slots[i] = (struct copy_slots){trial->transfers[i].shape, order->slots[i].first};
        uint64_t slot_bytes = shape_slot_bytes(slots[i].shape);
        uint64_t buffer_bytes = stage->routes[i].buffer_bytes;
        if (order->count > buffer_bytes / slot_bytes ||
            slots[i].first.offset_bytes % GUARD_BYTES != 0 ||
            !range_fits(slots[i].first.offset_bytes, order->count * slot_bytes, buffer_bytes))
            return REFUSE(error, "the copies lie outside the buffer");
    }
    struct message_part parts[] = {
        {&(struct copy_request){.count = order->count}, sizeof(struct copy_request)},
        {slots, stage->route_count * sizeof *slots}};
    ask(self, type, parts, COUNT_OF(parts));
    return true;
}

/* Whether the order is whole, is for a rank with this one's role, and may come now. */
static bool is_in_order(const struct rank *self, uint64_t kind, size_t bytes)
{
    uint64_t last = self->last_kind;
    if (self->deadline_ns != 0 || self->worker.pid == 0)
        return false;
    if (kind == REQUEST_SETUP || last == REQUEST_OPEN)
        return kind == REQUEST_SETUP && bytes >= sizeof(struct setup_request);
    size_t flow_count = net_plan_flow_count(&self->net_plan);
    bool is_starter = net_plan_is_starter(&self->net_plan, self->number);
    uint64_t own_kind = is_starter ? REQUEST_COPY : REQUEST_SERVE;
    switch (kind) {
    case REQUEST_CONNECT:
        return is_starter && last == REQUEST_SETUP;
    case REQUEST_LANES:
        return bytes == flow_count * sizeof(struct copy_settings) &&
               !(is_starter && last == REQUEST_SETUP);
    case REQUEST_VERIFY:
        return bytes == copy_request_bytes(flow_count) && last == own_kind;
    default:
        return bytes == copy_request_bytes(flow_count) && kind == own_kind &&
               (last == REQUEST_LANES || last == REQUEST_VERIFY);
    }
}

bool rank_obey(struct rank *self, struct message_part order, struct error *error)
{
    uint64_t kind = order.bytes >= sizeof kind ? *(const uint64_t *)order.data : 0;
    struct message_part body = {(const uint64_t *)order.data + 1, order.bytes - sizeof kind};
    if (order.bytes < sizeof kind || !is_in_order(self, kind, body.bytes))
        return REFUSE(error, "step %" PRIu64 " of %zu bytes has no place here", kind, order.bytes);
    bool is_obeyed = true;
    if (kind == REQUEST_SETUP)
        is_obeyed = set_up(self, body.data, error);
    else if (kind == REQUEST_CONNECT)
        is_obeyed = connect_peers(self, body, error);
    else if (kind == REQUEST_LANES)
        set_lanes(self, body.data);
    else
        is_obeyed = copy(self, (enum message_type)kind, body.data, error);
    if (is_obeyed)
        self->last_kind = kind;
    return is_obeyed;
}

int rank_descriptor(const struct rank *self)
{
    return self->worker.pid != 0 ? self->worker.socket : -1;
}

bool rank_listen(struct rank *self, bool can_read, struct message_part *reply, struct error *error)
{
    struct worker_process *worker = &self->worker;
    *reply = (struct message_part){0};
    if (!can_read && self->deadline_ns != 0 && process_is_suspended(worker))
        self->deadline_ns = clock_awake_ns() + patience_ns(self);
    if (!can_read && (self->deadline_ns == 0 || clock_awake_ns() < self->deadline_ns))
        return true;
    if (!can_read) {
        rank_close(self, error);
        return FAIL(error, ERROR_HANG, "its ucx worker gave no sign of life for %g s",
                    seconds_from_ns(patience_ns(self)));
    }
    self->deadline_ns = 0;
    if (!message_receive(worker->socket, &worker->reply)) {
        process_end(worker, error);
        return false;
    }
    if (worker->reply.type == REPLY_FAILED)
        memcpy(error, worker->reply.body, sizeof *error);
    else if (worker->reply.type == REPLY_ALIVE)
        self->deadline_ns = clock_awake_ns() + patience_ns(self);
    else
        *reply = (struct message_part){worker->reply.body, worker->reply.bytes};
    return worker->reply.type != REPLY_FAILED;
}

bool rank_close(struct rank *self, struct error *error)
{
    /* A worker that is still at work is waiting for a peer that has gone. */
    bool is_at_work = self->deadline_ns != 0 && self->worker.pid != 0;
    if (is_at_work)
        kill(self->worker.pid, SIGKILL);
    self->deadline_ns = 0;
    plan_free(&self->plan);
    return process_end(&self->worker, error) || is_at_work;
}
