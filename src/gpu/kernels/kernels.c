/*
 * Every kernel, in freestanding C. Groups have KERNEL_GROUP_THREADS threads. The grid's size is an
 * argument, because each vendor keeps its own copy of it in another place.
 */
#include "base/data_pattern_formula.h"
#include "gpu/kernels/target.h"

enum {
    MAX_UNROLL = 8,
    /* The deadline of a wait. Each look crosses the host link, so this is 0.2 s at the least. */
    MOST_LOOKS = 1 << 20,
    LINE_BYTES = 128 /* a link carries a part of a line as slowly as a whole one */
};

_Static_assert(LINE_BYTES + KERNEL_ELEMENT_BYTES <= KERNEL_GROUP_THREADS,
               "a thread for each edge byte");

/* The 16 bytes that start `skew_bytes` into `low`, which `high` follows in memory. */
INLINE element realign(element low, element high, uint32_t skew_bytes)
{
    uint64_t first = skew_bytes < 8 ? low.x : low.y;
    uint64_t second = skew_bytes < 8 ? low.y : high.x;
    uint64_t third = skew_bytes < 8 ? high.x : high.y;
    uint32_t shift_bits = skew_bytes % 8 * 8;
    /* Two steps, because a shift by 64 is undefined. */
    return (element){first >> shift_bits | second << 1 << (63 - shift_bits),
                     second >> shift_bits | third << 1 << (63 - shift_bits)};
}

INLINE element load(const GLOBAL element *source, uint32_t skew_bytes, _Bool streaming)
{
    /* NVIDIA has no unaligned load. The second element holds bytes of the copy, so it is mapped,
     * and a neighbouring thread reads it too, so it should stay in the cache. */
    if (skew_bytes != 0)
        return realign(source[0], source[1], skew_bytes);
    return streaming ? load_streaming(source) : *source;
}

INLINE void store(GLOBAL element *destination, element value, _Bool streaming)
{
    if (streaming)
        store_streaming(destination, value);
    else
        *destination = value;
}

/* A group takes a tile of `unroll` elements a thread, and issues all its loads before a store. */
INLINE void copy_elements(GLOBAL element *destination, const GLOBAL element *source, uint64_t count,
                          uint32_t skew_bytes, uint32_t groups_x, uint32_t unroll, _Bool streaming)
{
    uint64_t tile = (uint64_t)unroll * KERNEL_GROUP_THREADS;
    uint64_t at = GROUP_X * tile + THREAD_IN_GROUP;
#pragma nounroll
    for (; at + tile - KERNEL_GROUP_THREADS < count; at += groups_x * tile) {
        element values[MAX_UNROLL];
#pragma unroll
        for (uint64_t i = 0; i < MAX_UNROLL; i++)
            if (i < unroll)
                values[i] = load(source + at + i * KERNEL_GROUP_THREADS, skew_bytes, streaming);
#pragma unroll
        for (uint64_t i = 0; i < MAX_UNROLL; i++)
            if (i < unroll)
                store(destination + at + i * KERNEL_GROUP_THREADS, values[i], streaming);
    }
#pragma nounroll
    for (; unroll > 1 && at < count; at += KERNEL_GROUP_THREADS)
        store(destination + at, load(source + at, skew_bytes, streaming), streaming);
}

/* Stores start at a line; the bytes before it, and after the last element, go one by one. */
INLINE void copy_block(GLOBAL uint8_t *destination, const GLOBAL uint8_t *source, uint64_t bytes,
                       uint32_t groups_x, uint32_t unroll, _Bool streaming)
{
    uint64_t head_bytes = -(uint64_t)destination % LINE_BYTES;
    if (head_bytes > bytes)
        head_bytes = bytes;
    uint64_t count = (bytes - head_bytes) / KERNEL_ELEMENT_BYTES;
    uint32_t skew_bytes = (uint64_t)(source + head_bytes) % KERNEL_ELEMENT_BYTES;
    GLOBAL element *to = (GLOBAL element *)(destination + head_bytes);
    const GLOBAL element *from = (const GLOBAL element *)(source + head_bytes - skew_bytes);
    if (skew_bytes == 0)
        copy_elements(to, from, count, 0, groups_x, unroll, streaming);
    else
        copy_elements(to, from, count, skew_bytes, groups_x, unroll, streaming);

    uint64_t edge_bytes = bytes - count * KERNEL_ELEMENT_BYTES;
    if (GROUP_X == 0 && THREAD_IN_GROUP < edge_bytes) {
        uint64_t at = THREAD_IN_GROUP;
        at += at < head_bytes ? 0 : count * KERNEL_ELEMENT_BYTES;
        destination[at] = source[at];
    }
}

