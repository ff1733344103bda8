/* The pure parts of measuring: test data, layout, statistics, totals and winners. */
#include "support/support.h"

#include <stdlib.h>

#include "base/data_pattern.h"
#include "base/numbers.h"
#include "result/winners.h"
#include "worker/layout.h"

static void any_flipped_bit_is_found_at_its_offset(void **state)
{
    (void)state;
    static uint8_t memory[9 * MIB];
    for (uint64_t seed = 0; seed < seed_count(40); seed++) {
        uint64_t random = seed;
        size_t bytes = 1 + random_below(&random, seed % 8 ? 3000 : sizeof memory - 16);
        uint8_t *start = memory + random_below(&random, 16);
        struct content content = {seed % 5 == 4, random_next(&random),
                                  random_below(&random, 8 * GIB)};
        content_fill(start, bytes, content);
        assert_int_equal(content_find_mismatch(start, bytes, content), bytes);
        size_t flipped = seed % 3 ? random_below(&random, bytes) : bytes - 1;
        assert_int_equal(start[flipped], content_byte(content, flipped));
        start[flipped] ^= (uint8_t)(1U << seed % 8);
        assert_int_equal(content_find_mismatch(start, bytes, content), flipped);
    }
}

static void data_is_never_poison_or_zero_and_differs_by_position_and_seed(void **state)
{
    (void)state;
    static uint8_t memory[1 << 16];
    content_fill(memory, sizeof memory, (struct content){.seed = 7});
    for (size_t i = 0; i < sizeof memory; i++)
        assert_true(memory[i] != POISON_BYTE && memory[i] != 0);
    assert_true(content_find_mismatch(memory, sizeof memory, (struct content){.seed = 8}) < 8);
    for (unsigned shift = 0; shift < 40; shift++)
        assert_true(content_find_mismatch(memory, sizeof memory,
                                          (struct content){false, 7, UINT64_C(1) << shift}) < 16);
}

static void blocks_stay_between_their_guards_and_never_share_a_place(void **state)
{
    (void)state;
    static struct block blocks[300];
    for (uint64_t seed = 0; seed < seed_count(100); seed++) {
        uint64_t random = seed;
        struct shape shape = {.block_bytes = 1 + random_below(&random, 9000),
                              .block_count = 1 + (uint32_t)random_below(&random, COUNT_OF(blocks)),
                              .source_shift_bytes = (uint32_t)random_below(&random, 256),
                              .destination_shift_bytes = (uint32_t)random_below(&random, 256)};
        struct slot slot = {GUARD_BYTES * seed, seed};
        uint64_t end_bytes = slot.offset_bytes + shape_slot_bytes(shape);
        layout_blocks(shape, slot, blocks);
        uint64_t free_from = slot.offset_bytes + GUARD_BYTES;
        for (size_t i = 0; i < shape.block_count; i++) {
            assert_true(blocks[i].destination_offset_bytes >= free_from);
            free_from = blocks[i].destination_offset_bytes + shape.block_bytes;
            assert_true(blocks[i].source_offset_bytes + shape.block_bytes <=
                        end_bytes + SOURCE_EXTRA_BYTES);
            for (size_t j = 0; j < i; j++)
                assert_true(blocks[i].source_offset_bytes != blocks[j].source_offset_bytes);
        }
        assert_true(free_from + GUARD_BYTES - 255 <= end_bytes);
    }
}

static void an_outlier_moves_neither_the_median_nor_its_spread(void **state)
{
    (void)state;
    struct summary summary = summarise((double[]){1e9, 12, 10, 11, 9}, 5);
    assert_near(summary.median, 11, 0);
    assert_near(summary.spread, 2.0 / 11, 1e-12);
    assert_near(summarise((double[]){4, 2}, 2).median, 3, 0);
}

