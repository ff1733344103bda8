#include "run/plan.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

static int index_of(const struct node *gpu)
{
    return gpu ? gpu->visible_index : NO_GPU;
}

static void note_refusal(struct plan *plan, const struct error *error)
{
    if (plan->error.kind == ERROR_NONE)
        plan->error = *error;
}

/* `leg` is the part of the route that decides the engine. */
static void finish_route(struct plan *plan, const struct resolved_route *leg,
                         struct planned_route *planned)
{
    const struct resolved_route *resolved = &planned->resolved;
    struct error error;
    if (resolved->executor && plan->machine->vendor == VENDOR_AMD &&
        !engine_choose(plan->machine, leg, (struct engine_wish){0}, &planned->automatic, &error))
        note_refusal(plan, &error);

    int executor = index_of(resolved->executor);
    planned->source = (struct buffer_spec){.gpu = index_of(resolved->source_gpu),
                                           .numa_node = resolved->source_numa_node,
                                           .executor = executor};
    planned->destination = (struct buffer_spec){.gpu = index_of(resolved->destination_gpu),
                                                .numa_node = resolved->destination_numa_node,
                                                .executor = executor};
}

static void plan_route(struct plan *plan, struct route route, struct planned_route *planned)
{
    struct error error;
    planned->resolved = (struct resolved_route){route, .link_class = LINK_CLASS_NO_PATH};
    if (!route_resolve(plan->machine, route, &planned->resolved, &error))
        note_refusal(plan, &error);
    finish_route(plan, &planned->resolved, planned);
}

void plan_place_route(struct plan *plan, const struct placed_route *placed,
                      struct planned_route *planned)
{
    struct resolved_route leg;
    struct error error;
    planned->placed = *placed;
    if (!route_resolve_on(plan->machine, placed->route, placed->executor, &planned->resolved, &leg,
                          &error)) {
        note_refusal(plan, &error);
        planned->resolved =
            (struct resolved_route){placed->route, .link_class = LINK_CLASS_NO_PATH};
    }
    finish_route(plan, &leg, planned);
}

struct route_span stage_destinations_with(const struct stage *stage, size_t route)
{
    struct route_span span = {route, route + 1};
    while (stage->routes[span.first].is_further_destination)
        span.first--;
    while (span.end < stage->route_count && stage->routes[span.end].is_further_destination)
        span.end++;
    return span;
}

struct stage *plan_add_stage(struct plan *plan, const char *pattern,
                             const struct listed_route *routes, size_t route_count)
{
    struct stage *stage = APPEND(plan->stages, plan->stage_count, plan->stage_capacity);
    *stage = (struct stage){.pattern = pattern,
                            .set = plan->set_count++,
                            .wave = 1,
                            .wave_count = 1,
                            .routes = NEW_ARRAY(struct planned_route, route_count),
                            .route_count = route_count};
    for (size_t i = 0; routes && i < route_count; i++)
        plan_route(plan, routes[i].route, &stage->routes[i]);
    return stage;
}

bool engine_needs_opt_in(const struct resolved_route *route, uint32_t engine)
{
    bool is_xgmi = route->link_class == LINK_CLASS_XGMI || route->link_class == LINK_CLASS_PACKAGE;
    return is_xgmi && route->executor->xgmi_engine_count > 0 &&
           engine < route->executor->host_engine_count;
}

static void take_choice(struct planned_transfer *route, const struct engine_choice *choice)
{
    route->rule = choice->rule;
    route->settings.wants_xgmi_engine = choice->wants_xgmi_queue;
    if (choice->has_engine)
        route->settings.engines[route->settings.engine_count++] = (uint8_t)choice->engine;
}

