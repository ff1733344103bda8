/* The bodies of the calls in <sdmabench/device.h>. Names that end in _ are not for callers. */
#ifndef SDMABENCH_DEVICE_INLINE_H
#define SDMABENCH_DEVICE_INLINE_H

#ifndef SDMABENCH_DEVICE_H
#error "Include <sdmabench/device.h> instead."
#endif

/* Other generations count stores apart from loads, or need cache packets around a copy. They, and
 * HIP's host pass, get calls that refuse, so that one source builds for a mixed fleet. */
#if defined(__gfx942__) || defined(__gfx950__)
#define SDMABENCH_SUPPORTED_ 1
#define SDMABENCH_GLOBAL_ __attribute__((address_space(1)))

/* The clock counts at 100 MHz whatever the shader clock does. */
#define SDMABENCH_NOW_NS_() (__builtin_amdgcn_s_memrealtime() * 10)
#define SDMABENCH_PAUSE_() __builtin_amdgcn_s_sleep(1)
#define SDMABENCH_ACTIVE_LANES_() __builtin_amdgcn_ballot_w64(1)
#define SDMABENCH_LANE_() __builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0))
#define SDMABENCH_ACQUIRE_() __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "")

/*
 * Returns once the wave's stores have been acknowledged. The ring, the cursors and the write
 * pointer are uncached and the doorbell is a register, so that is all the ordering they need; a
 * release fence would add a write-back of the whole L2 cache, which AMD's code also does without.
 */
#define SDMABENCH_FINISH_STORES_() __asm__ volatile("s_waitcnt vmcnt(0) lgkmcnt(0)" ::: "memory")
#else
#define SDMABENCH_SUPPORTED_ 0
#define SDMABENCH_GLOBAL_
#define SDMABENCH_NOW_NS_() ((uint64_t)0)
#define SDMABENCH_PAUSE_() ((void)0)
#define SDMABENCH_ACTIVE_LANES_() ((uint64_t)0)
#define SDMABENCH_LANE_() 0U
#define SDMABENCH_ACQUIRE_() ((void)0)
#define SDMABENCH_FINISH_STORES_() ((void)0)
#endif

/* LLVM deprecates the __hip_atomic builtins, but clang 17 and earlier have no others. */
#if __has_builtin(__scoped_atomic_load_n)
#define SDMABENCH_AGENT_ __MEMORY_SCOPE_DEVICE
#define SDMABENCH_SYSTEM_ __MEMORY_SCOPE_SYSTEM
#define SDMABENCH_ATOMIC_LOAD_ __scoped_atomic_load_n
#define SDMABENCH_ATOMIC_STORE_ __scoped_atomic_store_n
#define SDMABENCH_ATOMIC_SWAP_IF_(word, expected, value, scope) \
    __scoped_atomic_compare_exchange_n(word, expected, value, 0, __ATOMIC_RELAXED, \
                                       __ATOMIC_RELAXED, scope)
#else
/* __HIP_MEMORY_SCOPE_AGENT and _SYSTEM, which clang names only when compiling HIP. */
#define SDMABENCH_AGENT_ 4
#define SDMABENCH_SYSTEM_ 5
#define SDMABENCH_ATOMIC_LOAD_ __hip_atomic_load
#define SDMABENCH_ATOMIC_STORE_ __hip_atomic_store
#define SDMABENCH_ATOMIC_SWAP_IF_(word, expected, value, scope) \
    __hip_atomic_compare_exchange_strong(word, expected, value, __ATOMIC_RELAXED, \
                                         __ATOMIC_RELAXED, scope)
#endif

/* System scope passes every cache, so that a poll sees other dies, the engine and the host. */
#define SDMABENCH_LOAD_(type, address) \
    SDMABENCH_ATOMIC_LOAD_((SDMABENCH_GLOBAL_ type *)(address), __ATOMIC_RELAXED, SDMABENCH_SYSTEM_)
