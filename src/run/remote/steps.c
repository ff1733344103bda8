/* Each of the runner's requests, as orders to the ranks. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "run/remote/coordinator.h"
#include "run/worker_group.h"

enum audience {
    EVERY_RANK,
    STARTERS,
    OWNERS,
};

/* One request as it goes on. */
struct call {
    struct coordinator *coordinator;
    const struct net_plan *net_plan;
    size_t flow_count;
    struct transfer_report *reports;
};

static bool is_among(const struct call *call, uint32_t rank, enum audience audience)
{
    return audience == EVERY_RANK ||
           net_plan_is_starter(call->net_plan, rank) == (audience == STARTERS);
}

/* What follows the reports in a rank's last answer. */
static const void *tail_of(const struct call *call, uint32_t rank)
{
    return (const struct transfer_report *)call->coordinator->members[rank].answer.body +
           call->flow_count;
}

static bool fail_rank(const struct call *call, uint32_t rank, const char *message)
{
    error_set(&call->coordinator->failure, ERROR_FAULT, "%s", message);
    coordinator_name_rank(call->coordinator, rank, &call->coordinator->failure);
    return false;
}

/* A rank is believed only about its own flows. */
static bool collect(const struct call *call, enum audience audience, size_t tail_bytes)
{
    struct coordinator *coordinator = call->coordinator;
    if (!coordinator_await(coordinator))
        return false;
    bool may_be_lost_rank = false;
    for (uint32_t rank = 0; rank < call->net_plan->rank_count; rank++) {
        const struct message *answer = &coordinator->members[rank].answer;
        if (!is_among(call, rank, audience))
            continue;
        if (answer->bytes != call->flow_count * sizeof *call->reports + tail_bytes)
            return fail_rank(call, rank, "it sent an answer of the wrong size");
        for (size_t i = 0; i < call->flow_count; i++) {
            if (!flow_touches(net_plan_flow(call->net_plan, i), rank))
                continue;
            struct transfer_report report;
            memcpy(&report, (const struct transfer_report *)answer->body + i, sizeof report);
            report_clean(&report);
            if (report.error.kind != ERROR_NONE)
                coordinator_name_rank(coordinator, rank, &report.error);
            may_be_lost_rank |= report.error.kind == ERROR_HANG || report.error.kind == ERROR_FAULT;
            group_merge_report(&call->reports[i], &report);
        }
    }
    if (may_be_lost_rank)
        coordinator_linger(coordinator);
    /* A worker leaves after a hang, which its report has told better. */
    for (size_t i = 0; i < call->flow_count && !coordinator->has_lost_rank; i++)
        if (call->reports[i].error.kind == ERROR_HANG)
            coordinator->failure = call->reports[i].error;
    return coordinator->failure.kind == ERROR_NONE;
}

static bool ask(const struct call *call, enum audience audience, struct message_part order,
                size_t tail_bytes)
{
    for (uint32_t rank = 0; rank < call->net_plan->rank_count; rank++)
        if (is_among(call, rank, audience))
            coordinator_order(call->coordinator, rank, order);
    return collect(call, audience, tail_bytes);
}

/* From the answers to the setup, which no rank replaces before team_await(). */
static bool introduce_peers(const struct call *call, uint32_t starter)
{
    uint32_t ranks[RANK_LIMIT];
    struct peer_counts counts = net_plan_peers(call->net_plan, starter, ranks);
    uint32_t address_count = counts.owner_count + counts.starter_count;
    size_t bytes = sizeof(uint64_t) + sizeof counts + address_count * sizeof(struct peer_address) +
                   call->flow_count * sizeof(struct peer_key);
    uint64_t *order = calloc(1, bytes);
    if (!order)
        return FAIL_NO_MEMORY(&call->coordinator->failure);
    *order = WIRE_CONNECT;
    char *next = mempcpy(order + 1, &counts, sizeof counts);
    for (uint32_t i = 0; i < address_count; i++)
        next = mempcpy(next, tail_of(call, ranks[i]), sizeof(struct peer_address));
    uint64_t owner = 0;
    for (size_t i = 0; i < call->flow_count; i++) {
        struct flow flow = net_plan_flow(call->net_plan, i);
        if (flow.starter != starter)
            continue;
        struct peer_key key = ((const struct peer_exports *)tail_of(call, flow.owner))->keys[i];
        key.owner = owner++;
        memcpy(next + i * sizeof key, &key, sizeof key);
    }
    coordinator_order(call->coordinator, starter, (struct message_part){order, bytes});
    free(order);
    return true;
}

