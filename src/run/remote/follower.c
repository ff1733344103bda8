#include "run/remote/follower.h"

#include <string.h>

#include "base/clock.h"
#include "base/stop.h"

static void report_failure(struct link_end *link, const struct error *failure)
{
    struct verdict verdict = verdict_of(WIRE_FAILED, failure->kind, failure->message);
    link_send(link, 0, &(struct message_part){&verdict, sizeof verdict}, 1);
}

static void pass_on_reply(struct link_end *link, struct station *station, bool can_read)
{
    struct message_part parts[] = {{&(uint64_t){WIRE_DONE}, sizeof(uint64_t)}, {0}};
    struct error failure;
    if (!station_listen(station, can_read, &parts[1], &failure))
        report_failure(link, &failure);
    else if (parts[1].data)
        link_send(link, 0, parts, COUNT_OF(parts));
}

bool follow(struct link_end *link, struct station *station, uint64_t wait_ns,
            struct verdict *verdict, struct error *error)
{
    link_send(link, 0, &(struct message_part){&station->card, sizeof station->card}, 1);
    uint64_t deadline_ns = clock_awake_ns() + wait_ns;
    while (stop_signal() == 0) {
        struct link_event event;
        struct error failure;
        if (!link_next(link, station_descriptor(station), &event, error))
            return false;
        if (event.kind == EVENT_LOST)
            return FAIL(error, ERROR_FAULT, "rank 0 is gone: %s", event.why);
        if (link->last_heard_ns[0] == 0 && clock_awake_ns() >= deadline_ns)
            return FAIL(error, ERROR_UNAVAILABLE, "rank 0 did not answer within %g s",
                        seconds_from_ns(wait_ns));
        pass_on_reply(link, station, event.kind == EVENT_OTHER);
        if (event.kind != EVENT_MESSAGE)
            continue;
        if (event.message.bytes == sizeof *verdict &&
            *(const uint64_t *)event.message.data == WIRE_END) {
            memcpy(verdict, event.message.data, sizeof *verdict);
            return true;
        }
        if (!station_obey(station, event.message, &failure))
            report_failure(link, &failure);
    }
    error_set(error, ERROR_FAULT, "it was stopped by signal %d", stop_signal());
    report_failure(link, error);
    return false;
}
