/* kfdsim as a command: its options, its exit, the files that it serves, and captures. */
#include <unistd.h>

#include "base/numbers.h"
#include "support/support.h"

#define TOPOLOGY "/sys/devices/virtual/kfd/kfd/topology"

static void bad_usage_names_its_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "no command"},
        {"--wrong -- true", "--wrong is not an option"},
        {"--gpus", "needs a value"},
        {"--gpus 9 -- true", "only 8"},
        {"--machine mi999 -- true", "mi300x-cpx"},
        {"--machine . -- true", "no folder named nodes"},
        {"--log-packets -- true", "needs --log"},
        {"--log no/such/log -- true", "No such file"},
        {"--fault melt -- true", "hang corrupt"},
        {"--fault hide:engine=1 -- true", "'engine' is not"},
        {"--fault hang:gpu -- true", "KEY=VALUE"},
        {"--fault hang:gpu=8 -- true", "8 GPUs"},
        {"--machine mi210 --fault drop:engine=5 -- true", "no engine 5"},
        {"--fault slow:gpu=0 -- true", "needs factor"},
        {"--fault corrupt:rate=2 -- true", "rate"},
        {"--fault ioctl:name=OPEN -- true", "CREATE_QUEUE"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(run_expecting(2, "kfdsim %s", cases[i][0]).err, cases[i][1]);
    assert_contains(run_expecting(0, "kfdsim --help").out, "--vary-rates");
}

static void it_ends_as_the_command_does_and_leaves_nothing(void **state)
{
    (void)state;
    run_expecting(0, "mkdir temporary");
    const char *kfdsim = "TMPDIR=$PWD/temporary kfdsim --gpus 1 --";
    run_expecting(7, "%s sh -c 'exit 7'", kfdsim);
    run_expecting(127, "%s no-such-program", kfdsim);
    run_expecting(137, "%s sh -c 'kill -KILL $$'", kfdsim);
    run_expecting(9, "%s sh -c 'trap \"exit 9\" TERM; kill $PPID; while :; do sleep 0.01; done'",
                  kfdsim);
    assert_string_equal(run_expecting(0, "ls temporary").out, "");
    run_expecting(0,
                  "%s sh -c 'kill -KILL $PPID'; for i in $(seq 500); do rmdir temporary && exit;"
                  "sleep 0.01; done; exit 1",
                  kfdsim);
}

/* A janitor that went by a path in the shared state would find only the decoy's. */
static void it_removes_its_own_folder_whatever_the_command_does(void **state)
{
    (void)state;
    run_expecting(0, "mkdir own decoy && touch decoy/kept");
    const char *kfdsim = "TMPDIR=$PWD/own kfdsim --gpus 1 --log log -- sh -c";
    run_expecting(1, "%s 'grep -qF \"$PWD\" $KFDSIM_ROOT/state'", kfdsim);
    run_expecting(0, "%s 'ln -s $PWD/decoy $KFDSIM_ROOT/link' && rmdir own && mkdir own", kfdsim);
    run_expecting(0, "%s 'mv $KFDSIM_ROOT moved && cp -r decoy $KFDSIM_ROOT'", kfdsim);
    run_expecting(0, "rmdir moved && ls log decoy/kept own/*/kept");
}

/* These commands print nothing, so they do no harm if a file is there. */
static void no_file_lands_on_a_closed_standard_descriptor(void **state)
{
    (void)state;
    write_text("list", "echo $(cd /proc/$1/fd && readlink 0 1 2) >found\n");
    run_expecting(0, "kfdsim --gpus 1 -- sh -c 'sh list $PPID' <&- >&- 2>&-");
    assert_string_equal(read_text("found"), "/dev/null /dev/full /dev/full\n");
    /* The preloaded driver leaves them closed, so that a program's own mistake still shows. */
    run_expecting(0, "kfdsim --gpus 1 --log log -- sh -c "
                     "'exec <&- >&- 2>&-; exec 5</dev/kfd; sh list $$; true'");
    assert_string_equal(read_text("found"), "\n");
}

static void output_to_a_closed_descriptor_is_an_error(void **state)
{
    (void)state;
    assert_contains(run_expecting(2, "kfdsim --gpus 1 -- sdmabench topo >&-").err,
                    "Bad file descriptor");
    run_expecting(2, "kfdsim --gpus 1 -- sdmabench topo -o /dev/stdout >&-");
    run_expecting(0, "kfdsim --gpus 1 -- sh -c 'sdmabench --method sdma --route gpu0:host -e 4K "
                     "-b 4K --format json -o closed.json <&- >&- 2>&-'");
    parse_json(read_text("closed.json"));
}

static void a_process_that_outlives_the_command_keeps_its_machine(void **state)
{
    (void)state;
    write_text("job", "mkfifo ready\n" CLIENT " hold 0 0 1 'echo >ready; sleep 0.2; cat " TOPOLOGY
                      "/simulated' &\nread line <ready\n");
    assert_string_equal(run_expecting(0, "kfdsim --gpus 1 -- sh job").out, "1\nmi300x\n");
}