/* It goes ahead at its deadline, so that a host which has died leaves no kernel running. */
INLINE void wait_for_go(volatile GLOBAL struct signal_words *words, uint32_t number)
{
    if (THREAD_IN_GROUP == 0) {
        if (GROUP_X == 0 && GROUP_Y == 0)
            words->waiting = number;
#pragma nounroll
        for (uint32_t look = 0; look < MOST_LOOKS && words->go != number; look++)
            continue;
    }
    meet_in_group();
}

INLINE void tell_done(volatile GLOBAL struct signal_words *words, uint32_t number, uint32_t group)
{
    meet_in_group();
    if (THREAD_IN_GROUP == 0) {
        publish_stores();
        words->done[group] = number;
    }
}

/* Holds back what follows it on the stream. */
KERNEL gate(GLOBAL struct signal_words *words, uint32_t number)
{
    wait_for_go(words, number);
}

/*
 * Given `words`, these tell the host when they are done, and with `waits` they first wait for it.
 * copy_*:   one contiguous block.
 * blocks_*: those of `list`; or with no list, rows that are `pitch_bytes` apart. The grid's second
 *           dimension runs over the blocks.
 */
#define COPY_KERNELS(suffix, unroll, streaming) \
    KERNEL copy_##suffix(GLOBAL uint8_t *destination, const GLOBAL uint8_t *source, \
                         uint64_t bytes, GLOBAL struct signal_words *words, uint32_t number, \
                         uint32_t waits, uint32_t groups_x) \
    { \
        if (waits) \
            wait_for_go(words, number); \
        copy_block(destination, source, bytes, groups_x, unroll, streaming); \
        if (words) \
            tell_done(words, number, GROUP_X); \
    } \
    KERNEL blocks_##suffix(GLOBAL uint8_t *destination, const GLOBAL uint8_t *source, \
                           uint64_t bytes, GLOBAL struct signal_words *words, uint32_t number, \
                           uint32_t waits, uint32_t groups_x, uint32_t groups_y, \
                           const GLOBAL element *list, uint64_t count, uint64_t pitch_bytes) \
    { \
        if (waits) \
            wait_for_go(words, number); \
        _Pragma("nounroll") for (uint64_t i = GROUP_Y; i < count; i += groups_y) \
        { \
            element offsets = list ? list[i] : (element){i * pitch_bytes, i * pitch_bytes}; \
            copy_block(destination + offsets.y, source + offsets.x, bytes, groups_x, unroll, \
                       streaming); \
        } \
        if (words) \
            tell_done(words, number, GROUP_Y * groups_x + GROUP_X); \
    }

COPY_KERNELS(1_cached, 1, 0)
COPY_KERNELS(2_cached, 2, 0)
COPY_KERNELS(4_cached, 4, 0)
COPY_KERNELS(8_cached, 8, 0)
COPY_KERNELS(1_streaming, 1, 1)
COPY_KERNELS(2_streaming, 2, 1)
COPY_KERNELS(4_streaming, 4, 1)
COPY_KERNELS(8_streaming, 8, 1)

/* Moves `unroll` elements that lie a group apart, and gives the sum of their words. */
INLINE uint64_t spread_tile(const struct spread_arguments *work, uint64_t at, uint32_t unroll)
{
    element values[SPREAD_UNROLL];
    element sum = 0;
#pragma unroll
    for (uint64_t i = 0; i < SPREAD_UNROLL; i++)
        values[i] = POISON_WORD;
    if (work->source) {
#pragma unroll
        for (uint64_t i = 0; i < unroll; i++)
            values[i] = load_streaming((const GLOBAL element *)work->source + at +
                                       i * KERNEL_GROUP_THREADS);
    }
#pragma unroll
    for (uint32_t to = 0; to < DESTINATION_LIMIT; to++) {
        if (to < work->destination_count) {
#pragma unroll
            for (uint64_t i = 0; i < unroll; i++)
                store_streaming((GLOBAL element *)work->destinations[to] + at +
                                    i * KERNEL_GROUP_THREADS,
                                values[i]);
        }
    }
#pragma unroll
    for (uint64_t i = 0; i < unroll; i++)
        sum += values[i];
    return sum.x + sum.y;
}

