#include "base/memory.h"
#include "commands/check/check.h"

struct fault gpu_fault(const struct node *gpu, enum status status)
{
    struct fault fault = {.part = PART_GPU, .status = status, .gpu = gpu};
    TEXT_FORMAT(fault.name, "gpu%d", gpu->visible_index);
    return fault;
}

struct fault path_fault(enum part part, const struct resolved_route *route, enum status status)
{
    struct fault fault = {.part = part, .status = status, .gpu = route->executor};
    if (route_joins_gpus(route))
        fault.peer =
            route->executor == route->source_gpu ? route->destination_gpu : route->source_gpu;
    TEXT_FORMAT(fault.name, "%s %s", PART_NAMES[part], route_name(route->route).text);
    return fault;
}

static void add_fault(struct checkup *checkup, struct fault fault,
                      const struct resolved_route *route, const char *message)
{
    TEXT_FORMAT(fault.routes, "%s", route_name(route->route).text);
    if (fault.part == PART_ENGINE || fault.part == PART_GPU)
        TEXT_FORMAT(fault.message, "%s: ", fault.routes);
    TEXT_APPEND(fault.message, "%s", message);
    checkup_add_fault(checkup, &fault);
}

void blame_route(struct checkup *checkup, const struct resolved_route *route, uint32_t engine,
                 enum status status, const char *message)
{
    struct fault fault = path_fault(PART_ROUTE, route, status);
    fault.has_engine = engine != UNKNOWN_ENGINE;
    fault.engine = engine;
    if (fault.has_engine)
        TEXT_APPEND(fault.name, " on engine %u", engine);
    add_fault(checkup, fault, route, message);
}

void blame_engine(struct checkup *checkup, const struct resolved_route *route, uint32_t engine,
                  enum status status, const char *message)
{
    struct fault fault = {.part = PART_ENGINE,
                          .status = status,
                          .gpu = route->executor,
                          .has_engine = true,
                          .engine = engine};
    TEXT_FORMAT(fault.name, "gpu%d engine %u", route->executor->visible_index, engine);
    if (engine == UNKNOWN_ENGINE)
        blame_route(checkup, route, engine, status, message);
    else
        add_fault(checkup, fault, route, message);
}

void blame_link(struct checkup *checkup, const struct resolved_route *route, enum status status,
                const char *message)
{
    struct bad_link *link =
        APPEND(checkup->bad_links, checkup->bad_link_count, checkup->bad_link_capacity);
    *link = (struct bad_link){.resolved = *route, .status = status};
    TEXT_FORMAT(link->message, "%s", message);
}

static bool is_bad_link(const struct checkup *checkup, const struct resolved_route *route,
                        enum status status)
{
    for (size_t i = 0; i < checkup->bad_link_count; i++)
        if (checkup->bad_links[i].status == status &&
            routes_are_same(&checkup->bad_links[i].resolved, route))
            return true;
    return false;
}

/* Two bad links may be a coincidence, so it takes three, or the GPU's own memory. */
static bool all_links_fail(const struct checkup *checkup, const struct node *gpu, bool is_outward,
                           enum status status)
{
    size_t peer_count = 0;
    bool host_fails = false;
    for (const struct checked_route *route = checkup->routes;
         route < checkup->routes + checkup->route_count; route++) {
        const struct resolved_route *ends = &route->resolved;
        if ((is_outward ? ends->source_gpu : ends->destination_gpu) != gpu ||
            ends->link_class == LINK_CLASS_LOCAL || !route->has_row || route->is_busy ||
            (status == STATUS_SLOW && !checked_route_has_standard(route)))
            continue;
        bool fails = is_bad_link(checkup, ends, status);
        if (route_joins_gpus(ends) && !fails)
            return false;
        peer_count += route_joins_gpus(ends);
        host_fails |= !route_joins_gpus(ends) && fails;
    }
    struct resolved_route local = local_route_of(checkup->machine, gpu);
    return peer_count + host_fails >= (is_bad_link(checkup, &local, status) ? 1U : 3U);
}

