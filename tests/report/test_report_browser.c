/* The page as Chromium lays it out. */
#include <string.h>
#include <unistd.h>

#include "base/numbers.h"
#include "report/odd_text.h"
#include "report/pages.h"

#define OFFLINE \
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking " \
    "--disable-component-update --disable-sync '--host-resolver-rules=MAP * ~NOTFOUND'"

/* Simulating every pair of 64 partitions would take a minute. */
static void invent_partitioned_runs(void)
{
    json_t *pairs = invent_run("bench", 8, 8);
    json_t *engines = invent_run("engines", 8, 8);
    for (int i = 0; i < 64 * 64; i++) {
        const char *route = format_text("gpu%d:gpu%d", i / 64, i % 64);
        if (i / 64 != i % 64)
            invent_row(pairs, route, MIB, 40 + i % 9, "'pattern': 'pairs'");
        for (int engine = 0; i / 64 == 63 && engine < 2; engine++)
            invent_row(engines, route, MIB, 45,
                       format_text("'engines': [%d], 'is_choice': %s", engine,
                                   engine == i % 2 ? "true" : "false"));
    }
    save_run(pairs, "pairs.json");
    save_run(engines, "partition_engines.json");
}

/* Every method at every size of a full sweep, under the longest title. */
static void invent_crowded_run(void)
{
    static const char *const METHODS[] = {"sdma", "runtime", "kernel", "ucx", "sdma-gpu"};
    json_t *document = invent_run("bench", 2, 1);
    for (int size = 0; size <= 30; size++)
        for (int method = 0; method < 5; method++)
            invent_row(
                document, "gpu62:gpu63", 1LL << size, 1 + size + (size + method) % 5,
                format_text("'method': '%s', 'link_gbps': 64, 'batch': 1024", METHODS[method]));
    json_object_set_new(document, "totals", json_pack("[{}]"));
    json_object_set_new(document, "simulated", json_true());
    json_object_set_new(json_object_get(document, "system"), "host",
                        json_string(ODD_PRINTABLE "-gpu-node-0123.rack-17.cluster.example.org"));
    save_run(document, "crowded-with-a-long-file-name-2026-01-31.json");
}

static json_t *inspect_in_browser(void)
{
    const char *dump =
        run_expecting(0,
                      "sdmabench report *.json -o page.html && cp " TESTS_DIR
                      "/report/inspect.html . "
                      "&& HOME=$PWD chromium --headless %s " OFFLINE
                      " --user-data-dir=profile --allow-file-access-from-files --dump-dom "
                      "file://$PWD/inspect.html",
                      geteuid() == 0 ? "--no-sandbox" : "")
            .out;
    return parse_json(part_between(dump, "<pre id=\"found\">", "</pre>"));
}

static void the_page_is_legible_and_shows_values_on_hover(void **state)
{
    (void)state;
    /* Ubuntu's is a snap, which has a /tmp of its own. */
    skip_if(run("command -v chromium | grep -v ^/snap/").exit_code != 0,
            "chromium is not installed, or is a snap");
    run_expecting(0, "kfdsim --machine mi300x-cpx -- sdmabench topo -o topo.json");
    run_expecting(0, "kfdsim -- sdmabench engines -b 16K -e 16K -n 1 -w 0 --route gpu0:host "
                     "--route gpu0:gpu7 -o engines.json");
    run_expecting(3, "kfdsim --gpus 3 --fault corrupt:gpu=1,peer=2 -- sdmabench check -b 64K "
                     "--no-kernel-read -o check.json");
    invent_partitioned_runs();
    invent_crowded_run();
    json_t *latency = invent_run("latency", 2, 1);
    invent_row(latency, "gpu0:gpu1", KIB, 1,
               "'p50_us': 5, 'p99_us': 900, 'histogram': [{'from_us': 800, 'to_us': 1000, 'count': "
               "1}, {'from_us': 4, 'to_us': 6, 'count': 99}]");
    save_run(latency, "latency.json");

    json_t *found = inspect_in_browser();
    assert_string_equal(text_at(found, "headline"), "✕ 1 of 7 runs found a fault");
    assert_true(number_at(found, "headline_bottom_px") < 250);
    assert_true(json_is_false(json_object_get(found, "scrolls_sideways")));
    assert_int_equal(integer_at(found, "fetches"), 0);
    assert_int_equal(integer_at(found, "strange_elements"), 0);
    assert_contains(text_at(found, "machines"), ODD_PRINTABLE);

    json_t *charts = array_at(found, "charts");
    assert_int_equal(json_array_size(charts), 8);
    size_t index;
    json_t *chart;
    json_array_foreach (charts, index, chart) {
        const char *flaw = json_string_value(json_array_get(array_at(chart, "flaws"), 0));
        if (flaw || !text_at(chart, "last_tooltip")[0])
            fail_msg("%s: %s", text_at(chart, "title"), flaw ? flaw : "no tooltip");
    }
    json_t *matrix = select_one(charts, "{'title': 'pairs by sdma, 1 MiB'}");
    assert_int_equal(integer_at(matrix, "targets"), 64 * 63);
    assert_true(number_at(matrix, "least_target_px") >= 12);
    assert_contains(text_at(matrix, "last_tooltip"), "gpu63:gpu62, 1 MiB by sdma\n48.00 GB/s");
    json_t *fabric = select_one(charts, "{'title': 'Links'}");
    assert_int_equal(integer_at(fabric, "targets"), 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_page_is_legible_and_shows_values_on_hover),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
