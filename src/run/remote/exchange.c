/* Rank 0's orders, and the answers or the failures that come of them. */
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/stop.h"
#include "base/text.h"
#include "run/remote/coordinator.h"

/* A few heartbeats, and less than the second that mpirun leaves between SIGTERM and SIGKILL. */
#define LINGER_NS (400 * NS_PER_MS)

struct member *coordinator_member_at(struct coordinator *coordinator, uint32_t connection)
{
    for (struct member *member = coordinator->members; member < coordinator->members + RANK_LIMIT;
         member++)
        if (member->has_arrived && member->connection == connection)
            return member;
    return NULL;
}

void coordinator_name_rank(const struct coordinator *coordinator, uint32_t rank,
                           struct error *error)
{
    const char *host = coordinator->members[rank].hello.placement.host;
    error_prefix(error, "rank %u%s%s%s", rank, host[0] ? " (" : "", host, host[0] ? ")" : "");
}

/* A rank that is gone makes its peers fail too, so the first to go hides all other failures. */
static void note_failure(struct coordinator *coordinator, uint32_t rank, struct error error,
                         bool is_gone)
{
    if (coordinator->has_lost_rank)
        return;
    coordinator_name_rank(coordinator, rank, &error);
    coordinator->has_lost_rank = is_gone;
    if (is_gone || coordinator->failure.kind == ERROR_NONE)
        coordinator->failure = error;
    else
        TEXT_APPEND(coordinator->failure.message, "; %s", error.message);
}

static void note_answer(struct coordinator *coordinator, uint32_t rank, struct message_part body)
{
    struct member *member = &coordinator->members[rank];
    struct message *answer = &member->answer;
    if (!member->owes_answer) {
        note_failure(coordinator, rank, (struct error){ERROR_FAULT, "it answered out of turn"},
                     false);
        return;
    }
    free(answer->body);
    answer->body = memcpy(allocate_or_exit(body.bytes, 1), body.data, body.bytes);
    answer->bytes = body.bytes;
    member->owes_answer = false;
}

static void note_message(struct coordinator *coordinator, uint32_t rank,
                         struct message_part message)
{
    const uint64_t *kind = message.data;
    if (message.bytes >= sizeof *kind && *kind == REPLY_DONE)
        note_answer(coordinator, rank,
                    (struct message_part){kind + 1, message.bytes - sizeof *kind});
    else if (message.bytes == sizeof(struct verdict) && *kind == REPLY_FAILED)
        note_failure(coordinator, rank, verdict_error(*(const struct verdict *)message.data),
                     false);
    else
        note_failure(coordinator, rank, (struct error){ERROR_FAULT, "it sent a malformed answer"},
                     false);
}

static void take_event(struct coordinator *coordinator)
{
    struct control_event event;
    struct message_part reply;
    struct error error;
    if (!control_next(coordinator->channel, rank_descriptor(coordinator->self), &event, &error)) {
        note_failure(coordinator, 0, error, true);
        return;
    }
    if (!rank_listen(coordinator->self, event.kind == EVENT_OTHER, &reply, &error))
        note_failure(coordinator, 0, error, false);
    else if (reply.data)
        note_answer(coordinator, 0, reply);
    if (event.kind != EVENT_MESSAGE && event.kind != EVENT_LOST)
        return;
    const struct member *member = coordinator_member_at(coordinator, event.connection);
    if (!member) {
        control_drop(coordinator->channel, event.connection);
    } else if (event.kind == EVENT_MESSAGE) {
        note_message(coordinator, (uint32_t)(member - coordinator->members), event.message);
    } else {
        error_set(&error, ERROR_FAULT, "it is gone: %s", event.why);
        note_failure(coordinator, (uint32_t)(member - coordinator->members), error, true);
    }
}

void coordinator_send(void *context, uint32_t rank, enum message_type type,
                      const struct message_part *parts, size_t part_count)
{
    struct coordinator *coordinator = context;
    struct message_part order = {.bytes = sizeof(uint64_t)};
    for (size_t i = 0; i < part_count; i++)
        order.bytes += parts[i].bytes;
    if (coordinator->failure.kind != ERROR_NONE)
        return;
    struct error error;
    uint64_t *kind = allocate_or_exit(order.bytes, 1);
    *kind = type;
    void *next = kind + 1;
    for (size_t i = 0; i < part_count; i++)
        next = mempcpy(next, parts[i].data, parts[i].bytes);
    order.data = kind;
    coordinator->members[rank].owes_answer = true;
    coordinator->members[rank].asked = type;
    if (rank != 0)
        control_send(coordinator->channel, coordinator->members[rank].connection, &order, 1);
    else if (!rank_obey(coordinator->self, order, &error))
        note_failure(coordinator, 0, error, false);
    free(kind);
}

