/* bench --process-per-gpu. */
#include "support/bench.h"

#include <signal.h>
#include <string.h>

#include "base/numbers.h"

#define BRIEFLY " -b 64K -e 64K -n 1 -w 0"
#define PER_GPU "--process-per-gpu" BRIEFLY " "

/* Returns how many processes had a GPU. libhsakmt maps a page of every GPU, which is not VRAM. */
static size_t assert_each_process_keeps_to_one_gpu(const json_t *events)
{
    json_t *gpus_by_pid = json_object();
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        const char *name = text_at(event, "event");
        bool takes_vram = strcmp(name, "alloc") == 0 || strcmp(name, "map") == 0;
        if (strcmp(name, "create_queue") != 0 &&
            !(takes_vram && strcmp(text_at(event, "kind"), "vram") == 0))
            continue;
        const char *pid = format_text("%lld", integer_at(event, "pid"));
        if (json_object_get(gpus_by_pid, pid))
            assert_int_equal(integer_at(gpus_by_pid, pid), integer_at(event, "gpu"));
        json_object_set(gpus_by_pid, pid, json_object_get(event, "gpu"));
    }
    size_t count = json_object_size(gpus_by_pid);
    json_decref(gpus_by_pid);
    return count;
}

static void all_to_all_comes_from_eight_processes_on_the_usual_engines(void **state)
{
    (void)state;
    struct simulated_run run =
        run_simulated(0, "kfdsim", PER_GPU "--pattern all-to-all --method sdma");
    json_t *usual = run_simulated(0, "kfdsim", "--pattern all-to-all --method sdma" BRIEFLY).rows;
    assert_all_checked(run.rows);
    assert_int_equal(json_array_size(run.rows), 56);
    assert_int_equal(assert_each_process_keeps_to_one_gpu(run.events), 8);
    assert_int_equal(json_array_size(select_all(run.events, "{'event': 'import'}")), 56);
    assert_no_queue_left(run.events);
    for (size_t i = 0; i < 56; i++) {
        const json_t *row = json_array_get(run.rows, i);
        assert_int_equal(engine_of(row),
                         engine_of(select_one(usual, "{'route': '%s'}", text_at(row, "route"))));
        assert_string_equal(text_at(row, "sharing"), "ipc");
        assert_true(number_at(row, "start_spread_us") > 0);
    }
    select_one(array_at(run.document, "totals"), "{'route': 'all', 'process_per_gpu': true}");
    assert_null(json_object_get(json_array_get(usual, 0), "start_spread_us"));
}

static void every_kind_of_traffic_runs(void **state)
{
    (void)state;
    static const char *const TRAFFIC[] = {
        "--pattern host",
        "--pattern local",
        "--pattern pairs --pull",
        "--pattern bidir --queues 2",
        "--pattern one-to-all --batch 3",
        "--pattern all-to-one --row-bytes 256",
        "--pattern ring --memory uncached",
        "--route gpu2:gpu0 --route gpu2:gpu1 --broadcast",
        "--transfers list.cfg",
    };
    write_text("list.cfg", "-2 G0 H1 G2C0 1 8K C0 H2 G0 1 4K\n");
    for (size_t i = 0; i < COUNT_OF(TRAFFIC); i++) {
        struct simulated_run run =
            run_simulated(0, i % 2 ? "kfdsim --gpus 3" : "kfdsim --gpus 3 --mainline",
                          PER_GPU "--method sdma %s", TRAFFIC[i]);
        assert_all_checked(run.rows);
        /* On the mainline driver, a first set of workers finds that out. */
        assert_int_equal(assert_each_process_keeps_to_one_gpu(run.events), i % 2 ? 3 : 6);
    }
}

/* The visible GPUs are the machine's 2 and 1, so no worker's number is its GPU's. */
static void assert_hip_methods_share_by(const char *sharing, const char *driver)
{
    struct simulated_run run = run_simulated(
        0,
        format_text("ROCR_VISIBLE_DEVICES=1,0,2 HIP_VISIBLE_DEVICES=2,0 kfdsim --gpus 3 %s",
                    driver),
        PER_GPU "--pattern bidir --method runtime,kernel,sdma-gpu");
    assert_all_checked(run.rows);
    assert_int_equal(json_array_size(select_all(run.rows, "{'sharing': '%s'}", sharing)), 6);
    assert_each_process_keeps_to_one_gpu(run.events);
    assert_int_equal(json_array_size(select_all(run.events, "{'event': 'create_queue', 'gpu': 0}")),
                     0);
}

static void the_methods_on_hip_share_by_ipc_handle(void **state)
{
    (void)state;
    require_hip();
    assert_hip_methods_share_by("ipc", "");
}

static void the_methods_on_hip_share_by_dmabuf_on_the_mainline_driver(void **state)
{
    (void)state;
    require_hip();
    assert_hip_methods_share_by("dma-buf", "--mainline");
}

