#include "run/remote/rank.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "run/remote/placement.h"
#include "run/round.h"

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
    if (!process_start(METHOD_UCX, self->settings.verbose, &self->worker, error))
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
        hello->obstacle = verdict_of(WIRE_FAILED, error.kind, error.message);
}

static void ask(struct rank *self, enum message_type type, const struct message_part *parts,
                size_t part_count)
{
    process_send(&self->worker, type, parts, part_count);
    self->deadline_ns = clock_awake_ns() + patience_ns(self);
}

static struct buffer_spec buffer_spec_of(const struct rank *self, bool is_gpu, uint64_t bytes)
{
    return (struct buffer_spec){.gpu = is_gpu ? self->gpu : NO_GPU,
                                .numa_node = self->hello.placement.numa_node,
                                .executor = uses_gpu(self) ? self->gpu : NO_GPU,
                                .bytes = bytes};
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

static bool set_up(struct rank *self, const struct setup_order *order, struct error *error)
{
    struct net_plan *net_plan = &self->net_plan;
    if (order->rank_count <= self->number ||
        (net_plan->rank_count != 0 && order->rank_count != net_plan->rank_count))
        return REFUSE(error, "this is not a run of %" PRIu64 " ranks", order->rank_count);
    if (!net_plan_set_rank_count(net_plan, order->rank_count, error))
        return false;
    struct setup_request request = {.seed = order->seed,
                                    .is_passive = !net_plan_is_starter(net_plan, self->number)};
    for (size_t gpu = 0; gpu < GPU_LIMIT; gpu++)
        request.staging[gpu].by_driver = true;
    /* Every worker lists every flow, so that all give a flow the same data. */
    struct transfer_spec specs[RANK_LIMIT];
    uint64_t bytes = net_plan_buffer_bytes(net_plan);
    for (size_t i = 0; i < net_plan_flow_count(net_plan); i++) {
        struct flow flow = net_plan_flow(net_plan, i);
        specs[i] = (struct transfer_spec){
            .source = buffer_spec_of(self, net_plan->is_from_gpu, bytes + SOURCE_EXTRA_BYTES),
            .destination = buffer_spec_of(self, net_plan->is_to_gpu, bytes),
            .link_class = LINK_CLASS_HOST_ONLY,
            .holds_source = flow.source == self->number,
            .holds_destination = flow.destination == self->number,
            .is_left_out = !flow_touches(flow, self->number)};
    }
    if (!check_memory(self, specs, error))
        return false;
    self->keyed_flows = 0;
    struct message_part parts[] = {{&request, sizeof request},
                                   {specs, net_plan_flow_count(net_plan) * sizeof *specs}};
    ask(self, REQUEST_SETUP, parts, COUNT_OF(parts));
    return true;
}

static bool connect_peers(struct rank *self, struct message_part order, struct error *error)
{
    uint32_t ranks[RANK_LIMIT];
    struct peer_counts counts = net_plan_peers(&self->net_plan, self->number, ranks);
    size_t flow_count = net_plan_flow_count(&self->net_plan);
    size_t keys_offset_bytes =
        sizeof counts + (counts.owner_count + counts.starter_count) * sizeof(struct peer_address);
    struct message_part body = {(const uint64_t *)order.data + 1, order.bytes - sizeof(uint64_t)};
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

static void set_lanes(struct rank *self, const struct lanes_order *order)
{
    const struct net_plan *net_plan = &self->net_plan;
    uint64_t possible =
        net_plan_is_starter(net_plan, self->number) ? self->keyed_flows : UINT64_MAX;
    const struct copy_style style = net_plan_style(net_plan);
    struct transfer_settings settings[RANK_LIMIT];
    for (size_t i = 0; i < net_plan_flow_count(net_plan); i++)
        settings[i] =
            (struct transfer_settings){.is_active = (order->active_flows & possible) >> i & 1,
                                       .queue_count = style.queue_count,
                                       .ucx = style.ucx};
    ask(self, REQUEST_LANES,
        &(struct message_part){settings, net_plan_flow_count(net_plan) * sizeof *settings}, 1);
}

static bool copy(struct rank *self, const struct copy_order *order, struct error *error)
{
    const struct net_plan *net_plan = &self->net_plan;
    if (order->shape >= net_plan_shape_count(net_plan))
        return REFUSE(error, "the plan has no size number %" PRIu64, order->shape);
    struct copy_request request = {.shape = net_plan_shape(net_plan, order->shape),
                                   .first_slot = order->first_slot,
                                   .count = (uint32_t)order->count};
    if (order->count == 0 || order->count > MOST_COPIES_PER_REQUEST)
        return REFUSE(error, "it asks for %" PRIu64 " copies, and the limit is %d", order->count,
                      MOST_COPIES_PER_REQUEST);
    uint64_t buffer_bytes = net_plan_buffer_bytes(net_plan);
    if (order->count > buffer_bytes / shape_slot_bytes(request.shape) ||
        order->first_slot.offset_bytes % GUARD_BYTES != 0 ||
        !range_fits(order->first_slot.offset_bytes, order->count * shape_slot_bytes(request.shape),
                    buffer_bytes))
        return REFUSE(error, "the copies lie outside the buffer");
    ask(self,
        order->kind == WIRE_SERVE  ? REQUEST_SERVE
        : order->kind == WIRE_COPY ? REQUEST_COPY
                                   : REQUEST_VERIFY,
        &(struct message_part){&request, sizeof request}, 1);
    return true;
}

/* Whether the order is whole, is for a rank with this one's role, and may come now. */
static bool is_in_order(const struct rank *self, uint64_t kind, size_t bytes)
{
    uint64_t last = self->last_kind;
    if (self->deadline_ns != 0 || self->worker.pid == 0)
        return false;
    if (kind == WIRE_SETUP || last == 0)
        return kind == WIRE_SETUP && bytes == sizeof(struct setup_order);
    bool is_starter = net_plan_is_starter(&self->net_plan, self->number);
    uint64_t own_kind = is_starter ? WIRE_COPY : WIRE_SERVE;
    switch (kind) {
    case WIRE_CONNECT:
        return is_starter && last == WIRE_SETUP;
    case WIRE_LANES:
        return bytes == sizeof(struct lanes_order) && !(is_starter && last == WIRE_SETUP);
    case WIRE_VERIFY:
        return bytes == sizeof(struct copy_order) && last == own_kind;
    default:
        return bytes == sizeof(struct copy_order) && kind == own_kind &&
               (last == WIRE_LANES || last == WIRE_VERIFY);
    }
}

bool rank_obey(struct rank *self, struct message_part order, struct error *error)
{
    uint64_t kind = order.bytes >= sizeof kind ? *(const uint64_t *)order.data : 0;
    if (!is_in_order(self, kind, order.bytes))
        return REFUSE(error, "step %" PRIu64 " of %zu bytes has no place here", kind, order.bytes);
    bool is_obeyed = true;
    if (kind == WIRE_SETUP)
        is_obeyed = set_up(self, order.data, error);
    else if (kind == WIRE_CONNECT)
        is_obeyed = connect_peers(self, order, error);
    else if (kind == WIRE_LANES)
        set_lanes(self, order.data);
    else
        is_obeyed = copy(self, order.data, error);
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
    return process_end(&self->worker, error) || is_at_work;
}
