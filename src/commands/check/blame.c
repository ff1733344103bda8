#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "commands/check/check.h"

/* Without a control, another engine must be this much faster to clear the link. */
#define CLEARLY_FASTER 1.04
/* The most that it may be down to luck that another engine gave no wrong copy. */
#define MOST_CHANCE_OF_LUCK 0.01

bool blame_needs_retest(const struct checked_route *route)
{
    return checked_route_is(route, STATUS_SLOW) ||
           (checked_route_is(route, STATUS_CORRUPT) && route->row.culprit.step == STEP_COPY);
}

bool blame_other_engine(const struct checkup *checkup, const struct checked_route *route,
                        uint32_t *engine)
{
    const struct node *gpu = route->resolved.executor;
    if (route->row.settings.engine_count != 1)
        return false;
    for (*engine = 0; *engine < node_engine_count(gpu); ++*engine)
        if (*engine != route->row.settings.engines[0] &&
            !(checkup->staging[gpu->visible_index].engines >> *engine & 1) &&
            !engine_needs_opt_in(&route->resolved, *engine) &&
            !engine_warning(&route->resolved, *engine, SUBMITTED_BY_HOST))
            return true;
    return false;
}

const struct checked_route *blame_control(const struct checkup *checkup,
                                          const struct checked_route *route)
{
    for (size_t i = 0; i < checkup->route_count; i++) {
        const struct checked_route *other = &checkup->routes[i];
        if (checked_route_is(other, STATUS_OK) && routes_are_siblings(route, other) &&
            other->resolved.executor != route->resolved.executor &&
            strcmp(other->row.rule, route->row.rule) == 0)
            return other;
    }
    return NULL;
}

static double gbps_of(const struct result *row)
{
    return row && result_has_rate(row) ? row->device_gbps.median : 0;
}

static void blame_slow(struct checked_route *route, struct retest suspect, struct retest control)
{
    double own_gbps = gbps_of(&route->row);
    double other_gbps = gbps_of(suspect.other);
    if (other_gbps == 0)
        return;
    TEXT_FORMAT(route->evidence, "on engine %u it gives %.1f", suspect.other->settings.engines[0],
                other_gbps);
    bool recovers = other_gbps > CLEARLY_FASTER * own_gbps;
    if (!recovers && gbps_of(control.own) > own_gbps && gbps_of(control.other) > 0) {
        /* Another engine may be slower even when healthy. The link is cleared if, on that engine,
         * the route makes up most of its loss against the control. */
        recovers =
            other_gbps / gbps_of(control.other) > (1 + own_gbps / gbps_of(control.own)) / 2 &&
            own_gbps * CLEARLY_FASTER < gbps_of(control.own);
        TEXT_APPEND(route->evidence, ", where the healthy %s gives %.1f on engine %u",
                    control.other->route, gbps_of(control.other),
                    control.other->settings.engines[0]);
    }
    route->blamed = recovers ? PART_ENGINE : PART_LINK;
}

static void blame_corrupt(struct checked_route *route, struct retest suspect)
{
    uint64_t wrong_count = route->tally.wrong_count + (suspect.own ? suspect.own->wrong_count : 0);
    uint64_t checked_count =
        route->tally.checked_count + (suspect.own ? suspect.own->checked_count : 0);
    const struct result *other = suspect.other;
    if (!other || other->checked_count == 0 || checked_count == 0)
        return;
    TEXT_FORMAT(route->evidence,
                "%" PRIu64 " of %" PRIu64 " copies were wrong, and %" PRIu64 " of %" PRIu64
                " on engine %u",
                wrong_count, checked_count, other->wrong_count, other->checked_count,
                other->settings.engines[0]);
    double chance_of_luck =
        pow(1 - (double)wrong_count / (double)checked_count, (double)other->checked_count);
    if (other->wrong_count > 0)
        route->blamed = PART_LINK;
    else if (chance_of_luck <= MOST_CHANCE_OF_LUCK)
        route->blamed = PART_ENGINE;
    else
        TEXT_APPEND(route->evidence, ": too rare to tell the engine from the link");
}

