/* Copies beside a run of kernels that stands in for an application. */
#include "base/clock.h"
#include "base/numbers.h"
#include "gpu/launch.h"
#include "worker/worker.h"

void load_release(struct worker *worker)
{
    gpu_free(worker->load_stream.gpu, worker->load_scratch);
    gpu_stream_close(&worker->load_stream);
    worker->load_scratch = 0;
    worker->load_scratch_bytes = 0;
}

static bool prepare(struct worker *worker, const struct load *load, int executor,
                    struct error *error)
{
    uint64_t scratch_bytes = max_u64(load->scratch_bytes, KIB);
    if (worker->load_scratch_bytes >= scratch_bytes)
        return true;
    if (worker->info.no_kernels.kind != ERROR_NONE) {
        *error = worker->info.no_kernels;
        return false;
    }
    load_release(worker);
    struct gpu *gpu;
    if (!gpu_open(worker->config.vendor, error) ||
        !gpu_find(&worker->config.gpus[executor], &gpu, error) || !gpu_load_kernels(gpu, error) ||
        !gpu_stream_open(gpu, &worker->load_stream, error) ||
        !gpu_allocate(gpu, MEMORY_COARSE, scratch_bytes, &worker->load_scratch, error))
        return false;
    worker->load_scratch_bytes = scratch_bytes;
    return true;
}

/* Many short kernels, as a model's layers are, so that a copy kernel gets its turns between them.
 */
static bool launch_all(struct worker *worker, const struct load *load, struct error *error)
{
    struct gpu_stream *stream = &worker->load_stream;
    bool launched = gpu_stream_mark_start(stream, error);
    for (uint32_t i = 0; launched && i < load->launch_count; i++)
        launched = load->kind == LOAD_COMPUTE
                       ? gpu_launch_compute_load(stream, worker->load_scratch, load->group_count,
                                                 load->step_count, error)
                       : gpu_launch_memory_load(stream, worker->load_scratch, load->scratch_bytes,
                                                load->group_count, error);
    return launched && gpu_stream_mark_end(stream, error);
}

/*
 * Repeats the copy for as long as the kernels run, and leaves the mean in the sample. Each timed
 * copy has a slot of its own, so that it can be checked. Once only one slot is left, the copies
 * into it just keep the pressure on the kernels.
 */
static bool copy_until_load_ends(struct worker *worker, const struct copy_request *request,
                                 struct sample *sample, struct error *error)
{
    const struct load *load = &request->load;
    struct spin spin = {.timeout_ns = worker->config.timeout_ns};
    struct sample total = {0};
    unsigned timed_count = 0;
    uint32_t count = 0;
    for (bool ended = false; !ended; count++) {
        if (!load->is_alone &&
            !(timing_prepare(worker, request, (uint32_t)min_u64(count, request->count - 1)) &&
              timing_submit(worker, request, sample)))
            return false;
        if (count == 0 || count + 1 < request->count) {
            timed_count++;
            total.built_ns += sample->built_ns;
            total.posted_ns += sample->posted_ns;
            total.done_ns += sample->done_ns;
            total.device_end_ns += sample->device_end_ns - sample->device_start_ns;
        }
        if (sample->device_clock != DEVICE_CLOCK_PLAUSIBLE)
            total.device_clock = sample->device_clock;
        if (load->kind == LOAD_IDLE) {
            ended = count + 1 >= min_u64(load->copy_count, request->count - 1);
            continue;
        }
        bool in_time = spin_again(&spin);
        if (!gpu_stream_has_ended(&worker->load_stream, &ended, error))
            return false;
        if (!ended && !in_time)
            return FAIL(error, ERROR_HANG, "the load's kernels did not finish within %g s",
                        seconds_from_ns(worker->config.timeout_ns));
    }
    sample->built_ns = total.built_ns / timed_count;
    sample->posted_ns = total.posted_ns / timed_count;
    sample->done_ns = total.done_ns / timed_count;
    sample->device_clock = total.device_clock;
    sample->device_start_ns = 0;
    sample->device_end_ns = total.device_end_ns / timed_count;
    return true;
}

/* A load is given one transfer. */
bool load_submit(struct worker *worker, const struct copy_request *request, struct sample *samples)
{
    const struct load *load = &request->load;
    struct transfer *transfer = worker->transfers;
    struct error *error = &transfer->report->error;
    if (load->kind == LOAD_IDLE)
        return copy_until_load_ends(worker, request, samples, error);
    if (!prepare(worker, load, transfer->spec.source.executor, error))
        return worker_blame(worker, transfer, STEP_ALLOCATE, NULL);
    uint64_t launched_ns = clock_now_ns();
    if (launch_all(worker, load, error) && copy_until_load_ends(worker, request, samples, error) &&
        gpu_stream_times(&worker->load_stream, &worker->load_stream, &(double){0},
                         &samples->load_ns, error)) {
        timing_judge_clock(0, samples->load_ns, launched_ns, samples);
        return true;
    }
    /* Kernels may still be running on the scratch memory. */
    if (error->kind == ERROR_HANG ||
        !gpu_stream_finish(&worker->load_stream, worker->config.timeout_ns, &(struct error){0}))
        worker->must_not_free = true;
    return false;
}