#define SDMABENCH_STORE_(type, address, value) \
    SDMABENCH_ATOMIC_STORE_((SDMABENCH_GLOBAL_ type *)(address), (type)(value), __ATOMIC_RELAXED, \
                            SDMABENCH_SYSTEM_)
#define SDMABENCH_RECORD_(work, member) \
    ((work).await_record + __builtin_offsetof(struct sdmabench_device_await_record, member))
#define SDMABENCH_CURSOR_(queue, member) \
    ((queue).cursors + __builtin_offsetof(struct sdmabench_device_cursors, member))

/* What follows a copy, or stands alone. Each is its length in bytes. */
enum {
    SDMABENCH_NOTHING_ = 0,
    SDMABENCH_FENCE_ = 16,
    SDMABENCH_ADD_ = 32,
    SDMABENCH_AWAIT_ = 5 * 16 + 24,
};

/* One reservation. */
struct sdmabench_work_ {
    uint64_t destination;
    uint64_t source;
    uint64_t bytes; /* 0: no copy */
    uint64_t ending;
    uint64_t word; /* what the ending changes, or waits for */
    uint64_t value;
    uint64_t word_on_host;
    uint64_t await_record;
};

#define SDMABENCH_NO_WORK_ {0, 0, 0, SDMABENCH_NOTHING_, 0, 0, 0, 0}

struct sdmabench_wait_ {
    uint64_t polled_ns; /* 0 until the first poll has failed, which spares the clock */
    uint64_t waited_ns;
};

/* The clock runs on while the process's queues are off the GPU, but their copies do not. So a long
 * gap between two polls counts as a short one. */
SDMABENCH_DEVICE_CALL void sdmabench_count_wait_(struct sdmabench_wait_ *wait)
{
    const uint64_t longest_gap_ns = 100000000;
    uint64_t now_ns = SDMABENCH_NOW_NS_() | 1;
    uint64_t gap_ns = wait->polled_ns ? now_ns - wait->polled_ns : 0;
    wait->waited_ns += gap_ns < longest_gap_ns ? gap_ns : longest_gap_ns;
    wait->polled_ns = now_ns;
}

/*
 * Between two polls of one wait. False once it, or any other on the queue, has timed out. The last
 * poll comes after the deadline, in case this wave was the one that was preempted.
 */
SDMABENCH_DEVICE_CALL int sdmabench_may_wait_(sdmabench_device_queue queue,
                                              struct sdmabench_wait_ *wait)
{
    if (wait->waited_ns > queue.timeout_ns) {
        SDMABENCH_STORE_(uint64_t, SDMABENCH_CURSOR_(queue, has_hung), 1);
        SDMABENCH_STORE_(uint32_t, queue.hang_flag, 1);
        return 0;
    }
    sdmabench_count_wait_(wait);
    SDMABENCH_PAUSE_();
    return SDMABENCH_LOAD_(uint64_t, SDMABENCH_CURSOR_(queue, has_hung)) == 0;
}

/*
 * Claims [*start_bytes, *end_bytes), whose last `bytes` do not straddle the ring's end. The padding
 * depends on the start, so the claim is a compare-and-swap and not an addition. Nothing is claimed
 * until there is room, so a producer that gives up here leaves no hole.
 */