void blame_route(const struct criteria *criteria, struct checked_route *route,
                 struct retest suspect, struct retest control)
{
    route->blamed = PART_ROUTE;
    if (route->row.status == STATUS_CORRUPT) {
        blame_corrupt(route, suspect);
        return;
    }
    if (gbps_of(suspect.own) == 0)
        return;
    double first_gbps = gbps_of(&route->row);
    struct result again = *suspect.own;
    again.samples = NULL;
    memcpy(again.pattern, route->row.pattern, sizeof again.pattern);
    judge_row(criteria, route, &again);
    route->row = again;
    if (again.status == STATUS_SLOW) {
        blame_slow(route, suspect, control);
        return;
    }
    route->blamed = PART_NONE;
    result_warn(&route->row, "it gave only %.1f GB/s at first, and passed when measured alone",
                first_gbps);
}

/* Whether every peer route out of the GPU, or into it, is blamed on its link, and not just one. */
static bool all_links_fail(const struct checkup *checkup, const struct node *gpu, bool is_outward,
                           enum status status)
{
    size_t peer_count = 0;
    bool host_fails = false;
    for (size_t i = 0; i < checkup->route_count; i++) {
        const struct checked_route *route = &checkup->routes[i];
        const struct resolved_route *resolved = &route->resolved;
        if ((is_outward ? resolved->source_gpu : resolved->destination_gpu) != gpu ||
            !route->has_row || route->row.status == STATUS_BUSY ||
            (status == STATUS_SLOW && !checked_route_has_standard(route)))
            continue;
        bool fails = route->blamed == PART_LINK && route->row.status == status;
        if (route_joins_gpus(resolved) && !fails)
            return false;
        peer_count += route_joins_gpus(resolved);
        host_fails |= !route_joins_gpus(resolved) && fails;
    }
    return peer_count + host_fails >= 2;
}

static struct fault fault_of(enum part part, enum status status, const struct node *gpu)
{
    struct fault fault = {.part = part, .status = status, .gpu = gpu, .name = "node"};
    if (gpu)
        TEXT_FORMAT(fault.name, "gpu%d", gpu->visible_index);
    return fault;
}

static struct fault engine_fault(enum status status, const struct node *gpu, uint32_t engine)
{
    struct fault fault = fault_of(PART_ENGINE, status, gpu);
    fault.has_engine = true;
    fault.engine = engine;
    TEXT_APPEND(fault.name, " engine %u", engine);
    return fault;
}

static struct fault path_fault(enum part part, const struct result *row)
{
    const struct resolved_route *route = &row->resolved;
    struct fault fault = fault_of(part, row->status, route->executor);
    if (route_joins_gpus(route))
        fault.peer =
            route->executor == route->source_gpu ? route->destination_gpu : route->source_gpu;
    TEXT_FORMAT(fault.name, "%s %s", PART_NAMES[part], row->route);
    fault.has_engine = part == PART_ROUTE && row->settings.engine_count == 1;
    fault.engine = row->settings.engines[0];
    if (fault.has_engine)
        TEXT_APPEND(fault.name, " on engine %u", fault.engine);
    return fault;
}

/* For a failure that is not measured again, the worker's own account must do. */
static struct fault fault_by_culprit(const struct checkup *checkup, const struct result *row)
{
    const struct culprit *culprit = &row->culprit;
    /* A failure of the whole request leaves the culprit at its first step. */
    if (culprit->step == STEP_ALLOCATE || culprit->gpu == NO_GPU)
        return row->was_skipped || row->status == STATUS_HUNG
                   ? path_fault(PART_ROUTE, row)
                   : fault_of(PART_NODE, row->status, NULL);
    const struct node *gpu = checkup->machine->gpus[culprit->gpu];
    if (culprit->has_engine && row->status != STATUS_UNAVAILABLE)
        return engine_fault(row->status, gpu, culprit->engine);
    return culprit->step == STEP_COPY ? path_fault(PART_ROUTE, row)
                                      : fault_of(PART_GPU, row->status, gpu);
}

