#include "run/remote/station.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "run/remote/seat.h"
#include "run/turn.h"

#define REFUSE(error, ...) \
    (error_set(error, ERROR_FAULT, __VA_ARGS__), FAIL_WITHIN(error, "it refused rank 0's " \
                                                                    "request"))

static uint64_t patience_ns(const struct station *station)
{
    return station->settings.timeout_ns + SETUP_ALLOWANCE_NS;
}

static bool uses_gpu(const struct station *station)
{
    return station->scheme.is_from_gpu || station->scheme.is_to_gpu;
}

static bool start_worker(struct station *station, struct error *error)
{
    static struct open_request request;
    struct seat *seat = &station->card.seat;
    crew_fill_open_request(station->machine, &station->settings, &request);
    if (uses_gpu(station))
        request.config.home_gpu = (uint32_t)station->gpu;
    else
        request.config = (struct method_config){.timeout_ns = request.config.timeout_ns};
    request.config.is_rank = true;
    TEXT_FORMAT(request.config.net_devices, "%s", seat->net_devices);
    request.config.rail_count = seat->rail_count;
    if (!child_start(METHOD_UCX, station->settings.verbose, &station->worker, error))
        return false;
    child_send(&station->worker, REQUEST_OPEN, &(struct message_part){&request, sizeof request}, 1);
    if (!child_await(&station->worker, NULL, patience_ns(station), error))
        return false;
    const struct open_reply *opened = station->worker.reply.body;
    TEXT_FORMAT(seat->ucx_version, "%s", opened->info.version);
    *error = opened->error;
    if (error->kind == ERROR_NONE && uses_gpu(station)) {
        *error = opened->info.no_gpu_memory;
        TEXT_APPEND(error->message, "; %s",
                    strstr(error->message, UCX_TLS_DROPS_GPU)
                        ? UCX_TLS_ADVICE
                        : "--from host --to host measures host memory");
    }
    return error->kind == ERROR_NONE;
}

void station_open(struct station *station, struct seat_wishes wishes)
{
    struct card *card = &station->card;
    struct error error;
    *card = (struct card){.greeting = {.kind = WIRE_CARD, .rank = station->rank}};
    TEXT_FORMAT(card->greeting.build, "%s", protocol_build());
    scheme_describe(&station->scheme, card->scheme);
    if (!seat_choose(station, wishes, &error) || !start_worker(station, &error))
        card->obstacle = verdict_of(WIRE_FAILED, error.kind, error.message);
}

static void ask(struct station *station, enum message_type type, const struct message_part *parts,
                size_t part_count)
{
    child_send(&station->worker, type, parts, part_count);
    station->deadline_ns = clock_awake_ns() + patience_ns(station);
}

static struct buffer_spec buffer_spec_of(const struct station *station, bool is_gpu, uint64_t bytes)
{
    return (struct buffer_spec){.gpu = is_gpu ? station->gpu : NO_GPU,
                                .numa_node = station->card.seat.numa_node,
                                .executor = uses_gpu(station) ? station->gpu : NO_GPU,
                                .bytes = bytes};
}

static bool check_memory(const struct station *station, const struct transfer_spec *specs,
                         struct error *error)
{
    uint64_t host_bytes = 0;
    uint64_t gpu_bytes = 0;
    for (size_t i = 0; i < scheme_flow_count(&station->scheme); i++) {
        struct buffer_spec held = specs[i].holds_source ? specs[i].source : specs[i].destination;
        /* A sum of sizes near 2^64 must not wrap round to one that fits. */
        if (!specs[i].is_left_out)
            *(held.gpu == NO_GPU ? &host_bytes : &gpu_bytes) +=
                min_u64(held.bytes, UINT64_MAX / RANK_LIMIT);
    }
    const struct budget *budget = station->budget;
    bool lacks_vram = gpu_bytes > 0 && gpu_bytes > budget->vram_bytes[station->gpu];
    if (!lacks_vram && host_bytes <= budget->host_bytes)
        return true;
    return FAIL(
        error, ERROR_UNAVAILABLE,
        "its buffers need %s, and %s leaves %s; lower -e, --batch or --rotate",
        format_size_rounded(lacks_vram ? gpu_bytes : host_bytes).text,
        lacks_vram ? "its GPU's free memory" : budget->host_limit,
        format_size_rounded(lacks_vram ? budget->vram_bytes[station->gpu] : budget->host_bytes)
            .text);
}

