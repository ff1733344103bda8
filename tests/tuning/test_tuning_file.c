/* The samples are for the first three GPUs of the simulated MI300X. They must load for good. */
#include "base/numbers.h"
#include "support/bench.h"

#define SAMPLE TESTS_DIR "/tuning/tuning-v1.json"
#define BATCH_SAMPLE TESTS_DIR "/tuning/tuning-v2.json"
#define THREE "kfdsim --gpus 3"
#define BRIEFLY "-n 1 -w 0 --tuning " SAMPLE

static json_t *topo_routes(const char *simulator, const char *arguments)
{
    struct outcome outcome =
        run_expecting(0, "%s -- sdmabench topo --format json %s", simulator, arguments);
    return array_at(parse_json(outcome.out), "routes");
}

static struct outcome topo_with_edit(int exit_code, const char *edit)
{
    return run_expecting(exit_code,
                         "sed '%s' " SAMPLE " >edited.json && " THREE
                         " -- sdmabench topo --route gpu0:gpu1 --tuning edited.json",
                         edit);
}

static void topo_shows_the_entry_for_one_large_copy(void **state)
{
    (void)state;
    json_t *routes = topo_routes(THREE, "--tuning " SAMPLE);
    assert_int_equal(json_array_size(select_all(routes, "{'rule': 'tuned'}")), 3);
    json_t *striped = select_one(routes, "{'route': 'gpu0:gpu1', 'rule': 'tuned', 'engine': 7}");
    assert_contains(text_at(striped, "reason"), "striped with 9, 2 queues");
    select_one(routes, "{'route': 'gpu0:host', 'rule': 'tuned', 'engine': 3}");
    select_one(routes, "{'route': 'gpu0:gpu2', 'rule': 'recommended'}"); /* for kernels only */
    routes = topo_routes(THREE, "--pull --route gpu0:gpu1 --route gpu0:host0 --route gpu0:host1 "
                                "--tuning " SAMPLE);
    select_one(routes, "{'route': 'gpu0:gpu1', 'engine': 11}");
    select_one(routes, "{'route': 'gpu0:host0', 'engine': 3}");
    select_one(routes, "{'route': 'gpu0:host1', 'engine': 4}");
    select_one(topo_routes(THREE, "--route gpu0:gpu1 --engine 8 --tuning " SAMPLE),
               "{'rule': 'pinned', 'engine': 8}");
}

static void another_driver_gets_a_warning(void **state)
{
    (void)state;
    struct simulated_run run =
        run_simulated(0, THREE " --fault kfd:version=1.16",
                      "--route gpu0:gpu1 --method sdma -b 1M -e 1M " BRIEFLY);
    select_one(run.rows, "{'rule': 'driver', 'status': 'ok'}");
    assert_contains(run.outcome.err, "this driver recommends no engines");
    assert_contains(topo_with_edit(0, "s/ 0x[0-9a-f]*//").err, "this driver recommends engines");
    assert_contains(topo_with_edit(2, "s/xgmi 0x1000/pcie/").err, "is \"pcie\" in the file");
}

static void copies_follow_size_and_pattern(void **state)
{
    (void)state;
    struct simulated_run run = run_simulated(
        0, THREE, "--route gpu0:gpu1 --method sdma,kernel -b 64K -e 128K -f 2 " BRIEFLY);
    assert_all_checked(run.rows);
    select_one(run.rows, "{'bytes': 65536, 'engines': [5], 'queues': 1, 'rule': 'tuned'}");
    select_one(run.rows, "{'bytes': 131072, 'engines': [7, 9], 'queues': 2, 'chunk_bytes': 16384}");
    assert_int_equal(
        json_array_size(select_all(run.events, "{'event': 'create_queue', 'engine': 9}")), 2);
    assert_contains(text_at(select_one(run.rows, "{'method': 'kernel', 'bytes': 65536}"), "path"),
                    "2 groups, unroll 1, cached");
    select_one(run.rows, "{'method': 'kernel', 'bytes': 131072, 'queues': 1}");

    run = run_simulated(0, THREE, "--pattern all-to-all --method sdma -b 4K " BRIEFLY);
    select_one(run.rows, "{'rule': 'tuned'}");
    select_one(run.rows, "{'route': 'gpu0:gpu1', 'engines': [15]}");
    run =
        run_simulated(0, THREE, "--route gpu0:gpu1 --engine 4 --method sdma -b 1M -e 1M " BRIEFLY);
    select_one(run.rows, "{'engines': [4], 'queues': 1, 'rule': 'pinned'}");
}

