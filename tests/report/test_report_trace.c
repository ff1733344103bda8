/* --trace, held to the Trace Event Format and to what Perfetto's importer demands of it. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "output/trace.h"
#include "support/bench.h"

#define ONE_ROUTE "--route gpu0:gpu1 "
#define TWO_ROUTES "--together --route gpu0:gpu1 --route gpu0:gpu2 --method sdma -b 64K -e 64K -n 3"

/* Perfetto rounds each of the two to a nanosecond. */
static long long start_ns(const json_t *event)
{
    return llround(1000 * number_at(event, "ts"));
}

static long long end_ns(const json_t *event)
{
    return start_ns(event) + llround(1000 * number_at(event, "dur"));
}

static bool lies_within(const json_t *inner, const json_t *outer)
{
    return start_ns(inner) >= start_ns(outer) && end_ns(inner) <= end_ns(outer);
}

static const char *name_of(const json_t *events, const json_t *event, const char *kind)
{
    const char *key = strcmp(kind, "process_name") == 0 ? "pid" : "tid";
    json_t *naming = select_one(events, "{'ph': 'M', 'name': '%s', '%s': %lld}", kind, key,
                                integer_at(event, key));
    assert_int_equal(integer_at(naming, "pid"), integer_at(event, "pid"));
    return text_at(json_object_get(naming, "args"), "name");
}

/* Slices on a track nest or are apart, and of two that start together the outer is first. */
static void assert_nested(const json_t *slices)
{
    size_t index;
    json_t *slice;
    json_array_foreach (slices, index, slice) {
        assert_true(start_ns(slice) > 0 && end_ns(slice) >= start_ns(slice));
        for (size_t i = 0; i < index; i++) {
            const json_t *earlier = json_array_get(slices, i);
            assert_true(end_ns(earlier) <= start_ns(slice) || end_ns(slice) <= start_ns(earlier) ||
                        lies_within(slice, earlier));
        }
    }
}

static json_t *checked_events(const char *text)
{
    /* Perfetto tells the format by the first bytes. */
    assert_memory_equal(text, "{\"traceEvents\":[", strlen("{\"traceEvents\":["));
    json_t *events = array_at(parse_json(text), "traceEvents");
    size_t named_count = 0;
    size_t index;
    json_t *track;
    json_t *tracks = select_all(events, "{'ph': 'M', 'name': 'thread_name'}");
    json_array_foreach (tracks, index, track) {
        assert_true(name_of(events, track, "process_name")[0] &&
                    name_of(events, track, "thread_name")[0]);
        json_t *slices = select_all(events, "{'ph': 'X', 'pid': %lld, 'tid': %lld}",
                                    integer_at(track, "pid"), integer_at(track, "tid"));
        assert_nested(slices);
        named_count += json_array_size(slices);
    }
    assert_int_equal(named_count + json_array_size(select_all(events, "{'ph': 'M'}")) +
                         json_array_size(select_all(events, "{'ph': 'i'}")),
                     json_array_size(events));
    return events;
}

static json_t *trace_of(int exit_code, const char *simulator, const char *arguments)
{
    run_expecting(exit_code, "rm -f t.json; kfdsim --gpus 3 %s -- sdmabench %s --trace t.json",
                  simulator, arguments);
    return checked_events(read_text("t.json"));
}

static void each_copy_is_on_its_engine_within_its_submission(void **state)
{
    (void)state;
    json_t *events = trace_of(0, "", ONE_ROUTE "--method sdma --engine 5 -b 64K -e 64K -n 6");
    json_t *copies = select_all(events, "{'name': 'gpu0:gpu1'}");
    json_t *submissions = select_all(events, "{'name': 'gpu0:gpu1 64 KiB'}");
    assert_int_equal(json_array_size(copies), 6);
    assert_int_equal(json_array_size(submissions), 6);
    size_t index;
    json_t *copy;
    json_array_foreach (copies, index, copy) {
        json_t *submission = json_array_get(submissions, index);
        assert_true(lies_within(copy, submission));
        assert_string_equal(name_of(events, submission, "process_name"), "SIMULATED sdma worker");
        assert_string_equal(name_of(events, copy, "process_name"),
                            "SIMULATED gpu0 MI300X 0000:05:00.0");
        assert_string_equal(name_of(events, copy, "thread_name"), "engine 5");
        json_t *args = json_object_get(copy, "args");
        assert_int_equal(integer_at(args, "bytes"), 64 * KIB);
        assert_int_equal(engine_of(args), 5);
        assert_string_equal(text_at(args, "status"), "ok");
        assert_true(strtoull(text_at(args, "source_address"), NULL, 16) > 0);
        assert_string_not_equal(text_at(args, "source_address"),
                                text_at(args, "destination_address"));
    }
}

static void routes_that_share_an_engine_say_so_on_neighbouring_tracks(void **state)
{
    (void)state;
    json_t *events = trace_of(0, "", TWO_ROUTES " --engine 4");
    json_t *first = json_array_get(select_all(events, "{'name': 'gpu0:gpu1 SHARES engine 4'}"), 0);
    json_t *second = json_array_get(select_all(events, "{'name': 'gpu0:gpu2 SHARES engine 4'}"), 0);
    assert_int_equal(integer_at(second, "tid"), integer_at(first, "tid") + 1);
    assert_string_equal(name_of(events, second, "thread_name"), "engine 4, route 2 at once");
    trace_of(0, "", TWO_ROUTES);
    assert_lacks(read_text("t.json"), "SHARES");
}