static bool set_up(struct station *station, const struct setup_order *order, struct error *error)
{
    struct scheme *scheme = &station->scheme;
    if (order->rank_count <= station->rank ||
        (scheme->rank_count != 0 && order->rank_count != scheme->rank_count))
        return REFUSE(error, "this is not a run of %" PRIu64 " ranks", order->rank_count);
    if (!scheme_set_rank_count(scheme, order->rank_count, error))
        return false;
    struct setup_request request = {.seed = order->seed,
                                    .is_passive = !scheme_is_starter(scheme, station->rank)};
    for (size_t gpu = 0; gpu < GPU_LIMIT; gpu++)
        request.staging[gpu].by_driver = true;
    /* Every worker lists every flow, so that all give a flow the same data. */
    struct transfer_spec specs[RANK_LIMIT];
    uint64_t bytes = scheme_buffer_bytes(scheme);
    for (size_t i = 0; i < scheme_flow_count(scheme); i++) {
        struct flow flow = scheme_flow(scheme, i);
        specs[i] = (struct transfer_spec){
            .source = buffer_spec_of(station, scheme->is_from_gpu, bytes + SOURCE_EXTRA_BYTES),
            .destination = buffer_spec_of(station, scheme->is_to_gpu, bytes),
            .link_class = LINK_CLASS_HOST_ONLY,
            .holds_source = flow.source == station->rank,
            .holds_destination = flow.destination == station->rank,
            .is_left_out = !flow_touches(flow, station->rank)};
    }
    if (!check_memory(station, specs, error))
        return false;
    station->keyed_flows = 0;
    struct message_part parts[] = {{&request, sizeof request},
                                   {specs, scheme_flow_count(scheme) * sizeof *specs}};
    ask(station, REQUEST_SETUP, parts, COUNT_OF(parts));
    return true;
}

static bool connect_peers(struct station *station, struct message_part order, struct error *error)
{
    uint32_t ranks[RANK_LIMIT];
    struct peer_counts counts = scheme_peers(&station->scheme, station->rank, ranks);
    size_t flow_count = scheme_flow_count(&station->scheme);
    size_t keys_offset_bytes =
        sizeof counts + (counts.owner_count + counts.fellow_count) * sizeof(struct peer_address);
    struct message_part body = {(const uint64_t *)order.data + 1, order.bytes - sizeof(uint64_t)};
    if (body.bytes != keys_offset_bytes + flow_count * sizeof(struct peer_key) ||
        memcmp(body.data, &counts, sizeof counts) != 0)
        return REFUSE(error, "those are not this rank's peers");
    const struct peer_key *keys = (const void *)((const char *)body.data + keys_offset_bytes);
    for (size_t i = 0; i < flow_count; i++) {
        if (keys[i].owner >= counts.owner_count)
            return REFUSE(error, "a key has no owner");
        station->keyed_flows |= (uint64_t)(keys[i].address != 0) << i;
    }
    ask(station, REQUEST_CONNECT, &body, 1);
    return true;
}

static void set_lanes(struct station *station, const struct lanes_order *order)
{
    const struct scheme *scheme = &station->scheme;
    uint64_t possible =
        scheme_is_starter(scheme, station->rank) ? station->keyed_flows : UINT64_MAX;
    const struct copy_style style = scheme_style(scheme);
    struct transfer_settings settings[RANK_LIMIT];
    for (size_t i = 0; i < scheme_flow_count(scheme); i++)
        settings[i] =
            (struct transfer_settings){.is_active = (order->active_flows & possible) >> i & 1,
                                       .queue_count = style.queue_count,
                                       .ucx = style.ucx};
    ask(station, REQUEST_LANES,
        &(struct message_part){settings, scheme_flow_count(scheme) * sizeof *settings}, 1);
}

