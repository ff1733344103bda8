/* Choosing a rank's GPU and NIC. */
#ifndef SDMABENCH_NET_SEAT_H
#define SDMABENCH_NET_SEAT_H

#include "net/station.h"

/* Sets the station's GPU, and the seat on its card. */
bool seat_choose(struct station *station, struct seat_wishes wishes, struct error *error);

bool seats_share_node(const struct seat *a, const struct seat *b);

#endif
