/* Rank 0's view of all the ranks. To the runner they are one method's workers. */
#ifndef SDMABENCH_RUN_REMOTE_TEAM_H
#define SDMABENCH_RUN_REMOTE_TEAM_H

#include "run/remote.h"
#include "run/remote/link.h"
#include "run/remote/station.h"

struct member {
    bool has_arrived;
    uint32_t connection;
    struct card card;
    bool owes_answer;
    struct message answer;
};

struct team {
    struct link_end *link;
    struct station *station; /* rank 0's own */
    struct member members[RANK_LIMIT];
    struct error failure; /* what ended the run early, naming the rank */
    bool has_lost_rank;
    uint32_t refused_count; /* connections that were no rank of this run */
};

/* gather.c. Fails, naming the rank, unless all arrive in time with this version and plan. */
bool team_gather(struct team *team, uint64_t wait_ns, struct error *error);

/* exchange.c */
/* NULL if the connection is no rank's. */
struct member *team_member_at(struct team *team, uint32_t connection);
/* Puts "rank N (host): " in front of the message. */
void team_name_rank(const struct team *team, uint32_t rank, struct error *error);
void team_order(struct team *team, uint32_t rank, struct message_part order);
/* Waits for the answers to every order. Fails, with team->failure, if a rank can't give one. */
bool team_await(struct team *team);
/* After a copy failed: waits a moment, since the cause may be a rank that is about to be missed. */
void team_linger(struct team *team);
/* Sends every rank the verdict, and frees the team's memory. */
void team_dismiss(struct team *team, uint64_t exit_code, const char *message);

/* labels.c. Whether the ranks are on several nodes, and yet the two of some pair share one. */
bool team_pairs_within_nodes(const struct team *team);

/* steps.c and labels.c: the members of struct remote_workers, whose context is the team. */
bool team_call(void *context, enum message_type type, const void *body,
               struct transfer_report *reports, struct sample *samples, struct error *error);
void team_label(void *context, size_t route, struct result *row);

#endif
