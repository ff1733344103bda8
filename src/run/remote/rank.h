/* One rank's part in a run: its GPU and NIC, and the worker that copies. Rank 0 has one too. */
#ifndef SDMABENCH_RUN_REMOTE_RANK_H
#define SDMABENCH_RUN_REMOTE_RANK_H

#include "run/budget.h"
#include "run/remote/control.h"
#include "run/remote/wire.h"
#include "run/runner.h"
#include "run/worker_process.h"

struct rank {
    const struct machine *machine;
    const struct budget *budget;
    struct runner_settings settings;
    struct net_plan net_plan;
    uint32_t number;
    int gpu;
    struct hello hello;

    struct worker_process worker;
    struct plan plan;     /* made when rank 0 has said how many ranks there are */
    uint64_t last_kind;   /* of the orders so far */
    uint64_t keyed_flows; /* a bit for each flow whose remote buffer is known */
    uint64_t deadline_ns; /* for the worker's next sign of life; 0 while it owes no reply */
};

/* What the user, and the way of joining, say about where a rank sits. */
struct placement_wishes {
    int gpu;               /* NO_GPU deals the visible ones round the node's ranks */
    const char *nics;      /* NULL takes the nearest */
    const char *interface; /* where there is no RDMA port; may be empty */
    double line_gbps;      /* 0 takes it from sysfs */
    uint32_t local_rank;
    bool names_memory; /* at both ends, by --from and --to */
};

/* Fills in the hello and starts the worker. What stands in the way goes on the hello as well. */
void rank_open(struct rank *self, struct placement_wishes wishes);

/* Checks an order from rank 0 against this rank's own plan, and passes it to the worker. */
bool rank_obey(struct rank *self, struct message_part order, struct error *error);

/* The descriptor to poll, or -1. */
int rank_descriptor(const struct rank *self);

/*
 * Call after each wait. `reply` is the worker's, with no data until there is one. Fails if the
 * request did, or the worker has died or fallen silent.
 */
bool rank_listen(struct rank *self, bool can_read, struct message_part *reply, struct error *error);

bool rank_close(struct rank *self, struct error *error);

/* placement.c. Sets the rank's GPU, and the placement in its hello. */
bool placement_choose(struct rank *self, struct placement_wishes wishes, struct error *error);

bool placements_share_node(const struct rank_placement *a, const struct rank_placement *b);

/* follower.c, for every rank but 0: does what rank 0 asks until it sends its verdict. Fails if rank
 * 0 is lost first. */
bool follow(struct control_channel *channel, struct rank *self, uint64_t wait_ns,
            struct verdict *verdict, struct error *error);

/* Returns once rank 0 has gone, or after a few seconds. */
void outlast_rank_0(struct control_channel *channel);

#endif
