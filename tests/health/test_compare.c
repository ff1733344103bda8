/* `compare`, and the reader of saved results. */
#include "base/numbers.h"
#include "health/faults.h"

#define SAMPLE TESTS_DIR "/health/check-schema-1.json"

static json_t *sample(void)
{
    return parse_json(read_text(SAMPLE));
}

static json_t *row_of(json_t *document, const char *route)
{
    return select_one(array_at(document, "results"), "{'route': '%s'}", route);
}

static void scale(json_t *row, double factor)
{
    json_object_set_new(row, "device_gbps", json_real(factor * number_at(row, "device_gbps")));
}

static void set_system(json_t *document, const char *group, const char *key, const char *value)
{
    json_t *system = json_object_get(document, "system");
    json_object_set_new(group ? json_object_get(system, group) : system, key, json_string(value));
}

static void save(const json_t *document, const char *name)
{
    assert_int_equal(json_dump_file(document, format_text("%s/%s", scratch_dir(), name),
                                    JSON_INDENT(2) | JSON_REAL_PRECISION(6)),
                     0);
}

static json_t *compare(int exit_code, const char *arguments)
{
    return parse_json(
        run_expecting(exit_code, "sdmabench compare %s --format json", arguments).out);
}

static void rows_are_matched_by_what_they_physically_are(void **state)
{
    (void)state;
    run_expecting(0, "HIP_VISIBLE_DEVICES=1,0,2 kfdsim --gpus 3 --seed 9 --fault "
                     "slow:gpu=0,peer=1,factor=0.94 -- sdmabench " QUICK_CHECK " -o swapped.json");
    json_t *result = compare(1, SAMPLE " swapped.json");
    assert_int_equal(integer_at(result, "matched"), 6);
    json_t *change = select_one(array_at(result, "changes"), "{}");
    assert_string_equal(text_at(change, "route"), "gpu1:gpu0");
    assert_contains(text_at(change, "identity"), "0000:05:00.0 > 0000:15:00.0");
    assert_near(-number_at(change, "change"), 0.055, 0.25);
    assert_int_equal(
        json_array_size(select_all(array_at(result, "unmatched"), "{'file': 'swapped.json'}")), 9);
    select_one(array_at(result, "differences"), "{'name': 'environment.HIP_VISIBLE_DEVICES'}");
    /* The other way round it is a gain. */
    select_one(array_at(compare(0, "swapped.json " SAMPLE), "changes"), "{'regression': false}");
    compare(0, SAMPLE " swapped.json --tolerance 10");
}

static void rows_that_were_copied_differently_are_not_matched(void **state)
{
    (void)state;
    static const char *const SETTINGS[] = {
        "{\"operation\": \"send\"}", "{\"in_flight\": 4}",
        "{\"kernel_groups\": 8}",    "{\"kernel_unroll\": 2}",
        "{\"chunk_bytes\": 512}",    "{\"kernel_access\": \"streaming\"}"};
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) {
        json_t *document = sample();
        json_object_update(row_of(document, "gpu0:gpu1"), parse_json(SETTINGS[i]));
        scale(row_of(document, "gpu0:gpu1"), 0.5);
        save(document, "other.json");
        assert_int_equal(json_array_size(array_at(compare(0, SAMPLE " other.json"), "unmatched")),
                         2);
    }
}

static void noise_is_no_regression_but_wrong_data_is(void **state)
{
    (void)state;
    json_t *after = sample();
    scale(row_of(after, "gpu0:gpu1"), 0.9);
    json_object_set_new(row_of(after, "gpu0:gpu1"), "device_spread", json_real(0.2));
    json_object_set_new(row_of(after, "host:gpu0"), "status", json_string("busy"));
    save(after, "after.json");
    select_one(array_at(compare(0, SAMPLE " after.json"), "changes"), "{'status': 'busy'}");

    json_object_set_new(row_of(after, "gpu1:gpu0"), "status", json_string("corrupt"));
    set_system(after, "versions", "amdgpu", "6.12.12\x1b[2J");
    json_object_set_new(json_array_get(array_at(json_object_get(after, "system"), "firmware"), 1),
                        "sdma", json_integer(26));
    save(after, "after.json");
    const char *table = run_expecting(1, "sdmabench compare " SAMPLE " after.json").out;
    assert_contains(table, "SIMULATED");
    assert_contains(table, "corrupt      gpu1:gpu0");
    assert_contains(table, "versions.amdgpu: 6.10.5, then 6.12.12?[2J");
    assert_contains(table, "firmware.sdma: 25, then 25, 26");
}

