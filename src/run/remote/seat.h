/* Choosing a rank's GPU and NIC. */
#ifndef SDMABENCH_RUN_REMOTE_SEAT_H
#define SDMABENCH_RUN_REMOTE_SEAT_H

#include "run/remote/station.h"

/* Sets the station's GPU, and the seat on its card. */
bool seat_choose(struct station *station, struct seat_wishes wishes, struct error *error);

bool seats_share_node(const struct seat *a, const struct seat *b);

#endif
