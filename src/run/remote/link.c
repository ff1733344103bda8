#include "run/remote/link.h"

#include <poll.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "base/stop.h"
#include "base/text.h"

#define BEAT_INTERVAL_NS (100 * NS_PER_MS)
/* Time for the worker to notice its own deadline and answer. */
#define OPEN_ALLOWANCE_NS (5 * NS_PER_SECOND)

bool link_open(struct link_end *link, struct link_request request, bool is_verbose,
               struct launch *launch, struct error *error)
{
    struct child *child = &link->child;
    if (!child_start_named("link", is_verbose, child, error))
        return FAIL_WITHIN(error, "net needs a build with UCX");
    TEXT_FORMAT(request.build, "%s", protocol_build());
    child_send(child, REQUEST_OPEN, &(struct message_part){&request, sizeof request}, 1);
    uint64_t deadline_ns = clock_awake_ns() + request.wait_ns + OPEN_ALLOWANCE_NS;
    struct pollfd worker = {.fd = child->socket, .events = POLLIN};
    while (poll(&worker, 1, clock_poll_ms(clock_awake_ns() + BEAT_INTERVAL_NS)) <= 0) {
        if (stop_signal() == 0 && clock_awake_ns() < deadline_ns)
            continue;
        kill(child->pid, SIGKILL); /* it may be inside PMIx, which has no deadline */
        return FAIL(error, ERROR_UNAVAILABLE, "%s",
                    stop_signal() ? "stopped by a signal" : "rank 0 did not arrive in time");
    }
    if (child_await(child, NULL, OPEN_ALLOWANCE_NS, error)) {
        memcpy(launch, child->reply.body, sizeof *launch);
        return true;
    }
    if (child_lacked_library(error))
        error->kind = ERROR_UNAVAILABLE;
    return false;
}

static void command(struct link_end *link, struct link_head head, const struct message_part *parts,
                    size_t part_count)
{
    struct message_part all[8] = {{&head, sizeof head}};
    for (size_t i = 0; i < part_count && i + 1 < COUNT_OF(all); i++)
        all[i + 1] = parts[i];
    if (link->child.pid != 0)
        child_send(&link->child, REPLY_DONE, all, COUNT_OF(all));
}

void link_send(struct link_end *link, uint32_t connection, const struct message_part *parts,
               size_t part_count)
{
    command(link, (struct link_head){LINK_DATA, connection}, parts, part_count);
}

void link_drop(struct link_end *link, uint32_t connection)
{
    link->is_closed[connection] = true;
    link->last_heard_ns[connection] = 0;
    command(link, (struct link_head){LINK_CLOSE, connection}, NULL, 0);
}

void link_stop_listening(struct link_end *link)
{
    command(link, (struct link_head){.action = LINK_STOP_LISTENING}, NULL, 0);
}

static bool take_message(struct link_end *link, struct link_event *event, struct error *error)
{
    struct message *message = &link->child.reply;
    if (!message_receive(link->child.socket, message)) {
        child_end(&link->child, error);
        return false;
    }
    const struct link_head *head = message->body;
    event->connection = head->connection;
    if (link->is_closed[head->connection])
        return true;
    link->last_heard_ns[head->connection] = clock_awake_ns();
    event->message = (struct message_part){head + 1, message->bytes - sizeof *head};
    /* An empty message is a heartbeat. */
    event->kind = event->message.bytes > 0 ? EVENT_MESSAGE : EVENT_NOTHING;
    if (head->action == LINK_CLOSE) {
        link_drop(link, head->connection);
        event->kind = EVENT_LOST;
        TEXT_FORMAT(event->why, "its connection closed");
    }
    return true;
}

static void find_silent(struct link_end *link, struct link_event *event)
{
    uint64_t now_ns = clock_awake_ns();
    for (uint32_t i = 0; i < CONNECTION_LIMIT && event->kind == EVENT_NOTHING; i++) {
        if (link->last_heard_ns[i] == 0 || now_ns - link->last_heard_ns[i] < link->silence_limit_ns)
            continue;
        link_drop(link, i);
        *event = (struct link_event){.kind = EVENT_LOST, .connection = i};
        TEXT_FORMAT(event->why, "it was silent for %g s", seconds_from_ns(link->silence_limit_ns));
    }
}

bool link_next(struct link_end *link, int other, struct link_event *event, struct error *error)
{
    *event = (struct link_event){0};
    if (link->child.pid == 0)
        return FAIL(error, ERROR_FAULT, "the link worker has ended");
    if (clock_awake_ns() >= link->last_beat_ns + BEAT_INTERVAL_NS) {
        link->last_beat_ns = clock_awake_ns();
        link_send(link, EVERY_CONNECTION, NULL, 0);
    }
    struct pollfd ends[] = {{.fd = link->child.socket, .events = POLLIN},
                            {.fd = other, .events = POLLIN}};
    if (poll(ends, 2, clock_poll_ms(link->last_beat_ns + BEAT_INTERVAL_NS)) < 0)
        return true;
    if (ends[1].revents)
        event->kind = EVENT_OTHER;
    else if (ends[0].revents)
        return take_message(link, event, error);
    else
        find_silent(link, event); /* only now is it sure that no heartbeat is waiting */
    return true;
}

void link_close(struct link_end *link)
{
    child_end(&link->child, &(struct error){0});
}