SDMABENCH_DEVICE_CALL int sdmabench_reserve_(sdmabench_device_queue queue, uint64_t bytes,
                                             uint64_t *start_bytes, uint64_t *end_bytes)
{
    struct sdmabench_wait_ wait = {0, 0};
    uint64_t has_hung = SDMABENCH_LOAD_(uint64_t, SDMABENCH_CURSOR_(queue, has_hung));
    uint64_t read_bytes = SDMABENCH_LOAD_(uint64_t, SDMABENCH_CURSOR_(queue, read_bytes));
    uint64_t start = SDMABENCH_LOAD_(uint64_t, SDMABENCH_CURSOR_(queue, reserved_bytes));
    if (has_hung)
        return 0;
    for (;;) {
        uint64_t tail_bytes = queue.ring_bytes - (start & (queue.ring_bytes - 1));
        uint64_t end = start + (bytes > tail_bytes ? tail_bytes : 0) + bytes;
        /* The engine compares offsets, so a ring filled to the last word would look empty. The real
         * pointer is in host memory, and is fetched only when the remembered one says "full". */
        if (end >= read_bytes + queue.ring_bytes) {
            read_bytes = SDMABENCH_LOAD_(uint64_t, queue.read_pointer);
            read_bytes = read_bytes < start ? read_bytes : start;
            SDMABENCH_STORE_(uint64_t, SDMABENCH_CURSOR_(queue, read_bytes), read_bytes);
        }
        if (end < read_bytes + queue.ring_bytes &&
            SDMABENCH_ATOMIC_SWAP_IF_(
                (SDMABENCH_GLOBAL_ uint64_t *)SDMABENCH_CURSOR_(queue, reserved_bytes), &start, end,
                SDMABENCH_AGENT_)) {
            *start_bytes = start;
            *end_bytes = end;
            return 1;
        }
        if (!sdmabench_may_wait_(queue, &wait))
            return 0;
        start = SDMABENCH_LOAD_(uint64_t, SDMABENCH_CURSOR_(queue, reserved_bytes));
    }
}

/* An await's place in the ring is its ticket. It repeats only after 16 GiB of packets. */
#define SDMABENCH_TICKET_(end_bytes) ((end_bytes) >> 2)

/* Producers publish in the order of their claims, so the engine never meets an unwritten one. */
SDMABENCH_DEVICE_CALL int sdmabench_publish_(sdmabench_device_queue queue,
                                             struct sdmabench_work_ work, uint64_t start_bytes,
                                             uint64_t end_bytes)
{
    struct sdmabench_wait_ wait = {0, 0};
    while (SDMABENCH_LOAD_(uint64_t, SDMABENCH_CURSOR_(queue, published_bytes)) != start_bytes)
        if (!sdmabench_may_wait_(queue, &wait))
            return 0;
    if (work.await_record)
        SDMABENCH_STORE_(uint32_t, SDMABENCH_RECORD_(work, published),
                         SDMABENCH_TICKET_(end_bytes));
    /* The scheduler reads the write pointer whenever it maps the queue, doorbell or not. */
    SDMABENCH_FINISH_STORES_();
    SDMABENCH_STORE_(uint64_t, queue.write_pointer, end_bytes);
    /* If the queue is unmapped just after the doorbell, the pointer is all that remains of it. */
    SDMABENCH_FINISH_STORES_();
    SDMABENCH_STORE_(uint64_t, queue.doorbell, end_bytes);
    /* The next producer's doorbell must not overtake this one, or the value would go backwards. */
    SDMABENCH_FINISH_STORES_();
    SDMABENCH_STORE_(uint64_t, SDMABENCH_CURSOR_(queue, published_bytes), end_bytes);
    return 1;
}

/* The four words that a fence is, and that an atomic and a poll begin with. */
SDMABENCH_DEVICE_CALL void sdmabench_write_head_(uint64_t at, uint32_t header, uint64_t address,
                                                 uint64_t value)
{
    SDMABENCH_STORE_(uint32_t, at, header);
    SDMABENCH_STORE_(uint32_t, at + 4, address);
    SDMABENCH_STORE_(uint32_t, at + 8, address >> 32);
    SDMABENCH_STORE_(uint32_t, at + 12, value);
}

