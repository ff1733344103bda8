/* The buffers and lanes of a worker's transfers. */
#include <stdlib.h>

#include "base/numbers.h"
#include "base/placement.h"
#include "worker/worker.h"

static bool hold_buffer(struct worker *worker, struct transfer *transfer, struct buffer *buffer,
                        struct content content)
{
    /* The worker that copies it maps it on its own GPU. */
    if (worker->config.sharing != SHARING_NONE)
        buffer->spec.executor = (int)worker->config.home_gpu;
    if (!buffer->state && !worker->method->allocate(buffer, &transfer->report->error)) {
        buffer->state = NULL;
        return worker_blame(worker, transfer, STEP_ALLOCATE, NULL);
    }
    if (!verify_fill(worker, (struct region){transfer, buffer, 0, buffer->spec.bytes}, content))
        return false;
    if (buffer->spec.gpu == NO_GPU && buffer->spec.kind != MEMORY_NONE)
        transfer->report->host_numa_node = placement_node_of((void *)buffer->address);
    return true;
}

static void set_up(struct worker *worker, struct transfer *transfer)
{
    const struct transfer_spec *spec = &transfer->spec;
    if (spec->holds_source && !spec->is_further_destination && spec->source.kind != MEMORY_NONE &&
        !hold_buffer(worker, transfer, &transfer->source, transfer_payload(transfer, 0)))
        return;
    if (spec->holds_destination)
        hold_buffer(worker, transfer, &transfer->destination, transfer_background(transfer, 0));
}

/* Doorbells and polls cost more from the far socket. */
static void run_near_executors(const struct worker *worker)
{
    int numa_node = -1;
    for (size_t i = 0; i < worker->transfer_count; i++) {
        int executor = worker->config.sharing != SHARING_NONE
                           ? (int)worker->config.home_gpu
                           : worker->transfers[i].spec.source.executor;
        int near = executor == NO_GPU ? -1 : worker->config.gpus[executor].numa_node;
        numa_node = i == 0 || near == numa_node ? near : -1;
        if (numa_node < 0)
            break;
    }
    placement_run_near(numa_node);
}

/* Moves the buffers of a lone transfer to `next`, each to the other end, if they suit it. */
static void hand_buffers_on(struct worker *worker, struct transfer *next)
{
    struct transfer *held = worker->transfers;
    if (worker->transfer_count != 1 || worker->method->peer ||
        !transfer_spec_is_way_back(&held->spec, &next->spec))
        return;
    next->source = held->destination;
    next->destination = held->source;
    held->source.state = held->destination.state = NULL;
}

bool transfers_set_up(struct worker *worker, const struct setup_request *request,
                      const struct transfer_spec *specs, size_t count, struct error *error)
{
    struct transfer *transfers = calloc(count + 1, sizeof *transfers);
    struct transfer_report *reports = calloc(count + 1, sizeof *reports);
    uint64_t random_state = request->seed;
    uint64_t seed = 0;
    uint64_t largest_bytes = 0;
    bool has_room = (transfers && reports) || FAIL_NO_MEMORY(error);
    for (size_t i = 0; has_room && i < count; i++) {
        seed = specs[i].is_further_destination ? seed : random_next(&random_state);
        reports[i].host_numa_node = -1;
        transfers[i] = (struct transfer){
            .spec = specs[i],
            .source = {.spec = specs[i].source, .is_remote = !specs[i].holds_source},
            .destination = {.spec = specs[i].destination, .is_remote = !specs[i].holds_destination},
            .seed = seed,
            .report = &reports[i]};
        largest_bytes = max_u64(largest_bytes, specs[i].source.bytes);
    }
    if (has_room && count == 1)
        hand_buffers_on(worker, transfers);
    if (!has_room || !transfers_release(worker, error)) {
        free(transfers);
        free(reports);
        return false;
    }
    worker->transfers = transfers;
    worker->reports = reports;
    worker->transfer_count = count;

    worker->staging_bytes = min_u64(MAX_STAGING_BYTES, largest_bytes);
    for (size_t gpu = 0; gpu < GPU_LIMIT; gpu++)
        worker->stagers[gpu].engines = request->staging[gpu];
    run_near_executors(worker);
    for (size_t i = 0; i < count && !worker->has_hung; i++)
        if (!specs[i].is_left_out)
            set_up(worker, &worker->transfers[i]);
    return true;
}

bool worker_close_lane(struct worker *worker, const struct method *method, struct lane **lane,
                       struct error *error)
{
    struct lane *closing = *lane;
    *lane = NULL;
    if (!closing || method->close_lane(closing, error))
        return true;
    worker->must_not_free = true;
    return false;
}

