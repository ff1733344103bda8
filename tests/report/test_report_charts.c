/* The charts of invented rows, whose right picture is known. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "report/pages.h"

#define CHART "gpu0 → gpu1 over xGMI"

/* The kernel wins below 64 KiB, sdma above, and they tie there. */
static json_t *crossing_run(void)
{
    static const double GBPS[][2] = {{1, 2}, {4, 8}, {16, 16.1}, {40, 20}, {48, 24}};
    json_t *document = invent_run("bench", 2, 1);
    for (size_t i = 0; i < COUNT_OF(GBPS); i++) {
        invent_row(document, "gpu0:gpu1", 4096 << 2 * i, GBPS[i][0], "'link_gbps': 64");
        invent_row(document, "gpu0:gpu1", 4096 << 2 * i, GBPS[i][1],
                   "'link_gbps': 64, 'method': 'kernel'");
    }
    return document;
}

/* The y of the last path before `mark`. */
static double y_before(const char *chart, const char *mark)
{
    const char *before = part_between(chart, "", mark);
    return strtod(strchr(strrchr(before, 'M'), ' '), NULL);
}

static void long_advice_is_open_and_ahead_of_the_remarks(void **state)
{
    (void)state;
    json_t *document = invent_run("bench", 8, 1);
    json_object_set_new(document, "winners", json_array());
    for (int i = 0; i < 14; i++) {
        const char *route = format_text(i < 7 ? "gpu%d:host" : "host:gpu%d", i % 7);
        invent_row(document, route, 4096, 2, "'warning': 'a remark'");
        invent_row(document, route, 4096, i % 2 ? 1 : 4, "'method': 'kernel'");
    }
    save_run(document, "a.json");
    assert_contains(part_between(page_of("a.json"), "id='verdict'", "a remark"),
                    "<details open=''><summary>Advice, by the host&#39;s clock (14)");
}

static void bandwidth_shows_crossovers_and_the_limit_to_scale(void **state)
{
    (void)state;
    save_run(crossing_run(), "a.json");
    const char *page = page_of("a.json");
    const char *chart = chart_titled(page, CHART);
    assert_contains(chart, "Fastest from 4 KiB to 16 KiB: kernel<");
    assert_contains(chart, "Fastest from 64 KiB to 64 KiB: sdma = kernel<");
    assert_contains(chart, "Fastest from 256 KiB to 1 MiB: sdma<");
    assert_int_equal(count_parts(chart, "class='crossover'"), 2);
    assert_contains(chart, ">link: 64 GB/s raw<");
    assert_contains(chart, "<title>1 MiB\nsdma: 48.00 GB/s (47.52 to 48.48)\nkernel: 24.00 GB/s");
    assert_lacks(page, "SIMULATED");

    assert_contains(chart, "logarithmic axis. A tie (=) is a gap within the noise.");
    double bottom_y = y_before(chart, "class='axis'"); /* 0.1 GB/s */
    double limit_y = y_before(chart, "class='limit'");
    /* The legend's marker follows that of the largest size. */
    const char *markers = chart;
    for (int i = 0; i < 4; i++)
        markers = strstr(markers, "a4 4 0 1 0-8 0") + 1;
    assert_near((bottom_y - y_before(markers, "m-4 0a4")) / (bottom_y - limit_y),
                log(480) / log(640), 0.002);

    json_t *level = invent_run("bench", 2, 1);
    invent_row(level, "gpu0:gpu1", MIB, 48, "'link_gbps': 64");
    save_run(level, "b.json");
    chart = chart_titled(page_of("b.json"), CHART);
    assert_lacks(chart, "logarithmic");
    bottom_y = y_before(chart, "class='axis'");
    assert_near(64 * (bottom_y - y_before(chart, "m-4 0a4")) /
                    (bottom_y - y_before(chart, "class='limit'")),
                48, 0.002);
}

