/* The main job, as a user runs it. */
#include "support/bench.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

#define SMALL "-b 4K -e 16K -n 2 "

static void the_default_run_compares_every_method_on_every_kind_of_route(void **state)
{
    (void)state;
    struct simulated_run run = run_simulated(0, "kfdsim", "bench");
    const char *routes[] = {"host:gpu0", "gpu0:host", "gpu0:gpu0", "gpu0:gpu1"};
    const char *methods[] = {"sdma", "runtime", "kernel"};
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        for (size_t j = 0; j < COUNT_OF(methods); j++) {
            json_t *rows =
                select_all(run.rows, "{'route': '%s', 'method': '%s'}", routes[i], methods[j]);
            assert_all_checked(rows);
            assert_int_equal(json_array_size(rows), 6);
            assert_true(number_at(select_one(rows, "{'bytes': 4194304}"), "device_gbps") > 0);
        }
        json_t *winners =
            select_all(array_at(run.document, "winners"), "{'route': '%s'}", routes[i]);
        select_one(winners, "{'min_bytes': 4096}");
        select_one(winners, "{'max_bytes': 4194304}");
    }
    json_t *ucx = select_one(run.rows, "{'route': 'gpu0:gpu1', 'method': 'ucx', 'bytes': 4096}");
    if (strstr(json_object_get(ucx, "reason") ? text_at(ucx, "reason") : "", "without ROCm")) {
        assert_string_equal(text_at(ucx, "status"), "unavailable");
        assert_null(json_object_get(ucx, "gbps"));
        assert_all_checked(select_all(run.rows, "{'route': 'host:host', 'method': 'ucx'}"));
    }
    assert_int_not_equal(
        engine_of(select_one(run.rows, "{'route': 'host:gpu0', 'method': 'sdma', 'bytes': 4096}")),
        engine_of(select_one(run.rows, "{'route': 'gpu0:host', 'method': 'sdma', 'bytes': 4096}")));
    assert_int_equal(integer_at(run.document, "schema"), 1);
    text_at(json_object_get(json_object_get(run.document, "system"), "versions"), "hip");
}

static void the_table_says_simulated_and_fits_80_columns(void **state)
{
    (void)state;
    struct outcome outcome = run_expecting(0, "sdmabench --simulate mi300x " SMALL);
    assert_true(strncmp(outcome.out, "SIMULATED", strlen("SIMULATED")) == 0);
    assert_contains(outcome.out, "Advice, by the host's clock (SIMULATED");
    assert_contains(outcome.out, "recommended");
    assert_string_equal(outcome.err, "");
    for (const char *line = outcome.out; *line; line += strcspn(line, "\n") + 1)
        assert_between((long long)strcspn(line, "\n"), 0, 80);
}

static size_t vram_mapping_count(const char *routes)
{
    struct simulated_run run =
        run_simulated(0, "kfdsim --gpus 2", "--method sdma " SMALL "%s", routes);
    assert_all_checked(run.rows);
    return json_array_size(select_all(run.events, "{'event': 'map', 'kind': 'vram'}"));
}

static void the_way_back_reuses_the_buffers(void **state)
{
    (void)state;
    size_t for_one_route = vram_mapping_count("--route host:gpu0");
    assert_int_equal(vram_mapping_count("--route host:gpu0 --route gpu0:host"), for_one_route);
    assert_true(vram_mapping_count("--route host:gpu0 --route gpu1:host") > for_one_route);
}

static void csv_has_a_line_for_each_row_and_says_simulated(void **state)
{
    (void)state;
    run_expecting(0, "sdmabench --simulate=mi355x --method sdma --route gpu1:gpu2 " SMALL
                     "-o %%h.csv");
    const char *csv = run_expecting(0, "cat $(uname -n).csv").out;
    assert_contains(csv, "route,method,bytes,batch,status,");
    assert_contains(csv, "\ngpu1:gpu2,sdma,16384,1,ok,");
    assert_string_equal(run_expecting(0, "grep -c ',SIMULATED$' *.csv").out, "2\n");
}

