/* The control worker's side of its socket to the parent. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucs/config/global_opts.h>

#include "base/array.h"
#include "run/remote/control_worker/connections.h"

/* Each rank has at most one answer outstanding, so more than this is a flood. */
#define BACKLOG_LIMIT_BYTES (256 * MIB)

/* Writes never block, or this process and its parent could each wait for the other to read. */
static struct {
    char *bytes;
    size_t count;
    size_t capacity;
    size_t sent_count;
    bool has_overflowed;
} backlog;

static void tell_parent(struct control_head head, const void *data, size_t bytes)
{
    struct message_header header = {REPLY_DONE, sizeof head + bytes};
    size_t count = backlog.count + sizeof header + header.bytes;
    if (count > BACKLOG_LIMIT_BYTES || !ARRAY_RESERVE(backlog.bytes, count, backlog.capacity)) {
        backlog.has_overflowed = true;
        return;
    }
    char *next = mempcpy(backlog.bytes + backlog.count, &header, sizeof header);
    next = mempcpy(next, &head, sizeof head);
    if (bytes > 0)
        memcpy(next, data, bytes);
    backlog.count = count;
}

static void send_backlog(void)
{
    if (backlog.count == 0)
        return;
    ssize_t sent_bytes = send(WORKER_SOCKET, backlog.bytes + backlog.sent_count,
                              backlog.count - backlog.sent_count, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent_bytes > 0)
        backlog.sent_count += (size_t)sent_bytes;
    if (backlog.sent_count == backlog.count)
        backlog.sent_count = backlog.count = 0;
}

static void relay(struct message *message)
{
    const int look_ms = 100;
    while (!backlog.has_overflowed) {
        int descriptor = connections_progress();
        send_backlog();
        struct pollfd ends[] = {
            {.fd = WORKER_SOCKET, .events = backlog.count > 0 ? POLLIN | POLLOUT : POLLIN},
            {.fd = descriptor, .events = POLLIN}};
        if (poll(ends, 2, descriptor < 0 ? 0 : look_ms) <= 0 || !(ends[0].revents & ~POLLOUT))
            continue;
        if (!message_receive(WORKER_SOCKET, message))
            return;
        const struct control_head *head = message->body;
        connections_obey(*head, head + 1, message->bytes - sizeof *head);
    }
    fputs("the other ranks sent more than a run ever does\n", stderr);
}

static bool open_channel(const struct control_request *request, struct launch *launch,
                         struct error *error)
{
    if (strncmp(request->build, protocol_build(), sizeof request->build) != 0)
        return FAIL(error, ERROR_UNAVAILABLE, "the worker is of another build: reinstall");
    /* This process has no use for a GPU, and a port should be free again as soon as a run ends. */
    ucs_global_opts_set_value("MODULES", "^rocm,cuda");
    if (request->mode == CONTROL_LISTENS)
        setenv("UCX_TCP_CM_REUSEADDR", "y", 0);
    return connections_open(request, tell_parent, launch, error);
}

int main(void)
{
    /* A launcher signals every process, and the parent still has to tell the other ranks. */
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    signal(SIGTERM, SIG_IGN);

    struct message message = {0};
    struct launch launch = {0};
    struct error error;
    bool is_asked = message_receive(WORKER_SOCKET, &message);
    if (!is_asked) {
        fputs("This program is started by sdmabench.\n", stderr);
    } else if (open_channel(message.body, &launch, &error)) {
        message_send(WORKER_SOCKET, REPLY_DONE, &(struct message_part){&launch, sizeof launch}, 1);
        relay(&message);
    } else {
        message_send(WORKER_SOCKET, REPLY_FAILED, &(struct message_part){&error, sizeof error}, 1);
    }
    connections_close();
    free(message.body);
    free(backlog.bytes);
    return is_asked ? EXIT_SUCCESS : EXIT_FAILURE;
}
