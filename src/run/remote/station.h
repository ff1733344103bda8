/* One rank's part in a run: its GPU and NIC, and the worker that copies. Rank 0 has one too. */
#ifndef SDMABENCH_RUN_REMOTE_STATION_H
#define SDMABENCH_RUN_REMOTE_STATION_H

#include "run/budget.h"
#include "run/child.h"
#include "run/remote/wire.h"
#include "run/runner.h"

struct station {
    const struct machine *machine;
    const struct budget *budget;
    struct runner_settings settings;
    struct scheme scheme;
    uint32_t rank;
    int gpu;
    struct card card;

    struct child worker;
    uint64_t last_kind;   /* of the orders so far */
    uint64_t keyed_flows; /* a bit for each flow whose remote buffer is known */
    uint64_t deadline_ns; /* for the worker's next sign of life; 0 while it owes no reply */
};

/* What the user, and the way of joining, say about where a rank sits. */
struct seat_wishes {
    int gpu;               /* NO_GPU deals the visible ones round the node's ranks */
    const char *nics;      /* NULL takes the nearest */
    const char *interface; /* where there is no RDMA port; may be empty */
    double line_gbps;      /* 0 takes it from sysfs */
    uint32_t local_rank;
    bool names_memory; /* at both ends, by --from and --to */
};

/* Fills in the card and starts the worker. What stands in the way goes on the card as well. */
void station_open(struct station *station, struct seat_wishes wishes);

/* Checks an order from rank 0 against this rank's own scheme, and passes it to the worker. */
bool station_obey(struct station *station, struct message_part order, struct error *error);

/* The descriptor to poll, or -1. */
int station_descriptor(const struct station *station);

/*
 * Call after each wait. `reply` is the worker's, with no data until there is one. Fails if the
 * request did, or the worker has died or fallen silent.
 */
bool station_listen(struct station *station, bool can_read, struct message_part *reply,
                    struct error *error);

bool station_close(struct station *station, struct error *error);

#endif