static bool close_stripes(struct worker *worker, struct transfer *transfer, struct error *error)
{
    bool closed = true;
    for (uint32_t i = 0; i < transfer->stripe_count; i++)
        closed &= worker_close_lane(worker, worker->method, &transfer->stripes[i].lane, error);
    free(transfer->stripes);
    transfer->stripes = NULL;
    transfer->stripe_count = 0;
    return closed;
}

static struct lane_spec stripe_spec(const struct transfer *transfer, uint32_t stripe)
{
    const struct copy_settings *settings = &transfer->settings;
    return (struct lane_spec){
        .executor = transfer->spec.source.executor,
        .link_class = transfer->spec.link_class,
        .ucx = settings->ucx,
        .has_engine = settings->engine_count > 0,
        .wants_xgmi_engine = settings->wants_xgmi_engine,
        .engine = settings->engine_count ? settings->engines[stripe % settings->engine_count] : 0};
}

static uint32_t wanted_stripe_count(const struct transfer *transfer)
{
    bool takes_part =
        !transfer->spec.is_copied_elsewhere || transfer->settings.ucx.operation == OPERATION_SEND;
    bool copies =
        transfer_is_active(transfer) && takes_part && !transfer->spec.is_further_destination;
    return copies ? settings_lane_count(&transfer->settings) : 0;
}

static bool has_wanted_stripes(const struct transfer *transfer)
{
    bool same = transfer->stripe_count == wanted_stripe_count(transfer);
    for (uint32_t i = 0; same && i < transfer->stripe_count; i++) {
        struct lane_spec wanted = stripe_spec(transfer, i);
        const struct lane_spec *held = &transfer->stripes[i].spec;
        same = held->has_engine == wanted.has_engine && held->engine == wanted.engine &&
               held->ucx.operation == wanted.ucx.operation &&
               held->ucx.in_flight_count == wanted.ucx.in_flight_count;
    }
    return same;
}

static void open_stripes(struct worker *worker, struct transfer *transfer)
{
    struct error *error = &transfer->report->error;
    uint32_t count = wanted_stripe_count(transfer);
    if (count == 0 || transfer->stripe_count > 0)
        return;
    /* HIP gives a new stream the hardware queue with the fewest streams, busy or not. With the
     * untimed ones gone, no two timed ones share a queue while there are enough. */
    if (worker->method->runs_on_runtime)
        staging_close_streams(worker);
    transfer->stripes = calloc(count, sizeof *transfer->stripes);
    if (!transfer->stripes) {
        (void)FAIL_NO_MEMORY(error);
        return;
    }
    for (; transfer->stripe_count < count; transfer->stripe_count++) {
        struct stripe *stripe = &transfer->stripes[transfer->stripe_count];
        stripe->spec = stripe_spec(transfer, transfer->stripe_count);
        if (!worker->method->open_lane(&stripe->spec, &stripe->lane, error)) {
            worker_blame(worker, transfer, STEP_QUEUE, &stripe->spec);
            close_stripes(worker, transfer, &(struct error){0});
            return;
        }
        worker_show_life(worker);
    }
}

/* Everything unwanted is closed before anything is opened, because slots are scarce. */
void transfers_set_lanes(struct worker *worker, const struct copy_settings *settings)
{
    for (size_t i = 0; i < worker->transfer_count; i++) {
        struct transfer *transfer = &worker->transfers[i];
        transfer->settings = settings[i];
        if (!has_wanted_stripes(transfer) &&
            !close_stripes(worker, transfer, &transfer->report->error))
            worker_blame(worker, transfer, STEP_QUEUE, NULL);
    }
    for (size_t i = 0; i < worker->transfer_count && !worker->has_hung && !worker->must_not_free;
         i++)
        open_stripes(worker, &worker->transfers[i]);
}

bool transfers_release(struct worker *worker, struct error *error)
{
    bool closed = true;
    for (size_t i = 0; i < worker->transfer_count; i++) {
        closed &= close_stripes(worker, &worker->transfers[i], error);
        worker_show_life(worker);
    }
    if (!staging_release(worker, error) || !closed)
        return false;
    load_release(worker);
    for (size_t i = 0; i < worker->transfer_count; i++) {
        struct transfer *transfer = &worker->transfers[i];
        if (transfer->source.state)
            worker->method->release(&transfer->source);
        if (transfer->destination.state)
            worker->method->release(&transfer->destination);
        free(transfer->blocks);
    }
    free(worker->transfers);
    free(worker->reports);
    worker->transfers = NULL;
    worker->reports = NULL;
    worker->transfer_count = 0;
    return true;
}
