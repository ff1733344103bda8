/* The launcher, through whichever PMIx client library the node has. */
#ifndef SDMABENCH_RUN_REMOTE_CONTROL_WORKER_PMIX_H
#define SDMABENCH_RUN_REMOTE_CONTROL_WORKER_PMIX_H

#include "run/remote/control_protocol.h"

bool pmix_open(struct launch *launch, struct error *error);

/* Rank 0 publishes its address, and the others wait for it. */
bool pmix_publish(const struct peer_address *address, struct error *error);
bool pmix_look_up(uint64_t deadline_ns, struct peer_address *address, struct error *error);

/* Safe if it is not open. It is closed as soon as the ranks have met, because the call blocks once
 * mpirun is ending the job. */
void pmix_close(void);

#endif
