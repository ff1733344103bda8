/* Giving each of a GPU's concurrent routes an engine. Pure. */
#ifndef SDMABENCH_COMMANDS_TUNE_ASSIGNMENT_H
#define SDMABENCH_COMMANDS_TUNE_ASSIGNMENT_H

#include "topology/machine.h"

enum {
    ASSIGNED_ROUTE_LIMIT = 128
};

struct assignment {
    size_t route_count;
    uint32_t engine_count;
    /* What the route takes alone on the engine; INFINITY where it can't use it. */
    double times[ASSIGNED_ROUTE_LIMIT][MACHINE_MAX_ENGINES];
    uint8_t engines[ASSIGNED_ROUTE_LIMIT];
};

/*
 * An engine runs its copies one after another, so the routes are done when the busiest engine is.
 * Changes `engines`, which start as the defaults, to make that as soon as a bounded search can.
 * A route keeps its default wherever that costs nothing.
 */
void assignment_improve(struct assignment *assignment);

#endif
