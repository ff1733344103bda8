/* The real libhsakmt on the simulated driver: what works, and what is refused. */
#include <string.h>

#include "base/numbers.h"
#include "support/support.h"

static void copies_survive_many_laps_of_the_ring_and_are_logged(void **state)
{
    (void)state;
    const char *out =
        run_expecting(0, "kfdsim --log log --log-packets -- " CLIENT " copy 5 4 5 2 4097 300").out;
    assert_int_equal(strspn(out, "o"), 300);
    json_t *log = read_json_lines("log");
    select_one(log, "{'event': 'create_queue', 'gpu': 5, 'engine': 4}");
    select_one(log, "{'event': 'destroy_queue', 'gpu': 5, 'engine': 4}");
    select_one(log, "{'event': 'map', 'gpu': 5, 'kind': 'vram', 'owner': 2}");
    select_one(log, "{'event': 'exit', 'queues': 0, 'buffers': 0}");
    assert_int_equal(json_array_size(select_all(log, "{'event': 'doorbell'}")), 300);
    json_t *copies = select_all(log, "{'event': 'packet', 'name': 'copy', 'gpu': 5, 'engine': 4}");
    assert_int_equal(json_array_size(copies), 300);
    json_t *words = array_at(json_array_get(copies, 299), "words");
    assert_int_equal(json_array_size(words), 7);
    assert_int_equal(json_integer_value(json_array_get(words, 1)), 4096);
}

static void every_kind_of_packet_does_its_job(void **state)
{
    (void)state;
    run_expecting(0, "kfdsim -- " CLIENT " packets");
}

static void every_machine_copies(void **state)
{
    (void)state;
    static const char *const machines[][2] = {
        {"mi300x", "1.17, 8 GPUs"}, {"mi355x", "1.18, 8 GPUs"},     {"mi300x-vf", "8 GPUs"},
        {"mi300x-cpx", "64 GPUs"},  {"mi308x", "8 GPUs"},           {"mi300a", "4 GPUs"},
        {"mi210", "8 GPUs"},        {"radeon", "2 GPUs, no device"}};
    for (size_t i = 0; i < COUNT_OF(machines); i++)
        assert_contains(run_expecting(0,
                                      "kfdsim --machine %s -- sh -c '" CLIENT " identify && " CLIENT
                                      " round-trip 1 1'",
                                      machines[i][0])
                            .out,
                        machines[i][1]);
}

static void each_broken_rule_is_a_violation(void **state)
{
    (void)state;
    static const char *const rules[][3] = {
        {"unknown", "unknown packet header 0x00000077", "hardware"},
        {"unmapped", "not mapped on this GPU", "memory"},
        {"overrun", "not mapped on this GPU", "memory"},
        {"empty", "a length of 0?", "hardware"},
        {"reserved", "reserved bits", "hardware"},
        {"unaligned", "not aligned to 8", "hardware"},
        {"generation", "another GPU generation", "hardware"},
        {"broadcast", "low five bits", "hardware"},
        {"rect", "pitch that is not aligned", "hardware"},
        {"truncated", "write pointer stops inside copy", "hardware"},
        {"full", "overfills the ring", "hardware"},
        {"odd", "not a whole number of words", "hardware"},
        {"no-write-pointer", "before the write pointer", "hardware"},
        {"backwards", "went backwards", "hardware"},
        {"straddle", "straddles the end", "hardware"},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        /* The client exits 0, and kfdsim must not. */
        struct outcome outcome =
            run_expecting(4, "kfdsim --gpus 2 --log log -- " CLIENT " violate %s", rules[i][0]);
        assert_contains(outcome.err, rules[i][1]);
        assert_contains(outcome.out, rules[i][2]);
        select_one(read_json_lines("log"), "{'event': 'violation', 'gpu': 0, 'engine': 0}");
    }
    assert_contains(
        run_expecting(4, "kfdsim --machine radeon -- " CLIENT " violate generation").err,
        "another GPU generation");
}

