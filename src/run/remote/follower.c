/* Every rank but 0. */
#include "run/remote/rank.h"

#include <string.h>

#include "base/clock.h"
#include "base/stop.h"

static void report_failure(struct control_channel *channel, const struct error *failure)
{
    struct verdict verdict = verdict_of(REPLY_FAILED, failure->kind, failure->message);
    control_send(channel, 0, &(struct message_part){&verdict, sizeof verdict}, 1);
}

static void pass_on_reply(struct control_channel *channel, struct rank *self, bool can_read)
{
    struct message_part parts[] = {{&(uint64_t){REPLY_DONE}, sizeof(uint64_t)}, {0}};
    struct error failure;
    if (!rank_listen(self, can_read, &parts[1], &failure))
        report_failure(channel, &failure);
    else if (parts[1].data)
        control_send(channel, 0, parts, COUNT_OF(parts));
}

bool follow(struct control_channel *channel, struct rank *self, uint64_t wait_ns,
            struct verdict *verdict, struct error *error)
{
    control_send(channel, 0, &(struct message_part){&self->hello, sizeof self->hello}, 1);
    uint64_t deadline_ns = clock_awake_ns() + wait_ns;
    while (stop_signal() == 0) {
        struct control_event event;
        struct error failure;
        if (!control_next(channel, rank_descriptor(self), &event, error))
            return false;
        if (event.kind == EVENT_LOST)
            return FAIL(error, ERROR_FAULT, "rank 0 is gone: %s", event.why);
        if (channel->last_heard_ns[0] == 0 && clock_awake_ns() >= deadline_ns)
            return FAIL(error, ERROR_UNAVAILABLE, "rank 0 did not answer within %g s",
                        seconds_from_ns(wait_ns));
        pass_on_reply(channel, self, event.kind == EVENT_OTHER);
        if (event.kind != EVENT_MESSAGE)
            continue;
        if (event.message.bytes == sizeof *verdict &&
            *(const uint64_t *)event.message.data == WIRE_END) {
            memcpy(verdict, event.message.data, sizeof *verdict);
            return true;
        }
        if (!rank_obey(self, event.message, &failure))
            report_failure(channel, &failure);
    }
    error_set(error, ERROR_FAULT, "it was stopped by signal %d", stop_signal());
    report_failure(channel, error);
    return false;
}

void outlast_rank_0(struct control_channel *channel)
{
    uint64_t deadline_ns = clock_awake_ns() + 3 * NS_PER_SECOND;
    bool has_channel = true;
    while (has_channel && channel->last_heard_ns[0] != 0 && clock_awake_ns() < deadline_ns)
        has_channel = control_next(channel, -1, &(struct control_event){0}, &(struct error){0});
}