static void a_batch_follows_its_block_size_and_count(void **state)
{
    (void)state;
    struct simulated_run run =
        run_simulated(0, THREE,
                      "--route gpu0:gpu1 --route gpu0:host --method sdma -b 2K -e 4K -f 2 "
                      "--batch 1,4,5,64,65 -n 1 --tuning " BATCH_SAMPLE);
    static const char *const ROWS[] = {
        "'batch': 1, 'bytes': 4096, 'engines': [5]",
        "'batch': 4, 'bytes': 2048, 'engines': [7]", /* as one copy of 8 KiB */
        "'batch': 5, 'bytes': 2048, 'engines': [8, 9]",
        "'batch': 64, 'bytes': 2048, 'engines': [8, 9]",
        "'batch': 64, 'bytes': 4096, 'engines': [10]",
        "'batch': 65, 'bytes': 4096, 'engines': [11, 12, 13]",
        "'batch': 65, 'bytes': 4096, 'engines': [3, 4]",
        "'batch': 1, 'bytes': 4096, 'route': 'gpu0:host', 'engines': [0]",
    };
    for (size_t i = 0; i < COUNT_OF(ROWS); i++)
        select_one(run.rows, "{%s}", ROWS[i]);
    /* Version 1 knows only the bytes of all blocks together. */
    run = run_simulated(0, THREE,
                        "--route gpu0:gpu1 --method sdma -b 16K -e 16K --batch 4,5 " BRIEFLY);
    select_one(run.rows, "{'batch': 4, 'engines': [5]}");
    select_one(run.rows, "{'batch': 5, 'engines': [7, 9]}");
}

static void batches_join_a_file_of_version_1(void **state)
{
    (void)state;
    struct simulated_run run = run_simulated(
        0, THREE,
        "tune --route gpu0:gpu1 --method sdma --engine 4 -e 1K --batch 8 -n 3 --tuning " SAMPLE);
    json_t *file = json_object_get(run.document, "tuning");
    assert_int_equal(integer_at(file, "version"), 2);
    json_t *after = array_at(file, "entries");
    select_one(after, "{'batch': 8, 'engines': [2, 4]}");
    json_t *before = array_at(parse_json(read_text(SAMPLE)), "entries");
    assert_int_equal(json_array_size(after), json_array_size(before) + 1);
    for (size_t i = 0; i < json_array_size(before); i++) {
        bool is_kept = false;
        for (size_t j = 0; j < json_array_size(after); j++)
            is_kept |= json_equal(json_array_get(before, i), json_array_get(after, j));
        assert_true(is_kept);
    }
}

static void every_command_that_copies_reads_it(void **state)
{
    (void)state;
    const char *const commands[] = {"latency --method sdma --batch 1", "check --no-kernel-read",
                                    "engines", "overlap --method sdma"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct simulated_run run =
            run_simulated(0, THREE, "%s --route gpu0:host -b 1M -e 1M " BRIEFLY, commands[i]);
        assert_true(json_array_size(select_all(run.rows, "{'rule': 'tuned', 'engines': [3]}")) > 0);
    }
    run_expecting(0, "sed 's/\\[6]/[6, 8]/' " SAMPLE " >striped.json");
    struct simulated_run run = run_simulated(
        0, THREE,
        "latency --route gpu0:gpu2 --method sdma-gpu --batch 1 -n 1 --tuning striped.json");
    select_one(run.rows, "{'pattern': 'single', 'engines': [6, 8]}");
    select_one(run.rows, "{'pattern': 'ping-pong', 'route': 'gpu0:gpu2', 'engines': [6]}");
}

static void it_follows_the_physical_route(void **state)
{
    (void)state;
    const char *const hidings[] = {"HIP_VISIBLE_DEVICES=2,0 " THREE,
                                   "ROCR_VISIBLE_DEVICES=2,0 " THREE,
                                   "HIP_VISIBLE_DEVICES=1,0 " THREE " --fault hide:gpu=1"};
    for (size_t i = 0; i < COUNT_OF(hidings); i++) {
        json_t *routes = topo_routes(hidings[i], "--tuning " SAMPLE);
        select_one(routes, "{'route': 'gpu0:gpu1', 'rule': 'tuned', 'engine': 13}");
        select_one(routes, "{'route': 'gpu1:host', 'rule': 'tuned', 'engine': 3}");
        assert_int_equal(json_array_size(select_all(routes, "{'rule': 'tuned'}")), 2);
    }
    /* A server of the same topology, whose buses have other numbers. */
    assert_contains(topo_with_edit(0, "s/\"0000:/\"0007:/g").out, "names engine 7");
}

static void another_machine_refuses_it_by_the_difference(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"--machine mi355x --gpus 3", "the part is \"MI300X\" in the file and \"MI355X\" here"},
        {"--machine mi300x-cpx", "the number of partitions is 1 in the file and 8 here"},
        {"--gpus 4", "the number of GPUs is 3 in the file and 4 here"},
        {"--gpus 2", "the number of GPUs is 3 in the file and 2 here"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_contains(run_expecting(2, "kfdsim %s -- sdmabench " BRIEFLY, CASES[i][0]).err,
                        CASES[i][1]);
    assert_contains(topo_with_edit(2, "s/xgmi 0x1000/xgmi 0x40/").err,
                    "the link to 0000:65:00.0 is \"xgmi 0x40\" in the file and \"xgmi 0x1000\"");
    assert_contains(topo_with_edit(2, "s/\"numa_node\": 0/\"numa_node\": 1/").err,
                    "the nearest NUMA node is 1 in the file and 0 here");
    assert_contains(topo_with_edit(2, "s/AMD/NVIDIA/").err, "it is for NVIDIA GPUs");
    struct outcome outcome = topo_with_edit(0, "s/\"sdma_firmware\": [0-9]*/\"sdma_firmware\": 1/");
    assert_contains(outcome.err, "the SDMA firmware is 1 in the file");
    assert_contains(outcome.out, "names engine 7");
}

