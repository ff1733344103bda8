/*
 * Whose fault a slow route is. Healthy engines differ on one link, so that another engine is faster
 * or slower does not settle it. The route's engine is also tried within its GPU, where no link has
 * a part, and the other engines are also tried on a healthy route.
 */
#include "commands/check/check.h"
#include "output/table_parts.h"

/* What an engine keeps of the best rate on a link, at the least, if it is sound. */
#define NOISE_SHARE 0.96 /* the one that is meant for the link */
#define POOL_SHARE 0.8   /* any other */

/* What other engines are taken to keep of the one that is wired to a link, where no route shows it.
 */
#define ASSUMED_OTHER_SHARE 0.85

struct best_engine {
    double gbps; /* 0 if none gave a rate */
    uint32_t engine;
    uint64_t tried_engines;
};

/* Tries `wanted_count` of the engines. With a `standard`, one that meets it ends the search. */
static struct best_engine find_best(struct run_context *run, const struct resolved_route *route,
                                    uint64_t engines, size_t wanted_count,
                                    const struct checked_route *standard)
{
    const struct checkup *checkup = run->state;
    struct best_engine best = {0};
    for (; engines && wanted_count > 0 && can_try_engines(checkup, route); engines &= engines - 1) {
        uint32_t engine = (uint32_t)__builtin_ctzll(engines);
        double gbps =
            engine_is_safe_on(route, engine) ? retest_once(run, route, engine, 0)->gbps : 0;
        wanted_count -= gbps > 0;
        best.tried_engines |= (uint64_t)(gbps > 0) << engine;
        if (gbps > best.gbps)
            best = (struct best_engine){gbps, engine, best.tried_engines};
        if (standard && judge_is_enough(&checkup->criteria, standard, gbps))
            break;
    }
    return best;
}

/* The engines that could stand in for the route's own. */
static uint64_t others_for(const struct checked_route *route)
{
    uint64_t engines = 0;
    for (uint32_t engine = 0; engine < node_engine_count(route->resolved.executor); engine++)
        engines |= (uint64_t)(engine != engine_of_row(&route->row) &&
                              engine_is_safe_on(&route->resolved, engine))
                   << engine;
    return engines;
}

static bool has_rule(const struct checked_route *route, enum engine_rule rule)
{
    return strcmp(route->row.rule, engine_rule_name(rule)) == 0;
}

static bool has_its_own_engine(const struct checked_route *route)
{
    return has_rule(route, RULE_RECOMMENDED) || has_rule(route, RULE_TUNED);
}

static bool is_on_wired_engine(const struct checked_route *route)
{
    const struct resolved_route *ends = &route->resolved;
    if (ends->link_class != LINK_CLASS_XGMI || engine_of_row(&route->row) == UNKNOWN_ENGINE)
        return false;
    const struct node *peer =
        ends->executor == ends->source_gpu ? ends->destination_gpu : ends->source_gpu;
    return has_its_own_engine(route) ||
           engine_mask_for_sockets(ends->executor, peer) >> engine_of_row(&route->row) & 1;
}

/* The share of its own engine's rate that the others reach on a healthy route of the same kind. */
static double share_of_others(struct run_context *run, const struct checked_route *route,
                              bool *is_measured)
{
    const struct checkup *checkup = run->state;
    for (const struct checked_route *control = checkup->routes;
         is_on_wired_engine(route) && control < checkup->routes + checkup->route_count; control++) {
        if (!checked_route_is(control, STATUS_OK) || !routes_are_siblings(route, control) ||
            control->resolved.executor == route->resolved.executor || !is_on_wired_engine(control))
            continue;
        double gbps =
            find_best(run, &control->resolved, others_for(control), OTHER_ENGINE_COUNT, NULL).gbps;
        *is_measured = gbps > 0;
        if (*is_measured)
            return fmin(1, gbps / control->row.device_gbps.median);
    }
    return is_on_wired_engine(route) ? ASSUMED_OTHER_SHARE : 1;
}

/* The engine's rate within its GPU as a share of the others' there; 1 if that can't be measured. */
static double share_within_gpu(struct run_context *run, const struct checked_route *route)
{
    struct resolved_route local = local_route_of(&run->machine, route->resolved.executor);
    uint32_t engine = engine_of_row(&route->row);
    double own_gbps =
        engine == UNKNOWN_ENGINE ? 0 : find_best(run, &local, UINT64_C(1) << engine, 1, NULL).gbps;
    double best_gbps =
        own_gbps > 0 ? find_best(run, &local, others_for(route), OTHER_ENGINE_COUNT, NULL).gbps : 0;
    return best_gbps > 0 ? own_gbps / best_gbps : 1;
}

/* Returns whether it is still slow. */
static bool measure_alone(struct run_context *run, struct checked_route *route)
{
    const struct checkup *checkup = run->state;
    const struct result *again =
        retest(run, &route->resolved,
               route->is_for_engine ? engine_of_row(&route->row) : UNKNOWN_ENGINE, 0);
    if (!again || again->device_gbps.median == 0)
        return false;
    struct result first = route->row;
    route->row = *again;
    memcpy(route->row.pattern, first.pattern, sizeof first.pattern);
    judge_row(&checkup->criteria, route, &route->row);
    if (route->row.status == STATUS_OK)
        result_warn(&route->row, "it gave only %s GB/s at first, and passed when measured alone",
                    format_amount(first.device_gbps.median).text);
    return route->row.status == STATUS_SLOW;
}

