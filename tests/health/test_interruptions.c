/* However a run ends, it leaves no process or queue, and what it measured is not lost unsaid. */
#include "health/faults.h"

#define SOAK "sdmabench " QUICK_CHECK " --route gpu0:gpu1 --route host:gpu0 -b 64K --duration 100s"
#define SHORT_CHECK "sdmabench " QUICK_CHECK " --route gpu0:gpu1 -b 64K"

/* Starts the command, and once it has made enough queues to have rows, runs `action`, in which
 * $parent and $worker are pids. */
static struct outcome interrupt(const char *command, const char *action)
{
    write_text("start", format_text("echo $$ >pid; exec %s --format json >out.json\n", command));
    return run("rm -f events.log; set -m\n"
               "kfdsim --gpus 2 --log events.log -- bash start & launcher=$!\n"
               "for try in $(seq 3000); do\n"
               "  (( $(grep -s create_queue events.log | wc -l) >= 30 )) && break; sleep 0.02\n"
               "done\n"
               "parent=$(cat pid)\n"
               "worker=$(grep -m1 create_queue events.log | grep -oP '\"pid\": \\K[0-9]+')\n"
               "%s\n"
               "wait $launcher; code=$?\n"
               "for pid in $parent $worker; do kill -0 $pid 2>/dev/null && echo left $pid; done\n"
               "exit $code",
               action);
}

static void assert_nothing_left(struct outcome outcome, int exit_code)
{
    if (outcome.exit_code != exit_code)
        fail_msg("it exited %d, not %d: %s", outcome.exit_code, exit_code, outcome.err);
    assert_lacks(outcome.out, "left");
    assert_true(outcome.seconds < 90);
    assert_no_queue_left(read_json_lines("events.log"));
}

static json_t *assert_rows_delivered(void)
{
    json_t *document = parse_json(read_text("out.json"));
    assert_true(json_is_false(json_object_get(document, "complete")));
    json_t *rows = array_at(document, "results");
    assert_true(json_array_size(rows) > 0);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        assert_string_equal(text_at(row, "status"), "ok");
        assert_true(number_at(row, "gbps") > 0);
        /* A worker that is told to end leaves its last copies unchecked, and out of the rate. */
        assert_between(integer_at(row, "checked"), 1, integer_at(row, "copies"));
    }
    return document;
}

static void a_signal_ends_a_soak_with_its_rows_and_no_pass(void **state)
{
    (void)state;
    assert_nothing_left(interrupt(SOAK " --prometheus out.prom", "kill -INT $parent"), 130);
    assert_string_equal(text_at(assert_rows_delivered(), "verdict"), "incomplete");
    assert_contains(read_text("out.prom"), "verdict=\"pass\"} 0");
    assert_nothing_left(interrupt(SOAK, "kill -TERM $parent"), 143);
    assert_rows_delivered();
}

/* As scancel and a terminal do. */
static void a_signal_to_every_process_is_no_fault_of_the_worker(void **state)
{
    (void)state;
    assert_nothing_left(interrupt(SOAK, "kill -TERM $parent $worker"), 143);
    assert_string_equal(text_at(assert_rows_delivered(), "verdict"), "incomplete");
    assert_nothing_left(interrupt(SOAK, "kill -INT $parent $worker"), 130);
    assert_rows_delivered();
}

static void bench_delivers_its_rows_too(void **state)
{
    (void)state;
    assert_nothing_left(interrupt("sdmabench bench --method sdma -b 64K -e 64K -n 50 $(yes -- "
                                  "'--route gpu0:gpu1 --route gpu1:gpu0' | head -500)",
                                  "kill -INT $parent"),
                        130);
    assert_rows_delivered();
}

static void a_killed_worker_is_named_and_its_queues_are_reaped(void **state)
{
    (void)state;
    struct outcome outcome = interrupt(SOAK, "kill -KILL $worker");
    assert_int_equal(outcome.exit_code, 4);
    assert_lacks(outcome.out, "left");
    assert_true(outcome.seconds < 90);
    select_one(read_json_lines("events.log"), "{'event': 'reap'}");
    json_t *document = parse_json(read_text("out.json"));
    json_t *fault = select_one(array_at(document, "faults"), "{'problem': 'failed'}");
    assert_string_equal(text_at(fault, "part"), "node");
    assert_contains(text_at(fault, "message"), "the sdma worker died of signal 9");
    json_t *row = select_one(array_at(document, "results"), "{'route': 'gpu0:gpu1'}");
    assert_true(integer_at(row, "checked") > 0);
    assert_true(number_at(row, "lowest_gbps") > 0);
}

static void a_worker_outlives_a_killed_parent_only_to_clean_up(void **state)
{
    (void)state;
    assert_nothing_left(interrupt(SOAK, "kill -KILL $parent; for try in $(seq 1000); do "
                                        "kill -0 $worker 2>/dev/null || break; sleep 0.02; done"),
                        137);
}

static void a_full_disk_keeps_the_old_file_and_the_new_rows(void **state)
{
    (void)state;
    write_text("kept.json", "earlier");
    write_text("kept.xml", "earlier");
    /* A limit on file size fails a write as a full disk does. It is set once the worker runs. */
    struct outcome outcome = run(
        "rm -f events.log; (kfdsim --gpus 2 --log events.log -- bash -c 'echo $$ >pid; exec " SOAK
        " -o kept.json --junit kept.xml' | cat) 2> >(cat >&2) &\n"
        "for try in $(seq 3000); do\n"
        "  (( $(grep -s create_queue events.log | wc -l) >= 30 )) && break; sleep 0.02\n"
        "done\n"
        "prlimit --pid $(cat pid) --fsize=100 && kill -TERM $(cat pid); wait; ls >listing");
    assert_contains(outcome.err, "kept.json: File too large");
    assert_contains(outcome.err, "kept.xml: File too large");
    assert_all_checked(array_at(parse_json(outcome.out), "results"));
    assert_string_equal(read_text("kept.json"), "earlier");
    assert_string_equal(read_text("kept.xml"), "earlier");
    assert_lacks(read_text("listing"), "kept.json.");
    assert_no_queue_left(read_json_lines("events.log"));

    outcome = run("kfdsim --gpus 2 --log events.log -- " SHORT_CHECK " >/dev/full");
    assert_nothing_left(outcome, 2);
    assert_contains(outcome.err, "No space left on device");
}

static void a_closed_pipe_is_reported(void **state)
{
    (void)state;
    struct outcome outcome =
        run("exec 7> >(true); wait $!; kfdsim --gpus 2 --log events.log -- " SHORT_CHECK " >&7");
    assert_nothing_left(outcome, 2);
    assert_contains(outcome.err, "Broken pipe");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_disk_keeps_the_old_file_and_the_new_rows),
        cmocka_unit_test(a_signal_ends_a_soak_with_its_rows_and_no_pass),
        cmocka_unit_test(a_signal_to_every_process_is_no_fault_of_the_worker),
        cmocka_unit_test(bench_delivers_its_rows_too),
        cmocka_unit_test(a_killed_worker_is_named_and_its_queues_are_reaped),
        cmocka_unit_test(a_worker_outlives_a_killed_parent_only_to_clean_up),
        cmocka_unit_test(a_closed_pipe_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
