/* Rank 0 waits for the others, and holds each one's hello against its own. */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/stop.h"
#include "base/text.h"
#include "run/remote/coordinator.h"

/* The exit code for bad usage, which a refused connection is told. */
enum {
    REFUSED_EXIT_CODE = 2
};

static void refuse(struct coordinator *coordinator, uint32_t connection, const char *why)
{
    struct verdict verdict = verdict_of(WIRE_END, REFUSED_EXIT_CODE, why);
    control_send(coordinator->channel, connection, &(struct message_part){&verdict, sizeof verdict},
                 1);
    control_drop(coordinator->channel, connection);
    coordinator->refused_count++;
}

static void admit(struct coordinator *coordinator, const struct control_event *event)
{
    const struct greeting *greeting = event->message.data;
    uint32_t rank_count = coordinator->self->net_plan.rank_count;
    char why[128] = "";
    if (event->message.bytes < sizeof *greeting || greeting->kind != WIRE_HELLO)
        TEXT_FORMAT(why, "this is sdmabench net");
    else if (greeting->rank >= rank_count)
        TEXT_FORMAT(why, "there is no rank %" PRIu64 " in a run of %u ranks", greeting->rank,
                    rank_count);
    else if (coordinator->members[greeting->rank].has_arrived)
        TEXT_FORMAT(why, "rank %" PRIu64 " is taken; give each its own --rank", greeting->rank);
    if (why[0]) {
        refuse(coordinator, event->connection, why);
        return;
    }
    struct member *member = &coordinator->members[greeting->rank];
    *member = (struct member){.has_arrived = true, .connection = event->connection};
    bool is_same_build = event->message.bytes == sizeof member->hello &&
                         strncmp(greeting->build, protocol_build(), sizeof greeting->build) == 0;
    memcpy(&member->hello, greeting, is_same_build ? sizeof member->hello : sizeof *greeting);
    hello_clean(&member->hello);
}

static bool check_net_plan(const char *theirs, const char *ours, struct error *error)
{
    size_t start = 0;
    for (size_t i = 0; theirs[i] == ours[i]; i++) {
        if (!ours[i])
            return true;
        start = ours[i] == '\n' ? i + 1 : start;
    }
    error_set(error, ERROR_INPUT, "it has another plan: %.*s, where rank 0 has %.*s",
              (int)strcspn(theirs + start, "\n"), theirs + start, (int)strcspn(ours + start, "\n"),
              ours + start);
    text_make_printable(error->message);
    return false;
}

static bool check_hello(const struct hello *hello, const struct hello *own, struct error *error)
{
    if (!hello->net_plan[0])
        return FAIL(error, ERROR_INPUT, "it runs another version: sdmabench %s, and rank 0 has %s",
                    hello->greeting.build, own->greeting.build);
    if (hello->obstacle.code == 0)
        return check_net_plan(hello->net_plan, own->net_plan, error);
    *error = verdict_error(hello->obstacle);
    return false;
}

static bool list_missing(const struct coordinator *coordinator, char *text, size_t text_bytes)
{
    text[0] = '\0';
    for (uint32_t rank = 0; rank < coordinator->self->net_plan.rank_count; rank++)
        if (!coordinator->members[rank].has_arrived)
            text_append(text, text_bytes, "%srank %u", text[0] ? ", " : "", rank);
    return text[0] != '\0';
}

bool coordinator_gather(struct coordinator *coordinator, uint64_t wait_ns, struct error *error)
{
    struct member *own = coordinator->members;
    *own = (struct member){
        .has_arrived = true, .connection = EVERY_CONNECTION, .hello = coordinator->self->hello};
    hello_clean(&own->hello);
    uint64_t deadline_ns = clock_awake_ns() + wait_ns;
    char missing[600];
    while (list_missing(coordinator, missing, sizeof missing) && clock_awake_ns() < deadline_ns) {
        struct control_event event;
        if (stop_signal() != 0)
            return FAIL(error, ERROR_UNAVAILABLE, "stopped while waiting for %s", missing);
        if (!control_next(coordinator->channel, -1, &event, error))
            return false;
        const struct member *member = coordinator_member_at(coordinator, event.connection);
        if (event.kind == EVENT_MESSAGE && !member)
            admit(coordinator, &event);
        if (event.kind == EVENT_LOST && member) {
            error_set(error, ERROR_FAULT, "it is gone: %s", event.why);
            coordinator_name_rank(coordinator, (uint32_t)(member - coordinator->members), error);
            return false;
        }
    }
    control_stop_listening(coordinator->channel);
    for (uint32_t rank = 0; rank < coordinator->self->net_plan.rank_count; rank++) {
        const struct member *member = &coordinator->members[rank];
        if (member->has_arrived && !check_hello(&member->hello, &own->hello, error)) {
            coordinator_name_rank(coordinator, rank, error);
            return false;
        }
    }
    return !missing[0] || FAIL(error, ERROR_UNAVAILABLE, "%s did not arrive within %g s", missing,
                               seconds_from_ns(wait_ns));
}
