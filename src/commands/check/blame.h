/* From routes that failed, and what measuring them again showed, to the part at fault. */
#ifndef SDMABENCH_COMMANDS_CHECK_BLAME_H
#define SDMABENCH_COMMANDS_CHECK_BLAME_H

#include "commands/check/checkup.h"

/* Whether measuring the route again could tell its engine from its link. */
bool blame_needs_retest(const struct checked_route *route);

/* Another engine that may carry the route and is not known to be bad. False if there is none. */
bool blame_other_engine(const struct checkup *checkup, const struct checked_route *route,
                        uint32_t *engine);

/* A healthy sibling, which shows what moving to another engine costs by itself. May be NULL. */
const struct checked_route *blame_control(const struct checkup *checkup,
                                          const struct checked_route *route);

/* A route measured alone, on its own engine and on another. Either may be NULL. */
struct retest {
    const struct result *own;
    const struct result *other;
};

/* Sets route->blamed, or clears the route if it was slow only once. */
void blame_route(const struct criteria *criteria, struct checked_route *route,
                 struct retest suspect, struct retest control);

/* Adds the faults that the routes and the staging show. */
bool blame_parts(struct checkup *checkup, struct error *error);

#endif
