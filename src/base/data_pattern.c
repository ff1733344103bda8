#include "base/data_pattern.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "base/numbers.h"

/* The loops are built for several vector widths, and the loader picks one. */
#if defined(__x86_64__)
#include <emmintrin.h>
#define FOR_EACH_VECTOR_WIDTH __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define FOR_EACH_VECTOR_WIDTH
#endif

enum {
    WORD_BYTES = 8,
    STRETCH_WORDS = 64,
    STRETCH_BYTES = STRETCH_WORDS * WORD_BYTES
};
enum {
    THREAD_LIMIT = 16
};
#define LEAST_BYTES_PER_THREAD (2 * MIB)

typedef uint64_t unaligned_word __attribute__((aligned(1), may_alias));

static uint64_t counter_at(struct content content, uint64_t offset_bytes)
{
    return content.seed + (content.position + offset_bytes) / WORD_BYTES * TEST_DATA_STEP;
}

uint8_t content_byte(struct content content, uint64_t offset_bytes)
{
    uint64_t counter = counter_at(content, offset_bytes);
    uint64_t shift_bits = (content.position + offset_bytes) % WORD_BYTES * 8;
    return (uint8_t)((content.is_poison ? POISON_WORD : TEST_DATA_WORD(counter)) >> shift_bits);
}

/* A stretch has a fixed length and no exit, which is what lets the compiler vectorise it. */
FOR_EACH_VECTOR_WIDTH static void fill_stretches(unaligned_word *words, size_t count,
                                                 uint64_t counter)
{
    for (size_t done = 0; done < count; done++, words += STRETCH_WORDS)
        for (size_t i = 0; i < STRETCH_WORDS; i++, counter += TEST_DATA_STEP)
            words[i] = TEST_DATA_WORD(counter);
}

FOR_EACH_VECTOR_WIDTH static size_t count_right_stretches(const unaligned_word *words, size_t count,
                                                          uint64_t counter, bool is_poison)
{
    for (size_t done = 0; done < count; done++, words += STRETCH_WORDS) {
        uint64_t wrong_bits = 0;
        if (is_poison)
            for (size_t i = 0; i < STRETCH_WORDS; i++)
                wrong_bits |= words[i] ^ POISON_WORD;
        else
            for (size_t i = 0; i < STRETCH_WORDS; i++, counter += TEST_DATA_STEP)
                wrong_bits |= words[i] ^ TEST_DATA_WORD(counter);
        if (wrong_bits)
            return done;
    }
    return count;
}

struct share {
    uint8_t *memory;
    size_t bytes;
    struct content content;
    size_t right_bytes;
};

static size_t bytes_before_first_word(const struct share *share)
{
    return min_u64(share->bytes, -share->content.position % WORD_BYTES);
}

/*
 * A device writes more slowly to lines that are dirty in many cores' caches, and poison is about to
 * be written over by one. So a thread's share of a large buffer goes round the cache.
 */
static void poison(uint8_t *memory, size_t bytes)
{
#if defined(__x86_64__)
    const size_t store_bytes = sizeof(__m128i);
    if (bytes >= LEAST_BYTES_PER_THREAD && ((uintptr_t)memory | bytes) % store_bytes == 0) {
        for (size_t at = 0; at < bytes; at += store_bytes)
            _mm_stream_si128((__m128i *)(memory + at), _mm_set1_epi8((char)POISON_BYTE));
        _mm_sfence();
        return;
    }
#endif
    memset(memory, POISON_BYTE, bytes);
}

static void *fill_share(void *argument)
{
    const struct share *share = argument;
    if (share->content.is_poison) {
        poison(share->memory, share->bytes);
        return NULL;
    }
    size_t at = 0;
    for (; at < bytes_before_first_word(share); at++)
        share->memory[at] = content_byte(share->content, at);
    size_t stretch_count = (share->bytes - at) / STRETCH_BYTES;
    fill_stretches((unaligned_word *)(share->memory + at), stretch_count,
                   counter_at(share->content, at));
    for (at += stretch_count * STRETCH_BYTES; at < share->bytes; at++)
        share->memory[at] = content_byte(share->content, at);
    return NULL;
}

static size_t skip_right_bytes(const struct share *share, size_t at, size_t end)
{
    while (at < end && share->memory[at] == content_byte(share->content, at))
        at++;
    return at;
}

static void *check_share(void *argument)
{
    struct share *share = argument;
    size_t at = skip_right_bytes(share, 0, bytes_before_first_word(share));
    if (at == bytes_before_first_word(share))
        at += STRETCH_BYTES * count_right_stretches((const unaligned_word *)(share->memory + at),
                                                    (share->bytes - at) / STRETCH_BYTES,
                                                    counter_at(share->content, at),
                                                    share->content.is_poison);
    share->right_bytes = skip_right_bytes(share, at, share->bytes);
    return NULL;
}

static size_t thread_count_for(size_t bytes)
{
    cpu_set_t allowed;
    if (bytes < 2 * LEAST_BYTES_PER_THREAD || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return 1;
    return min_u64(min_u64((uint64_t)CPU_COUNT(&allowed), THREAD_LIMIT),
                   bytes / LEAST_BYTES_PER_THREAD);
}

/* Threads last for one call: a pool that spins between calls would disturb the timed copies. */
static size_t run_shares(void *(*work)(void *), struct share whole, struct share *shares)
{
    size_t count = thread_count_for(whole.bytes);
    size_t share_bytes = whole.bytes / count / STRETCH_BYTES * STRETCH_BYTES;
    pthread_t threads[THREAD_LIMIT];
    bool has_thread[THREAD_LIMIT];
    for (size_t i = 0; i < count; i++) {
        size_t start = i * share_bytes;
        bool is_last = i + 1 == count;
        shares[i] = (struct share){.memory = whole.memory + start,
                                   .bytes = is_last ? whole.bytes - start : share_bytes,
                                   .content = content_after(whole.content, start)};
        has_thread[i] = !is_last && pthread_create(&threads[i], NULL, work, &shares[i]) == 0;
        if (!has_thread[i])
            work(&shares[i]);
    }
    for (size_t i = 0; i < count; i++)
        if (has_thread[i])
            pthread_join(threads[i], NULL);
    return count;
}

void content_fill(void *memory, size_t bytes, struct content content)
{
    struct share shares[THREAD_LIMIT];
    run_shares(fill_share, (struct share){memory, bytes, content, 0}, shares);
}

size_t content_find_mismatch(const void *memory, size_t bytes, struct content content)
{
    struct share shares[THREAD_LIMIT];
    struct share whole = {(uint8_t *)memory, bytes, content, 0};
    size_t count = run_shares(check_share, whole, shares);
    for (size_t i = 0; i < count; i++)
        if (shares[i].right_bytes < shares[i].bytes)
            return (size_t)(shares[i].memory - whole.memory) + shares[i].right_bytes;
    return bytes;
}
