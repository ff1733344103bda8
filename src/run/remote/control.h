/* A rank's connections to the others, through its control worker. */
#ifndef SDMABENCH_RUN_REMOTE_CONTROL_H
#define SDMABENCH_RUN_REMOTE_CONTROL_H

#include "run/remote/control_protocol.h"
#include "run/worker_process.h"

struct control_channel {
    struct worker_process process;
    uint64_t silence_limit_ns;
    uint64_t last_beat_ns;
    uint64_t last_heard_ns[CONNECTION_LIMIT]; /* 0 before the first message, and once closed */
    bool is_closed[CONNECTION_LIMIT];
};

struct control_event {
    enum {
        EVENT_NOTHING, /* for a moment */
        EVENT_MESSAGE,
        EVENT_LOST,  /* the connection, as `why` says */
        EVENT_OTHER, /* the other descriptor can be read */
    } kind;
    uint32_t connection;
    struct message_part message; /* aligned for any struct; it holds until the next event */
    char why[64];
};

/* address.c. Sets the request's address, and the interface at this end, for the mode that it has.
 */
bool address_resolve(const char *text, struct control_request *request, struct error *error);

bool control_open(struct control_channel *channel, struct control_request request, bool is_verbose,
                  struct launch *launch, struct error *error);

void control_send(struct control_channel *channel, uint32_t connection,
                  const struct message_part *parts, size_t part_count);
void control_drop(struct control_channel *channel, uint32_t connection);
void control_stop_listening(struct control_channel *channel);

/*
 * Waits a moment for the next event, and meanwhile tells the peers that this rank is alive; one
 * that stays silent is lost. `other` may be -1. Fails if the control worker has died.
 */
bool control_next(struct control_channel *channel, int other, struct control_event *event,
                  struct error *error);

/* Safe on a zeroed link. */
void control_close(struct control_channel *channel);

#endif
