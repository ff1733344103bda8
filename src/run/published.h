/* Rates that others have published for a part and class of link. We have reproduced none of them.
 */
#ifndef SDMABENCH_RUN_PUBLISHED_H
#define SDMABENCH_RUN_PUBLISHED_H

#include "route/route.h"

struct published_rate {
    const char *product;
    enum link_class link_class;
    double gbps; /* achievable, one way, for a large copy */
    const char *source;
};

/* NULL if there is none. */
const struct published_rate *published_rate_for(const struct resolved_route *route);

/*
 * The rate to expect of a copy of `bytes`, given that of a large one: each packet costs the engine
 * time of its own. A `chunk_bytes` of 0 is the default.
 */
double published_gbps_at(double large_copy_gbps, uint64_t bytes, uint64_t chunk_bytes);

/* The mori project's figure for an MI355X. */
#define PUBLISHED_PACKET_NS 2000.0

#endif
