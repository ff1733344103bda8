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

#endif