void coordinator_linger(struct coordinator *coordinator)
{
    uint64_t deadline_ns = clock_awake_ns() + LINGER_NS;
    while (!coordinator->has_lost_rank && clock_awake_ns() < deadline_ns)
        take_event(coordinator);
}

/* Waits for the answers to every order. Fails, with coordinator->failure, if a rank can't give one.
 */
static bool await_answers(struct coordinator *coordinator)
{
    for (uint32_t rank = 0; rank < RANK_LIMIT; rank++)
        while (coordinator->members[rank].owes_answer && coordinator->failure.kind == ERROR_NONE &&
               stop_signal() == 0)
            take_event(coordinator);
    if (coordinator->failure.kind == ERROR_NONE && stop_signal() == 0)
        return true;
    /* A launcher signals every rank when one has died, and that one should be named. */
    coordinator_linger(coordinator);
    if (coordinator->failure.kind == ERROR_NONE)
        error_set(&coordinator->failure, ERROR_FAULT, "rank 0 was stopped by signal %d",
                  stop_signal());
    return false;
}

/* The sender is another machine, so each value is checked or brought into range. */
static void vet_answer(struct coordinator *coordinator, uint32_t rank, size_t tail_bytes)
{
    const struct member *member = &coordinator->members[rank];
    size_t flow_count = net_plan_flow_count(&coordinator->self->net_plan);
    struct transfer_report *reports = member->answer.body;
    if (member->answer.bytes != flow_count * sizeof *reports + tail_bytes) {
        note_failure(coordinator, rank,
                     (struct error){ERROR_FAULT, "it sent an answer of the wrong size"}, false);
        return;
    }
    struct sample *samples = (struct sample *)(reports + flow_count);
    for (size_t i = 0; member->asked == REQUEST_COPY && i < tail_bytes / sizeof *samples; i++) {
        if (!sample_is_sound(&samples[i])) {
            note_failure(coordinator, rank,
                         (struct error){ERROR_FAULT, "it sent times that are no times"}, false);
            return;
        }
        /* Starters meet before each copy, so times by their own clocks count from nearly one
         * moment. */
        samples[i] = (struct sample){.built_ns = samples[i].built_ns,
                                     .posted_ns = samples[i].posted_ns,
                                     .done_ns = samples[i].done_ns};
    }
    bool has_lingered = false;
    for (struct transfer_report *report = reports; report < reports + flow_count; report++) {
        report_clean(report);
        if (report->error.kind != ERROR_NONE)
            coordinator_name_rank(coordinator, rank, &report->error);
        if (!has_lingered &&
            (report->error.kind == ERROR_HANG || report->error.kind == ERROR_FAULT)) {
            coordinator_linger(coordinator);
            has_lingered = true;
        }
        /* A worker leaves after a hang, which its report has told better. */
        if (report->error.kind == ERROR_HANG && !coordinator->has_lost_rank)
            coordinator->failure = report->error;
    }
}

bool coordinator_await(void *context, uint32_t rank, size_t tail_bytes, const void **reply,
                       struct error *error)
{
    struct coordinator *coordinator = context;
    if (await_answers(coordinator))
        vet_answer(coordinator, rank, tail_bytes);
    *reply = coordinator->members[rank].answer.body;
    *error = coordinator->failure;
    return error->kind == ERROR_NONE;
}

void coordinator_dismiss(struct coordinator *coordinator, uint64_t exit_code, const char *message)
{
    struct verdict verdict = verdict_of(WIRE_END, exit_code, message);
    control_send(coordinator->channel, EVERY_CONNECTION,
                 &(struct message_part){&verdict, sizeof verdict}, 1);
    for (uint32_t rank = 0; rank < RANK_LIMIT; rank++)
        free(coordinator->members[rank].answer.body);
}