static bool set_up(const struct call *call)
{
    struct setup_order order = {WIRE_SETUP, call->net_plan->rank_count,
                                clock_now_ns() ^ (uint64_t)getpid() << 40};
    struct message_part part = {&order, sizeof order};
    /* Starters go first, so that they let go of the owners' memory before that is freed. */
    size_t exports_bytes = peer_exports_bytes(call->flow_count);
    if (!ask(call, STARTERS, part, exports_bytes) || !ask(call, OWNERS, part, exports_bytes))
        return false;
    for (uint32_t rank = 0; rank < call->net_plan->rank_count; rank++)
        if (is_among(call, rank, STARTERS) && !introduce_peers(call, rank))
            return false;
    return collect(call, STARTERS, 0);
}

static bool set_lanes(const struct call *call, const struct transfer_settings *settings)
{
    struct lanes_order order = {.kind = WIRE_LANES};
    for (size_t i = 0; i < call->flow_count; i++)
        order.active_flows |= (uint64_t)settings[i].is_active << i;
    return ask(call, EVERY_RANK, (struct message_part){&order, sizeof order}, 0);
}

static bool ask_of_copies(const struct call *call, enum audience audience, uint64_t kind,
                          const struct copy_request *request, size_t tail_bytes)
{
    struct copy_order order = {kind, 0, request->first_slot, request->count};
    for (size_t i = 0; i < net_plan_shape_count(call->net_plan); i++) {
        struct shape shape = net_plan_shape(call->net_plan, i);
        if (shape.block_bytes == request->shape.block_bytes &&
            shape.block_count == request->shape.block_count)
            order.shape = i;
    }
    return ask(call, audience, (struct message_part){&order, sizeof order}, tail_bytes);
}

/* The starters meet before each copy, so times on their own clocks count from nearly one moment. */
static bool copy(const struct call *call, const struct copy_request *request,
                 struct sample *samples)
{
    size_t sample_count = request->count * call->flow_count;
    if (!ask_of_copies(call, OWNERS, WIRE_SERVE, request, 0) ||
        !ask_of_copies(call, STARTERS, WIRE_COPY, request, sample_count * sizeof *samples))
        return false;
    for (size_t i = 0; i < sample_count; i++) {
        uint32_t starter = net_plan_flow(call->net_plan, i % call->flow_count).starter;
        const struct sample *sent = (const struct sample *)tail_of(call, starter) + i;
        if (!sample_is_sound(sent))
            return fail_rank(call, starter, "it sent times that are no times");
        samples[i] = (struct sample){.start_ns = sent->start_ns,
                                     .built_ns = sent->built_ns,
                                     .posted_ns = sent->posted_ns,
                                     .done_ns = sent->done_ns};
    }
    return true;
}

bool coordinator_call(void *context, enum message_type type, const void *body,
                      struct transfer_report *reports, struct sample *samples, struct error *error)
{
    struct coordinator *coordinator = context;
    const struct net_plan *net_plan = &coordinator->self->net_plan;
    const struct call call = {coordinator, net_plan, net_plan_flow_count(net_plan), reports};
    bool is_done =
        coordinator->failure.kind == ERROR_NONE &&
        (type == REQUEST_SETUP   ? set_up(&call)
         : type == REQUEST_LANES ? set_lanes(&call, body)
         : type == REQUEST_COPY  ? copy(&call, body, samples)
                                 : ask_of_copies(&call, EVERY_RANK, WIRE_VERIFY, body, 0));
    *error = coordinator->failure;
    return is_done;
}
