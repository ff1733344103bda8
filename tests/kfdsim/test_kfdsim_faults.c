/* Each planted fault hits what it names, and nothing else. */
#include "base/numbers.h"
#include "support/support.h"

#define NODES "/sys/class/kfd/kfd/topology/nodes"

/* Six copies of 4 KiB by engine 4 of GPU 1; the client prints a letter for each. */
static const char *copies_under(const char *fault, const char *from_to)
{
    return run_expecting(0, "kfdsim --gpus 3 --log log --fault %s -- " CLIENT " copy 1 4 %s 4096 6",
                         fault, from_to)
        .out;
}

static void copy_faults_hit_only_what_they_match(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"corrupt", "1 2", "cccccc"},
        {"drop:gpu=1,engine=4,peer=2,min_bytes=4k,after=2,count=3", "1 2", "oodddo"},
        {"drop:peer=2", "2 1", "dddddd"},
        {"drop:peer=host", "host 1", "dddddd"},
        {"drop:peer=self", "1 1", "dddddd"},
        {"drop:peer=self", "1 2", "oooooo"},
        {"drop:peer=host", "1 2", "oooooo"},
        {"drop:gpu=2", "1 2", "oooooo"},
        {"drop:engine=5", "1 2", "oooooo"},
        {"drop:engine=shader", "1 2", "oooooo"},
        {"drop:min_bytes=4097", "1 2", "oooooo"},
        {"hang:after=3", "1 2", "oooh"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(copies_under(cases[i][0], cases[i][1]), cases[i][2]);
    json_t *log = read_json_lines("log");
    select_one(log, "{'event': 'fault', 'kind': 'hang', 'gpu': 1, 'engine': 4, 'peer': 2}");
    select_one(log, "{'event': 'exit', 'queues': 0, 'buffers': 0}");
}

static void counts_are_the_whole_machines(void **state)
{
    (void)state;
    assert_string_equal(run_expecting(0, "kfdsim --gpus 2 --fault drop:after=3,count=2 -- sh -c '"
                                         "for i in 1 2 3; do " CLIENT " copy 0 0 0 1 64 2; done'")
                            .out,
                        "oooddo");
}

static void a_chance_follows_the_seed(void **state)
{
    (void)state;
    const char *outs[3];
    for (size_t i = 0; i < 3; i++)
        outs[i] = run_expecting(0,
                                "kfdsim --gpus 1 --seed %zu --fault corrupt:rate=0.2 -- " CLIENT
                                " copy 0 0 0 0 64 1000",
                                i / 2)
                      .out;
    assert_string_equal(outs[0], outs[1]);
    assert_string_not_equal(outs[0], outs[2]);
    unsigned hits = 0;
    for (const char *letter = outs[0]; *letter; letter++)
        hits += *letter == 'c';
    assert_near(hits, 200, 0.2);
}

static void only_a_hang_with_no_route_stops_a_lone_fence(void **state)
{
    (void)state;
    assert_contains(
        run_expecting(0, "kfdsim --gpus 2 --fault hang:engine=1 -- " CLIENT " round-trip 0 1").out,
        "lone fence hung");
    assert_lacks(
        run_expecting(0, "kfdsim --gpus 2 --fault hang:peer=1 --fault hang:min_bytes=1M -- " CLIENT
                         " round-trip 0 1")
            .out,
        "hung");
}

static void a_hidden_gpu_is_listed_but_unreadable(void **state)
{
    (void)state;
    struct outcome outcome = run_expecting(
        0, "kfdsim --fault hide:gpu=1 -- sh -c '" CLIENT " identify;"
           "ls " NODES "/3; test -r /dev/dri/renderD136 || echo refused; exec 3<" NODES
           "/3/properties &&"
           "cat " NODES "/3/io_links/0/properties; " CLIENT " copy 1 2 1 0 64 1'");
    assert_contains(outcome.out, "7 GPUs");
    assert_contains(outcome.out, "properties\nrefused\no");
    assert_contains(outcome.err, "Operation not permitted");
}

static void a_denied_render_node_stops_libhsakmt(void **state)
{
    (void)state;
    struct outcome outcome =
        run_expecting(1, "kfdsim --fault deny:gpu=1 -- sh -c 'cat /dev/dri/renderD136 " NODES
                         "/3/gpu_id;" CLIENT " identify'");
    assert_string_equal(outcome.out, "27239\n");
    assert_contains(outcome.err, "Permission denied");
    assert_contains(outcome.err, "hsaKmtOpenKFD");
}

static void an_old_driver_has_no_masks_and_pins_no_engine(void **state)
{
    (void)state;
    const char *out = run_expecting(0, "kfdsim --log log --fault kfd:version=1.16 -- sh -c '" CLIENT
                                       " identify; cat " NODES "/2/io_links/1/properties;" CLIENT
                                       " hold 0 2 1;" CLIENT " hold 0 -2 1'")
                          .out;
    assert_contains(out, "1.16");
    assert_contains(out, "recommended_transfer_size 0\nflags 1\n0\n1\n");
    select_one(read_json_lines("log"), "{'ioctl': 'CREATE_QUEUE', 'errno': 524}");
}

static void slots_and_tenants_are_other_processes(void **state)
{
    (void)state;
    assert_string_equal(run_expecting(0, "kfdsim --fault slots:gpu=1,engine=2,free=3 -- sh -c '"
                                         "ls /sys/class/kfd/kfd/proc/4200000/queues | wc -l;" CLIENT
                                         " hold 1 2 9;" CLIENT " hold 1 3 9'")
                            .out,
                        "5\n3\n8\n");
    assert_string_equal(
        run_expecting(0, "kfdsim --fault tenant:gpu=1 -- sh -c 'cd /sys/class/kfd/kfd/proc/4200000;"
                         "cat vram_27239 vram_42583 "
                         "/sys/bus/pci/devices/0000:15:00.0/gpu_busy_percent queues/0/gpuid'")
            .out,
        "51535413248\n0\n97\n27239");
}

static void any_driver_call_can_be_made_to_fail(void **state)
{
    (void)state;
    assert_string_equal(
        run_expecting(0, "kfdsim --fault ioctl:name=CREATE_QUEUE,after=2 -- sh -c '" CLIENT
                         " hold 0 2 8;" CLIENT " hold 0 2 8'")
            .out,
        "2\n8\n");
    static const char *const first_calls[] = {"GET_VERSION", "GET_PROCESS_APERTURES_NEW",
                                              "ACQUIRE_VM"};
    for (size_t i = 0; i < COUNT_OF(first_calls); i++) {
        run_expecting(1, "kfdsim --gpus 1 --log log --fault ioctl:after=%zu -- " CLIENT " identify",
                      i);
        select_one(read_json_lines("log"), "{'event': 'fault', 'name': '%s'}", first_calls[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copy_faults_hit_only_what_they_match),
        cmocka_unit_test(counts_are_the_whole_machines),
        cmocka_unit_test(a_chance_follows_the_seed),
        cmocka_unit_test(only_a_hang_with_no_route_stops_a_lone_fence),
        cmocka_unit_test(a_hidden_gpu_is_listed_but_unreadable),
        cmocka_unit_test(a_denied_render_node_stops_libhsakmt),
        cmocka_unit_test(an_old_driver_has_no_masks_and_pins_no_engine),
        cmocka_unit_test(slots_and_tenants_are_other_processes),
        cmocka_unit_test(any_driver_call_can_be_made_to_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
