/* Packets that change a word for others to see, or wait for others to change one. */
#include <stdatomic.h>

#include "base/clock.h"
#include "sdma/queue_control.h"
#include "sdma/queue_inline.h"

static bool check_word(const struct sdma_queue *queue, struct sdma_span word, size_t bytes,
                       const char *role, struct error *error)
{
    return sdma_queue_check_span(queue, word, bytes, role, error) &&
           (span_address(word) % bytes == 0 ||
            FAIL(error, ERROR_INPUT, "the address in the %s must be a multiple of %zu", role,
                 bytes));
}

/* The queue's own fence is also what writes the caches back, on GPUs that need that. */
static uint32_t *reserve_after_fence(struct sdma_queue *queue, size_t word_count,
                                     struct error *error)
{
    bool is_fenced = queue->ring.written_bytes == queue->last_fence_end_bytes;
    return is_fenced || sdma_queue_fence(queue, error)
               ? sdma_queue_reserve(queue, word_count, error)
               : NULL;
}

/* A fence stores 32 bits. With the low half first, a rising value never reads too high. */
bool sdma_queue_signal(struct sdma_queue *queue, struct sdma_span word, uint64_t value,
                       size_t value_bytes, struct error *error)
{
    size_t half_count = value_bytes / sizeof(uint32_t);
    if (!check_word(queue, word, value_bytes, "signal's buffer", error))
        return false;
    uint32_t *words = reserve_after_fence(queue, half_count * FENCE_WORDS, error);
    for (size_t i = 0; words && i < half_count; i++)
        packet_fence(words + i * FENCE_WORDS, &queue->gpu->format,
                     span_address(word) + i * sizeof(uint32_t), (uint32_t)(value >> 32 * i));
    return words != NULL;
}

/* ROCr, too, sends no atomic over a link that the driver flags (BlitSdma::Initialize). */
bool sdma_queue_check_counters(const struct sdma_queue *queue, const struct sdma_buffer *buffer,
                               struct error *error)
{
    const struct sdma_gpu *gpu = queue->gpu;
    bool may_be_hosts = buffer->owner == SDMA_OWNER_HOST || buffer->owner == SDMA_OWNER_UNKNOWN;
    bool may_be_peers = buffer->owner != SDMA_OWNER_HOST && buffer->owner != gpu->model.gpu_id;
    return ((!may_be_hosts || gpu->has_host_atomics) && (!may_be_peers || gpu->has_peer_atomics)) ||
           FAIL(error, ERROR_UNAVAILABLE,
                "gpu%d has no PCIe atomics, so it can't add to memory that may lie across PCIe: "
                "use a signal",
                gpu->model.visible_index);
}

bool sdma_queue_add(struct sdma_queue *queue, struct sdma_span word, uint64_t amount,
                    struct error *error)
{
    if (!check_word(queue, word, sizeof amount, "counter's buffer", error) ||
        !sdma_queue_check_counters(queue, word.buffer, error))
        return false;
    uint32_t *words = reserve_after_fence(queue, ATOMIC_WORDS, error);
    if (words)
        packet_atomic_add(words, span_address(word), amount);
    return words != NULL;
}

bool sdma_queue_check_flags(const struct sdma_queue *queue, const struct sdma_buffer *buffer,
                            struct error *error)
{
    /* On gfx908, for one, a poll can end early (ROCr, BlitSdma::SubmitCommand). */
    if (!(queue->gpu->format.traits & PACKETS_ARE_COMPARED))
        return FAIL(error, ERROR_UNAVAILABLE, "waiting for a flag is not supported on %s",
                    queue->gpu->model.gfx);
    return buffer->host_address != 0 ||
           FAIL(error, ERROR_INPUT,
                "a flag must be in host memory, so that the CPU can always release the engine");
}

/*
 * The engine itself records which flag it is about to poll, and then that it has passed it. So the
 * host needs no list of awaits, and those that a kernel submits are released in the same way.
 */
bool sdma_queue_await(struct sdma_queue *queue, struct sdma_span flag, uint32_t value,
                      struct error *error)
{
    volatile struct sdmabench_device_await_record *record = &queue_control(queue)->await;
    uint64_t host_address = flag.buffer->host_address + flag.offset_bytes;
    uint32_t ticket = queue->last_await + 1;
    const struct {
        const volatile uint32_t *member;
        uint32_t value;
    } notes[] = {{&record->flag_low, (uint32_t)host_address},
                 {&record->flag_high, (uint32_t)(host_address >> 32)},
                 {&record->value, value},
                 {&record->entered, ticket}};
    if (!check_word(queue, flag, sizeof value, "flag's buffer", error) ||
        !sdma_queue_check_flags(queue, flag.buffer, error))
        return false;
    uint32_t *words =
        sdma_queue_reserve(queue, (COUNT_OF(notes) + 1) * FENCE_WORDS + POLL_WORDS, error);
    if (!words)
        return false;
    for (size_t i = 0; i < COUNT_OF(notes); i++, words += FENCE_WORDS)
        packet_fence(words, &queue->gpu->format, (uint64_t)notes[i].member, notes[i].value);
    packet_poll(words, span_address(flag), value);
    packet_fence(words + POLL_WORDS, &queue->gpu->format, (uint64_t)&record->passed, ticket);
    queue->last_await = ticket;
    return true;
}

void sdma_queue_release_await(struct sdma_queue *queue)
{
    const volatile struct sdmabench_device_await_record *record = &queue_control(queue)->await;
    uint32_t ticket = record->entered;
    atomic_thread_fence(memory_order_acquire);
    _Atomic uint32_t *flag = (void *)((uint64_t)record->flag_high << 32 | record->flag_low);
    uint32_t value = record->value;
    atomic_thread_fence(memory_order_acquire);
    /* The next await's notes follow `passed`, so these were this one's if it is still pending. */
    bool is_pending = record->passed != ticket;
    atomic_thread_fence(memory_order_acquire);
    if (is_pending && record->entered == ticket)
        queue->forced_await_count += atomic_exchange(flag, value) != value;
}

void sdma_queue_release_awaits(struct sdma_queue *queue, uint64_t timeout_ns)
{
    struct spin spin = {.timeout_ns = max_u64(timeout_ns, SDMA_SHORTEST_RELEASE_NS)};
    for (bool in_time = true;
         in_time && queue_control(queue)->await.passed != queue->submitted_await;) {
        in_time = spin_again(&spin);
        sdma_queue_release_await(queue);
    }
}
