#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "commands/check/check.h"
#include "output/table_parts.h"

#define FLOOR_SHARE_OF_PUBLISHED 0.85

/* Published rates are about 0.75 of the raw one. One engine can't fill several joined links. */
#define FLOOR_SHARE_OF_STATED 0.4
#define MOST_ENGINE_GBPS 64

/* An old driver picks any xGMI engine, and no better one can be tried. */
#define ALLOWANCE_FOR_ANY_ENGINE 0.15

/* Below this a copy's time is mostly overhead, for which too little is published. */
#define LEAST_FLOOR_BYTES MIB

static bool parse_floor(char *item, struct criteria *criteria, struct error *error)
{
    const double most_gbps = 100000;
    const char *name = strsep(&item, "=");
    char names[128] = "";
    for (enum link_class link_class = 0; link_class < LINK_CLASS_NO_PATH; link_class++) {
        TEXT_APPEND(names, "%s%s", link_class ? ", " : "", link_class_name(link_class));
        if (!item || strcmp(name, link_class_name(link_class)) != 0)
            continue;
        criteria->has_own_floor[link_class] = true;
        return parse_decimal(item, 0, most_gbps, &criteria->own_floor_gbps[link_class], error);
    }
    return FAIL(error, ERROR_INPUT, "'%s' is not CLASS=GBPS with a class among %s", name, names);
}

bool criteria_parse_floors(const char *text, struct criteria *criteria, struct error *error)
{
    char copy[256];
    if (!TEXT_FORMAT(copy, "%s", text))
        return FAIL(error, ERROR_INPUT, "--floor: the list is too long");
    for (char *rest = copy, *item; (item = strsep(&rest, ","));)
        if (!parse_floor(item, criteria, error))
            return FAIL_WITHIN(error, "--floor");
    return true;
}

struct floor floor_for(const struct criteria *criteria, const struct result *row)
{
    enum link_class link_class = row->resolved.link_class;
    if (criteria->has_own_floor[link_class])
        return (struct floor){criteria->own_floor_gbps[link_class], "set by --floor", false};
    const struct published_rate *published = published_rate_for(&row->resolved);
    const struct node *gpu = row->resolved.executor;
    bool has_stated_rate = link_class == LINK_CLASS_XGMI && row->link_gbps > 0 &&
                           gpu_is_instinct(gpu) && gpu->partition_count <= 1;
    if (!published && !has_stated_rate)
        return (struct floor){.source = "no rate is published for this part and link"};
    if (row->settings.engine_count > 0 &&
        !engine_suits_link(&row->resolved, row->settings.engines[0]))
        return (struct floor){.source = "the published rate is for another kind of engine"};
    if (row->bytes < LEAST_FLOOR_BYTES)
        return (struct floor){.source = "the published rate is for copies of 1 MiB or more"};
    if (!published)
        return (struct floor){
            published_gbps_at(FLOOR_SHARE_OF_STATED * fmin(row->link_gbps, MOST_ENGINE_GBPS),
                              row->bytes, row->settings.chunk_bytes),
            "no rate is published for this part, so this is a rough one, from the link's raw rate",
            true};
    double gbps = published_gbps_at(published->gbps, row->bytes, row->settings.chunk_bytes);
    struct floor floor = {.gbps = FLOOR_SHARE_OF_PUBLISHED * gbps};
    TEXT_FORMAT(
        floor.source,
        "%g x %.1f GB/s, which is %g GB/s reduced by 2 us for each packet of a %s copy (%s)",
        FLOOR_SHARE_OF_PUBLISHED, gbps, published->gbps, format_size(row->bytes).text,
        published->source);
    return floor;
}

bool routes_are_siblings(const struct checked_route *a, const struct checked_route *b)
{
    const struct resolved_route *first = &a->resolved;
    const struct resolved_route *second = &b->resolved;
    if (first->link_class != second->link_class || !first->source_gpu != !second->source_gpu ||
        first->executor->device_id != second->executor->device_id ||
        node_engine_count(first->executor) != node_engine_count(second->executor) ||
        strcmp(a->link_kind, b->link_kind) != 0)
        return false;
    /* Healthy engines differ in how fast they reach the host. */
    return route_joins_gpus(first) || a->row.settings.engines[0] == b->row.settings.engines[0];
}

static bool has_rate(const struct checked_route *route)
{
    return route->has_row && result_has_rate(&route->row);
}

/* The upper quartile, since a slow GPU among few drags the median down with it. */
static double sibling_gbps(const struct checkup *checkup, const struct checked_route *route,
                           double *rates)
{
    size_t count = 0;
    for (size_t i = 0; i < checkup->route_count; i++) {
        const struct checked_route *other = &checkup->routes[i];
        if (other != route && has_rate(other) && routes_are_siblings(route, other))
            rates[count++] = other->row.device_gbps.median;
    }
    return summarise(rates, count).high;
}