static bool choose_engines(const struct machine *machine, const struct planned_route *planned,
                           const struct copy_settings *style, struct planned_transfer *route,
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
static struct copy_settings with_tuning(const struct plan *plan, const struct stage *stage,
                                        const struct planned_transfer *transfer, size_t route,
                                        struct copy_settings style)
{
    enum traffic traffic;
    if (!traffic_from_name(stage->pattern, &traffic))
        traffic = TRAFFIC_SINGLE; /* as in check, whose concurrent routes share nothing */
    const struct tuned_settings *tuned = tuning_find(
        plan->tuning, &stage->routes[route].resolved, traffic, method_submitter(transfer->method),
        transfer->shape.block_bytes, transfer->shape.block_count);
    if (tuned && method_has(transfer->method, OWNS_QUEUES) && !style.by_driver &&
        style.engine_count == 0) {
        style.is_tuned = style.allows_host_engines = true;
        style.engine_count = (uint8_t)tuned->engine_count;
        memcpy(style.engines, tuned->engines, sizeof style.engines);
        style.queue_count = style.queue_count ? style.queue_count : tuned->queue_count;
        style.chunk_bytes = style.chunk_bytes ? style.chunk_bytes : tuned->chunk_bytes;
    }
    if (tuned && method_has(transfer->method, TAKES_KERNEL_SHAPE)) {
        struct kernel_shape *kernel = &style.kernel;
        kernel->group_count = kernel->group_count ? kernel->group_count : tuned->kernel_group_count;
        kernel->unroll = kernel->unroll ? kernel->unroll : tuned->kernel_unroll;
        for (enum kernel_access access = 0; access < ACCESS_COUNT && !kernel->access; access++)
            if (strcmp(tuned->kernel_access, KERNEL_ACCESS_NAMES[access]) == 0)
                kernel->access = access;
    }
    return style;
}

/* Moves the transfer off engines that are reported to hang when a kernel rings, or skips it. */
static void suit_gpu_submitter(const struct node *executor, struct planned_transfer *transfer)
{
    struct copy_settings *settings = &transfer->settings;
    const enum engine_rule rule = transfer->rule;
    if (!engine_suit_gpu_submitter(executor, &(struct engine_choice){.rule = rule},
                                   &(struct error){0}))
        transfer->skip_reason = "the driver might pick an odd engine, and those are "
                                "reported to hang when a kernel rings the doorbell";
    for (size_t i = 0; i < settings->engine_count; i++) {
        struct engine_choice choice = {
            .rule = rule, .has_engine = true, .engine = settings->engines[i]};
        engine_suit_gpu_submitter(executor, &choice, &(struct error){0});
        if (choice.engine == settings->engines[i])
            continue;
        settings->engines[i] = (uint8_t)choice.engine;
        transfer->rule = choice.rule;
        TEXT_FORMAT(transfer->moved_reason, "%s", choice.reason);
    }
}

/* One queue serves all of a submission's destinations. The first decides its engine, unless the
 * packets are plain ones and another destination needs an xGMI engine. */
static const struct planned_route *engine_decider(const struct stage *stage, size_t route,
                                                  bool is_broadcast)
{
    struct route_span span = stage_destinations_with(stage, route);
    for (size_t i = span.first; !is_broadcast && i < span.end; i++)
        if (engine_needs_opt_in(&stage->routes[i].resolved, 0))
            return &stage->routes[i];
    return &stage->routes[span.first];
}

/* The node that the list names, or else that of the route's host end or of its GPU. */
static int thread_numa_node(const struct planned_route *planned)
{
    const struct resolved_route *resolved = &planned->resolved;
    return planned->placed.executor.kind == PLACE_NUMA_HOST ? (int)planned->placed.executor.index
           : !resolved->source_gpu                          ? resolved->source_numa_node
           : !resolved->destination_gpu                     ? resolved->destination_numa_node
                                                            : resolved->source_gpu->numa_node;
}

void trial_style_transfer(struct plan *plan, const struct stage *stage, struct trial *trial,
                          size_t route, const struct copy_settings *given)
{
    struct planned_transfer *transfer = &trial->transfers[route];
    const struct resolved_route *resolved = &stage->routes[route].resolved;
    const struct copy_settings style = with_tuning(plan, stage, transfer, route, *given);
    const enum method_id method = transfer->method;
    const struct shape shape = transfer->shape;
    *transfer = (struct planned_transfer){
        .method = method,
        .shape = shape,
        .settings = {.is_active = true,
                     .queue_count = style.queue_count ? style.queue_count : 1,
                     .chunk_bytes = style.chunk_bytes,
                     .is_broadcast = style.is_broadcast,
                     .asks_for_engine = style.asks_for_engine,
                     .piece_count = style.piece_count,
                     .thread_count = style.thread_count,
                     .thread_numa_node = thread_numa_node(&stage->routes[route])}};
    struct copy_settings *settings = &transfer->settings;
    bool is_on_amd = plan->machine->vendor == VENDOR_AMD && resolved->executor;
    if (method_has(method, TAKES_KERNEL_SHAPE))
        settings->kernel = style.kernel;
    if (method_has(method, COPIES_BETWEEN_PROCESSES)) {
        settings->ucx = style.ucx;
        if (!style.has_ucx_operation)
            settings->ucx.operation = ucx_suitable_operation(plan->machine, resolved);
        if (is_on_amd)
            ucx_style_fit_rocm(&settings->ucx, stage->route_count * settings->queue_count,
                               divide_up(shape.block_count * max_u64(shape_row_count(shape), 1),
                                         settings->queue_count));
    }
    if (resolved->link_class == LINK_CLASS_NO_PATH)
        transfer->skip_reason = "no peer path";
    else if (plan->sampling.has_process_per_gpu && !method_has(method, SHARES_BUFFERS))
        transfer->skip_reason = "it does not run with --process-per-gpu";
    bool has_engines = method_has(method, OWNS_QUEUES) ||
                       (method_has(method, TAKES_ENGINES) && style.engine_count > 0);
    const struct planned_route *planned = engine_decider(stage, route, style.is_broadcast);
    if (transfer->skip_reason || !has_engines || !is_on_amd || !planned->resolved.executor)
        return;
    struct error error;
    if (!choose_engines(plan->machine, planned, &style, transfer, &error))
        note_refusal(plan, &error);
    else if (method_has(method, SUBMITS_FROM_GPU))
        suit_gpu_submitter(planned->resolved.executor, transfer);
}

struct trial *stage_add_trial(struct plan *plan, struct stage *stage, enum method_id method,
                              struct shape shape, const struct copy_settings *style)
{
    struct trial *trial = APPEND(stage->trials, stage->trial_count, stage->trial_capacity);
    *trial = (struct trial){.group = (uint32_t)stage->trial_count - 1,
                            .transfers = NEW_ARRAY(struct planned_transfer, stage->route_count)};
    for (size_t i = 0; i < stage->route_count; i++) {
        trial->transfers[i] = (struct planned_transfer){.method = method, .shape = shape};
        trial_style_transfer(plan, stage, trial, i, style);
    }
    return trial;
}

bool plan_gpus(const struct plan *plan, uint64_t *gpus, struct error *error)
{
    *gpus = 0;
    for (const struct stage *stage = plan->stages; stage != plan->stages + plan->stage_count;
         stage++) {
        for (size_t i = 0; i < stage->route_count; i++) {
            const struct planned_route *route = &stage->routes[i];
            const int used[] = {route->source.gpu, route->destination.gpu, route->source.executor};
            for (size_t j = 0; j < COUNT_OF(used); j++) {
                if (used[j] >= PEER_LIMIT)
                    return FAIL(error, ERROR_INPUT, "only gpu0 to gpu%d can have a process each",
                                PEER_LIMIT - 1);
                *gpus |= used[j] == NO_GPU ? 0 : UINT64_C(1) << used[j];
            }
        }
    }
    return true;
}

uint32_t stage_methods(const struct stage *stage, size_t route)
{
    uint32_t methods = 0;
    for (size_t i = 0; i < stage->trial_count; i++)
        methods |= 1U << stage->trials[i].transfers[route].method;
    return methods;
}

void plan_free(struct plan *plan)
{
    for (struct stage *stage = plan->stages; stage != plan->stages + plan->stage_count; stage++) {
        for (size_t i = 0; i < stage->trial_count; i++)
            free(stage->trials[i].transfers);
        free(stage->trials);
        free(stage->routes);
    }
    free(plan->stages);
    *plan =
        (struct plan){.machine = plan->machine, .tuning = plan->tuning, .sampling = plan->sampling};
}