static bool copy(struct station *station, const struct copy_order *order, struct error *error)
{
    const struct scheme *scheme = &station->scheme;
    if (order->shape >= scheme_shape_count(scheme))
        return REFUSE(error, "the plan has no size number %" PRIu64, order->shape);
    struct copy_request request = {.shape = scheme_shape(scheme, order->shape),
                                   .first_slot = order->first_slot,
                                   .count = (uint32_t)order->count};
    if (order->count == 0 || order->count > MOST_COPIES_PER_REQUEST)
        return REFUSE(error, "it asks for %" PRIu64 " copies, and the limit is %d", order->count,
                      MOST_COPIES_PER_REQUEST);
    uint64_t buffer_bytes = scheme_buffer_bytes(scheme);
    if (order->count > buffer_bytes / shape_slot_bytes(request.shape) ||
        order->first_slot.offset_bytes % GUARD_BYTES != 0 ||
        !range_fits(order->first_slot.offset_bytes, order->count * shape_slot_bytes(request.shape),
                    buffer_bytes))
        return REFUSE(error, "the copies lie outside the buffer");
    ask(station,
        order->kind == WIRE_SERVE  ? REQUEST_SERVE
        : order->kind == WIRE_COPY ? REQUEST_COPY
                                   : REQUEST_VERIFY,
        &(struct message_part){&request, sizeof request}, 1);
    return true;
}

/* Whether the order is whole, is for a rank with this one's role, and may come now. */
static bool is_in_order(const struct station *station, uint64_t kind, size_t bytes)
{
    uint64_t last = station->last_kind;
    if (station->deadline_ns != 0 || station->worker.pid == 0)
        return false;
    if (kind == WIRE_SETUP || last == 0)
        return kind == WIRE_SETUP && bytes == sizeof(struct setup_order);
    bool is_starter = scheme_is_starter(&station->scheme, station->rank);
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

bool station_obey(struct station *station, struct message_part order, struct error *error)
{
    uint64_t kind = order.bytes >= sizeof kind ? *(const uint64_t *)order.data : 0;
    if (!is_in_order(station, kind, order.bytes))
        return REFUSE(error, "step %" PRIu64 " of %zu bytes has no place here", kind, order.bytes);
    bool is_obeyed = true;
    if (kind == WIRE_SETUP)
        is_obeyed = set_up(station, order.data, error);
    else if (kind == WIRE_CONNECT)
        is_obeyed = connect_peers(station, order, error);
    else if (kind == WIRE_LANES)
        set_lanes(station, order.data);
    else
        is_obeyed = copy(station, order.data, error);
    if (is_obeyed)
        station->last_kind = kind;
    return is_obeyed;
}

int station_descriptor(const struct station *station)
{
    return station->worker.pid != 0 ? station->worker.socket : -1;
}

bool station_listen(struct station *station, bool can_read, struct message_part *reply,
                    struct error *error)
{
    struct child *worker = &station->worker;
    *reply = (struct message_part){0};
    if (!can_read && station->deadline_ns != 0 && child_is_suspended(worker))
        station->deadline_ns = clock_awake_ns() + patience_ns(station);
    if (!can_read && (station->deadline_ns == 0 || clock_awake_ns() < station->deadline_ns))
        return true;
    if (!can_read) {
        station_close(station, error);
        return FAIL(error, ERROR_HANG, "its ucx worker gave no sign of life for %g s",
                    seconds_from_ns(patience_ns(station)));
    }
    station->deadline_ns = 0;
    if (!message_receive(worker->socket, &worker->reply)) {
        child_end(worker, error);
        return false;
    }
    if (worker->reply.type == REPLY_FAILED)
        memcpy(error, worker->reply.body, sizeof *error);
    else if (worker->reply.type == REPLY_ALIVE)
        station->deadline_ns = clock_awake_ns() + patience_ns(station);
    else
        *reply = (struct message_part){worker->reply.body, worker->reply.bytes};
    return worker->reply.type != REPLY_FAILED;
}

bool station_close(struct station *station, struct error *error)
{
    /* A worker that is still at work is waiting for a peer that has gone. */
    bool is_at_work = station->deadline_ns != 0 && station->worker.pid != 0;
    if (is_at_work)
        kill(station->worker.pid, SIGKILL);
    station->deadline_ns = 0;
    return child_end(&station->worker, error) || is_at_work;
}
