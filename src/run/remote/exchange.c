/* Rank 0's orders, and the answers or the failures that come of them. */
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/stop.h"
#include "base/text.h"
#include "run/remote/team.h"

/* A few heartbeats, and less than the second that mpirun leaves between SIGTERM and SIGKILL. */
#define LINGER_NS (400 * NS_PER_MS)

struct member *team_member_at(struct team *team, uint32_t connection)
{
    for (struct member *member = team->members; member < team->members + RANK_LIMIT; member++)
        if (member->has_arrived && member->connection == connection)
            return member;
    return NULL;
}

void team_name_rank(const struct team *team, uint32_t rank, struct error *error)
{
    const char *host = team->members[rank].card.seat.host;
    error_prefix(error, "rank %u%s%s%s", rank, host[0] ? " (" : "", host, host[0] ? ")" : "");
}

/* A rank that is gone makes its peers fail too, so the first to go hides all other failures. */
static void note_failure(struct team *team, uint32_t rank, struct error error, bool is_gone)
{
    if (team->has_lost_rank)
        return;
    team_name_rank(team, rank, &error);
    team->has_lost_rank = is_gone;
    if (is_gone || team->failure.kind == ERROR_NONE)
        team->failure = error;
    else
        TEXT_APPEND(team->failure.message, "; %s", error.message);
}

static void note_answer(struct team *team, uint32_t rank, struct message_part body)
{
    struct member *member = &team->members[rank];
    struct message *answer = &member->answer;
    answer->body = array_grow(answer->body, body.bytes, &answer->capacity_bytes, 1);
    if (!member->owes_answer || !answer->body || answer->capacity_bytes < body.bytes) {
        note_failure(team, rank, (struct error){ERROR_FAULT, "it answered out of turn"}, false);
        return;
    }
    memcpy(answer->body, body.data, body.bytes);
    answer->bytes = body.bytes;
    member->owes_answer = false;
}

static void note_message(struct team *team, uint32_t rank, struct message_part message)
{
    const uint64_t *kind = message.data;
    if (message.bytes >= sizeof *kind && *kind == WIRE_DONE)
        note_answer(team, rank, (struct message_part){kind + 1, message.bytes - sizeof *kind});
    else if (message.bytes == sizeof(struct verdict) && *kind == WIRE_FAILED)
        note_failure(team, rank, verdict_error(*(const struct verdict *)message.data), false);
    else
        note_failure(team, rank, (struct error){ERROR_FAULT, "it sent a malformed answer"}, false);
}

static void take_event(struct team *team)
{
    struct link_event event;
    struct message_part reply;
    struct error error;
    if (!link_next(team->link, station_descriptor(team->station), &event, &error)) {
        note_failure(team, 0, error, true);
        return;
    }
    if (!station_listen(team->station, event.kind == EVENT_OTHER, &reply, &error))
        note_failure(team, 0, error, false);
    else if (reply.data)
        note_answer(team, 0, reply);
    if (event.kind != EVENT_MESSAGE && event.kind != EVENT_LOST)
        return;
    const struct member *member = team_member_at(team, event.connection);
    if (!member) {
        link_drop(team->link, event.connection);
    } else if (event.kind == EVENT_MESSAGE) {
        note_message(team, (uint32_t)(member - team->members), event.message);
    } else {
        error_set(&error, ERROR_FAULT, "it is gone: %s", event.why);
        note_failure(team, (uint32_t)(member - team->members), error, true);
    }
}

void team_order(struct team *team, uint32_t rank, struct message_part order)
{
    struct error error;
    team->members[rank].owes_answer = true;
    if (rank != 0)
        link_send(team->link, team->members[rank].connection, &order, 1);
    else if (!station_obey(team->station, order, &error))
        note_failure(team, 0, error, false);
}

void team_linger(struct team *team)
{
    uint64_t deadline_ns = clock_awake_ns() + LINGER_NS;
    while (!team->has_lost_rank && clock_awake_ns() < deadline_ns)
        take_event(team);
}

bool team_await(struct team *team)
{
    for (uint32_t rank = 0; rank < RANK_LIMIT; rank++)
        while (team->members[rank].owes_answer && team->failure.kind == ERROR_NONE &&
               stop_signal() == 0)
            take_event(team);
    if (team->failure.kind == ERROR_NONE && stop_signal() == 0)
        return true;
    /* A launcher signals every rank when one has died, and that one should be named. */
    team_linger(team);
    if (team->failure.kind == ERROR_NONE)
        error_set(&team->failure, ERROR_FAULT, "rank 0 was stopped by signal %d", stop_signal());
    return false;
}

void team_dismiss(struct team *team, uint64_t exit_code, const char *message)
{
    struct verdict verdict = verdict_of(WIRE_END, exit_code, message);
    link_send(team->link, EVERY_CONNECTION, &(struct message_part){&verdict, sizeof verdict}, 1);
    for (uint32_t rank = 0; rank < RANK_LIMIT; rank++)
        free(team->members[rank].answer.body);
}