/* The packets are ROCr's FENCE, ATOMIC and POLL_REGMEM. */
SDMABENCH_DEVICE_CALL void sdmabench_write_ending_(uint64_t at, struct sdmabench_work_ work,
                                                   uint64_t ticket)
{
    const uint32_t fence = 0x5;
    if (work.ending == SDMABENCH_FENCE_) {
        sdmabench_write_head_(at, fence, work.word, work.value);
    } else if (work.ending == SDMABENCH_ADD_) {
        sdmabench_write_head_(at, 0x5e00000a, work.word, work.value);
        sdmabench_write_head_(at + 16, (uint32_t)(work.value >> 32), 0, 0);
    } else if (work.ending == SDMABENCH_AWAIT_) {
        sdmabench_write_head_(at, fence, SDMABENCH_RECORD_(work, flag_low), work.word_on_host);
        sdmabench_write_head_(at + 16, fence, SDMABENCH_RECORD_(work, flag_high),
                              work.word_on_host >> 32);
        sdmabench_write_head_(at + 32, fence, SDMABENCH_RECORD_(work, value), work.value);
        sdmabench_write_head_(at + 48, fence, SDMABENCH_RECORD_(work, entered), ticket);
        sdmabench_write_head_(at + 64, 0xb0000008, work.word, work.value);
        SDMABENCH_STORE_(uint32_t, at + 80, 0xffffffff);
        SDMABENCH_STORE_(uint32_t, at + 84, 0x0fff0004);
        sdmabench_write_head_(at + 88, fence, SDMABENCH_RECORD_(work, passed), ticket);
    }
}

/* The copy is ROCr's COPY_LINEAR. */
SDMABENCH_DEVICE_CALL int sdmabench_submit_(sdmabench_device_queue queue,
                                            struct sdmabench_work_ work)
{
    const uint64_t copy_bytes = work.bytes ? 28 : 0;
    const uint64_t packet_bytes = copy_bytes + work.ending;
    const uint64_t mask = queue.ring_bytes - 1;
    uint64_t start_bytes = 0;
    uint64_t end_bytes = 0;
    if (!sdmabench_reserve_(queue, packet_bytes, &start_bytes, &end_bytes))
        return 0;
    /* The packets overwrite words only after the read pointer was seen to have passed them. */
    SDMABENCH_FINISH_STORES_();

    /* Each zero word is a NOP. */
    for (uint64_t at = start_bytes; at < end_bytes - packet_bytes; at += 4)
        SDMABENCH_STORE_(uint32_t, queue.ring + (at & mask), 0);
    uint64_t copy = queue.ring + ((end_bytes - packet_bytes) & mask);
    if (work.bytes) {
        SDMABENCH_STORE_(uint32_t, copy, 0x1);
        SDMABENCH_STORE_(uint32_t, copy + 4, work.bytes - 1);
        SDMABENCH_STORE_(uint32_t, copy + 8, 0);
        SDMABENCH_STORE_(uint32_t, copy + 12, work.source);
        SDMABENCH_STORE_(uint32_t, copy + 16, work.source >> 32);
        SDMABENCH_STORE_(uint32_t, copy + 20, work.destination);
        SDMABENCH_STORE_(uint32_t, copy + 24, work.destination >> 32);
    }
    sdmabench_write_ending_(copy + copy_bytes, work, SDMABENCH_TICKET_(end_bytes));
    return sdmabench_publish_(queue, work, start_bytes, end_bytes);
}

SDMABENCH_DEVICE_CALL int sdmabench_submit_chunks_(sdmabench_device_queue queue,
                                                   struct sdmabench_work_ rest)
{
    do {
        struct sdmabench_work_ part = rest;
        if (rest.bytes > queue.chunk_bytes) {
            part.bytes = queue.chunk_bytes;
            part.ending = SDMABENCH_NOTHING_;
        }
        if (!sdmabench_submit_(queue, part))
            return 0;
        rest.destination += part.bytes;
        rest.source += part.bytes;
        rest.bytes -= part.bytes;
    } while (rest.bytes);
    return 1;
}

/* A wave's lanes move in step, so one that waited for another's claim would wait for ever. */
SDMABENCH_DEVICE_CALL sdmabench_device_status sdmabench_take_turns_(sdmabench_device_queue queue,
                                                                    struct sdmabench_work_ work)
{
    sdmabench_device_status status = SDMABENCH_DEVICE_UNAVAILABLE;
    for (uint64_t lanes = SDMABENCH_ACTIVE_LANES_(); lanes; lanes &= lanes - 1)
        if (SDMABENCH_LANE_() == (unsigned)__builtin_ctzll(lanes))
            status =
                sdmabench_submit_chunks_(queue, work) ? SDMABENCH_DEVICE_OK : SDMABENCH_DEVICE_HUNG;
    return status;
}

