/* Every rank but 0. */
#ifndef SDMABENCH_RUN_REMOTE_FOLLOWER_H
#define SDMABENCH_RUN_REMOTE_FOLLOWER_H

#include "run/remote/control.h"
#include "run/remote/rank.h"

/* Does what rank 0 asks until it sends its verdict. Fails if rank 0 is lost first. */
bool follow(struct control_channel *channel, struct rank *self, uint64_t wait_ns,
            struct verdict *verdict, struct error *error);

#endif
