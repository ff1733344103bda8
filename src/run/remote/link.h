/* A rank's connections to the others, through its link worker. */
#ifndef SDMABENCH_RUN_REMOTE_LINK_H
#define SDMABENCH_RUN_REMOTE_LINK_H

#include "run/child.h"
#include "run/remote/link_protocol.h"

struct link_end {
    struct child child;
    uint64_t silence_limit_ns;
    uint64_t last_beat_ns;
    uint64_t last_heard_ns[CONNECTION_LIMIT]; /* 0 before the first message, and once closed */
    bool is_closed[CONNECTION_LIMIT];
};

struct link_event {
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

bool link_open(struct link_end *link, struct link_request request, bool is_verbose,
               struct launch *launch, struct error *error);

void link_send(struct link_end *link, uint32_t connection, const struct message_part *parts,
               size_t part_count);
void link_drop(struct link_end *link, uint32_t connection);
void link_stop_listening(struct link_end *link);

/*
 * Waits a moment for the next event, and meanwhile tells the peers that this rank is alive; one
 * that stays silent is lost. `other` may be -1. Fails if the link worker has died.
 */
bool link_next(struct link_end *link, int other, struct link_event *event, struct error *error);

/* Safe on a zeroed link. */
void link_close(struct link_end *link);

#endif
