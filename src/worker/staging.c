/*
 * Moving test data to and from GPU memory, through a coherent host buffer and the GPU's own
 * copies. That needs no large BAR, and no reasoning about the shaders' caches.
 */
#include "base/numbers.h"
#include "worker/worker.h"

struct lane_spec staging_lane_spec(const struct worker *worker, int gpu, int way)
{
    const struct staging_engines *engines = &worker->stagers[gpu].engines;
    return (struct lane_spec){.executor = gpu,
                              .link_class = LINK_CLASS_HOST,
                              .is_staging = true,
                              .has_engine = !engines->by_driver &&
                                            !worker->method->staging[way]->runs_on_runtime,
                              .engine = engines->engines[way]};
}

static bool open_lane(struct worker *worker, int gpu, int way, struct error *error)
{
    struct stager *stager = &worker->stagers[gpu];
    const struct method *method = worker->method->staging[way];
    struct lane_spec spec = staging_lane_spec(worker, gpu, way);
    if (stager->lanes[way] || method->open_lane(&spec, &stager->lanes[way], error))
        return true;
    if (error->kind != ERROR_BUSY || way != 0 || !spec.has_engine)
        return false;
    /* Staging is not what is measured, so another engine will do. */
    spec.engine = stager->engines.engines[1];
    stager->engines.engines[1] = stager->engines.engines[0];
    stager->engines.engines[0] = (uint8_t)spec.engine;
    if (!method->open_lane(&spec, &stager->lanes[0], error))
        return false;
    *error = (struct error){0};
    return true;
}

static bool allocate_buffer(struct worker *worker, int gpu, struct error *error)
{
    struct buffer *buffer = &worker->stagers[gpu].buffer;
    if (buffer->state)
        return true;
    struct buffer made = {.spec = {.gpu = NO_GPU,
                                   .numa_node = worker->config.gpus[gpu].numa_node,
                                   .executor = gpu,
                                   .bytes = worker->staging_bytes}};
    if (!worker->method->staging[0]->allocate(&made, error))
        return false;
    *buffer = made;
    return true;
}

static bool fail_step(struct worker *worker, struct region region, enum step step, int way)
{
    struct lane_spec spec = staging_lane_spec(worker, region.buffer->spec.gpu, way);
    error_prefix(&region.transfer->report->error, "%s gpu%d's memory",
                 step == STEP_FILL ? "filling" : "reading back", spec.executor);
    return worker_blame(worker, region.transfer, step, &spec);
}

/* Moves the region, which fits in the staging buffer, in the direction that the step implies. */
static bool move(struct worker *worker, struct region region, enum step step, int way)
{
    int gpu = region.buffer->spec.gpu;
    struct stager *stager = &worker->stagers[gpu];
    struct error *error = &region.transfer->report->error;
    bool is_fill = step == STEP_FILL;
    struct block block = {is_fill ? 0 : region.offset_bytes, is_fill ? region.offset_bytes : 0};
    struct submission submission = {.settings = &(const struct copy_settings){0},
                                    .source = is_fill ? &stager->buffer : region.buffer,
                                    .destination = is_fill ? region.buffer : &stager->buffer,
                                    .blocks = &block,
                                    .block_count = 1,
                                    .block_bytes = region.bytes,
                                    .is_bare = true};
    bool moved = open_lane(worker, gpu, way, error) &&
                 method_copy_and_wait(worker->method->staging[way], stager->lanes[way], &submission,
                                      worker->config.timeout_ns, error);
    worker_show_life(worker);
    return moved || fail_step(worker, region, step, way);
}

static uint8_t *staging_memory(struct worker *worker, struct region region)
{
    int gpu = region.buffer->spec.gpu;
    if (allocate_buffer(worker, gpu, &region.transfer->report->error))
        return (uint8_t *)worker->stagers[gpu].buffer.address;
    worker_blame(worker, region.transfer, STEP_ALLOCATE, NULL);
    return NULL;
}

bool staging_write(struct worker *worker, struct region region, struct content content)
{
    bool is_host = region.buffer->spec.gpu == NO_GPU;
    uint8_t *memory = is_host ? (uint8_t *)region.buffer->address : staging_memory(worker, region);
    if (!memory)
        return false;
    uint64_t step_bytes = is_host ? 256 * MIB : worker->staging_bytes;
    for (uint64_t done = 0; done < region.bytes; done += step_bytes) {
        struct region part = region;
        part.offset_bytes += done;
        part.bytes = min_u64(step_bytes, region.bytes - done);
        if (is_host || done == 0 || !content.is_poison)
            content_fill(memory + (is_host ? part.offset_bytes : 0), part.bytes,
                         content_after(content, done));
        if (!is_host && !move(worker, part, STEP_FILL, 0))
            return false;
        worker_show_life(worker);
    }
    return true;
}

bool staging_read(struct worker *worker, int way, uint8_t blank, struct region *region,
                  const uint8_t **memory)
{
    if (region->buffer->spec.gpu == NO_GPU) {
        region->bytes = min_u64(region->bytes, 256 * MIB);
        *memory = (const uint8_t *)region->buffer->address + region->offset_bytes;
        worker_show_life(worker);
        return true;
    }
    uint8_t *staging = staging_memory(worker, *region);
    if (!staging)
        return false;
    region->bytes = min_u64(region->bytes, worker->staging_bytes);
    /* Otherwise what the last fill left here could pass for a read-back that never happened. */
    uint64_t step_bytes = region->bytes > GUARD_BYTES ? GUARD_BYTES : 1;
    for (uint64_t at = 0; at < region->bytes; at += step_bytes)
        staging[at] = blank;
    *memory = staging;
    return move(worker, *region, STEP_READ_BACK, way);
}

void staging_close_streams(struct worker *worker)
{
    for (struct stager *stager = worker->stagers; stager < worker->stagers + GPU_LIMIT; stager++) {
        for (int way = 0; way < STAGING_WAY_COUNT; way++)
            if (worker->method->staging[way]->runs_on_runtime)
                worker_close_lane(worker, worker->method->staging[way], &stager->lanes[way],
                                  &(struct error){0});
        gpu_stream_close(&stager->kernel_stream);
    }
}

bool staging_release(struct worker *worker, struct error *error)
{
    bool closed = true;
    for (struct stager *stager = worker->stagers; stager < worker->stagers + GPU_LIMIT; stager++)
        for (int way = 0; way < STAGING_WAY_COUNT; way++)
            closed &=
                worker_close_lane(worker, worker->method->staging[way], &stager->lanes[way], error);
    if (worker->must_not_free)
        return false;
    for (struct stager *stager = worker->stagers; stager < worker->stagers + GPU_LIMIT; stager++) {
        if (stager->buffer.state)
            worker->method->staging[0]->release(&stager->buffer);
        gpu_free_host(stager->gpu, stager->verdict_address);
        gpu_stream_close(&stager->kernel_stream);
        *stager = (struct stager){0};
    }
    return closed;
}