static void a_failure_is_marked_and_the_copies_before_it_stay_ok(void **state)
{
    (void)state;
    json_t *events = trace_of(3, "--fault corrupt:gpu=0,peer=1,after=3",
                              ONE_ROUTE "--method sdma -b 64K -e 64K -n 8 -w 0 --rotate 64K");
    json_t *failure = select_one(events, "{'ph': 'i', 'name': 'gpu0:gpu1 corrupt'}");
    assert_contains(text_at(json_object_get(failure, "args"), "reason"), "wrong data");
    json_t *sound = json_array_get(select_all(events, "{'name': 'gpu0:gpu1'}"), 0);
    assert_string_equal(text_at(json_object_get(sound, "args"), "status"), "ok");
    assert_true(end_ns(sound) < start_ns(failure));
    select_one(trace_of(4, "--fault hang:gpu=0,peer=1", ONE_ROUTE "--method sdma --timeout 1"),
               "{'ph': 'i', 'name': 'gpu0:gpu1 hung'}");
}

static void every_command_and_method_gives_a_valid_trace(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {ONE_ROUTE "-e 4K -n 2 --method runtime,kernel,sdma-gpu", "runtime, engine unknown"},
        {ONE_ROUTE "-b 64K -e 64K --method sdma --engine 3,11 --queues 2", "engine 11"},
        {"--pattern all-to-all -b 16K -e 16K --method sdma", "6 routes 16 KiB"},
        {"engines -b 16K -e 16K -n 1 " ONE_ROUTE, "engine 15"},
        {"latency --method sdma -n 8 " ONE_ROUTE, "\"batch\":16"},
        {"overlap --method sdma -b 64K -e 64K -n 2 " ONE_ROUTE, "load_us"},
        {"tune --method sdma -e 16K --engine 2,3 " ONE_ROUTE, "engine 3"},
        {"check --no-kernel-read -b 64K", "SIMULATED gpu2"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        trace_of(0, "", CASES[i][0]);
        assert_contains(read_text("t.json"), CASES[i][1]);
    }
}

static void a_run_that_copies_nothing_keeps_the_earlier_trace(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"--trace old --dry-run", "makes no copies"},
        {"--trace old -o old", "the same file"},
        {"--trace old -b 2M -e 1M", "no trace is written"},
        {"--trace gone/old", "can't write gone/old"},
    };
    write_text("old", "earlier");
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_contains(run_expecting(2, "kfdsim --gpus 1 -- sdmabench %s", CASES[i][0]).err,
                        CASES[i][1]);
    assert_string_equal(read_text("old"), "earlier");
}

static const char *trace_text(struct trace *trace)
{
    trace_end(trace);
    const char *text = format_text("%.*s", (int)trace->buffer.bytes, trace->buffer.data);
    free(trace->buffer.data);
    return text;
}

/* The GPU's clock is far from the host's, and the host sees the short copy end early. */
static void stamps_are_placed_where_the_host_allows_them(void **state)
{
    (void)state;
    struct trace trace;
    trace_begin(&trace, "bench", MIB);
    struct sample samples[] = {
        {.done_ns = 15000, .device_start_ns = 7e9, .device_end_ns = 7e9 + 10000},
        {.done_ns = 90000, .device_start_ns = 7e9 + 2000, .device_end_ns = 7e9 + 50000}};
    struct node gpu = {0};
    struct result rows[] = {{.route = "short"}, {.route = "long"}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        samples[i].start_ns = trace.origin_ns + 100000;
        samples[i].built_ns = samples[i].posted_ns = 1000;
        samples[i].source_address = 4096;
        rows[i].samples = &samples[i];
        rows[i].sample_count = 1;
        rows[i].resolved.executor = &gpu;
    }
    trace_add(&trace, &(struct machine){0}, rows, COUNT_OF(rows));
    json_t *events = checked_events(trace_text(&trace));
    json_t *first = select_one(events, "{'name': 'short'}");
    json_t *second = select_one(events, "{'name': 'long'}");
    assert_int_equal(start_ns(first), 103000);
    assert_int_equal(end_ns(first), 113000);
    assert_int_equal(start_ns(second), 105000);
    assert_int_equal(end_ns(second), 153000);
    assert_near(number_at(json_object_get(first, "args"), "placed_within_us"), 2, 0);
}

static void a_full_trace_stays_valid_and_counts_what_it_lacks(void **state)
{
    (void)state;
    const size_t submission_count = 200;
    struct trace trace;
    trace_begin(&trace, "bench", 32 * KIB);
    struct sample sample = {.start_ns = trace.origin_ns, .done_ns = 500, .source_address = 4096};
    struct result row = {
        .route = "host:host", .method = METHOD_UCX, .samples = &sample, .sample_count = 1};
    for (size_t i = 0; i < submission_count; i++) {
        sample.start_ns += 1000;
        trace_add(&trace, &(struct machine){0}, &row, 1);
    }
    const char *text = trace_text(&trace);
    assert_true(strlen(text) < 48 * KIB);
    size_t kept_count = json_array_size(select_all(checked_events(text), "{'name': 'host:host'}"));
    assert_int_equal(
        integer_at(json_object_get(parse_json(text), "metadata"), "submissions_left_out"),
        submission_count - kept_count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_copy_is_on_its_engine_within_its_submission),
        cmocka_unit_test(routes_that_share_an_engine_say_so_on_neighbouring_tracks),
        cmocka_unit_test(a_failure_is_marked_and_the_copies_before_it_stay_ok),
        cmocka_unit_test(every_command_and_method_gives_a_valid_trace),
        cmocka_unit_test(a_run_that_copies_nothing_keeps_the_earlier_trace),
        cmocka_unit_test(stamps_are_placed_where_the_host_allows_them),
        cmocka_unit_test(a_full_trace_stays_valid_and_counts_what_it_lacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
