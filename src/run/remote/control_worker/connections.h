/* The control worker's UCP endpoints. */
#ifndef SDMABENCH_RUN_REMOTE_CONTROL_WORKER_CONNECTIONS_H
#define SDMABENCH_RUN_REMOTE_CONTROL_WORKER_CONNECTIONS_H

#include "run/remote/control_protocol.h"

/* Is told of each message that arrives, and of each connection that fails. */
typedef void link_listener(struct control_head head, const void *data, size_t bytes);

bool connections_open(const struct control_request *request, link_listener *listener,
                      struct launch *launch, struct error *error);
void connections_obey(struct control_head head, const void *data, size_t bytes);

/* Does all that UCX has to do, and returns a descriptor to poll for more, or -1 if there is more
 * already. */
int connections_progress(void);

/* Gives what has been sent a moment to arrive. */
void connections_close(void);

/* pmix.c: the launcher, through whichever PMIx client library the node has. */
bool pmix_open(struct launch *launch, struct error *error);

/* Rank 0 publishes its address, and the others wait for it. */
bool pmix_publish(const struct peer_address *address, struct error *error);
bool pmix_look_up(uint64_t deadline_ns, struct peer_address *address, struct error *error);

/* Safe if it is not open. It is closed as soon as the ranks have met, because the call blocks once
 * mpirun is ending the job. */
void pmix_close(void);

#endif