static void awkward_sizes_are_copied_whole(void **state)
{
    (void)state;
    assert_all_checked(run_simulated(0, "kfdsim --gpus 2",
                                     "--method sdma,runtime -b 1 -e 300K -f 7 -n 1 --misalign 1,6")
                           .rows);
    for (int bytes = 65535; bytes <= 65537; bytes++)
        assert_all_checked(run_simulated(0, "kfdsim --gpus 2",
                                         "--method sdma --chunk 64K -b %d -e %d -n 70", bytes,
                                         bytes)
                               .rows);
}

static void a_copy_larger_than_the_staging_buffer_is_checked_to_its_end(void **state)
{
    (void)state;
    const char *arguments = "--method sdma --route gpu0:gpu1 -b 20971521 -e 20971521 -n 1 -w 0";
    assert_all_checked(run_simulated(0, "kfdsim --gpus 2", "%s", arguments).rows);
    json_t *rows =
        run_simulated(3, "kfdsim --gpus 2 --fault drop:peer=1,after=5", "%s", arguments).rows;
    assert_contains(text_at(json_array_get(rows, 0), "reason"), "at offset 20971520:");
}

static void a_row_says_whether_it_fits_in_the_cache(void **state)
{
    (void)state;
    const char *arguments = "--method sdma --route gpu0:gpu0 -b 4K -e 4K -n 1";
    const char *simulator = "kfdsim --machine mi210 --gpus 1";
    select_one(run_simulated(0, simulator, "%s", arguments).rows, "{'fits_in_cache': true}");
    select_one(run_simulated(0, simulator, "%s --rotate 65M", arguments).rows,
               "{'fits_in_cache': false}");
}

static void what_hip_lacks_costs_only_its_own_rows(void **state)
{
    (void)state;
    const char *simulator = "kfdsim --machine mi355x --gpus 2";
    json_t *rows = run_simulated(0, simulator, SMALL).rows;
    assert_all_checked(select_all(rows, "{'method': 'sdma'}"));
    json_t *kernel = json_array_get(select_all(rows, "{'method': 'kernel'}"), 0);
    if (strcmp(text_at(kernel, "status"), "ok") == 0) {
        /* Only a HIP that really ran the kernel excuses the rest. */
        assert_all_checked(select_all(rows, "{'method': 'kernel'}"));
        skip_because("this HIP knows gfx950");
    }
    assert_contains(text_at(kernel, "reason"), "HIP");
    run_simulated(5, simulator, SMALL "--method sdma,kernel");
    run_simulated(77, simulator, SMALL "--method kernel --ctest");
}

/* With one route of six at a third of the rate, the mean is far from the median. */
static void a_patterns_table_has_the_mean(void **state)
{
    (void)state;
    const char *table = run_expecting(0, "kfdsim --gpus 3 --fault slow:gpu=0,peer=1,factor=0.3 -- "
                                         "sdmabench --pattern pairs --method sdma -b 1M")
                            .out;
    const char *mean = strstr(table, "\nmean ");
    assert_non_null(mean);
    assert_contains(mean, " over 6 routes\n");
    double mean_gbps = strtod(mean + strlen("\nmean "), NULL);
    assert_true(mean_gbps > 38.5 && mean_gbps < 41);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_patterns_table_has_the_mean),
        cmocka_unit_test(the_default_run_compares_every_method_on_every_kind_of_route),
        cmocka_unit_test(the_table_says_simulated_and_fits_80_columns),
        cmocka_unit_test(the_way_back_reuses_the_buffers),
        cmocka_unit_test(csv_has_a_line_for_each_row_and_says_simulated),
        cmocka_unit_test(awkward_sizes_are_copied_whole),
        cmocka_unit_test(a_copy_larger_than_the_staging_buffer_is_checked_to_its_end),
        cmocka_unit_test(a_row_says_whether_it_fits_in_the_cache),
        cmocka_unit_test(what_hip_lacks_costs_only_its_own_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