static void add_row_fault(struct checkup *checkup, struct fault fault, const struct result *row,
                          const char *evidence)
{
    TEXT_FORMAT(fault.routes, "%s", row->route);
    if (fault.part == PART_ENGINE || fault.part == PART_GPU)
        TEXT_FORMAT(fault.message, "%s: ", row->route);
    TEXT_APPEND(fault.message, "%s%s%s", row->reason, evidence[0] ? "; " : "", evidence);
    checkup_add_fault(checkup, &fault);
}

static const struct node *gpu_behind_links(const struct checkup *checkup,
                                           const struct checked_route *route)
{
    const struct node *ends[] = {route->resolved.source_gpu, route->resolved.destination_gpu};
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        if (ends[i] && all_links_fail(checkup, ends[i], i == 0, route->row.status))
            return ends[i];
    /* A host route goes with the rest of its GPU's, whichever way it runs. */
    const struct node *gpu = route->resolved.executor;
    bool goes_with_gpu = !route_joins_gpus(&route->resolved) &&
                         (all_links_fail(checkup, gpu, true, route->row.status) ||
                          all_links_fail(checkup, gpu, false, route->row.status));
    return goes_with_gpu ? gpu : NULL;
}

static void add_route_fault(struct checkup *checkup, const struct checked_route *route)
{
    const struct result *row = &route->row;
    const struct node *gpu = route->blamed == PART_LINK ? gpu_behind_links(checkup, route) : NULL;
    char evidence[sizeof route->evidence + 64];
    TEXT_FORMAT(evidence, "%s%s", route->evidence, gpu ? "; its other links fail alike" : "");
    struct fault fault;
    if (gpu)
        fault = fault_of(PART_GPU, row->status, gpu);
    else if (route->blamed == PART_ENGINE)
        fault = engine_fault(row->status, route->resolved.executor, row->settings.engines[0]);
    else if (route->blamed == PART_LINK)
        fault = path_fault(PART_LINK, row);
    else if (blame_needs_retest(route))
        fault = path_fault(PART_ROUTE, row);
    else
        fault = fault_by_culprit(checkup, row);
    add_row_fault(checkup, fault, row, evidence);
}

static void add_staging_fault(struct checkup *checkup, const struct node *gpu)
{
    const struct staging_faults *staging = &checkup->staging[gpu->visible_index];
    bool is_one_engine = is_power_of_two(staging->engines);
    struct fault fault = is_one_engine ? engine_fault(STATUS_CORRUPT, gpu,
                                                      (uint32_t)__builtin_ctzll(staging->engines))
                                       : fault_of(PART_GPU, STATUS_CORRUPT, gpu);
    TEXT_FORMAT(fault.message, "%s", staging->first_reason);
    if (!is_one_engine && staging->engines)
        TEXT_APPEND(fault.message, "; engines %s fail alike, so it is the GPU or its host link",
                    engine_mask_text(staging->engines).text);
    checkup_add_fault(checkup, &fault);
}

void blame_parts(struct checkup *checkup)
{
    for (size_t i = 0; i < checkup->machine->gpu_count && i < GPU_LIMIT; i++)
        if (checkup->staging[i].count > 0)
            add_staging_fault(checkup, checkup->machine->gpus[i]);
    for (size_t i = 0; i < checkup->route_count; i++) {
        const struct checked_route *route = &checkup->routes[i];
        /* A GPU that someone else is using has its fault already. */
        if (route->has_row && route->row.status != STATUS_OK && route->blamed != PART_GPU &&
            !result_is_staging_fault(&route->row))
            add_route_fault(checkup, route);
    }
    /* A retest may itself hang or give wrong data, which must not be lost. */
    for (size_t i = 0; i < checkup->retests.count; i++) {
        const struct result *row = &checkup->retests.items[i];
        bool is_known = row->status == STATUS_CORRUPT &&
                        checked_route_is(checkup_find(checkup, &row->resolved), STATUS_CORRUPT);
        if (!is_known && status_is_broken(row->status))
            add_row_fault(checkup, fault_by_culprit(checkup, row), row,
                          "seen while measuring again");
    }
}