static void a_total_is_bytes_over_the_whole_span(void **state)
{
    (void)state;
    static const struct node GPUS[2] = {{.visible_index = 0}, {.visible_index = 1}};
    /* Two copies by gpu0 that ran in turn, each at 10 GB/s, and one by gpu1 on its own clock. */
    struct sample samples[] = {{.done_ns = 150, .device_end_ns = 100},
                               {.done_ns = 250, .device_start_ns = 100, .device_end_ns = 200},
                               {.done_ns = 120, .device_start_ns = 9000, .device_end_ns = 9100}};
    static struct result rows[3];
    for (size_t i = 0; i < 3; i++)
        rows[i] = (struct result){.bytes = 1000,
                                  .batch = 1,
                                  .samples = &samples[i],
                                  .sample_count = 1,
                                  .resolved.executor = &GPUS[i / 2]};
    struct results results = {0};
    results_add_totals(&results, rows, 3);
    assert_int_equal(results.totals.count, 3);
    assert_near(results.totals.items[0].gbps.median, 12, 1e-12);
    assert_near(results.totals.items[0].device_gbps.median, 0, 0);
    assert_near(results.totals.items[1].device_gbps.median, 10, 1e-12);
    results_free(&results);
}

static void winners_form_ranges_and_overlapping_spreads_tie(void **state)
{
    (void)state;
    static const double SDMA_GBPS[] = {1, 5, 9.8, 20, 30};
    static struct result rows[2 * COUNT_OF(SDMA_GBPS)];
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        double gbps = i % 2 ? 10 : SDMA_GBPS[i / 2];
        rows[i] = (struct result){.route = "gpu0:gpu1",
                                  .method = i % 2 ? METHOD_KERNEL : METHOD_SDMA,
                                  .bytes = KIB << i / 2,
                                  .gbps = {.median = gbps, .low = gbps - 0.2, .high = gbps + 0.2}};
    }
    struct winners winners;
    winners_find(&(struct result_list){rows, COUNT_OF(rows), 0}, &winners);
    assert_int_equal(winners.count, 3);
    assert_int_equal(winners.items[0].methods, 1 << METHOD_KERNEL);
    assert_int_equal(winners.items[0].max_bytes, 2 * KIB);
    assert_int_equal(winners.items[1].methods, 1 << METHOD_KERNEL | 1 << METHOD_SDMA);
    assert_int_equal(winners.items[2].methods, 1 << METHOD_SDMA);
    assert_int_equal(winners.items[2].first->bytes, 8 * KIB);
    assert_int_equal(winners.items[2].max_bytes, 16 * KIB);
    free(winners.items);
}

static void a_host_buffer_on_another_numa_node_is_warned_of(void **state)
{
    (void)state;
    static const struct {
        int wanted_node, found_node, reported_node;
        const char *warning;
    } CASES[] = {
        {1, 0, 0, "the host buffer is on NUMA node 0, not 1"},
        {0, 3, 3, "the host buffer is on NUMA node 3, not 0"},
        {1, 1, 1, ""},
        {1, -1, 1, ""}, /* the kernel would not say */
        {-1, 2, 2, ""}, /* any node would do */
    };
    const struct route_end gpu = {.pci = "0000:05:00.0", .numa_node = -1};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const struct route_end host = {.numa_node = CASES[i].wanted_node};
        struct result to_gpu = {.source = host, .destination = gpu};
        struct result to_host = {.source = gpu, .destination = host};
        struct result between_gpus = {.source = gpu, .destination = gpu};
        result_note_host_node(&to_gpu, CASES[i].found_node);
        result_note_host_node(&to_host, CASES[i].found_node);
        result_note_host_node(&between_gpus, CASES[i].found_node);
        assert_string_equal(to_gpu.warning, CASES[i].warning);
        assert_int_equal(to_gpu.source.numa_node, CASES[i].reported_node);
        assert_string_equal(to_host.warning, CASES[i].warning);
        assert_int_equal(to_host.destination.numa_node, CASES[i].reported_node);
        assert_string_equal(between_gpus.warning, "");
        assert_int_equal(between_gpus.source.numa_node, -1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_flipped_bit_is_found_at_its_offset),
        cmocka_unit_test(data_is_never_poison_or_zero_and_differs_by_position_and_seed),
        cmocka_unit_test(blocks_stay_between_their_guards_and_never_share_a_place),
        cmocka_unit_test(an_outlier_moves_neither_the_median_nor_its_spread),
        cmocka_unit_test(a_total_is_bytes_over_the_whole_span),
        cmocka_unit_test(a_host_buffer_on_another_numa_node_is_warned_of),
        cmocka_unit_test(winners_form_ranges_and_overlapping_spreads_tie),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