static void hold_against(struct result *row, double reference_gbps, double tolerance,
                         const char *whose)
{
    double gbps = row->device_gbps.median;
    if (gbps >= reference_gbps * (1 - tolerance))
        return;
    if (row->status == STATUS_SLOW)
        TEXT_APPEND(row->reason, ", and");
    else
        TEXT_FORMAT(row->reason, "%s GB/s is", format_amount(gbps).text);
    TEXT_APPEND(row->reason, " %.1f%% below %s %s GB/s", 100 * (1 - gbps / reference_gbps), whose,
                format_amount(reference_gbps).text);
    row->status = STATUS_SLOW;
}

void judge_row(const struct criteria *criteria, const struct checked_route *route,
               struct result *row)
{
    if (row->status != STATUS_OK)
        return;
    hold_against(row, route->sibling_gbps, criteria->sibling_tolerance + route->engine_allowance,
                 "similar routes'");
    hold_against(row, route->baseline_gbps, criteria->baseline_tolerance + route->engine_allowance,
                 "the baseline's");
    hold_against(row, route->floor_gbps, 0, "the floor of");
}

bool judge_is_enough(const struct criteria *criteria, const struct checked_route *route,
                     double gbps)
{
    struct result row = {.device_gbps.median = gbps};
    judge_row(criteria, route, &row);
    return gbps > 0 && row.status == STATUS_OK;
}

/* A soak is judged by its last pass, so that a route which was slow for a while would go unsaid. */
static void warn_of_slow_pass(const struct criteria *criteria, struct checked_route *route)
{
    struct result lowest = {.device_gbps.median = route->tally.lowest_gbps};
    if (route->row.status != STATUS_OK || route->tally.rate_count < 2)
        return;
    judge_row(criteria, route, &lowest);
    if (lowest.status == STATUS_SLOW)
        result_warn(&route->row, "in its slowest pass, %s", lowest.reason);
}

/* Every standard is by the GPU's clock. A row with no culprit blames no part. */
static void set_aside_if_untimed(struct checked_route *route)
{
    if (!route->has_row || !result_has_only_host_rate(&route->row))
        return;
    route->row.status = STATUS_UNAVAILABLE;
    route->row.culprit = (struct culprit){.gpu = NO_GPU};
    TEXT_FORMAT(route->row.reason, "rates were not judged where the GPU's clock is unusable");
}

/* Nothing published says that one GPU's engines are equally fast, so this is no fault. */
static void warn_of_slower_engine(const struct checkup *checkup, struct checked_route *route)
{
    double best_gbps = 0;
    for (const struct checked_route *other = checkup->routes;
         other < checkup->routes + checkup->route_count; other++)
        if (has_rate(other) && routes_are_same(&other->resolved, &route->resolved))
            best_gbps = fmax(best_gbps, other->row.device_gbps.median);
    if (checked_route_is(route, STATUS_OK) &&
        route->row.device_gbps.median < (1 - checkup->criteria.sibling_tolerance) * best_gbps)
        result_warn(&route->row, "it gives %s GB/s, where another engine of this GPU gives %s GB/s",
                    format_amount(route->row.device_gbps.median).text,
                    format_amount(best_gbps).text);
}

void judge_routes(struct checkup *checkup)
{
    for (size_t i = 0; i < checkup->route_count; i++)
        set_aside_if_untimed(&checkup->routes[i]);
    double *rates = NEW_ARRAY(double, checkup->route_count);
    for (size_t i = 0; i < checkup->route_count; i++) {
        struct checked_route *route = &checkup->routes[i];
        bool is_any_xgmi_engine = !machine_can_pin_engines(checkup->machine) &&
                                  route->resolved.link_class == LINK_CLASS_XGMI &&
                                  route->resolved.executor->xgmi_engine_count > 0;
        route->engine_allowance = is_any_xgmi_engine ? ALLOWANCE_FOR_ANY_ENGINE : 0;
        route->floor_gbps = floor_for(&checkup->criteria, &route->row).gbps;
        route->sibling_gbps = sibling_gbps(checkup, route, rates);
        route->baseline_gbps = baseline_gbps(&checkup->criteria.baseline, route);
        if (!has_rate(route))
            continue;
        judge_row(&checkup->criteria, route, &route->row);
        warn_of_slow_pass(&checkup->criteria, route);
        if (route->resolved.link_class == LINK_CLASS_LOCAL)
            warn_of_slower_engine(checkup, route);
    }
    free(rates);
}
