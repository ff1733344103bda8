/* Every route of a machine with its engine, in time that grows with the number of routes. */
#ifndef SDMABENCH_ROUTE_SURVEY_H
#define SDMABENCH_ROUTE_SURVEY_H

#include "route/engine.h"

struct surveyed_route {
    struct resolved_route route;
    struct engine_choice choice;
};

struct survey {
    struct surveyed_route *routes;
    size_t count;
};

/* For each visible GPU in turn: host to it, it to host, then it to every GPU, itself included. */
bool survey_machine(const struct machine *machine, bool pull, struct survey *survey,
                    struct error *error);

bool survey_routes(const struct machine *machine, const struct route *routes, size_t count,
                   struct survey *survey, struct error *error);

void survey_free(struct survey *survey);

#endif
