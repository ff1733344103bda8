#include "run/plan.h"

#include <string.h>

#include "base/array.h"

static bool plan_route(const struct machine *machine, struct route route,
                       struct planned_route *planned, struct error *error)
{
    *planned = (struct planned_route){0};
    if (!route_resolve(machine, route, &planned->resolved, error))
        return false;
    return !planned->resolved.executor || machine->vendor != VENDOR_AMD ||
           engine_choose(machine, &planned->resolved, (struct engine_wish){0}, &planned->automatic,
                         error);
}

bool plan_add_stage(struct plan *plan, const char *pattern, const struct listed_route *routes,
                    size_t route_count, struct stage **stage, struct error *error)
{
    if (!ARRAY_MAKE_ROOM(plan->stages, plan->stage_count, plan->stage_capacity))
        return FAIL_NO_MEMORY(error);
    struct stage *added = &plan->stages[plan->stage_count++];
    *added = (struct stage){.pattern = pattern,
                            .set = plan->set_count++,
                            .wave = 1,
                            .wave_count = 1,
                            .routes = calloc(route_count + 1, sizeof *added->routes)};
    if (!added->routes)
        return FAIL_NO_MEMORY(error);
    for (; added->route_count < route_count; added->route_count++)
        if (!plan_route(plan->machine, routes[added->route_count].route,
                        &added->routes[added->route_count], error))
            return false;
    *stage = added;
    return true;
}

bool engine_needs_opt_in(const struct resolved_route *route, uint32_t engine)
{
    bool is_xgmi = route->link_class == LINK_CLASS_XGMI || route->link_class == LINK_CLASS_PACKAGE;
    return is_xgmi && route->executor->xgmi_engine_count > 0 &&
           engine < route->executor->host_engine_count;
}

static void take_choice(struct trial_route *route, const struct engine_choice *choice)
{
    route->rule = choice->rule;
    route->settings.wants_xgmi_engine = choice->wants_xgmi_queue;
    if (choice->has_engine)
        route->settings.engines[route->settings.engine_count++] = (uint8_t)choice->engine;
}

static bool choose_engines(const struct machine *machine, const struct planned_route *planned,
                           const struct copy_style *style, struct trial_route *route,
                           struct error *error)
{
    const struct resolved_route *resolved = &planned->resolved;
    struct engine_choice choice = planned->automatic;
    if (style->by_driver &&
        !engine_choose(machine, resolved, (struct engine_wish){.kind = WISH_DRIVER}, &choice,
                       error))
        return false;
    if (style->engine_count == 0)
        take_choice(route, &choice);
    for (size_t i = 0; i < style->engine_count && route->rule != RULE_DRIVER; i++) {
        struct engine_wish wish = {style->is_tuned ? WISH_TUNED : WISH_PINNED, style->engines[i]};
        if (!engine_choose(machine, resolved, wish, &choice, error))
            return false;
        if (!style->allows_host_engines && engine_needs_opt_in(resolved, wish.engine))
            return FAIL(error, ERROR_INPUT,
                        "engine %u faces the host, and AMD's runtime refuses such engines on xGMI "
                        "routes like %s; --host-engines allows it",
                        wish.engine, route_name(resolved->route).text);
        take_choice(route, &choice);
    }
    return true;
}

_Static_assert((int)TUNING_ENGINE_LIMIT == (int)STRIPE_ENGINE_LIMIT,
               "the two lists are copied whole");

/* The file's queues and chunk were found for its engines, so other engines get neither. */
static struct copy_style with_tuning(const struct plan *plan, const struct stage *stage,
                                     const struct trial *trial, size_t route,
                                     struct copy_style style)
{
    enum traffic traffic;
    if (!traffic_from_name(stage->pattern, &traffic))
        traffic = TRAFFIC_SINGLE; /* as in check, whose concurrent routes share nothing */
    const struct tuned_settings *tuned =
        tuning_find(plan->tuning, &stage->routes[route].resolved, traffic,
                    shape_bytes(trial->shape), method_submitter(trial->method));
    if (tuned && method_has(trial->method, OWNS_QUEUES) && !style.by_driver &&
        style.engine_count == 0) {
        style.is_tuned = style.allows_host_engines = true;
        style.engine_count = (uint8_t)tuned->engine_count;
        memcpy(style.engines, tuned->engines, sizeof style.engines);
        style.queue_count = style.queue_count ? style.queue_count : tuned->queue_count;
        style.chunk_bytes = style.chunk_bytes ? style.chunk_bytes : tuned->chunk_bytes;
    }
    if (tuned && trial->method == METHOD_KERNEL) {
        struct kernel_shape *kernel = &style.kernel;
        kernel->group_count = kernel->group_count ? kernel->group_count : tuned->kernel_group_count;
        kernel->unroll = kernel->unroll ? kernel->unroll : tuned->kernel_unroll;
        for (enum kernel_access access = 0; access < ACCESS_COUNT && !kernel->access; access++)
            if (strcmp(tuned->kernel_access, KERNEL_ACCESS_NAMES[access]) == 0)
                kernel->access = access;
    }
    return style;
}

