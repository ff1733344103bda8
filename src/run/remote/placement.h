/* Choosing a rank's GPU and NIC. */
#ifndef SDMABENCH_RUN_REMOTE_PLACEMENT_H
#define SDMABENCH_RUN_REMOTE_PLACEMENT_H

#include "run/remote/rank.h"

/* Sets the rank's GPU, and the placement on its hello. */
bool placement_choose(struct rank *self, struct placement_wishes wishes, struct error *error);

bool placements_share_node(const struct rank_placement *a, const struct rank_placement *b);

#endif
