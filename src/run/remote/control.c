#include "run/remote/control.h"

#include <poll.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "base/stop.h"
#include "base/text.h"

#define BEAT_INTERVAL_NS (100 * NS_PER_MS)
/* Time for the worker to notice its own deadline and answer. */
#define OPEN_ALLOWANCE_NS (5 * NS_PER_SECOND)

bool control_open(struct control_channel *channel, struct control_request request, bool is_verbose,
                  struct launch *launch, struct error *error)
{
    struct worker_process *process = &channel->process;
    if (!process_start("control", is_verbose, process, error))
        return FAIL_WITHIN(error, "net needs a build with UCX");
    TEXT_FORMAT(request.build, "%s", protocol_build());
    process_send(process, REQUEST_OPEN, &(struct message_part){&request, sizeof request}, 1);
    uint64_t deadline_ns = clock_awake_ns() + request.wait_ns + OPEN_ALLOWANCE_NS;
    struct pollfd worker = {.fd = process->socket, .events = POLLIN};
    while (poll(&worker, 1, clock_poll_ms(clock_awake_ns() + BEAT_INTERVAL_NS)) <= 0) {
        if (stop_signal() == 0 && clock_awake_ns() < deadline_ns)
            continue;
        kill(process->pid, SIGKILL); /* it may be inside PMIx, which has no deadline */
        return FAIL(error, ERROR_UNAVAILABLE, "%s",
                    stop_signal() ? "stopped by a signal" : "rank 0 did not arrive in time");
    }
    if (process_await(process, NULL, OPEN_ALLOWANCE_NS, error)) {
        memcpy(launch, process->reply.body, sizeof *launch);
        return true;
    }
    if (process_lacked_library(error))
        error->kind = ERROR_UNAVAILABLE;
    return false;
}

static void command(struct control_channel *channel, struct control_head head,
                    const struct message_part *parts, size_t part_count)
{
    struct message_part all[8] = {{&head, sizeof head}};
    for (size_t i = 0; i < part_count && i + 1 < COUNT_OF(all); i++)
        all[i + 1] = parts[i];
    if (channel->process.pid != 0)
        process_send(&channel->process, REPLY_DONE, all, COUNT_OF(all));
}

void control_send(struct control_channel *channel, uint32_t connection,
                  const struct message_part *parts, size_t part_count)
{
    command(channel, (struct control_head){CONTROL_DATA, connection}, parts, part_count);
}

void control_drop(struct control_channel *channel, uint32_t connection)
{
    channel->is_closed[connection] = true;
    channel->last_heard_ns[connection] = 0;
    command(channel, (struct control_head){CONTROL_CLOSE, connection}, NULL, 0);
}

void control_stop_listening(struct control_channel *channel)
{
    command(channel, (struct control_head){.action = CONTROL_STOP_LISTENING}, NULL, 0);
}

static bool take_message(struct control_channel *channel, struct control_event *event,
                         struct error *error)
{
    struct message *message = &channel->process.reply;
    if (!message_receive(channel->process.socket, message)) {
        process_end(&channel->process, error);
        return false;
    }
    const struct control_head *head = message->body;
    event->connection = head->connection;
    if (channel->is_closed[head->connection])
        return true;
    channel->last_heard_ns[head->connection] = clock_awake_ns();
    event->message = (struct message_part){head + 1, message->bytes - sizeof *head};
    /* An empty message is a heartbeat. */
    event->kind = event->message.bytes > 0 ? EVENT_MESSAGE : EVENT_NOTHING;
    if (head->action == CONTROL_CLOSE) {
        control_drop(channel, head->connection);
        event->kind = EVENT_LOST;
        TEXT_FORMAT(event->why, "its connection closed");
    }
    return true;
}

static void find_silent(struct control_channel *channel, struct control_event *event)
{
    uint64_t now_ns = clock_awake_ns();
    for (uint32_t i = 0; i < CONNECTION_LIMIT && event->kind == EVENT_NOTHING; i++) {
        if (channel->last_heard_ns[i] == 0 ||
            now_ns - channel->last_heard_ns[i] < channel->silence_limit_ns)
            continue;
        control_drop(channel, i);
        *event = (struct control_event){.kind = EVENT_LOST, .connection = i};
        TEXT_FORMAT(event->why, "it was silent for %g s",
                    seconds_from_ns(channel->silence_limit_ns));
    }
}

bool control_next(struct control_channel *channel, int other, struct control_event *event,
                  struct error *error)
{
    *event = (struct control_event){0};
    if (channel->process.pid == 0)
        return FAIL(error, ERROR_FAULT, "the control worker has ended");
    if (clock_awake_ns() >= channel->last_beat_ns + BEAT_INTERVAL_NS) {
        channel->last_beat_ns = clock_awake_ns();
        control_send(channel, EVERY_CONNECTION, NULL, 0);
    }
    struct pollfd ends[] = {{.fd = channel->process.socket, .events = POLLIN},
                            {.fd = other, .events = POLLIN}};
    if (poll(ends, 2, clock_poll_ms(channel->last_beat_ns + BEAT_INTERVAL_NS)) < 0)
        return true;
    if (ends[1].revents)
        event->kind = EVENT_OTHER;
    else if (ends[0].revents)
        return take_message(channel, event, error);
    else
        find_silent(channel, event); /* only now is it sure that no heartbeat is waiting */
    return true;
}

void control_close(struct control_channel *channel)
{
    process_end(&channel->process, &(struct error){0});
}