SDMABENCH_DEVICE_CALL int sdmabench_holds_(sdmabench_device_queue queue,
                                           sdmabench_device_buffer buffer, uint64_t offset_bytes,
                                           uint64_t bytes)
{
    return queue.key != 0 && buffer.key == queue.key && offset_bytes <= buffer.bytes &&
           bytes <= buffer.bytes - offset_bytes;
}

/* The count field holds bytes - 1, so a copy of 0 bytes would be the longest there is. */
SDMABENCH_DEVICE_CALL int
sdmabench_add_copy_(sdmabench_device_queue queue, struct sdmabench_work_ *work,
                    sdmabench_device_buffer destination, uint64_t destination_offset_bytes,
                    sdmabench_device_buffer source, uint64_t source_offset_bytes, uint64_t bytes)
{
    work->destination = destination.address + destination_offset_bytes;
    work->source = source.address + source_offset_bytes;
    work->bytes = bytes;
    return bytes != 0 && sdmabench_holds_(queue, destination, destination_offset_bytes, bytes) &&
           sdmabench_holds_(queue, source, source_offset_bytes, bytes) &&
           work->destination - work->source >= bytes && work->source - work->destination >= bytes;
}

SDMABENCH_DEVICE_CALL int sdmabench_end_with_(sdmabench_device_queue queue,
                                              struct sdmabench_work_ *work, uint64_t ending,
                                              sdmabench_device_buffer buffer, uint64_t offset_bytes,
                                              uint64_t value)
{
    const uint64_t word_bytes = ending == SDMABENCH_ADD_ ? 8 : 4;
    work->ending = ending;
    work->word = buffer.address + offset_bytes;
    work->value = value;
    return sdmabench_holds_(queue, buffer, offset_bytes, word_bytes) &&
           work->word % word_bytes == 0;
}

SDMABENCH_DEVICE_CALL sdmabench_device_status
sdmabench_device_put(sdmabench_device_queue queue, sdmabench_device_buffer destination,
                     uint64_t destination_offset_bytes, sdmabench_device_buffer source,
                     uint64_t source_offset_bytes, uint64_t bytes)
{
    struct sdmabench_work_ work = SDMABENCH_NO_WORK_;
    if (!sdmabench_add_copy_(queue, &work, destination, destination_offset_bytes, source,
                             source_offset_bytes, bytes))
        return SDMABENCH_DEVICE_INVALID;
    return sdmabench_take_turns_(queue, work);
}

SDMABENCH_DEVICE_CALL sdmabench_device_status
sdmabench_device_signal(sdmabench_device_queue queue, sdmabench_device_buffer signal,
                        uint64_t offset_bytes, uint32_t value)
{
    struct sdmabench_work_ work = SDMABENCH_NO_WORK_;
    if (!sdmabench_end_with_(queue, &work, SDMABENCH_FENCE_, signal, offset_bytes, value))
        return SDMABENCH_DEVICE_INVALID;
    return sdmabench_take_turns_(queue, work);
}

SDMABENCH_DEVICE_CALL sdmabench_device_status sdmabench_device_put_signal(
    sdmabench_device_queue queue, sdmabench_device_buffer destination,
    uint64_t destination_offset_bytes, sdmabench_device_buffer source, uint64_t source_offset_bytes,
    uint64_t bytes, sdmabench_device_buffer signal, uint64_t signal_offset_bytes, uint32_t value)
{
    struct sdmabench_work_ work = SDMABENCH_NO_WORK_;
    if (!sdmabench_add_copy_(queue, &work, destination, destination_offset_bytes, source,
                             source_offset_bytes, bytes) ||
        !sdmabench_end_with_(queue, &work, SDMABENCH_FENCE_, signal, signal_offset_bytes, value))
        return SDMABENCH_DEVICE_INVALID;
    return sdmabench_take_turns_(queue, work);
}

