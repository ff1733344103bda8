/* Rank 0 waits for the others, and holds each one's card against its own. */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/stop.h"
#include "base/text.h"
#include "run/remote/team.h"

/* The exit code for bad usage, which a refused connection is told. */
enum {
    REFUSED_EXIT_CODE = 2
};

static void refuse(struct team *team, uint32_t connection, const char *why)
{
    struct verdict verdict = verdict_of(WIRE_END, REFUSED_EXIT_CODE, why);
    link_send(team->link, connection, &(struct message_part){&verdict, sizeof verdict}, 1);
    link_drop(team->link, connection);
    team->refused_count++;
}

static void admit(struct team *team, const struct link_event *event)
{
    const struct greeting *greeting = event->message.data;
    uint32_t rank_count = team->station->scheme.rank_count;
    char why[128] = "";
    if (event->message.bytes < sizeof *greeting || greeting->kind != WIRE_CARD)
        TEXT_FORMAT(why, "this is sdmabench net");
    else if (greeting->rank >= rank_count)
        TEXT_FORMAT(why, "there is no rank %" PRIu64 " in a run of %u ranks", greeting->rank,
                    rank_count);
    else if (team->members[greeting->rank].has_arrived)
        TEXT_FORMAT(why, "rank %" PRIu64 " is taken; give each its own --rank", greeting->rank);
    if (why[0]) {
        refuse(team, event->connection, why);
        return;
    }
    struct member *member = &team->members[greeting->rank];
    *member = (struct member){.has_arrived = true, .connection = event->connection};
    bool is_same_build = event->message.bytes == sizeof member->card &&
                         strncmp(greeting->build, protocol_build(), sizeof greeting->build) == 0;
    memcpy(&member->card, greeting, is_same_build ? sizeof member->card : sizeof *greeting);
    card_clean(&member->card);
}

static bool check_scheme(const char *theirs, const char *ours, struct error *error)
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

static bool check_card(const struct card *card, const struct card *own, struct error *error)
{
    if (!card->scheme[0])
        return FAIL(error, ERROR_INPUT, "it runs another version: sdmabench %s, and rank 0 has %s",
                    card->greeting.build, own->greeting.build);
    if (card->obstacle.code == 0)
        return check_scheme(card->scheme, own->scheme, error);
    *error = verdict_error(card->obstacle);
    return false;
}

static bool list_missing(const struct team *team, char *text, size_t text_bytes)
{
    text[0] = '\0';
    for (uint32_t rank = 0; rank < team->station->scheme.rank_count; rank++)
        if (!team->members[rank].has_arrived)
            text_append(text, text_bytes, "%srank %u", text[0] ? ", " : "", rank);
    return text[0] != '\0';
}

bool team_gather(struct team *team, uint64_t wait_ns, struct error *error)
{
    struct member *own = team->members;
    *own = (struct member){
        .has_arrived = true, .connection = EVERY_CONNECTION, .card = team->station->card};
    card_clean(&own->card);
    uint64_t deadline_ns = clock_awake_ns() + wait_ns;
    char missing[600];
    while (list_missing(team, missing, sizeof missing) && clock_awake_ns() < deadline_ns) {
        struct link_event event;
        if (stop_signal() != 0)
            return FAIL(error, ERROR_UNAVAILABLE, "stopped while waiting for %s", missing);
        if (!link_next(team->link, -1, &event, error))
            return false;
        const struct member *member = team_member_at(team, event.connection);
        if (event.kind == EVENT_MESSAGE && !member)
            admit(team, &event);
        if (event.kind == EVENT_LOST && member) {
            error_set(error, ERROR_FAULT, "it is gone: %s", event.why);
            team_name_rank(team, (uint32_t)(member - team->members), error);
            return false;
        }
    }
    link_stop_listening(team->link);
    for (uint32_t rank = 0; rank < team->station->scheme.rank_count; rank++) {
        const struct member *member = &team->members[rank];
        if (member->has_arrived && !check_card(&member->card, &own->card, error)) {
            team_name_rank(team, rank, error);
            return false;
        }
    }
    return !missing[0] || FAIL(error, ERROR_UNAVAILABLE, "%s did not arrive within %g s", missing,
                               seconds_from_ns(wait_ns));
}