static void the_driver_refuses_what_the_kernel_refuses(void **state)
{
    (void)state;
    run_expecting(0, "kfdsim --log log -- " CLIENT " refusals");
    json_t *log = read_json_lines("log");
    assert_int_equal(json_array_size(select_all(log, "{'ioctl': 'CREATE_QUEUE', 'errno': 22}")), 7);
    select_one(log, "{'ioctl': 'UNMAP_MEMORY_FROM_GPU', 'errno': 16}");
    select_one(log, "{'ioctl': 'RUNTIME_ENABLE', 'errno': 17}");
    select_one(log, "{'event': 'exit', 'queues': 1}");
    assert_contains(
        run_expecting(1, "kfdsim --machine radeon -- " CLIENT " copy 0 0 host 1 64 1").err,
        "hsaKmtMapMemoryToGPUNodes");
}

static void an_update_pauses_a_queue_or_is_refused(void **state)
{
    (void)state;
    run_expecting(0, "kfdsim --gpus 2 --log log -- " CLIENT " updates");
    json_t *log = read_json_lines("log");
    assert_int_equal(json_array_size(select_all(log, "{'ioctl': 'UPDATE_QUEUE', 'errno': 22}")), 2);
    select_one(log, "{'ioctl': 'UPDATE_QUEUE', 'errno': 14}");
    select_one(log, "{'ioctl': 'UPDATE_QUEUE', 'errno': 524}");
}

static void the_driver_chooses_engines_in_turn(void **state)
{
    (void)state;
    assert_string_equal(
        run_expecting(0, "kfdsim --machine mi210 --log log -- " CLIENT " hold 0 -2 4").out, "4\n");
    json_t *queues = select_all(read_json_lines("log"), "{'event': 'create_queue'}");
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(integer_at(json_array_get(queues, i), "engine"), 2 + i % 3);
    assert_string_equal(
        run_expecting(0, "kfdsim --machine mi300x-cpx --gpus 2 -- " CLIENT " hold 0 -2 1").out,
        "0\n");
}

static void processes_share_slots_and_a_killed_one_is_reaped(void **state)
{
    (void)state;
    write_text(
        "job", CLIENT
        " hold 1 6 5 'cd /sys/class/kfd/kfd/proc/$PPID && cat queues/4/* vram_27239 &&" CLIENT
        " hold 1 6 9'\n"
        "while ls /sys/class/kfd/kfd/proc | grep -q .; do sleep 0.01; done\n"
        "ls /sys/class/kfd/kfd/proc\n" CLIENT " hold 1 6 9\n");
    /* gpuid, size and type run together, since the driver ends them with no newline. */
    assert_string_equal(run_expecting(0, "kfdsim --log log -- sh job").out, "5\n"
                                                                            "27239"
                                                                            "4096"
                                                                            "4"
                                                                            "1048576\n"
                                                                            "3\n8\n");
    select_one(read_json_lines("log"), "{'event': 'reap', 'queues': 5}");
}

static void queues_are_charged_against_host_memory(void **state)
{
    (void)state;
    /* A queue made by engine ID costs 177 MiB, and a plain one next to nothing. */
    assert_string_equal(
        run_expecting(0,
                      "kfdsim --host-memory 600M -- sh -c '" CLIENT " hold 0 2 8;" CLIENT
                      " hold 0 -1 8; cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory.current'")
            .out,
        "3\n8\n629145600\n0\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_survive_many_laps_of_the_ring_and_are_logged),
        cmocka_unit_test(every_kind_of_packet_does_its_job),
        cmocka_unit_test(every_machine_copies),
        cmocka_unit_test(each_broken_rule_is_a_violation),
        cmocka_unit_test(the_driver_refuses_what_the_kernel_refuses),
        cmocka_unit_test(an_update_pauses_a_queue_or_is_refused),
        cmocka_unit_test(the_driver_chooses_engines_in_turn),
        cmocka_unit_test(processes_share_slots_and_a_killed_one_is_reaped),
        cmocka_unit_test(queues_are_charged_against_host_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