static void a_failed_size_has_a_cross_and_no_rate(void **state)
{
    (void)state;
    json_t *document = crossing_run();
    invent_row(document, "gpu0:gpu1", 4 * MIB, 777, "'status': 'corrupt', 'reason': 'bad byte'");
    save_run(document, "a.json");
    const char *page = page_of("a.json");
    assert_int_equal(count_parts(chart_titled(page, CHART), "class='fault'"), 1);
    assert_contains(chart_titled(page, CHART), "sdma: corrupt: bad byte");
    assert_lacks(page, "777.0");
    assert_contains(page, "class='bad'>✕ The run found a fault");
}

/* The tag of the cell whose tooltip starts so. */
static const char *cell_of(const char *chart, const char *tooltip)
{
    return strrchr(part_between(chart, "", format_text("<title>%s", tooltip)), '<');
}

static double attribute(const char *tag, const char *name)
{
    return strtod(part_between(tag, format_text(" %s='", name), "'"), NULL);
}

static void the_frame_is_on_the_rules_engine_and_not_the_best(void **state)
{
    (void)state;
    json_t *document = invent_run("engines", 2, 1);
    /* Some JSON tools write whole numbers with a point. */
    for (int engine = 0; engine < 12; engine++)
        invent_row(document, "gpu0:gpu1", MIB, 1,
                   format_text("'engines': [%d.0], 'device_gbps': %d, 'is_choice': %s", engine,
                               engine == 10 ? 20 : 50, engine == 10 ? "true" : "false"));
    save_run(document, "a.json");
    const char *chart = chart_titled(page_of("a.json"), "Engines of gpu0, copying 1 MiB");
    const char *chosen = cell_of(chart, "gpu0:gpu1, 1 MiB by sdma on engine 10\n");
    const char *before = cell_of(chart, "gpu0:gpu1, 1 MiB by sdma on engine 9\n");
    assert_int_equal(count_parts(chart, "class='chosen'"), 1);
    assert_near(attribute(strstr(chart, "class='chosen'"), "x"), attribute(chosen, "x") + 1, 0);
    assert_true(attribute(before, "x") < attribute(chosen, "x"));
    assert_string_not_equal(strstr(before, "fill"), strstr(chosen, "fill"));
    assert_contains(chart, "40% of the best engine\nThe chosen engine");
}

static void a_matrix_has_sources_down_and_one_fast_route_darkens_no_other(void **state)
{
    (void)state;
    json_t *document = invent_run("bench", 4, 1);
    for (int i = 0; i < 16; i++)
        if (i / 4 != i % 4)
            invent_row(document, format_text("gpu%d:gpu%d", i / 4, i % 4), MIB,
                       i == 1    ? 200
                       : i == 14 ? 20
                                 : 50,
                       "'pattern': 'pairs'");
    invent_row(document, "gpu2:gpu1", KIB, 0, "'pattern': 'pairs', 'status': 'hung'");
    save_run(document, "a.json");
    const char *page = page_of("a.json");
    const char *chart = chart_titled(page, "pairs by sdma, 1 MiB");
    const char *fast = cell_of(chart, "gpu0:gpu1,");
    const char *usual = cell_of(chart, "gpu0:gpu2,");
    const char *slow = cell_of(chart, "gpu3:gpu2,");
    assert_near(attribute(fast, "y"), attribute(usual, "y"), 0);
    assert_near(attribute(slow, "x"), attribute(usual, "x"), 0);
    assert_string_equal(strstr(fast, "fill"), strstr(usual, "fill"));
    assert_string_not_equal(strstr(slow, "fill"), strstr(usual, "fill"));
    assert_contains(chart_titled(page, "pairs by sdma, 1 KiB"), ">✕<");
}

static void a_heat_map_has_one_clock(void **state)
{
    (void)state;
    json_t *document = invent_run("engines", 2, 1);
    invent_row(document, "gpu0:gpu1", MIB, 11,
               "'engines': [2], 'is_choice': true, 'device_gbps': 44");
    json_object_del(
        invent_row(document, "gpu0:gpu1", MIB, 12, "'engines': [3], 'is_choice': false"),
        "device_gbps");
    save_run(document, "a.json");
    const char *chart = chart_titled(page_of("a.json"), "Engines of gpu0, copying 1 MiB");
    assert_contains(chart, "GB/s by the host&#39;s clock. Darker");
    assert_contains(chart, ">11.0<");
    assert_lacks(chart, ">44.0<");
}

