/* Fences, timestamps, submitting and waiting. */
#include <inttypes.h>
#include <math.h>

#include "api/queue.h"
#include "base/clock.h"
#include "sdma/queue_inline.h"

_Static_assert(SDMABENCH_TIMESTAMP_SLOTS <= SDMA_STAMP_COUNT, "the queue has too few slots");

static uint32_t engine_fence(const sdmabench_queue *queue, uint64_t fence)
{
    return queue->fence_origin + (uint32_t)fence;
}

bool queue_has_reached(const sdmabench_queue *queue, uint64_t fence)
{
    /* No ring holds this many, and the engine's numbers compare only up to twice as far apart. */
    const uint64_t most_in_flight = UINT64_C(1) << 30;
    uint64_t last = atomic_load_explicit(&queue->last_fence, memory_order_relaxed);
    return fence <= last && (last - fence > most_in_flight ||
                             sdma_queue_has_reached(&queue->host, engine_fence(queue, fence)));
}

sdmabench_status sdmabench_queue_fence(sdmabench_queue *queue, uint64_t *fence)
{
    if (!API_REQUIRE(queue && fence) || !queue_check_use(queue, SUBMITTED_BY_HOST) ||
        (!sdma_queue_try_fence(&queue->host) && !sdma_queue_fence(&queue->host, api_error())))
        return api_status(false);
    *fence = queue_count_fences(queue);
    return SDMABENCH_OK;
}

static bool check_slot(unsigned slot)
{
    return slot < SDMABENCH_TIMESTAMP_SLOTS ||
           FAIL(api_error(), ERROR_INPUT, "a queue has timestamp slots 0 to %d",
                SDMABENCH_TIMESTAMP_SLOTS - 1);
}

sdmabench_status sdmabench_queue_timestamp(sdmabench_queue *queue, unsigned slot)
{
    struct error *error = api_error();
    /* That a timestamp waits for the copies before it is only implied; a fence does. */
    if (!API_REQUIRE(queue) || !queue_check_use(queue, SUBMITTED_BY_HOST) || !check_slot(slot) ||
        (queue->host.has_unfenced_copy && !sdma_queue_fence(&queue->host, error)) ||
        !sdma_queue_stamp(&queue->host, slot, error))
        return api_status(false);
    queue->stamp_fences[slot] = queue_count_fences(queue) + 1;
    return SDMABENCH_OK;
}

sdmabench_status sdmabench_queue_submit(sdmabench_queue *queue)
{
    if (!API_REQUIRE(queue) || !queue_check_use(queue, SUBMITTED_BY_HOST))
        return api_status(false);
    sdma_queue_submit(&queue->host);
    queue->round++;
    return SDMABENCH_OK;
}

static bool check_fence(sdmabench_queue *queue, uint64_t fence)
{
    return queue_check_use(queue, SUBMITTED_BY_HOST) &&
           ((fence != 0 && fence <= queue_count_fences(queue)) ||
            FAIL(api_error(), ERROR_INPUT, "the queue has no fence %" PRIu64, fence));
}

sdmabench_status sdmabench_queue_poll(sdmabench_queue *queue, uint64_t fence)
{
    if (!API_REQUIRE(queue) || !check_fence(queue, fence))
        return api_status(false);
    if (!queue_has_reached(queue, fence))
        return api_status(FAIL(api_error(), ERROR_BUSY, "the fence is not complete"));
    return SDMABENCH_OK;
}

sdmabench_status sdmabench_queue_wait(sdmabench_queue *queue, uint64_t fence, uint64_t timeout_ns)
{
    if (!API_REQUIRE(queue) || !check_fence(queue, fence))
        return api_status(false);
    sdmabench_queue_submit(queue);
    uint64_t usual_ns = queue->host.config.timeout_ns;
    if (timeout_ns != 0)
        queue->host.config.timeout_ns = min_u64(timeout_ns, INT64_MAX);
    bool is_complete = queue_has_reached(queue, fence) ||
                       sdma_queue_wait(&queue->host, engine_fence(queue, fence), api_error());
    queue->host.config.timeout_ns = usual_ns;
    return api_status(is_complete);
}

/* The library has no KFD event to block on. Naps grow with the wait, so it ends an eighth late. */
static void nap(uint64_t waited_ns, uint64_t left_ns)
{
    const uint64_t shortest_ns = 20 * NS_PER_US;
    clock_sleep_ns(min_u64(min_u64(max_u64(waited_ns / 8, shortest_ns), NS_PER_MS), left_ns));
}

sdmabench_status sdmabench_queue_try_wait(sdmabench_queue *queue, uint64_t fence,
                                          uint64_t timeout_ns, unsigned flags)
{
    if (!API_REQUIRE(queue) || !check_fence(queue, fence))
        return api_status(false);
    if (flags & ~SDMABENCH_WAIT_SLEEP)
        return api_status(
            FAIL(api_error(), ERROR_INPUT, "the wait flags %#x are not all known", flags));
    sdmabench_queue_submit(queue);
    struct spin spin = {.timeout_ns = INT64_MAX}; /* for its manners; the deadline is ours */
    uint64_t start_ns = clock_now_ns();
    for (uint64_t waited_ns = 0; waited_ns < timeout_ns && !queue_has_reached(queue, fence);
         waited_ns = clock_now_ns() - start_ns) {
        if (flags & SDMABENCH_WAIT_SLEEP)
            nap(waited_ns, timeout_ns - waited_ns);
        else
            spin_again(&spin);
    }
    return sdmabench_queue_poll(queue, fence);
}

static bool check_stamp(sdmabench_queue *queue, unsigned slot)
{
    if (!check_slot(slot))
        return false;
    if (queue->stamp_fences[slot] == 0)
        return FAIL(api_error(), ERROR_INPUT, "no timestamp was put in slot %u", slot);
    return queue_has_reached(queue, queue->stamp_fences[slot]) ||
           FAIL(api_error(), ERROR_BUSY, "no fence after the timestamp in slot %u is complete",
                slot);
}

sdmabench_status sdmabench_queue_elapsed_ns(sdmabench_queue *queue, unsigned from_slot,
                                            unsigned to_slot, int64_t *elapsed_ns)
{
    if (!API_REQUIRE(queue && elapsed_ns) || !queue_check_use(queue, SUBMITTED_BY_HOST) ||
        !check_stamp(queue, from_slot) || !check_stamp(queue, to_slot))
        return api_status(false);
    if (queue->gpu.ns_per_tick == 0)
        return api_status(
            FAIL(api_error(), ERROR_UNAVAILABLE, "the driver does not give the clock's rate"));
    int64_t ticks = (int64_t)(sdma_queue_stamp_ticks(&queue->host, to_slot) -
                              sdma_queue_stamp_ticks(&queue->host, from_slot));
    *elapsed_ns = llround((double)ticks * queue->gpu.ns_per_tick);
    return SDMABENCH_OK;
}
