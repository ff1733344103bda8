#include <stdlib.h>

#include "base/memory.h"
#include "commands/check/check.h"
#include "route/link_kind.h"

bool engine_is_safe_on(const struct resolved_route *route, uint32_t engine)
{
    return !engine_needs_opt_in(route, engine) && !engine_warning(route, engine, SUBMITTED_BY_HOST);
}

struct resolved_route local_route_of(const struct machine *machine, const struct node *gpu)
{
    const struct place place = {PLACE_GPU, (uint32_t)gpu->visible_index};
    struct resolved_route local = {0};
    route_resolve(machine, (struct route){place, place, false}, &local, &(struct error){0});
    return local;
}

static struct copy_settings style_of(const struct run_context *run, uint32_t engine)
{
    struct copy_settings style = run->sweep.style;
    if (engine != UNKNOWN_ENGINE) {
        style.by_driver = false;
        style.engine_count = 1;
        style.engines[0] = (uint8_t)engine;
    }
    return style;
}

/* Its row says what would be copied, and on which engine. */
static bool add_checked_route(const struct run_context *run, const struct resolved_route *resolved,
                              uint32_t engine, struct error *error)
{
    struct checkup *checkup = run->state;
    struct checked_route *route =
        APPEND(checkup->routes, checkup->route_count, checkup->route_capacity);
    *route =
        (struct checked_route){.resolved = *resolved, .is_for_engine = engine != UNKNOWN_ENGINE};
    TEXT_FORMAT(route->link_kind, "%s", link_kind_of(checkup->machine, resolved).text);
    struct plan plan = {
        .machine = checkup->machine, .tuning = run->tuning, .sampling = run->sweep.sampling};
    struct copy_settings style = style_of(run, engine);
    struct stage *stage =
        plan_add_stage(&plan, "check", &(struct listed_route){resolved->route, 0}, 1);
    struct trial *trial = stage_add_trial(
        &plan, stage, METHOD_SDMA, sweep_shape(&run->sweep, run->sweep.sizes_bytes[0], 1), &style);
    result_start(&plan, stage, trial, 0, &route->row);
    bool is_planned = error_is_none(&plan.error, error);
    plan_free(&plan);
    return is_planned;
}

static bool add_route(const struct run_context *run, struct route route, struct error *error)
{
    struct checkup *checkup = run->state;
    struct resolved_route resolved;
    if (!route_resolve(checkup->machine, route, &resolved, error))
        return false;
    if (!resolved.executor)
        return FAIL(error, ERROR_INPUT, "'check' needs a GPU at one end of %s",
                    route_name(route).text);
    if (!checkup->covers_node && checkup_find(checkup, &resolved))
        return FAIL(error, ERROR_INPUT, "--route %s is given twice", route_name(route).text);
    if (resolved.link_class != LINK_CLASS_NO_PATH || !checkup->covers_node)
        return add_checked_route(run, &resolved, UNKNOWN_ENGINE, error);
    checkup->pathless_count++;
    return true;
}

/* The visible partitions of the GPU's package: how many, and the GPU's place among them. */
static size_t count_partitions(const struct machine *machine, size_t gpu, size_t *place)
{
    size_t count = 0;
    for (size_t i = 0; i < machine->gpu_count; i++) {
        if (i == gpu)
            *place = count;
        count += machine->gpus[i]->package == machine->gpus[gpu]->package;
    }
    return count;
}

/*
 * Partitions share their package's links, so 64 of them have 56 links and not 4032. One pair of
 * partitions stands for each link, and within a package each copies to the next.
 */
static bool stands_for_a_link(const struct machine *machine, size_t from, size_t to)
{
    const struct node *source = machine->gpus[from];
    const struct node *destination = machine->gpus[to];
    if (source->partition_count <= 1 && destination->partition_count <= 1)
        return true;
    size_t from_place = 0;
    size_t to_place = 0;
    size_t from_count = count_partitions(machine, from, &from_place);
    size_t to_count = count_partitions(machine, to, &to_place);
    if (source->package == destination->package)
        return to_place == (from_place + 1) % from_count;
    return from_place == destination->package % from_count &&
           to_place == source->package % to_count;
}

static bool add_every_link(const struct run_context *run, struct error *error)
{
    const struct place host = {PLACE_NEAR_HOST, 0};
    uint32_t count = (uint32_t)run->machine.gpu_count;
    for (uint32_t i = 0; i < 2 * count; i++) {
        struct place gpu = {PLACE_GPU, i % count};
        if (!add_route(run, (struct route){i < count ? host : gpu, i < count ? gpu : host, false},
                       error))
            return false;
    }
    for (uint32_t from = 0; from < count; from++)
        for (uint32_t to = 0; to < count; to++)
            if (from != to && stands_for_a_link(&run->machine, from, to) &&
                !add_route(run,
                           (struct route){{PLACE_GPU, from}, {PLACE_GPU, to}, run->options->pull},
                           error))
                return false;
    for (uint32_t i = 0; i < count; i++)
        if (!add_route(run, local_route_of(&run->machine, run->machine.gpus[i]).route, error))
            return false;
    return true;
}

