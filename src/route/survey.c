#include "route/survey.h"

#include <stdlib.h>

static bool choose_all(const struct machine *machine, const struct route *routes,
                       const struct engine_spread *spreads, struct survey *survey,
                       struct error *error)
{
    for (size_t i = 0; i < survey->count; i++) {
        struct surveyed_route *entry = &survey->routes[i];
        if (!route_resolve(machine, routes[i], &entry->route, error))
            return FAIL_WITHIN(error, "%s", route_name(routes[i]).text);
        if (!entry->route.executor)
            return FAIL(error, ERROR_INPUT, "%s has no GPU at either end, and so no engine",
                        route_name(routes[i]).text);
        engine_choose_automatic(machine, &entry->route,
                                &spreads[entry->route.executor->visible_index], &entry->choice);
    }
    return true;
}

bool survey_routes(const struct machine *machine, const struct route *routes, size_t count,
                   struct survey *survey, struct error *error)
{
    *survey = (struct survey){calloc(count + 1, sizeof *survey->routes), count};
    struct engine_spread *spreads = calloc(machine->gpu_count + 1, sizeof *spreads);
    bool is_done = (survey->routes && spreads) || FAIL_NO_MEMORY(error);
    for (size_t i = 0; is_done && i < machine->gpu_count; i++)
        engine_spread_make(machine, machine->gpus[i], &spreads[i]);
    is_done = is_done && choose_all(machine, routes, spreads, survey, error);
    free(spreads);
    if (!is_done)
        survey_free(survey);
    return is_done;
}

bool survey_machine(const struct machine *machine, bool pull, struct survey *survey,
                    struct error *error)
{
    const struct place host = {.kind = PLACE_NEAR_HOST};
    struct route *routes =
        calloc(machine->gpu_count * (machine->gpu_count + 2) + 1, sizeof *routes);
    if (!routes)
        return FAIL_NO_MEMORY(error);
    size_t count = 0;
    for (uint32_t from = 0; from < machine->gpu_count; from++) {
        struct place gpu = {PLACE_GPU, from};
        routes[count++] = (struct route){.source = host, .destination = gpu};
        routes[count++] = (struct route){.source = gpu, .destination = host};
        for (uint32_t to = 0; to < machine->gpu_count; to++)
            routes[count++] = (struct route){gpu, {PLACE_GPU, to}, pull};
    }
    bool is_done = survey_routes(machine, routes, count, survey, error);
    free(routes);
    return is_done;
}

void survey_free(struct survey *survey)
{
    free(survey->routes);
    *survey = (struct survey){0};
}