/* One of the three quarters, at most, that follow the last whole element. */
INLINE uint64_t spread_quarter(const struct spread_arguments *work, uint64_t at)
{
    uint32_t value =
        work->source ? ((const GLOBAL uint32_t *)work->source)[at] : (uint32_t)POISON_WORD;
#pragma unroll
    for (uint32_t to = 0; to < DESTINATION_LIMIT; to++)
        if (to < work->destination_count)
            ((GLOBAL uint32_t *)work->destinations[to])[at] = value;
    return (uint64_t)value << at % 2 * 32;
}

/* A fill, a read, or a copy to several destinations. */
KERNEL spread(struct spread_arguments work)
{
    const uint64_t tile = (uint64_t)SPREAD_UNROLL * KERNEL_GROUP_THREADS;
    uint64_t count = work.bytes / KERNEL_ELEMENT_BYTES;
    uint64_t at = GROUP_X * tile + THREAD_IN_GROUP;
    uint64_t sum = 0;
#pragma nounroll
    for (; at + tile - KERNEL_GROUP_THREADS < count; at += work.group_count * tile)
        sum += spread_tile(&work, at, SPREAD_UNROLL);
#pragma nounroll
    for (; at < count; at += KERNEL_GROUP_THREADS)
        sum += spread_tile(&work, at, 1);
    uint64_t thread = (uint64_t)GROUP_X * KERNEL_GROUP_THREADS + THREAD_IN_GROUP;
    if (thread == 0) {
#pragma nounroll
        for (at = count * 4; at < work.bytes / 4; at++)
            sum += spread_quarter(&work, at);
    }
    if (work.sums && sum != 0)
        ((GLOBAL uint64_t *)work.sums)[thread] = POISON_WORD + sum;
}

#define FOR_EACH_INDEX(index, count, groups) \
    _Pragma("nounroll") for (uint64_t index = \
                                 (uint64_t)GROUP_X * KERNEL_GROUP_THREADS + THREAD_IN_GROUP; \
                             (index) < (count); \
                             (index) += (uint64_t)(groups) * KERNEL_GROUP_THREADS)

INLINE element content_element(uint64_t first_counter, uint32_t is_poison, uint64_t index)
{
    uint64_t low = first_counter + 2 * index * TEST_DATA_STEP;
    uint64_t high = low + TEST_DATA_STEP;
    return is_poison ? (element){POISON_WORD, POISON_WORD}
                     : (element){TEST_DATA_WORD(low), TEST_DATA_WORD(high)};
}

KERNEL fill_content(GLOBAL element *memory, uint64_t count, uint64_t first_counter,
                    uint32_t is_poison, uint32_t groups)
{
    FOR_EACH_INDEX (i, count, groups) {
        memory[i] = content_element(first_counter, is_poison, i);
    }
}

/* Leaves in `wrong_after` one more than the index of some wrong element, if there is any. */
KERNEL check_content(const GLOBAL element *memory, uint64_t count, uint64_t first_counter,
                     uint32_t is_poison, uint32_t groups, GLOBAL uint64_t *wrong_after)
{
    FOR_EACH_INDEX (i, count, groups) {
        element wrong_bits = memory[i] ^ content_element(first_counter, is_poison, i);
        if (wrong_bits.x | wrong_bits.y)
            *wrong_after = i + 1;
    }
}

/* Keeps the arithmetic units busy and memory idle. The store only stops the loop being removed. */
KERNEL compute_load(GLOBAL uint32_t *sink, uint32_t step_count)
{
    uint32_t a = THREAD_IN_GROUP;
    uint32_t b = GROUP_X;
    uint32_t c = a ^ 0x5bd1e995;
    uint32_t d = b ^ 0x27d4eb2f;
#pragma nounroll
    for (uint32_t step = 0; step < step_count; step++) {
        a = a * a + b;
        b = b * b + c;
        c = c * c + d;
        d = d * d + step;
    }
    if ((a ^ b ^ c ^ d) == 0x9e3779b9)
        *sink = a;
}

/* Keeps memory busy: reads and writes every element once. */
KERNEL memory_load(GLOBAL element *memory, uint64_t count, uint32_t groups)
{
    FOR_EACH_INDEX (i, count, groups) {
        memory[i] += 1;
    }
}