static void many_charts_fold_but_never_one_with_a_fault(void **state)
{
    (void)state;
    json_t *document = invent_run("bench", 8, 8);
    for (int gpu = 0; gpu < 20; gpu++)
        invent_row(document, format_text("host:gpu%d", gpu), MIB, 50,
                   gpu == 19 ? "'link': 'host', 'status': 'hung'" : "'link': 'host'");
    save_run(document, "a.json");
    const char *page = page_of("a.json");
    const char *shown = part_between(page, "id='bandwidth'", "<details><summary>11 more");
    assert_int_equal(count_parts(shown, "<svg"), 9);
    assert_contains(shown, "host → gpu19");
    assert_contains(shown, "8 × Invented in 64 partitions");
}

static void the_svg_stands_alone_and_names_no_host(void **state)
{
    (void)state;
    json_t *document = crossing_run();
    invent_row(document, "gpu1:gpu0", MIB, 50, "");
    save_run(document, "a.json");
    const char *both = page_of("a.json --format svg");
    assert_contains(both, "<svg xmlns='http://www.w3.org/2000/svg' width='1160' height='380'");
    assert_lacks(both, "node7");
    run_expecting(0, "sdmabench report a.json --route gpu1:gpu0 -o one.svg");
    assert_int_equal(count_parts(read_text("one.svg"), "class='bandwidth'"), 1);
    assert_contains(read_text("one.svg"), "gpu1 → gpu0");
}

static void the_headline_claims_no_more_than_was_measured(void **state)
{
    (void)state;
    json_t *stopped = crossing_run();
    json_object_set_new(stopped, "complete", json_false());
    save_run(stopped, "stopped.json");
    json_t *busy = invent_run("engines", 1, 1);
    invent_row(busy, "gpu0:host", MIB, 0, "'status': 'busy', 'reason': 'in use'");
    save_run(busy, "busy.json");
    save_run(crossing_run(), "fine.json");
    save_run(invent_run("topo", 2, 1), "topo.json");
    assert_contains(page_of("fine.json"), "✓ No fault was found");
    assert_contains(page_of("topo.json"), "nothing was tested");
    const char *page = page_of("fine.json stopped.json busy.json");
    assert_contains(page, "! 2 of 3 runs did not measure everything");
    assert_true(strstr(page, "<span>stopped.json") < strstr(page, "<span>fine.json"));
}

static void bad_input_is_named_and_replaces_nothing(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"", "needs saved results"},
        {"a.json gone.json", "gone.json: can't read it"},
        {"cut.json", "cut.json: it is truncated"},
        {"trace.json", "it is a trace"},
        {"a.json --route gpu0:gpu1 --route gpu5:host", "no bandwidth chart of gpu5:host"},
        {"topo.json --format svg", "no bandwidth chart to draw"},
        {"./old", "would replace ./old"},
    };
    save_run(crossing_run(), "a.json");
    save_run(invent_run("topo", 2, 1), "topo.json");
    write_text("trace.json", "{\"traceEvents\": []}");
    run_expecting(0, "head -c 300 a.json > cut.json && cp a.json old");
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_contains(run_expecting(2, "sdmabench report %s -o old", CASES[i][0]).err,
                        CASES[i][1]);
        assert_string_equal(read_text("old"), read_text("a.json"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_advice_is_open_and_ahead_of_the_remarks),
        cmocka_unit_test(bandwidth_shows_crossovers_and_the_limit_to_scale),
        cmocka_unit_test(a_failed_size_has_a_cross_and_no_rate),
        cmocka_unit_test(the_frame_is_on_the_rules_engine_and_not_the_best),
        cmocka_unit_test(a_matrix_has_sources_down_and_one_fast_route_darkens_no_other),
        cmocka_unit_test(a_heat_map_has_one_clock),
        cmocka_unit_test(many_charts_fold_but_never_one_with_a_fault),
        cmocka_unit_test(the_svg_stands_alone_and_names_no_host),
        cmocka_unit_test(the_headline_claims_no_more_than_was_measured),
        cmocka_unit_test(bad_input_is_named_and_replaces_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
