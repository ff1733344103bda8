/* Rank 0's view of all the ranks. To the runner they are one method's workers. */
#ifndef SDMABENCH_RUN_REMOTE_COORDINATOR_H
#define SDMABENCH_RUN_REMOTE_COORDINATOR_H

#include "run/remote/control.h"
#include "run/remote/rank.h"

struct member {
    bool has_arrived;
    uint32_t connection;
    struct hello hello;
    bool owes_answer;
    enum message_type asked;
    struct message answer;
};

struct coordinator {
    struct control_channel *channel;
    struct rank *self; /* rank 0's own */
    struct member members[RANK_LIMIT];
    struct error failure; /* what ended the run early, naming the rank */
    bool has_lost_rank;
    uint32_t refused_count; /* connections that were no rank of this run */
};

/* gather.c. Fails, naming the rank, unless all arrive in time with this version and plan. */
bool coordinator_gather(struct coordinator *coordinator, uint64_t wait_ns, struct error *error);

/* exchange.c */
/* NULL if the connection is no rank's. */
struct member *coordinator_member_at(struct coordinator *coordinator, uint32_t connection);
/* Puts "rank N (host): " in front of the message. */
void coordinator_name_rank(const struct coordinator *coordinator, uint32_t rank,
                           struct error *error);
/* These two and coordinator_label() are a struct transport, whose context is the coordinator. */
void coordinator_send(void *context, uint32_t rank, enum message_type type,
                      const struct message_part *parts, size_t part_count);
bool coordinator_await(void *context, uint32_t rank, size_t tail_bytes, const void **reply,
                       struct error *error);

/* After a copy failed: waits a moment, since the cause may be a rank that is about to be missed. */
void coordinator_linger(struct coordinator *coordinator);
/* Sends every rank the verdict, and frees the coordinator's memory. */
void coordinator_dismiss(struct coordinator *coordinator, uint64_t exit_code, const char *message);

/* labels.c. Whether the ranks are on several nodes, and yet the two of some pair share one. */
bool coordinator_pairs_within_nodes(const struct coordinator *coordinator);

void coordinator_label(void *context, size_t route, struct result *row);

#endif