static void a_bad_file_is_refused_by_its_cause(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"s/\"version\": 1/\"version\": 3/", "\"version\" is not a number from 1 to 2"},
        {"s/\"queues\": 2/\"batch\": 0/", "\"batch\" must be a whole number from 1 to"},
        {"s/\"gpu_count\": 3/\"gpu_count\": null/", "\"gpu_count\": Expected integer"},
        {"/\"node\": 3/d", "GPU 2: \"node\" is missing"},
        {"s/65537/65537.5/", "\"min_bytes\" must be a whole number"},
        {"/\"format\"/d", "'tune --save' writes such files"},
        {"$d", "is not valid JSON"},
        {"s/\\[7, 9\\]/[7, 16]/", "entry 2: gpu0 (0000:05:00.0) has no SDMA engine 16"},
        {"s/\\[7, 9\\]/[7, 7]/", "\"engines\" has 7 twice"},
        {"s/\\[7, 9\\]/[-1]/", "\"engines\" must hold whole numbers"},
        {"s/\"engines\": \\[7/\"engine\": [7/", "unknown member \"engine\""},
        {"s/65537/65536/", "both hold for 65536 bytes"},
        {"s/\"queues\": 2/\"queues\": 9/", "\"queues\" must be a whole number from 0 to 8"},
        {"s/all-to-all/mesh/", "\"pattern\" must be one of single, bidir"},
        {"s/\"host1\"/\"gpu1\"/", "\"destination\" must be host, hostN or the PCI address"},
        {"s/\"host1\"/\"host0\"/", "both hold"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_contains(topo_with_edit(2, CASES[i][0]).err, CASES[i][1]);
    assert_contains(run_expecting(2, THREE " -- sdmabench topo --tuning none.json").err,
                    "none.json: No such file");
    assert_contains(
        topo_with_edit(0, "1s/^/\\xef\\xbb\\xbf/; s/$/\\r/; s/[0-9],/&@/g; s/,@/.0,/g").out,
        "names engine 7");
}

static void tune_adds_to_a_file_and_keeps_the_rest(void **state)
{
    (void)state;
    run_simulated(0, THREE,
                  "tune --route gpu0:gpu1 --method sdma --engine 2 --save both.json -n 8"
                  " --tuning " SAMPLE);
    json_t *before = array_at(parse_json(read_text(SAMPLE)), "entries");
    json_t *after = array_at(parse_json(read_text("both.json")), "entries");
    assert_int_equal(integer_at(parse_json(read_text("both.json")), "version"), 1);
    select_one(after, "{'engines': [2], 'min_bytes': 0, 'max_bytes': null}");
    assert_int_equal(json_array_size(after), json_array_size(before) - 1);
    for (size_t i = 2; i < json_array_size(before); i++) {
        json_t *entry = json_array_get(before, i);
        assert_true(json_equal(entry, select_one(after, "{'engines': [%lld]}", engine_of(entry))));
    }
}

static void only_save_may_replace_the_file(void **state)
{
    (void)state;
    static const char *const COMMANDS[] = {"bench --method sdma -o", "bench --method sdma --trace",
                                           "tune --method runtime --save-env"};
    run_expecting(0, "cp " TESTS_DIR "/tuning/tuning-v2.json kept.json");
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        assert_contains(run_expecting(2,
                                      "kfdsim --gpus 2 -- sdmabench %s ./kept.json --tuning "
                                      "kept.json --route gpu0:gpu1 -b 4K -e 4K",
                                      COMMANDS[i])
                            .err,
                        "would replace the file of --tuning");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(topo_shows_the_entry_for_one_large_copy),
        cmocka_unit_test(copies_follow_size_and_pattern),
        cmocka_unit_test(a_batch_follows_its_block_size_and_count),
        cmocka_unit_test(batches_join_a_file_of_version_1),
        cmocka_unit_test(every_command_that_copies_reads_it),
        cmocka_unit_test(it_follows_the_physical_route),
        cmocka_unit_test(another_machine_refuses_it_by_the_difference),
        cmocka_unit_test(another_driver_gets_a_warning),
        cmocka_unit_test(a_bad_file_is_refused_by_its_cause),
        cmocka_unit_test(tune_adds_to_a_file_and_keeps_the_rest),
        cmocka_unit_test(only_save_may_replace_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
