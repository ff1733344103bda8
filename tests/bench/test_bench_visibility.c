/* The right engine, and nothing on anyone else's GPU, when peers are hidden or records missing. */
#include "support/bench.h"

#include <stdlib.h>

#include "base/numbers.h"

#define ONE_SIZE "-b 2M -e 2M -n 1 -w 0 "
#define NODES "/sys/devices/virtual/kfd/kfd/topology/nodes"

/* Read with the shell, not with our own reader. The two CPUs come before the GPUs. */
static int recommended_engine(int source, int destination)
{
    const char *mask = run_expecting(0,
                                     "kfdsim -- sh -c 'cat $(grep -lx \"node_to %d\" " NODES
                                     "/%d/io_links/*/properties)' | awk '/id_mask/ {print $2}'",
                                     destination + 2, source + 2)
                           .out;
    uint64_t bits = strtoull(mask, NULL, 10);
    assert_true(is_power_of_two(bits));
    return __builtin_ctzll(bits);
}

static void assert_only_gpus_used(const json_t *events, unsigned allowed)
{
    for (int gpu = 0; gpu < 8; gpu++) {
        size_t queue_count =
            json_array_size(select_all(events, "{'event': 'create_queue', 'gpu': %d}", gpu));
        size_t vram_count =
            json_array_size(select_all(events, "{'event': 'map', 'kind': 'vram', 'gpu': %d}", gpu));
        assert_int_equal(queue_count > 0, allowed >> gpu & 1);
        assert_int_equal(vram_count > 0, allowed >> gpu & 1);
    }
}

static void physical_gpus_5_and_2_use_their_own_link_however_they_are_chosen(void **state)
{
    (void)state;
    int engine = recommended_engine(5, 2);
    assert_int_not_equal(engine, recommended_engine(0, 1));
    const char *ways[] = {
        "HIP_VISIBLE_DEVICES=5,2 kfdsim", "CUDA_VISIBLE_DEVICES=5,2 kfdsim",
        "ROCR_VISIBLE_DEVICES=2,7,5 HIP_VISIBLE_DEVICES=2,0 kfdsim",
        "HIP_VISIBLE_DEVICES=2,0 kfdsim --fault hide:gpu=0 --fault hide:gpu=1 --fault hide:gpu=3"};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        struct simulated_run run =
            run_simulated(0, ways[i], ONE_SIZE "--route gpu0:gpu1 --method sdma,runtime,kernel");
        assert_all_checked(run.rows);
        assert_int_equal(engine_of(select_one(run.rows, "{'rule': 'recommended'}")), engine);
        assert_true(json_array_size(select_all(run.events,
                                               "{'event': 'create_queue', 'gpu': 5, 'engine': %d}",
                                               engine)) > 0);
        assert_only_gpus_used(run.events, 1 << 5 | 1 << 2);
    }
}

static void rings_and_fences_are_on_their_own_gpus_socket(void **state)
{
    (void)state;
    json_t *events = run_simulated(0, "kfdsim", ONE_SIZE "--route gpu6:host --method sdma").events;
    json_t *mapped = select_all(events, "{'event': 'map', 'gpu': 6, 'kind': 'gtt'}");
    /* Only libhsakmt's page of events, which serves every GPU, may be elsewhere. */
    json_t *far = select_all(mapped, "{'cpu_node': 0}");
    assert_true(json_equal(far, select_all(far, "{'bytes': 32768}")));
    json_t *queue = select_one(events, "{'event': 'create_queue'}");
    select_one(mapped, "{'cpu_node': 1, 'bytes': %lld}", integer_at(queue, "ring_bytes"));
}

static void sdma_maps_no_host_buffer_to_a_hidden_gpu(void **state)
{
    (void)state;
    json_t *events =
        run_simulated(0, "HIP_VISIBLE_DEVICES=5,2 kfdsim", ONE_SIZE "--method sdma").events;
    assert_no_queue_left(events);
    size_t index;
    json_t *map;
    json_t *maps = select_all(events, "{'event': 'map', 'gpu': 0}");
    json_array_foreach (maps, index, map)
        assert_between(integer_at(map, "bytes"), 1, 32 * KIB); /* libhsakmt's own few pages */
}