/* Some xGMI engines reach the host at a fraction of the rate, and the other way round. */
static bool is_on_engine_of_other_kind(const struct checked_route *route)
{
    return route->resolved.link_class != LINK_CLASS_LOCAL &&
           engine_of_row(&route->row) != UNKNOWN_ENGINE &&
           !engine_suits_link(&route->resolved, engine_of_row(&route->row));
}

static void examine_slow_route(struct run_context *run, struct checked_route *route)
{
    struct checkup *checkup = run->state;
    struct result *row = &route->row;
    if (!measure_alone(run, route) || row->settings.engine_count > 1 ||
        is_on_engine_of_other_kind(route))
        return;
    double own_gbps = row->device_gbps.median;
    struct best_engine best =
        find_best(run, &route->resolved, others_for(route),
                  has_its_own_engine(route) ? OTHER_ENGINE_COUNT : SIZE_MAX, route);
    bool has_control = false;
    double other_share = best.gbps > 0 ? share_of_others(run, route, &has_control) : 1;
    double local_share = best.gbps > 0 ? share_within_gpu(run, route) : 1;
    if (best.gbps == 0 || runner_has_stopped(run->runner))
        return;

    /* Within its GPU the engine must show at least half of the loss. */
    double standard_gbps = fmax(route->floor_gbps, fmax(route->sibling_gbps, route->baseline_gbps));
    bool is_slow_within_gpu = local_share < fmin(0.97, sqrt(own_gbps / standard_gbps));
    bool is_outrun = own_gbps < (has_its_own_engine(route) ? NOISE_SHARE : POOL_SHARE) * best.gbps;
    bool others_are_unharmed = has_control && has_its_own_engine(route) &&
                               own_gbps < NOISE_SHARE * best.gbps / other_share &&
                               judge_is_enough(&checkup->criteria, route, best.gbps / other_share);
    bool is_engine_slow = is_slow_within_gpu || is_outrun || others_are_unharmed;
    double link_gbps = fmax(is_engine_slow ? best.gbps / other_share : best.gbps,
                            is_slow_within_gpu ? own_gbps / local_share : own_gbps);
    bool is_link_slow = !judge_is_enough(&checkup->criteria, route, link_gbps);

    struct text message = text_of("%s; engine %u gives %s GB/s", row->reason, best.engine,
                                  format_amount(best.gbps).text);
    if (!is_power_of_two(best.tried_engines))
        TEXT_APPEND(message.text, ", the best of engines %s",
                    engine_mask_text(best.tried_engines).text);
    if (is_link_slow)
        blame_link(checkup, &route->resolved, STATUS_SLOW, message.text);
    if (is_slow_within_gpu && route->resolved.link_class != LINK_CLASS_LOCAL)
        TEXT_APPEND(message.text, "; within its GPU it is %.0f%% slower than other engines",
                    100 * (1 - local_share));
    if (is_engine_slow)
        blame_engine(checkup, &route->resolved, engine_of_row(row), STATUS_SLOW, message.text);
    route->is_explained = true;
    if (is_engine_slow || is_link_slow)
        return;
    row->status = STATUS_OK;
    row->reason[0] = '\0';
    result_warn(row,
                "it gives %s GB/s on an engine that suits this link less; the link is sound, "
                "since engine %u gives %s GB/s",
                format_amount(own_gbps).text, best.engine, format_amount(best.gbps).text);
}

/* A bad or full engine must not hide a bad link behind it. */
static void examine_link_alone(struct run_context *run, const struct checked_route *route)
{
    struct checkup *checkup = run->state;
    struct best_engine best =
        find_best(run, &route->resolved, others_for(route),
                  has_its_own_engine(route) ? OTHER_ENGINE_COUNT : SIZE_MAX, route);
    if (best.gbps == 0 || judge_is_enough(&checkup->criteria, route, best.gbps))
        return;
    struct result estimate = {.device_gbps.median =
                                  best.gbps / share_of_others(run, route, &(bool){0})};
    judge_row(&checkup->criteria, route, &estimate);
    if (estimate.status == STATUS_SLOW && !is_power_of_two(best.tried_engines) &&
        !runner_has_stopped(run->runner))
        blame_link(checkup, &route->resolved, STATUS_SLOW,
                   text_of("judged by engines %s, %s", engine_mask_text(best.tried_engines).text,
                           estimate.reason)
                       .text);
}

void slowness_examine(struct run_context *run)
{
    struct checkup *checkup = run->state;
    for (struct checked_route *route = checkup->routes;
         route != checkup->routes + checkup->route_count; route++) {
        bool is_stopped_by_engine = (checked_route_is(route, STATUS_BUSY) && !route->is_busy) ||
                                    checked_route_is(route, STATUS_CORRUPT);
        if (checked_route_is(route, STATUS_SLOW))
            examine_slow_route(run, route);
        else if (is_stopped_by_engine && !route->is_for_engine &&
                 !is_on_engine_of_other_kind(route))
            examine_link_alone(run, route);
    }
}
