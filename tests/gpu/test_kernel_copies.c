/* The shipped kernels, launched by the real HIP and run by the simulator's interpreter. */
#include "support/bench.h"

#include "base/numbers.h"

#define KERNEL_COPY "--method kernel --route gpu0:gpu0 -n 1 -w 0 "

static void every_shape_copies_odd_sizes_at_seeded_misalignments(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < seed_count(8); seed++) {
        uint64_t random = seed;
        unsigned source_shift = (unsigned)random_below(&random, 16);
        /* With equal shifts the body is aligned, which is another loop. */
        unsigned destination_shift = seed % 3 ? (unsigned)random_below(&random, 16) : source_shift;
        json_t *rows = run_simulated(0, "kfdsim --gpus 1",
                                     KERNEL_COPY "-b 1 -e 200K -f 3 --batch 1,3 --misalign %u,%u "
                                                 "--kernel-unroll %u --kernel-access %s "
                                                 "--kernel-groups %u",
                                     source_shift, destination_shift, 1U << seed % 4,
                                     seed / 4 % 2 ? "cached" : "streaming", seed % 2 ? 2 : 1000)
                           .rows;
        assert_all_checked(rows);
        assert_int_equal(json_array_size(rows), 24);
    }
}

static void rows_are_copied_on_gfx90a_too(void **state)
{
    (void)state;
    assert_all_checked(run_simulated(0, "kfdsim --machine mi210 --gpus 1",
                                     KERNEL_COPY "--row-bytes 100 --pitch 131 -b 100 -e 7000")
                           .rows);
}

static void large_buffers_are_filled_and_checked_by_kernels(void **state)
{
    (void)state;
    const char *large = "--method runtime --route host:gpu0 -b 16M -e 16M -n 1 -w 0 --timeout 60";
    struct simulated_run run = run_simulated(0, "kfdsim --gpus 1 --log-packets", "%s", large);
    assert_all_checked(run.rows);
    long long moved_bytes = 0;
    size_t index;
    json_t *packet;
    json_t *copies = select_all(run.events, "{'event': 'packet', 'name': 'copy'}");
    json_array_foreach (copies, index, packet)
        moved_bytes += json_integer_value(json_array_get(array_at(packet, "words"), 1)) + 1;
    /* The copy, once for each clock, and no more than guards. */
    assert_between(moved_bytes, 32 * MIB, 33 * MIB);
    run =
        run_simulated(3, "kfdsim --gpus 1 --fault corrupt:min_bytes=1048576,count=1", "%s", large);
    assert_contains(text_at(json_array_get(run.rows, 0), "reason"), "the copy gave wrong data at");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_shape_copies_odd_sizes_at_seeded_misalignments),
        cmocka_unit_test(rows_are_copied_on_gfx90a_too),
        cmocka_unit_test(large_buffers_are_filled_and_checked_by_kernels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