static void the_users_way_of_sharing_is_kept(void **state)
{
    (void)state;
    const char *copy = PER_GPU "--route gpu0:gpu1 --method sdma";
    select_one(run_simulated(0, "HSA_ENABLE_IPC_MODE_LEGACY=0 kfdsim --gpus 2", "%s", copy).rows,
               "{'sharing': 'dma-buf'}");
    assert_contains(
        run_simulated(5, "HSA_ENABLE_IPC_MODE_LEGACY=1 kfdsim --gpus 2 --mainline", "%s", copy)
            .outcome.err,
        "the mainline driver lacks the IPC calls, so unset HSA_ENABLE_IPC_MODE_LEGACY");
}

/* The process that finds the wrong byte is not the one that made the copy. */
static void faults_are_found_across_processes(void **state)
{
    (void)state;
    const char *ring = PER_GPU "--pattern ring --method sdma --timeout 300ms";
    json_t *rows = run_simulated(3, "kfdsim --gpus 3 --fault drop:gpu=1,peer=2", "%s", ring).rows;
    assert_contains(text_at(select_one(rows, "{'status': 'corrupt'}"), "reason"),
                    "the copy on gpu1 engine 14");
    rows = run_simulated(4, "kfdsim --gpus 3 --fault hang:gpu=1,peer=2", "%s", ring).rows;
    select_one(rows, "{'status': 'hung', 'route': 'gpu1:gpu2'}");
    rows =
        run_simulated(5, "kfdsim --gpus 3 --fault ioctl:name=IPC_IMPORT_HANDLE", "%s", ring).rows;
    assert_contains(text_at(select_one(rows, "{'status': 'unavailable'}"), "reason"),
                    "mapping gpu1's memory in the process of gpu0");
}

static void a_killed_worker_ends_the_run_and_leaves_nothing(void **state)
{
    (void)state;
    /* The hang keeps the second route going until the kill, however busy the machine is. */
    write_text(
        "script",
        "kfdsim --gpus 3 --log killed.log --fault hang:gpu=0,peer=2 -- sdmabench --timeout 60 "
        "--process-per-gpu --pattern pairs --method sdma -b 64K -n 3 -o r.json &\n"
        "importers() { sed -n 's/.*\"import\", \"pid\": \\([0-9]*\\).*/\\1/p' killed.log; }\n"
        "until [[ $(importers 2>/dev/null | wc -l) == 2 ]]; do\n"
        "    ((SECONDS < 60)) || exit 99; sleep 0.02; done\n"
        "kill -KILL $(importers | tail -1); wait $!\n");
    struct outcome outcome = run_expecting(4, "bash script");
    assert_contains(outcome.err, "the sdma worker of gpu0 died of signal 9");
    assert_contains(outcome.err, "stopped early by the loss of a worker");
    json_t *document = parse_json(read_text("r.json"));
    assert_true(json_is_false(json_object_get(document, "complete")));
    json_t *rows = array_at(document, "results");
    assert_int_equal(json_array_size(rows), 2);
    select_one(rows, "{'route': 'gpu0:gpu1', 'status': 'ok'}");
    select_one(rows, "{'route': 'gpu0:gpu2', 'status': 'failed'}");
    json_t *events = read_json_lines("killed.log");
    select_one(events, "{'event': 'reap'}");
    assert_int_equal(json_array_size(select_all(events, "{'event': 'exit', 'queues': 0}")),
                     json_array_size(select_all(events, "{'event': 'exit'}")));
    for (size_t i = 0; i < json_array_size(events); i++)
        assert_int_equal(kill((pid_t)integer_at(json_array_get(events, i), "pid"), 0), -1);
}

static void what_it_cannot_do_is_refused(void **state)
{
    (void)state;
    const char *bench = "kfdsim --gpus 2 -- sdmabench --process-per-gpu";
    assert_contains(run_expecting(2, "%s --method sdma,ucx", bench).err, "but not with ucx");
    assert_contains(run_expecting(2, "%s --route gpu0:gpu1 --route host:host", bench).err,
                    "needs a GPU on each route, unlike host:host");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_to_all_comes_from_eight_processes_on_the_usual_engines),
        cmocka_unit_test(every_kind_of_traffic_runs),
        cmocka_unit_test(the_methods_on_hip_share_by_ipc_handle),
        cmocka_unit_test(the_methods_on_hip_share_by_dmabuf_on_the_mainline_driver),
        cmocka_unit_test(the_users_way_of_sharing_is_kept),
        cmocka_unit_test(faults_are_found_across_processes),
        cmocka_unit_test(a_killed_worker_ends_the_run_and_leaves_nothing),
        cmocka_unit_test(what_it_cannot_do_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