/*
 * Before 1.21, UCX emulates an operation between host and GPU memory with small messages unless its
 * local buffer is the GPU's. Its puts pass over rocm_ipc unless UCX_ROCM_IPC_MIN_ZCOPY is 0, and
 * its gets pass over cuda_ipc unless there is NVLink.
 */
static enum ucx_operation suitable_operation(const struct machine *machine,
                                             const struct resolved_route *resolved)
{
    bool needs_get =
        resolved->destination_gpu && (!resolved->source_gpu || machine->vendor == VENDOR_AMD);
    return resolved->route.pull || needs_get ? OPERATION_GET : OPERATION_PUT;
}

static void fit_ucx_to_rocm(const struct stage *stage, struct shape shape,
                            struct transfer_settings *settings)
{
    uint64_t operation_count = shape.block_count * max_u64(shape_row_count(shape), 1);
    ucx_style_fit_rocm(&settings->ucx, stage->route_count * settings->queue_count,
                       divide_up(operation_count, settings->queue_count));
}

bool trial_style_route(const struct plan *plan, const struct stage *stage, struct trial *trial,
                       size_t route, const struct copy_style *given, struct error *error)
{
    const struct copy_style style = with_tuning(plan, stage, trial, route, *given);
    struct trial_route *styled = &trial->routes[route];
    *styled =
        (struct trial_route){.settings = {.is_active = true,
                                          .queue_count = style.queue_count ? style.queue_count : 1,
                                          .chunk_bytes = style.chunk_bytes,
                                          .ucx = style.ucx,
                                          .kernel = style.kernel}};
    if (!style.has_ucx_operation)
        styled->settings.ucx.operation =
            suitable_operation(plan->machine, &stage->routes[route].resolved);
    if (trial->method == METHOD_UCX && plan->machine->vendor == VENDOR_AMD &&
        stage->routes[route].resolved.executor)
        fit_ucx_to_rocm(stage, trial->shape, &styled->settings);
    /* One packet serves both routes of a broadcast, so the first decides the engine. */
    const struct planned_route *planned = &stage->routes[stage->is_broadcast ? 0 : route];
    if (stage->routes[route].resolved.link_class == LINK_CLASS_NO_PATH) {
        styled->skip_reason = "no peer path";
        return true;
    }
    bool has_engines = method_has(trial->method, OWNS_QUEUES) &&
                       plan->machine->vendor == VENDOR_AMD && planned->resolved.executor;
    if (has_engines && !choose_engines(plan->machine, planned, &style, styled, error))
        return false;
    if (has_engines && method_submitter(trial->method) == SUBMITTED_BY_GPU)
        trial_route_suit_gpu_submitter(planned->resolved.executor, styled);
    return true;
}

bool stage_add_trial(const struct plan *plan, struct stage *stage, enum method_id method,
                     struct shape shape, const struct copy_style *style, struct trial **trial,
                     struct error *error)
{
    if (!ARRAY_MAKE_ROOM(stage->trials, stage->trial_count, stage->trial_capacity))
        return FAIL_NO_MEMORY(error);
    struct trial *added = &stage->trials[stage->trial_count];
    *added = (struct trial){.method = method,
                            .shape = shape,
                            .group = (uint32_t)stage->trial_count++,
                            .routes = calloc(stage->route_count, sizeof *added->routes)};
    if (!added->routes)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < stage->route_count; i++)
        if (!trial_style_route(plan, stage, added, i, style, error))
            return false;
    *trial = added;
    return true;
}

bool stage_uses_method(const struct stage *stage, enum method_id method)
{
    for (size_t i = 0; i < stage->trial_count; i++)
        if (stage->trials[i].method == method)
            return true;
    return false;
}

void stage_free(struct stage *stage)
{
    for (size_t i = 0; i < stage->trial_count; i++)
        free(stage->trials[i].routes);
    free(stage->trials);
    free(stage->routes);
    *stage = (struct stage){0};
}

void plan_free(struct plan *plan)
{
    for (size_t i = 0; i < plan->stage_count; i++)
        stage_free(&plan->stages[i]);
    free(plan->stages);
    *plan =
        (struct plan){.machine = plan->machine, .tuning = plan->tuning, .sampling = plan->sampling};
}
