/* The kernels of the method sdma-gpu. They use the public device header as any program would. */
#include "gpu/kernels/submit_arguments.h"
#include "gpu/kernels/target.h"

enum {
    WAVE_THREADS = 64,
    GROUP_WAVES = KERNEL_GROUP_THREADS / WAVE_THREADS
};

INLINE GLOBAL struct submit_outcome *outcome_of(const struct submit_arguments *work)
{
    return (GLOBAL struct submit_outcome *)work->outcome;
}

INLINE int succeeds(const struct submit_arguments *work, sdmabench_device_status status)
{
    if (status != SDMABENCH_DEVICE_OK)
        outcome_of(work)->status = status;
    return status == SDMABENCH_DEVICE_OK;
}

INLINE int wait_for(const struct submit_arguments *work, uint32_t value)
{
    return succeeds(work, sdmabench_device_wait((const uint32_t *)work->signal.address, value,
                                                work->queue.timeout_ns));
}

INLINE int put_signal(const struct submit_arguments *work, sdmabench_device_buffer signal,
                      uint32_t value)
{
    return succeeds(work, sdmabench_device_put_signal(work->queue, work->destination,
                                                      work->destination_offset_bytes, work->source,
                                                      work->source_offset_bytes, work->block_bytes,
                                                      signal, 0, value));
}

/* All is stored only now, so that no store to the host lies within the span. */
INLINE void record_span(const struct submit_arguments *work, uint64_t start_ticks,
                        uint64_t end_ticks)
{
    volatile GLOBAL struct submit_outcome *outcome = outcome_of(work);
    outcome->is_done = 1;
    outcome->start_ticks = start_ticks;
    outcome->end_ticks = end_ticks;
}

KERNEL submit_one(struct submit_arguments work)
{
    if (THREAD_IN_GROUP != 0)
        return;
    uint64_t start_ticks = __builtin_amdgcn_s_memrealtime();
    if (put_signal(&work, work.signal, work.value) && wait_for(&work, work.value))
        record_span(&work, start_ticks, __builtin_amdgcn_s_memrealtime());
}

INLINE int put_block(const struct submit_arguments *work, uint64_t index)
{
    struct block block = {work->source_offset_bytes + index * work->pitch_bytes,
                          work->destination_offset_bytes + index * work->pitch_bytes};
    if (work->list)
        block = ((const GLOBAL struct block *)work->list)[index];
    return succeeds(work, sdmabench_device_put(work->queue, work->destination,
                                               block.destination_offset_bytes, work->source,
                                               block.source_offset_bytes, work->block_bytes));
}

/* The group's waves share the queue, and one signal follows all that they have put. */
KERNEL submit_blocks(struct submit_arguments work)
{
    uint64_t start_ticks = __builtin_amdgcn_s_memrealtime();
    __builtin_amdgcn_s_barrier();
    if (THREAD_IN_GROUP % WAVE_THREADS == 0)
        for (uint64_t i = THREAD_IN_GROUP / WAVE_THREADS; i < work.block_count; i += GROUP_WAVES)
            if (!put_block(&work, i))
                break;
    __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup");
    __builtin_amdgcn_s_barrier();
    if (THREAD_IN_GROUP == 0 &&
        succeeds(&work, sdmabench_device_signal(work.queue, work.signal, 0, work.value)) &&
        wait_for(&work, work.value))
        record_span(&work, start_ticks, __builtin_amdgcn_s_memrealtime());
}

/*
 * Runs on two GPUs at once, and each times one round trip from its own put. The returner first says
 * that it is running, so that no launch lies within a span. Then the server puts, the returner
 * answers, and the server answers that.
 */
KERNEL ping_pong(struct submit_arguments work)
{
    if (THREAD_IN_GROUP != 0)
        return;
    uint32_t first = work.value;
    uint32_t second = work.value + 1;
    if (!work.is_server &&
        !succeeds(&work, sdmabench_device_signal(work.queue, work.peer_signal, 0, first)))
        return;
    if (!wait_for(&work, first)) {
        outcome_of(&work)->was_alone = 1;
        return;
    }
    uint64_t start_ticks = __builtin_amdgcn_s_memrealtime();
    if (!put_signal(&work, work.peer_signal, work.is_server ? first : second) ||
        !wait_for(&work, second))
        return;
    uint64_t end_ticks = __builtin_amdgcn_s_memrealtime();
    if (!work.is_server || put_signal(&work, work.peer_signal, second))
        record_span(&work, start_ticks, end_ticks);
}
