/* Branch and bound. It is exact for one GPU's seven peers, and cut short for dozens of them. */
#include "commands/tune/evaluate.h"

#include <math.h>
#include <string.h>

enum {
    MOST_STEPS = 200000
};

struct search {
    struct assignment *best;
    double best_span;
    unsigned step_count;
    uint8_t engines[ASSIGNED_ROUTE_LIMIT];
    bool is_placed[ASSIGNED_ROUTE_LIMIT];
    double loads[MACHINE_MAX_ENGINES];
};

static double end_on(const struct search *search, size_t route, uint32_t engine)
{
    return search->loads[engine] + search->best->times[route][engine];
}

/* Of the engines not in `tried`; INFINITY if there is none. */
static double earliest_end(const struct search *search, size_t route, uint64_t tried,
                           uint8_t *engine)
{
    double end = INFINITY;
    for (uint32_t other = 0; other < search->best->engine_count; other++) {
        if (!(tried >> other & 1) && end_on(search, route, other) < end) {
            end = end_on(search, route, other);
            *engine = (uint8_t)other;
        }
    }
    return end;
}

/* The route that can end least early goes next, since it bounds the span. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as there are routes */
static void place_next(struct search *search, double span)
{
    size_t route = 0;
    double latest_end = -1;
    uint8_t engine = 0;
    for (size_t i = 0; i < search->best->route_count; i++) {
        double end = search->is_placed[i] ? -1 : earliest_end(search, i, 0, &engine);
        route = end > latest_end ? i : route;
        latest_end = fmax(latest_end, end);
    }
    if (latest_end < 0) {
        search->best_span = span;
        memcpy(search->best->engines, search->engines, sizeof search->engines);
        return;
    }
    search->is_placed[route] = true;
    for (uint64_t tried = 0; search->step_count++ < MOST_STEPS; tried |= UINT64_C(1) << engine) {
        double end = earliest_end(search, route, tried, &engine);
        if (fmax(span, end) >= search->best_span)
            break;
        double load = search->loads[engine];
        search->loads[engine] = end;
        search->engines[route] = engine;
        place_next(search, fmax(span, end));
        search->loads[engine] = load;
    }
    search->is_placed[route] = false;
}

static double span_of(const struct assignment *assignment)
{
    double loads[MACHINE_MAX_ENGINES] = {0};
    double span = 0;
    for (size_t i = 0; i < assignment->route_count; i++) {
        uint8_t engine = assignment->engines[i];
        loads[engine] += assignment->times[i][engine];
        span = fmax(span, loads[engine]);
    }
    return span;
}

void assignment_improve(struct assignment *assignment)
{
    uint8_t defaults[ASSIGNED_ROUTE_LIMIT];
    memcpy(defaults, assignment->engines, sizeof defaults);
    struct search search = {.best = assignment, .best_span = span_of(assignment)};
    place_next(&search, 0);
    double span = span_of(assignment);
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        for (size_t i = 0; i < assignment->route_count; i++) {
            uint8_t found = assignment->engines[i];
            assignment->engines[i] = defaults[i];
            if (span_of(assignment) > span)
                assignment->engines[i] = found;
            has_moved |= assignment->engines[i] != found;
        }
    }
}
