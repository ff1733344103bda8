/* Filling and checking GPU memory in place, with kernels. */
#include "gpu/launch.h"
#include "worker/worker.h"

bool kernel_check_is_possible(const struct worker *worker, const struct buffer *buffer)
{
    bool has_runtime = worker->method->staging[0]->runs_on_runtime ||
                       (worker->config.needs_kernels && worker->info.no_kernels.kind == ERROR_NONE);
    struct gpu *gpu;
    struct error ignored;
    return has_runtime && buffer->spec.gpu != NO_GPU &&
           gpu_find(&worker->config.gpus[buffer->spec.gpu], &gpu, &ignored) &&
           gpu_load_kernels(gpu, &ignored);
}

static bool run_check(const struct worker *worker, struct stager *stager, uint64_t address,
                      uint64_t bytes, struct content content, uint64_t *wrong_after,
                      struct error *error)
{
    volatile uint64_t *verdict = (volatile uint64_t *)stager->verdict_address;
    *verdict = 0;
    if (!gpu_launch_check(&stager->kernel_stream, address, bytes, content, stager->verdict_address,
                          error) ||
        !gpu_stream_finish(&stager->kernel_stream, worker->config.timeout_ns, error))
        return false;
    *wrong_after = *verdict;
    return true;
}

/* A check that reports only faults would pass anything if it did not run, so it is first shown
 * memory that the host has filled: once as it is, and once with one bit changed. */
static bool prove_kernels(const struct worker *worker, struct stager *stager, struct error *error)
{
    enum {
        PROOF_ELEMENTS = 128,
        PROOF_BYTES = PROOF_ELEMENTS * KERNEL_ELEMENT_BYTES
    };
    uint64_t address = stager->verdict_address + KERNEL_ELEMENT_BYTES;
    struct content data = {.seed = address};
    uint64_t wrong_after[2];
    content_fill((void *)address, PROOF_BYTES, data);
    for (int changed = 0; changed < 2; changed++) {
        ((uint8_t *)address)[PROOF_BYTES - 1] ^= (uint8_t)changed;
        if (!run_check(worker, stager, address, PROOF_BYTES, data, &wrong_after[changed], error))
            return false;
    }
    if (wrong_after[0] != 0 || wrong_after[1] != PROOF_ELEMENTS)
        return FAIL(error, ERROR_CORRUPT, "the checking kernel on gpu%d fails its own proof",
                    stager->kernel_stream.gpu->model.visible_index);
    stager->has_proved_kernels = true;
    return true;
}

static struct stager *ready_stager(struct worker *worker, struct region region)
{
    const uint64_t page_bytes = 4096;
    struct stager *stager = &worker->stagers[region.buffer->spec.gpu];
    struct error *error = &region.transfer->report->error;
    bool ready = (stager->kernel_stream.gpu ||
                  (gpu_find(&worker->config.gpus[region.buffer->spec.gpu], &stager->gpu, error) &&
                   gpu_stream_open(stager->gpu, &stager->kernel_stream, error))) &&
                 (stager->verdict_address || gpu_allocate_host(stager->gpu, -1, page_bytes,
                                                               &stager->verdict_address, error)) &&
                 (stager->has_proved_kernels || prove_kernels(worker, stager, error));
    return ready ? stager : NULL;
}

static bool fail_kernel(struct worker *worker, struct region region, enum step step)
{
    /* Our queues can be destroyed after a hang, but the runtime's can't. */
    if (region.transfer->report->error.kind == ERROR_HANG)
        worker->must_not_free = true;
    return worker_blame(worker, region.transfer, step,
                        &(struct lane_spec){.executor = region.buffer->spec.gpu});
}

bool kernel_fill(struct worker *worker, struct region region, struct content content)
{
    struct stager *stager = ready_stager(worker, region);
    struct error *error = &region.transfer->report->error;
    return (stager &&
            gpu_launch_fill(&stager->kernel_stream, region.buffer->address + region.offset_bytes,
                            region.bytes, content, error) &&
            gpu_stream_finish(&stager->kernel_stream, worker->config.timeout_ns, error)) ||
           fail_kernel(worker, region, STEP_FILL);
}

bool kernel_check(struct worker *worker, struct region region, struct content content,
                  bool *is_right, uint64_t *wrong_offset_bytes)
{
    struct stager *stager = ready_stager(worker, region);
    uint64_t wrong_after = 0;
    if (!stager || !run_check(worker, stager, region.buffer->address + region.offset_bytes,
                              region.bytes, content, &wrong_after, &region.transfer->report->error))
        return fail_kernel(worker, region, STEP_KERNEL_READ);
    *is_right = wrong_after == 0;
    *wrong_offset_bytes = region.offset_bytes + (wrong_after - 1) * KERNEL_ELEMENT_BYTES;
    worker_show_life(worker);
    return true;
}

/* An NVIDIA GPU runs one process at a time, and a switch takes about 0.1 ms. After the receiver has
 * checked a copy, the next one would be charged for it. */
bool kernel_wake_gpus(struct worker *worker)
{
    for (size_t i = 0; worker->config.vendor == VENDOR_NVIDIA && i < worker->transfer_count; i++) {
        struct transfer *transfer = &worker->transfers[i];
        const struct buffer *own =
            transfer->spec.holds_source ? &transfer->source : &transfer->destination;
        if (transfer_is_active(transfer) && own->spec.gpu != NO_GPU &&
            worker->stagers[own->spec.gpu].has_proved_kernels &&
            !kernel_check(worker, (struct region){transfer, own, 0, 0}, POISON, &(bool){0},
                          &(uint64_t){0}))
            return false;
    }
    return true;
}