static void the_host_looks_healthy_and_has_no_other_gpu(void **state)
{
    (void)state;
    assert_string_equal(
        run_expecting(0, "kfdsim --machine mi355x --gpus 2 -- sh -c 'ls /sys/bus/pci/devices;"
                         "cd /sys/bus/pci/devices/0000:15:00.0;"
                         "cat vendor device current_link_speed current_compute_partition;"
                         "test -c /dev/dri/renderD136 && test -r /dev/kfd && test ! -c /dev/kfd &&"
                         "test ! -e /dev/nvidiactl && readlink /sys/class/kfd/kfd'")
            .out,
        "0000:05:00.0\n0000:15:00.0\n0x1002\n0x75a3\n32.0 GT/s "
        "PCIe\nSPX\n../../devices/virtual/kfd/kfd\n");
}

static const char *masks_of_first_gpu(const char *options)
{
    return run_expecting(0,
                         "kfdsim %s -- sh -c 'cat " TOPOLOGY "/nodes/2/io_links/*/properties' |"
                         "awk '/mask/ { printf \"%%s \", $2 }'",
                         options)
        .out;
}

static void masks_follow_the_sockets_and_not_the_nodes(void **state)
{
    (void)state;
    /* Socket 3, to sockets 0, 1, 2, 7, 4, 5 and 6: engines 2, 12, 10, 4, 6, 14 and 8. */
    assert_string_equal(masks_of_first_gpu(""), "3 4 4096 1024 16 64 16384 256 ");
    assert_string_equal(masks_of_first_gpu("--gpus 3"), "3 4 4096 ");
    assert_string_equal(masks_of_first_gpu("--machine mi308x"), "3 252 64 32 4 8 128 16 ");
    assert_string_equal(masks_of_first_gpu("--machine mi300x-vf --gpus 2"), "3 65532 ");
    assert_string_equal(masks_of_first_gpu("--machine mi210"), "3 28 28 28 ");
}

static void a_mailed_capture_is_replayed(void **state)
{
    (void)state;
    run_expecting(
        0, "mkdir -p mail/saved/root/proc && cd mail/saved && echo iommu=on >root/proc/cmdline &&"
           "kfdsim --gpus 3 -- sh -c 'cd " TOPOLOGY " && cp -r nodes \"$0\"' \"$PWD\" &&"
           "rm -r nodes/3/* nodes/2/gpu_id nodes/2/caches &&"
           "find nodes -type f | xargs sed -i 's/$/ \\r/; 1s/^/\\xef\\xbb\\xbf/'");
    write_text("mail/saved/capture.json",
               "{\"schema\": 1, \"kfd_version\": \"1.19\", \"unreadable\": ["
               "{\"path\": \"nodes/3/gpu_id\", \"error\": \"EPERM\"},"
               "{\"path\": \"nodes/3/properties\", \"error\": \"EPERM\"},"
               "{\"path\": \"/dev/dri/renderD136\", \"error\": \"EACCES\"}]}");
    struct outcome outcome = run_expecting(1, "kfdsim --machine mail -- sh -c '" CLIENT
                                              " identify;" CLIENT " copy 0 12 0 1 64 1;"
                                              "cat /proc/cmdline " TOPOLOGY "/simulated " TOPOLOGY
                                              "/nodes/3/properties /dev/dri/renderD136'");
    assert_string_equal(outcome.out, "1.19, 2 GPUs, no device\noiommu=on\nsaved\n");
    assert_contains(outcome.err, "Operation not permitted");
    assert_contains(outcome.err, "Permission denied");

    write_text("mail/saved/capture.json",
               "{\"schema\": 1, \"unreadable\": [{\"path\": \"../x\", \"error\": \"EPERM\"}]}");
    assert_contains(run_expecting(2, "kfdsim --machine mail -- true").err, "plain path");
    assert_contains(
        run_expecting(2, "mkfifo mail/saved/generation_id; kfdsim --machine mail -- true").err,
        "not a regular file");
}

static void real_captures_run(void **state)
{
    (void)state;
    require_captures();
    static const char *const captures[][2] = {{"mi210-8gpu-2hives", "1.17, 8 GPUs"},
                                              {"mi308x-cpx-32part-nomask", "1.16, 32 GPUs"}};
    for (size_t i = 0; i < COUNT_OF(captures); i++)
        assert_contains(run_expecting(0,
                                      "kfdsim --machine " CAPTURES_DIR "/%s -- sh -c '" CLIENT
                                      " identify && " CLIENT " round-trip 7 -1'",
                                      captures[i][0])
                            .out,
                        captures[i][1]);
    run_expecting(0, "for tree in " CAPTURES_DIR
                     "/*/; do kfdsim --machine $tree -- true || exit; done");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_usage_names_its_cause),
        cmocka_unit_test(it_ends_as_the_command_does_and_leaves_nothing),
        cmocka_unit_test(it_removes_its_own_folder_whatever_the_command_does),
        cmocka_unit_test(no_file_lands_on_a_closed_standard_descriptor),
        cmocka_unit_test(output_to_a_closed_descriptor_is_an_error),
        cmocka_unit_test(a_process_that_outlives_the_command_keeps_its_machine),
        cmocka_unit_test(the_host_looks_healthy_and_has_no_other_gpu),
        cmocka_unit_test(masks_follow_the_sockets_and_not_the_nodes),
        cmocka_unit_test(a_mailed_capture_is_replayed),
        cmocka_unit_test(real_captures_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
