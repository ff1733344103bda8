/* A transfer's row, before anything is measured. */
#include "base/text.h"
#include "run/budget.h"

static struct route_end route_end_of(const struct node *gpu, int numa_node)
{
    struct route_end end = {.numa_node = gpu ? -1 : numa_node};
    TEXT_FORMAT(end.pci, "%s", gpu ? gpu->pci : "");
    return end;
}

/* What a list of transfers says beyond the route. An end that is absent is at no place. */
static void note_placement(const struct placed_route *placed, struct result *result)
{
    const struct node *executor = result->resolved.executor;
    enum memory_kind gpu_memory = placed->source_memory <= MEMORY_UNCACHED
                                      ? placed->source_memory
                                      : placed->destination_memory;
    result->memory = gpu_memory <= MEMORY_UNCACHED ? gpu_memory : MEMORY_COARSE;
    result->line = placed->line;
    result->transfer = placed->number;
    result->destination_count = placed->destination_count;
    TEXT_FORMAT(result->source_memory, "%s", ALL_MEMORY_NAMES[placed->source_memory]);
    TEXT_FORMAT(result->destination_memory, "%s", ALL_MEMORY_NAMES[placed->destination_memory]);
    TEXT_FORMAT(result->executor, executor ? "gpu%d" : "host%d",
                executor ? executor->visible_index : result->settings.thread_numa_node);
    if (placed->source_memory == MEMORY_NONE)
        result->source = route_end_of(NULL, -1);
    if (placed->destination_memory == MEMORY_NONE)
        result->destination = route_end_of(NULL, -1);
}

void result_start(const struct plan *plan, const struct stage *stage, const struct trial *trial,
                  size_t route, struct result *result)
{
    const struct planned_route *planned = &stage->routes[route];
    const struct resolved_route *resolved = &planned->resolved;
    const struct planned_transfer *transfer = &trial->transfers[route];
    bool has_operation = method_has(transfer->method, COPIES_BETWEEN_PROCESSES);
    *result = (struct result){
        .method = transfer->method,
        .bytes = transfer->shape.block_bytes,
        .batch = transfer->shape.block_count,
        .row_bytes = transfer->shape.row_bytes,
        .pitch_bytes = transfer->shape.pitch_bytes,
        .source_shift_bytes = transfer->shape.source_shift_bytes,
        .destination_shift_bytes = transfer->shape.destination_shift_bytes,
        .source = route_end_of(resolved->source_gpu, resolved->source_numa_node),
        .destination = route_end_of(resolved->destination_gpu, resolved->destination_numa_node),
        .link_gbps = resolved->link ? (double)resolved->link->max_bandwidth_mbps / 1000 : 0,
        .is_pull = has_operation ? transfer->settings.ucx.operation == OPERATION_GET
                                 : resolved->executor && resolved->executor != resolved->source_gpu,
        .memory = plan->sampling.memory,
        .set = stage->set,
        .wave = stage->wave,
        .wave_count = stage->wave_count,
        .settings = transfer->settings,
        .path = "unknown",
        .fits_in_cache = transfer_fits_in_cache(stage, route),
        .status = transfer->skip_reason ? STATUS_UNAVAILABLE : STATUS_OK,
        .resolved = *resolved,
        .role = trial->role,
        .is_rerun = trial->is_rerun,
        .is_prelaunched = plan->sampling.is_prelaunched,
        .is_process_per_gpu = plan->sampling.has_process_per_gpu,
        .trial = (uint32_t)(trial - stage->trials),
        .was_skipped = transfer->skip_reason != NULL,
    };
    if (method_has(transfer->method, RUNS_ON_CPU))
        result->resolved.executor = NULL;
    if (planned->placed.line)
        note_placement(&planned->placed, result);
    TEXT_FORMAT(result->route, "%s", route_name(resolved->route).text);
    TEXT_FORMAT(result->method_name, "%s", METHOD_NAMES[transfer->method]);
    TEXT_FORMAT(result->link, "%s", link_class_name(resolved->link_class));
    TEXT_FORMAT(result->pattern, "%s", stage->pattern);
    TEXT_FORMAT(result->reason, "%s", transfer->skip_reason ? transfer->skip_reason : "");
    if (trial->load.kind == LOAD_COMPUTE || trial->load.kind == LOAD_MEMORY)
        TEXT_FORMAT(result->load, trial->load.kind == LOAD_COMPUTE ? "compute" : "memory");
    if (has_operation)
        TEXT_FORMAT(result->operation, "%s", OPERATION_NAMES[transfer->settings.ucx.operation]);
    if (transfer->rule == RULE_NONE &&
        !(method_has(transfer->method, OWNS_QUEUES) && plan->machine->vendor == VENDOR_AMD))
        return;
    TEXT_FORMAT(result->rule, "%s", engine_rule_name(transfer->rule));
    struct route_span span = stage_destinations_with(stage, route);
    if (planned->placed.line && span.end - span.first > 1 && !transfer->moved_reason[0])
        TEXT_FORMAT(result->rule_reason, "one engine serves all of the transfer's destinations");
    else if (transfer->moved_reason[0] || transfer->rule == planned->automatic.rule)
        TEXT_FORMAT(result->rule_reason, "%s",
                    transfer->moved_reason[0] ? transfer->moved_reason : planned->automatic.reason);
}
