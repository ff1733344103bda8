/* What sets links of one class apart by design, so that only like is compared with like. */
#ifndef SDMABENCH_ROUTE_LINK_KIND_H
#define SDMABENCH_ROUTE_LINK_KIND_H

#include "route/route.h"

/*
 * "within one PCIe switch", "50 GB/s, weight 30", or an empty text where there is nothing to add.
 * Routes of one class with the same text should be equally fast.
 */
struct text link_kind_of(const struct machine *machine, const struct resolved_route *route);

#endif
