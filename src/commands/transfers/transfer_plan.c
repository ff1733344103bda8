/* From a list of transfers to stages and trials. */
#include <inttypes.h>

#include "commands/transfers/transfer_list.h"

static const char *memory_obstacle(enum memory_kind kind, const struct resolved_route *route,
                                   enum method_id method)
{
    bool is_special_host = kind == MEMORY_NONCOHERENT || kind == MEMORY_HOST_UNCACHED;
    if (kind == MEMORY_PAGEABLE && !method_has(method, REACHES_PAGEABLE))
        return "it can't reach pageable host memory";
    if (kind == MEMORY_MANAGED && !method_has(method, REACHES_MANAGED))
        return "it can't reach managed memory";
    if (is_special_host && method_has(method, USES_NO_RUNTIME | COPIES_BETWEEN_PROCESSES))
        return "its host memory is always coherent and cached";
    if (kind == MEMORY_HOST_UNCACHED && !route->executor)
        return "uncached host memory needs a GPU in the transfer";
    return NULL;
}

static const char *destination_obstacle(const struct listed_transfer *first,
                                        const struct listed_transfer *entry, enum method_id method)
{
    const struct resolved_route *route = &entry->resolved;
    const struct placed_route *placed = &entry->placed;
    if (placed->source_memory == MEMORY_NONE && !method_has(method, FILLS_AND_READS))
        return "it needs a source";
    if (placed->destination_memory == MEMORY_NONE && !method_has(method, FILLS_AND_READS))
        return "it needs a destination";
    if (!route->executor && !method_has(method, NEEDS_NO_GPU))
        return "it needs a GPU, and the transfer names none";
    if (route->executor != first->resolved.executor && !method_has(method, RUNS_ON_CPU))
        return "it needs one GPU to copy to all the destinations, and the transfer names none";
    if (method_has(method, COPIES_FROM_AN_END) && route->executor != route->source_gpu &&
        route->executor != route->destination_gpu)
        return "the GPU that copies must hold the source or the destination";

    const char *obstacle = memory_obstacle(placed->source_memory, &first->resolved, method);
    return obstacle ? obstacle : memory_obstacle(placed->destination_memory, route, method);
}

const char *transfer_obstacle(const struct listed_transfer *first, enum method_id method)
{
    const char *obstacle = NULL;
    for (size_t i = 0; !obstacle && i < first->destination_count; i++)
        obstacle = destination_obstacle(first, first + i, method);
    if (!obstacle && first->destination_count > 1 &&
        !method_has(method, TAKES_SEVERAL_DESTINATIONS))
        return "it takes only one destination";
    return obstacle;
}

/* An engine holds for any method that takes one. A width means something only to the list's own. */
static struct copy_settings style_for(const struct listed_transfer *first, enum method_id method,
                                      struct copy_settings style)
{
    if (first->has_engine) {
        style.by_driver = false;
        style.engine_count = 1;
        style.engines[0] = first->engine;
    }
    /* The kernel that fills, reads or writes several destinations has only one form. */
    if (first->destination_count > 1 || first->placed.source_memory == MEMORY_NONE ||
        first->placed.destination_memory == MEMORY_NONE)
        style.kernel = (struct kernel_shape){.group_count = style.kernel.group_count};
    if (method != first->method)
        return style;
    style.asks_for_engine = first->asks_for_engine;
    style.thread_count = first->thread_count;
    style.piece_count = first->piece_count;
    if (first->group_count)
        style.kernel.group_count = first->group_count;
    return style;
}

/* A `rerun` of METHOD_COUNT keeps the list's methods. */
static bool add_trial(const struct transfer_set *set, const struct sweep *sweep, uint64_t bytes,
                      enum method_id rerun, struct plan *plan, struct error *error)
{
    struct stage *stage = &plan->stages[plan->stage_count - 1];
    struct trial *trial = stage_add_trial(plan, stage, set->items->method,
                                          sweep_shape(sweep, bytes, 1), &(struct copy_settings){0});
    trial->is_rerun = rerun != METHOD_COUNT;
    if (trial->is_rerun)
        trial->group = trial[-1].group;
    const struct listed_transfer *first = set->items;
    for (size_t i = 0; i < set->count; i++) {
        first = set->items[i].destination_count > 0 ? &set->items[i] : first;
        struct planned_transfer *transfer = &trial->transfers[i];
        transfer->method = trial->is_rerun ? rerun : first->method;
        transfer->shape.block_bytes = first->bytes ? first->bytes : bytes;
        const char *obstacle = transfer_obstacle(first, transfer->method);
        struct copy_settings style = style_for(first, transfer->method, sweep->style);
        if (obstacle)
            *transfer = (struct planned_transfer){
                transfer->method, transfer->shape,
                .settings = {.is_active = true,
                             .queue_count = 1,
                             .thread_numa_node = transfer->settings.thread_numa_node},
                .skip_reason = obstacle};
        else
            trial_style_transfer(plan, stage, trial, i, &style);
        if (!error_is_none(&plan->error, error))
            return FAIL_WITHIN(error, "line %" PRIu32 ": '%s'", set->line, first->executor_word);
    }
    return true;
}

static bool add_stage(const struct transfer_set *set, const struct sweep *sweep,
                      uint32_t rerun_methods, struct plan *plan, struct error *error)
{
    struct stage *stage = plan_add_stage(plan, "transfers", NULL, set->count);
    uint32_t own_methods = 0;
    bool needs_sizes = false;
    for (size_t i = 0; i < set->count; i++) {
        plan_place_route(plan, &set->items[i].placed, &stage->routes[i]);
        stage->routes[i].is_further_destination = set->items[i].destination_count == 0;
        own_methods |= 1U << set->items[i].method;
        needs_sizes |= set->items[i].bytes == 0;
    }
    for (size_t size = 0; size < (needs_sizes ? sweep->size_count : 1); size++) {
        uint64_t bytes = sweep->sizes_bytes[size];
        if (needs_sizes && bytes % 4 != 0)
            return FAIL(error, ERROR_INPUT,
                        "line %" PRIu32
                        ": its size must be a multiple of 4 bytes, unlike the %" PRIu64
                        " of -b or -e",
                        set->line, bytes);
        if (!add_trial(set, sweep, bytes, METHOD_COUNT, plan, error))
            return false;
        FOR_EACH_METHOD (method)
            if (rerun_methods >> method & 1 && own_methods != 1U << method &&
                !add_trial(set, sweep, bytes, method, plan, error))
                return false;
    }
    return true;
}

bool transfer_list_plan(const struct transfer_list *list, const struct sweep *sweep,
                        uint32_t rerun_methods, struct plan *plan, struct error *error)
{
    for (size_t i = 0; i < list->set_count; i++)
        if (!add_stage(&list->sets[i], sweep, rerun_methods, plan, error))
            return false;
    return true;
}
