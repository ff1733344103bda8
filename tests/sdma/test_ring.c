/* The ring against a reader that lags by seeded amounts and checks every word. */
#include "support/support.h"

#include "base/numbers.h"
#include "sdma/ring.h"

enum {
    RING_WORDS = 64,
    RING_BYTES = 4 * RING_WORDS,
    GUARD = 0x5a5a5a5a
};

struct bench {
    struct ring ring;
    uint32_t words[RING_WORDS + 1];
    uint64_t read_pointer;
    uint64_t write_pointer;
    uint64_t doorbell;
    uint32_t written_count;
    uint32_t read_count;
};

/* Each word of a packet is its number and its length. */
static void read_one_packet(struct bench *bench)
{
    size_t at = bench->read_pointer % RING_BYTES / 4;
    uint32_t length = bench->words[at] ? bench->words[at] & 0xff : 1;
    assert_true(at + length <= RING_WORDS);
    assert_true(bench->read_pointer + UINT64_C(4) * length <= bench->doorbell);
    if (bench->words[at]) {
        for (size_t i = 0; i < length; i++)
            assert_int_equal(bench->words[at + i], bench->read_count << 8 | length);
        bench->read_count++;
    }
    bench->read_pointer += UINT64_C(4) * length;
}

static void run_laps(uint64_t seed, uint64_t start_bytes)
{
    static const uint32_t LENGTHS[] = {3, 4, 5, 7, 9, 13};
    struct bench bench = {.words[RING_WORDS] = GUARD};
    bench.read_pointer = bench.write_pointer = bench.doorbell = start_bytes;
    bench.ring = (struct ring){
        bench.words, RING_BYTES, &bench.read_pointer, &bench.write_pointer, &bench.doorbell, 0,
        0,           0};
    ring_start(&bench.ring);
    while (bench.read_pointer - start_bytes < UINT64_C(200) * RING_BYTES) {
        uint32_t length = LENGTHS[random_below(&seed, COUNT_OF(LENGTHS))];
        uint32_t *words = ring_has_room(&bench.ring, length)
                              ? ring_take(&bench.ring, length)
                              : ring_reserve_slowly(&bench.ring, length);
        /* Only a ring with too little room, padding included, may refuse. */
        assert_true(words || bench.ring.written_bytes - bench.read_pointer + UINT64_C(8) * length >
                                 RING_BYTES);
        for (size_t i = 0; words && i < length; i++)
            words[i] = bench.written_count << 8 | length;
        bench.written_count += words != NULL;
        assert_true(bench.ring.written_bytes - bench.read_pointer < RING_BYTES);
        if (!words || random_below(&seed, 3) == 0)
            ring_publish(&bench.ring);
        assert_int_equal(bench.doorbell, bench.write_pointer);
        for (uint64_t i = random_below(&seed, 8) / 3; i > 0 && bench.read_pointer < bench.doorbell;
             i--)
            read_one_packet(&bench);
    }
    ring_publish(&bench.ring);
    while (bench.read_pointer < bench.doorbell)
        read_one_packet(&bench);
    assert_int_equal(bench.read_count, bench.written_count);
    assert_int_equal(bench.words[RING_WORDS], GUARD);
}

static void mixed_packets_survive_many_laps(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < seed_count(100); seed++)
        run_laps(seed, 4 * (seed % RING_WORDS));
}

static void the_pointers_keep_counting_past_32_bits(void **state)
{
    (void)state;
    run_laps(1, 4 * GIB - UINT64_C(10) * RING_BYTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mixed_packets_survive_many_laps),
        cmocka_unit_test(the_pointers_keep_counting_past_32_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