static const struct node *gpu_behind(const struct checkup *checkup, const struct bad_link *link)
{
    const struct resolved_route *route = &link->resolved;
    if (route->link_class == LINK_CLASS_LOCAL)
        return route->executor;
    /* A host route goes with the rest of its GPU's, whichever way it runs. */
    const struct node *source = route->source_gpu ? route->source_gpu : route->executor;
    const struct node *destination =
        route->destination_gpu ? route->destination_gpu : route->executor;
    if (all_links_fail(checkup, source, true, link->status))
        return source;
    return all_links_fail(checkup, destination, false, link->status) ? destination : NULL;
}

/* A hang is never tried again, so only one that came before any link was used names its engine. */
static void blame_by_culprit(struct checkup *checkup, const struct result *row, const char *message)
{
    const struct culprit *culprit = &row->culprit;
    uint32_t engine = culprit->has_engine ? culprit->engine : engine_of_row(row);
    /* A failure of the whole request leaves the culprit at its first step. */
    if (culprit->step == STEP_ALLOCATE || culprit->gpu == NO_GPU ||
        (row->status == STATUS_UNAVAILABLE && culprit->step != STEP_COPY)) {
        if (row->was_skipped || row->status == STATUS_HUNG)
            blame_route(checkup, &row->resolved, engine_of_row(row), row->status, message);
        else
            add_fault(checkup,
                      (struct fault){.part = PART_NODE, .status = row->status, .name = "node"},
                      &row->resolved, message);
        return;
    }
    struct resolved_route taken = row->resolved;
    if (step_is_preparation(culprit->step))
        route_resolve(checkup->machine, route_of_preparation(culprit), &taken, &(struct error){0});
    bool is_engines_own = culprit->has_engine &&
                          (row->status == STATUS_BUSY || strstr(row->reason, FIRST_FENCE_TEST));
    if (is_engines_own)
        blame_engine(checkup, taken.executor == row->resolved.executor ? &row->resolved : &taken,
                     engine, row->status, message);
    else if (culprit->step == STEP_COPY ||
             (row->status == STATUS_HUNG && culprit->step != STEP_KERNEL_READ))
        blame_route(checkup, &taken, culprit->has_engine ? engine : UNKNOWN_ENGINE, row->status,
                    message);
    else
        add_fault(checkup, gpu_fault(checkup->machine->gpus[culprit->gpu], row->status),
                  &row->resolved, message);
}

/* corruption_blame() has all wrong data but what only a kernel saw. */
static bool needs_own_fault(const struct result *row)
{
    return row->status == STATUS_CORRUPT ? row->culprit.step == STEP_KERNEL_READ
                                         : !result_has_rate(row);
}

void blame_parts(struct checkup *checkup)
{
    for (const struct bad_link *link = checkup->bad_links;
         link != checkup->bad_links + checkup->bad_link_count; link++) {
        const struct node *gpu = gpu_behind(checkup, link);
        bool has_company = gpu && link->resolved.link_class != LINK_CLASS_LOCAL;
        add_fault(checkup,
                  gpu ? gpu_fault(gpu, link->status)
                      : path_fault(PART_LINK, &link->resolved, link->status),
                  &link->resolved,
                  text_of("%s%s", link->message, has_company ? "; its other routes fail alike" : "")
                      .text);
    }
    for (const struct checked_route *route = checkup->routes;
         route != checkup->routes + checkup->route_count; route++) {
        const struct result *row = &route->row;
        if (checked_route_is(route, STATUS_SLOW) && !route->is_explained)
            blame_route(checkup, &route->resolved, engine_of_row(row), STATUS_SLOW, row->reason);
        else if (route->has_row && !route->is_busy && needs_own_fault(row))
            blame_by_culprit(checkup, row, row->reason);
    }
    FOR_EACH_ROW (row, &checkup->retests)
        if (status_is_broken(row->status) && needs_own_fault(row))
            blame_by_culprit(checkup, row,
                             text_of("%s; seen while measuring again", row->reason).text);
}
