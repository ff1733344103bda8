/* Rates that others have published for a part and class of link. We have reproduced none of them.
 */
#ifndef SDMABENCH_MEASURE_PUBLISHED_H
#define SDMABENCH_MEASURE_PUBLISHED_H

#include "route/route.h"

struct published_rate {
    const char *product;
    enum link_class link_class;
    double gbps; /* achievable, one way, for a large copy */
    const char *source;
};

/* NULL if there is none. */
const struct published_rate *published_rate_for(const struct resolved_route *route);

#endif