static void a_fleets_outliers_are_ranked(void **state)
{
    (void)state;
    uint64_t random = 1;
    for (int host = 0; host < 40; host++) {
        json_t *document = sample();
        json_t *rows = array_at(document, "results");
        set_system(document, NULL, "host", format_text("node%d", host));
        for (size_t i = 0; i < json_array_size(rows); i++)
            scale(json_array_get(rows, i), 0.99 + 0.0001 * (double)random_below(&random, 200));
        scale(row_of(document, "gpu0:gpu1"), host == 7    ? 0.9
                                             : host == 21 ? 0.6
                                             : host == 5  ? 0.8
                                                          : 1);
        if (host == 21)
            set_system(document, "versions", "amdgpu", "6.8.5");
        if (host == 30)
            json_array_remove(rows, 0);
        save(document, format_text("fleet-%d.json", host));
    }
    /* One host has PCI addresses of its own, as a virtual machine does. */
    run_expecting(0, "sed -i 's/\"0000:/\"0002:/' fleet-5.json");
    json_t *result = compare(1, "fleet-*.json");
    json_t *hosts = array_at(result, "hosts");
    assert_int_equal(json_array_size(hosts), 3);
    assert_string_equal(text_at(json_array_get(hosts, 0), "host"), "node21");
    assert_string_equal(text_at(json_array_get(hosts, 1), "host"), "node5");
    assert_string_equal(text_at(json_array_get(hosts, 2), "host"), "node7");
    assert_int_equal(
        json_array_size(select_all(array_at(result, "changes"), "{'route': 'gpu0:gpu1'}")), 3);
    select_one(array_at(result, "unmatched"), "{'host': 'node30', 'missing': true}");
    assert_contains(run_expecting(1, "sdmabench compare fleet-*.json").out,
                    "6.10.5 on 39 hosts; 6.8.5 on node21");
    compare(0, "fleet-1?.json");
}

static void a_host_that_lost_a_gpu_is_the_worst_though_its_rows_are_fine(void **state)
{
    (void)state;
    run_expecting(5, "kfdsim --gpus 1 -- sdmabench " QUICK_CHECK " --expect-gpus 2 -o lost.json");
    run_expecting(5, "HIP_VISIBLE_DEVICES= kfdsim --gpus 2 -- sdmabench check -o none.json");
    json_t *change = select_one(array_at(compare(1, SAMPLE " lost.json"), "changes"), "{}");
    assert_string_equal(text_at(change, "route"), "GPU");
    assert_contains(text_at(change, "identity"), "1 visible");
    assert_contains(run_expecting(1, "sdmabench compare " SAMPLE " none.json").out,
                    "unavailable  node (");
    /* Its failure stands until the same host has passed. */
    compare(1, "lost.json lost.json");
    compare(1, "--expect-hosts <(echo other) lost.json");
    run_expecting(0, "kfdsim --gpus 2 -- sdmabench " QUICK_CHECK " -o found.json");
    compare(0, "lost.json found.json");
    json_t *hosts = array_at(compare(1, SAMPLE " lost.json " SAMPLE " none.json " SAMPLE), "hosts");
    assert_int_equal(json_array_size(hosts), 2);
    assert_string_equal(text_at(json_array_get(hosts, 0), "file"), "lost.json");
}

