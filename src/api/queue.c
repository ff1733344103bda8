/* Opening and closing queues, and handing them to kernels. */
#include "api/queue.h"

#include <stdlib.h>

#include "sdma/foreign.h"

static void note_ends(const struct resolved_route *route, sdmabench_queue *queue)
{
    const struct node *peer =
        route->executor == route->source_gpu ? route->destination_gpu : route->source_gpu;
    queue->peer = peer ? peer->gpu_id : SDMA_OWNER_HOST;
    queue->is_peer_hidden = peer && peer->visible_index < 0;
    queue->route_name = route_name(route->route);
}

static bool create(const sdmabench_route *route, sdmabench_queue *queue, struct error *error)
{
    const struct machine *machine = &route->topology->machine;
    struct sdma_queue_config config = route->config;
    config.has_engine = route->choice.has_engine;
    config.engine = route->choice.engine;
    config.wants_xgmi_engine = route->choice.wants_xgmi_queue;
    queue->submitter = route->submitter;
    queue->round = 1;
    note_ends(&route->resolved, queue);
    if (!connection_find_gpu(machine, route->resolved.executor, &queue->gpu, error))
        return false;
    /* The driver refuses ROCr's RUNTIME_ENABLE once the process has a queue. */
    if (!route->is_without_hip && rocr_state() == ROCR_LOADED)
        return FAIL(error, ERROR_INPUT,
                    "HIP is loaded but has not started, and would find no GPU once a queue exists: "
                    "call hipInit first, or set SDMABENCH_WITHOUT_HIP");
    if (!(queue->gpu.format.traits & PACKETS_ARE_COMPARED) && !config.allow_experimental)
        return FAIL(error, ERROR_UNAVAILABLE,
                    "no test has compared our packets for %s with AMD's own; "
                    "SDMABENCH_ALLOW_EXPERIMENTAL sends them anyway",
                    queue->gpu.model.gfx);
    if (queue->submitter == SUBMITTED_BY_GPU)
        return device_queue_create(&queue->gpu, config, &queue->device, error);
    if (!sdma_queue_create(&queue->gpu, config, &queue->host, error))
        return false;
    queue->fence_origin = queue->host.last_fence;
    return true;
}

sdmabench_status sdmabench_queue_open(const sdmabench_route *route, sdmabench_queue **queue)
{
    if (queue)
        *queue = NULL;
    if (!API_REQUIRE(route && queue))
        return api_status(false);
    sdmabench_queue *made = calloc(1, sizeof *made);
    if (!made)
        return api_status(FAIL_NO_MEMORY(api_error()));
    if (create(route, made, api_error()))
        *queue = made;
    else
        free(made);
    return api_status(*queue != NULL);
}

bool queue_refuse_use(const sdmabench_queue *queue, enum submitter submitter)
{
    struct error *error = api_error();
    if (!connection_check_process(error))
        return false;
    if (queue->submitter != submitter)
        return FAIL(error, ERROR_INPUT, "the queue's route %s SDMABENCH_ROUTE_RUNG_BY_GPU, so %s",
                    submitter == SUBMITTED_BY_GPU ? "lacks" : "has",
                    submitter == SUBMITTED_BY_GPU ? "kernels can't submit"
                                                  : "only kernels can submit");
    return FAIL(error, ERROR_HANG, "%s has hung, and its queue can only be closed",
                queue->host.name);
}

const char *sdmabench_queue_warning(const sdmabench_queue *queue)
{
    return queue && queue->warning[0] ? queue->warning : NULL;
}

void queue_release_awaits(sdmabench_queue *queue)
{
    if (queue->submitter == SUBMITTED_BY_GPU)
        device_queue_release_awaits(&queue->device);
    else
        sdma_queue_release_awaits(&queue->host, queue->host.config.timeout_ns);
}

static bool drain(sdmabench_queue *queue, struct error *error)
{
    bool is_device = queue->submitter == SUBMITTED_BY_GPU;
    if (!is_device && sdmabench_queue_submit(queue) != SDMABENCH_OK)
        return false; /* it has hung, and destroying it releases what is left */
    if (queue->has_awaits)
        queue_release_awaits(queue);
    return is_device ? device_queue_drain(&queue->device, error)
                     : sdma_queue_finish(&queue->host, error);
}

static bool check_nothing_forced(const struct sdma_queue *queue, struct error *error)
{
    return queue->forced_await_count == 0 ||
           FAIL(error, ERROR_HANG,
                "%s was still waiting for a flag, so closing set the flag, and the work behind it "
                "ran early",
                queue->name);
}

sdmabench_status sdmabench_queue_close(sdmabench_queue *queue)
{
    struct error *error = api_error();
    if (!queue)
        return SDMABENCH_OK;
    if (!connection_check_process(error))
        return api_status(false);
    bool is_device = queue->submitter == SUBMITTED_BY_GPU;
    await_guard_remove(queue);
    bool is_drained = drain(queue, error) &&
                      check_nothing_forced(is_device ? &queue->device.queue : &queue->host, error);
    holds_freeze_queue(queue);
    bool is_destroyed = is_device ? device_queue_destroy(&queue->device, error)
                                  : sdma_queue_destroy(&queue->host, error);
    holds_drop_queue(queue, is_destroyed);
    free(queue);
    return api_status(is_drained && is_destroyed);
}

sdmabench_status sdmabench_queue_export(sdmabench_queue *queue,
                                        struct sdmabench_device_queue *exported)
{
    if (!API_REQUIRE(queue && exported) || !queue_check_use(queue, SUBMITTED_BY_GPU))
        return api_status(false);
    *exported = queue->device.exported;
    return SDMABENCH_OK;
}

static struct hold *take_for_kernels(sdmabench_queue *queue, sdmabench_buffer *buffer)
{
    if (!queue_check_use(queue, SUBMITTED_BY_GPU))
        return NULL;
    queue->round++;
    return hold_take_placed(queue, buffer, api_error());
}

sdmabench_status sdmabench_queue_export_buffer(sdmabench_queue *queue, sdmabench_buffer *buffer,
                                               struct sdmabench_device_buffer *exported)
{
    struct hold *hold =
        API_REQUIRE(queue && buffer && exported) ? take_for_kernels(queue, buffer) : NULL;
    if (!hold || !device_queue_export_buffer(&queue->device, &buffer->view, exported, api_error()))
        return api_status(false);
    hold_renew(hold, NEVER);
    return SDMABENCH_OK;
}

sdmabench_status sdmabench_queue_export_words(sdmabench_queue *queue, sdmabench_buffer *buffer,
                                              unsigned uses,
                                              struct sdmabench_device_words *exported)
{
    struct hold *hold =
        API_REQUIRE(queue && buffer && exported) ? take_for_kernels(queue, buffer) : NULL;
    if (!hold ||
        !device_queue_export_words(&queue->device, &buffer->view, uses, exported, api_error()) ||
        (uses & SDMABENCH_FOR_AWAIT && !await_guard_add(queue, api_error())))
        return api_status(false);
    hold_renew(hold, NEVER);
    return SDMABENCH_OK;
}