static void with_one_gpu_visible_the_peer_is_refused_by_its_cause(void **state)
{
    (void)state;
    struct simulated_run run =
        run_simulated(0, "HIP_VISIBLE_DEVICES=3 kfdsim", ONE_SIZE "--method sdma,runtime");
    assert_all_checked(run.rows);
    assert_int_equal(json_array_size(run.rows), 6);
    assert_only_gpus_used(run.events, 1 << 3);

    const char *variables[] = {"HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        assert_contains(
            run_expecting(2, "%s=3 kfdsim -- sdmabench --route gpu0:gpu1", variables[i]).err,
            variables[i]);
    run_expecting(5, "kfdsim --gpus 1 -- sdmabench --route gpu0:gpu1");
    assert_contains(run_expecting(5, "HIP_VISIBLE_DEVICES= kfdsim -- sdmabench").err,
                    "HIP_VISIBLE_DEVICES");
}

static void assert_falls_back(const char *edit)
{
    run_expecting(0,
                  "rm -rf tree; kfdsim --gpus 3 -- sh -c 'cd=" NODES "/..; "
                  "for f in $(ls -d $cd/generation_id $cd/system_properties $cd/nodes/*/gpu_id "
                  "$cd/nodes/*/properties $cd/nodes/*/*/*/properties); do t=tree${f#$cd}; "
                  "mkdir -p ${t%%/*}; cat $f > $t; done' && cd tree/nodes/2 && %s",
                  edit);
    struct simulated_run run =
        run_simulated(0, "kfdsim --machine tree", ONE_SIZE "--route gpu0:gpu2 --method sdma");
    assert_all_checked(run.rows);
    json_t *row = select_one(run.rows, "{'rule': 'fallback'}");
    assert_between(engine_of(row), 2, 15);
    select_one(run.events, "{'event': 'create_queue', 'gpu': 0, 'engine': %lld}", engine_of(row));
}

static void a_missing_mask_or_link_falls_back_to_an_xgmi_engine(void **state)
{
    (void)state;
    assert_falls_back("sed -i /id_mask/d io_links/*/properties");
    assert_falls_back("sed -i 's/id_mask .*/id_mask 0/' io_links/*/properties");
    assert_falls_back("sed -i 's/id_mask .*/id_mask 65536/' io_links/*/properties");
    assert_falls_back("rm -r $(dirname $(grep -lx 'node_to 4' io_links/*/properties)) && "
                      "sed -i 's/io_links_count 3/io_links_count 2/' properties");
}

static void an_old_driver_chooses_the_engine_and_a_pin_is_refused(void **state)
{
    (void)state;
    const char *old = "kfdsim --fault kfd:version=1.16";
    json_t *rows = run_simulated(0, old, ONE_SIZE "--method sdma").rows;
    assert_all_checked(rows);
    assert_int_equal(json_array_size(select_all(rows, "{'rule': 'driver', 'engines': []}")), 4);
    assert_contains(run_expecting(5, "%s -- sdmabench --engine 4", old).err, "1.17");
}

static void a_pinned_engine_is_used_or_refused(void **state)
{
    (void)state;
    struct simulated_run run =
        run_simulated(0, "kfdsim", ONE_SIZE "--route gpu3:gpu1 --pull --method sdma --engine 9");
    select_one(run.rows, "{'rule': 'pinned', 'engines': [9], 'direction': 'pull'}");
    select_one(run.events, "{'event': 'create_queue', 'gpu': 1, 'engine': 9}");
    assert_contains(run_expecting(2, "kfdsim -- sdmabench --engine 16").err, "16");
    assert_contains(run_expecting(2, "kfdsim -- sdmabench --route gpu0:gpu1 --engine 1").err,
                    "--host-engines");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(physical_gpus_5_and_2_use_their_own_link_however_they_are_chosen),
        cmocka_unit_test(rings_and_fences_are_on_their_own_gpus_socket),
        cmocka_unit_test(sdma_maps_no_host_buffer_to_a_hidden_gpu),
        cmocka_unit_test(with_one_gpu_visible_the_peer_is_refused_by_its_cause),
        cmocka_unit_test(a_missing_mask_or_link_falls_back_to_an_xgmi_engine),
        cmocka_unit_test(an_old_driver_chooses_the_engine_and_a_pin_is_refused),
        cmocka_unit_test(a_pinned_engine_is_used_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