SDMABENCH_DEVICE_CALL sdmabench_device_status sdmabench_device_add(sdmabench_device_queue queue,
                                                                   sdmabench_device_words counter,
                                                                   uint64_t offset_bytes,
                                                                   uint64_t amount)
{
    struct sdmabench_work_ work = SDMABENCH_NO_WORK_;
    if (!(counter.uses & SDMABENCH_FOR_ADD) ||
        !sdmabench_end_with_(queue, &work, SDMABENCH_ADD_, counter.buffer, offset_bytes, amount))
        return SDMABENCH_DEVICE_INVALID;
    return sdmabench_take_turns_(queue, work);
}

SDMABENCH_DEVICE_CALL sdmabench_device_status sdmabench_device_put_add(
    sdmabench_device_queue queue, sdmabench_device_buffer destination,
    uint64_t destination_offset_bytes, sdmabench_device_buffer source, uint64_t source_offset_bytes,
    uint64_t bytes, sdmabench_device_words counter, uint64_t counter_offset_bytes, uint64_t amount)
{
    struct sdmabench_work_ work = SDMABENCH_NO_WORK_;
    if (!(counter.uses & SDMABENCH_FOR_ADD) ||
        !sdmabench_add_copy_(queue, &work, destination, destination_offset_bytes, source,
                             source_offset_bytes, bytes) ||
        !sdmabench_end_with_(queue, &work, SDMABENCH_ADD_, counter.buffer, counter_offset_bytes,
                             amount))
        return SDMABENCH_DEVICE_INVALID;
    return sdmabench_take_turns_(queue, work);
}

SDMABENCH_DEVICE_CALL sdmabench_device_status sdmabench_device_await(sdmabench_device_queue queue,
                                                                     sdmabench_device_words flag,
                                                                     uint64_t offset_bytes,
                                                                     uint32_t value)
{
    struct sdmabench_work_ work = SDMABENCH_NO_WORK_;
    work.word_on_host = flag.host_address + offset_bytes;
    work.await_record = flag.await_record;
    if (!(flag.uses & SDMABENCH_FOR_AWAIT) ||
        !sdmabench_end_with_(queue, &work, SDMABENCH_AWAIT_, flag.buffer, offset_bytes, value))
        return SDMABENCH_DEVICE_INVALID;
    return sdmabench_take_turns_(queue, work);
}

SDMABENCH_DEVICE_CALL sdmabench_device_status sdmabench_wait_for_(uint64_t word, int is_wide,
                                                                  uint64_t value,
                                                                  uint64_t timeout_ns)
{
    if (!SDMABENCH_SUPPORTED_)
        return SDMABENCH_DEVICE_UNAVAILABLE;
    struct sdmabench_wait_ wait = {0, 0};
    for (int in_time = 1; in_time;) {
        sdmabench_count_wait_(&wait);
        in_time = wait.waited_ns <= timeout_ns;
        if (is_wide ? SDMABENCH_LOAD_(uint64_t, word) >= value
                    : (int32_t)(SDMABENCH_LOAD_(uint32_t, word) - (uint32_t)value) >= 0) {
            SDMABENCH_ACQUIRE_();
            return SDMABENCH_DEVICE_OK;
        }
        SDMABENCH_PAUSE_();
    }
    return SDMABENCH_DEVICE_HUNG;
}

SDMABENCH_DEVICE_CALL sdmabench_device_status sdmabench_device_wait(const uint32_t *signal,
                                                                    uint32_t value,
                                                                    uint64_t timeout_ns)
{
    return sdmabench_wait_for_((uint64_t)signal, 0, value, timeout_ns);
}

SDMABENCH_DEVICE_CALL sdmabench_device_status sdmabench_device_wait64(const uint64_t *counter,
                                                                      uint64_t value,
                                                                      uint64_t timeout_ns)
{
    return sdmabench_wait_for_((uint64_t)counter, 1, value, timeout_ns);
}

#endif