/* Every engine can copy within its GPU, and no link then has a part in the result. */
static bool add_every_engine(const struct run_context *run, struct checkup *checkup,
                             struct error *error)
{
    const struct machine *machine = checkup->machine;
    bool is_on_a_route[GPU_LIMIT] = {0};
    for (size_t i = 0; i < checkup->route_count; i++)
        for (size_t gpu = 0; gpu < min_u64(machine->gpu_count, GPU_LIMIT); gpu++)
            is_on_a_route[gpu] |= route_touches(&checkup->routes[i].resolved, machine->gpus[gpu]);
    for (uint32_t engine = 0; engine < MACHINE_MAX_ENGINES && machine_can_pin_engines(machine);
         engine++) {
        for (size_t gpu = 0; gpu < min_u64(machine->gpu_count, GPU_LIMIT); gpu++) {
            struct resolved_route local = local_route_of(machine, machine->gpus[gpu]);
            const struct checked_route *usual = checkup_find(checkup, &local);
            bool is_covered = usual && engine_of_row(&usual->row) == engine;
            if (is_on_a_route[gpu] && engine < node_engine_count(local.executor) && !is_covered &&
                engine_is_safe_on(&local, engine) && !add_checked_route(run, &local, engine, error))
                return false;
        }
    }
    return true;
}

bool schedule_choose_routes(const struct run_context *run, struct checkup *checkup,
                            struct error *error)
{
    const struct options *options = run->options;
    for (size_t i = 0; i < options->routes.count; i++) {
        struct route route = options->routes.items[i].route;
        route.pull = options->pull;
        if (!add_route(run, route, error))
            return false;
    }
    return (!checkup->covers_node || add_every_link(run, error)) &&
           (!options->all_engines || add_every_engine(run, checkup, error));
}

bool schedule_can_go_on(const struct checked_route *route)
{
    return !route->has_row || route->row.status == STATUS_OK ||
           (route->row.status == STATUS_CORRUPT && !step_is_preparation(route->row.culprit.step));
}

/* Bits for the packages and NUMA nodes in use. Numbers that fold together only cost time. */
struct claim {
    uint64_t packages;
    uint64_t numa_nodes;
};

static uint64_t numa_bit(int numa_node)
{
    return numa_node < 0 ? UINT64_MAX : UINT64_C(1) << numa_node % 64;
}

/* The topology does not show which GPUs share a PCIe switch, so all of a NUMA node's may. */
static struct claim claim_of(const struct resolved_route *route)
{
    bool crosses_host = route->link_class == LINK_CLASS_HOST ||
                        route->link_class == LINK_CLASS_FAR_HOST ||
                        route->link_class == LINK_CLASS_PCIE_PEER;
    const struct node *ends[] = {route->source_gpu, route->destination_gpu};
    const int numa_nodes[] = {route->source_numa_node, route->destination_numa_node};
    struct claim claim = {0};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        if (ends[i])
            claim.packages |= UINT64_C(1) << ends[i]->package % 64;
        if (crosses_host)
            claim.numa_nodes |= numa_bit(ends[i] ? ends[i]->numa_node : numa_nodes[i]);
    }
    return claim;
}

void schedule_add_stage(struct run_context *run, const char *pattern,
                        const struct listed_route *routes, const uint32_t *engines, size_t count,
                        struct shape shape)
{
    struct stage *stage = plan_add_stage(&run->plan, pattern, routes, count);
    struct trial *trial =
        stage_add_trial(&run->plan, stage, METHOD_SDMA, shape, &(struct copy_settings){0});
    for (size_t i = 0; i < count; i++) {
        struct copy_settings style = style_of(run, engines[i]);
        trial_style_transfer(&run->plan, stage, trial, i, &style);
    }
}

void schedule_add_stages(struct run_context *run, const struct checkup *checkup,
                         const char *pattern, struct shape shape)
{
    bool *is_placed = NEW_ARRAY(bool, checkup->route_count);
    struct listed_route *routes = NEW_ARRAY(struct listed_route, checkup->route_count);
    uint32_t *engines = NEW_ARRAY(uint32_t, checkup->route_count);
    for (;;) {
        struct claim taken = {0};
        size_t count = 0;
        for (size_t i = 0; i < checkup->route_count; i++) {
            const struct checked_route *route = &checkup->routes[i];
            struct claim claim = claim_of(&route->resolved);
            if (is_placed[i] || !schedule_can_go_on(route) || claim.packages & taken.packages ||
                claim.numa_nodes & taken.numa_nodes)
                continue;
            is_placed[i] = true;
            taken.packages |= claim.packages;
            taken.numa_nodes |= claim.numa_nodes;
            engines[count] = route->is_for_engine ? engine_of_row(&route->row) : UNKNOWN_ENGINE;
            routes[count++].route = route->resolved.route;
        }
        if (count == 0)
            break;
        schedule_add_stage(run, pattern, routes, engines, count, shape);
    }
    free(is_placed);
    free(routes);
    free(engines);
}
