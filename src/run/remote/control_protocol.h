/*
 * What a rank's parent and its control worker say to each other. The control worker carries
 * messages between rank 0 and the others over UCP, and understands none of them. It is apart from
 * the worker that copies, so a rank can still be heard after UCX has aborted that one, and because
 * endpoints that report a dead peer can't use every transport.
 */
#ifndef SDMABENCH_RUN_REMOTE_CONTROL_PROTOCOL_H
#define SDMABENCH_RUN_REMOTE_CONTROL_PROTOCOL_H

#include <sys/socket.h>

#include "worker/protocol.h"

enum {
    /* Accepted in one run, strangers included. Any rank but 0 has only connection 0. */
    CONNECTION_LIMIT = 256,
    EVERY_CONNECTION = CONNECTION_LIMIT,
    CONTROL_MESSAGE_LIMIT_BYTES = 4 << 20,
};

enum control_mode {
    CONTROL_BY_LAUNCHER,
    CONTROL_LISTENS,
    CONTROL_CONNECTS,
};

/* The body of REQUEST_OPEN. The reply is REPLY_FAILED, or REPLY_DONE with a struct launch. */
struct control_request {
    char build[32];
    enum control_mode mode;
    struct sockaddr_storage address;
    socklen_t address_bytes;
    char interface[32]; /* this end's; empty under a launcher */
    uint64_t wait_ns;
};

/* All zero without a launcher. */
struct launch {
    uint32_t rank;
    uint32_t rank_count;
    uint32_t local_rank; /* among the ranks of this node */
};

/* Every later message, either way, is a REPLY_DONE that starts with this. */
struct control_head {
    enum {
        CONTROL_DATA,
        CONTROL_CLOSE,
        CONTROL_STOP_LISTENING,
    } action;
    uint32_t connection;
};

#endif