static void each_bad_file_is_named_with_its_flaw(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"head -c 2000 good.json", "truncated"},
        {"head -c 2 good.json", "truncated"},
        {"true", "empty"},
        {"echo route,method,bytes", "not a result of sdmabench"},
        {"echo '{\"nvbandwidth\": {}}'", "not a result of sdmabench"},
        {"sed 's/\"schema\": 1/\"schema\": 2/' good.json", "schema 2"},
        {"cat good.json good.json", "more follows"},
        {"sed 's/\"batch\": 1,/\"batch\": 1,,/' good.json", "not valid JSON at line"},
        {"sed 's/\"gbps\": [0-9.]*/\"gbps\": \"fast\"/' good.json",
         "row 1 of \"results\": \"gbps\""},
        {"sed 's/\"ok\"/\"fine\"/' good.json", "'fine' is unknown"},
        {"sed 's/\"simulated\": true/\"simulated\": false/' good.json", "from real hardware"},
        {"sdmabench topo --simulate radeon --format json", "from 'topo'"},
        {"sdmabench check --simulate radeon --dry-run --format json", "dry run"},
    };
    run_expecting(0, "cp " SAMPLE " good.json");
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct outcome outcome =
            run_expecting(2, "%s >bad.json; sdmabench compare good.json bad.json", CASES[i][0]);
        assert_contains(outcome.err, "bad.json");
        assert_contains(outcome.err, CASES[i][1]);
        assert_lacks(outcome.out, "FAIL");
    }
    assert_contains(run_expecting(2, "mkdir empty; sdmabench compare good.json empty").err,
                    "holds no file");
    assert_contains(run_expecting(2, "sdmabench compare good.json").err, "needs two");
    assert_contains(
        run_expecting(2, "sdmabench compare good.json <(sed s/1048576/4096/ good.json)").err,
        "no row in common");
}

static void windows_changes_nothing(void **state)
{
    (void)state;
    static const char *const SAVINGS[] = {"printf '\\xef\\xbb\\xbf'; sed 's/$/\\r/'",
                                          "iconv -t UTF-16",
                                          "printf '\\xfe\\xff'; iconv -t UTF-16BE"};
    for (size_t i = 0; i < COUNT_OF(SAVINGS); i++) {
        run_expecting(0, "(%s) <" SAMPLE " >resaved.json", SAVINGS[i]);
        json_t *result = compare(0, SAMPLE " resaved.json");
        assert_int_equal(integer_at(result, "matched"), 6);
        assert_int_equal(json_array_size(array_at(result, "differences")), 0);
    }
}

static void a_loss_in_every_repeat_is_found_however_much_they_differ(void **state)
{
    (void)state;
    static const struct {
        double factors[6]; /* three runs before, and three after */
        int exit_code;
    } CASES[] = {{{1, 1, 1, 0.1, 0.3, 0.6}, 1},
                 {{1, 1.8, 1, 0.5, 0.5, 0.5}, 1},
                 {{1, 1, 1, 0.7, 0.85, 0.95}, 0}};
    run_expecting(0, "mkdir before after");
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        for (size_t j = 0; j < COUNT_OF(CASES[i].factors); j++) {
            json_t *document = sample();
            scale(row_of(document, "gpu0:gpu1"), CASES[i].factors[j]);
            save(document, format_text("%s/%zu.json", j < 3 ? "before" : "after", j));
        }
        compare(CASES[i].exit_code, "before after");
        assert_int_equal(json_array_size(array_at(compare(0, "after before"), "changes")),
                         CASES[i].exit_code);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_are_matched_by_what_they_physically_are),
        cmocka_unit_test(rows_that_were_copied_differently_are_not_matched),
        cmocka_unit_test(noise_is_no_regression_but_wrong_data_is),
        cmocka_unit_test(a_fleets_outliers_are_ranked),
        cmocka_unit_test(a_host_that_lost_a_gpu_is_the_worst_though_its_rows_are_fine),
        cmocka_unit_test(each_bad_file_is_named_with_its_flaw),
        cmocka_unit_test(windows_changes_nothing),
        cmocka_unit_test(a_loss_in_every_repeat_is_found_however_much_they_differ),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
