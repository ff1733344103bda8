/* Device time follows the model, whatever the host does. */
#include <math.h>

#include "base/numbers.h"
#include "support/support.h"

#define BYTES 4194304.0

/* Each round is [the whole span, then each copy's], in nanoseconds. */
static json_t *rounds(const char *options, const char *when, const char *routes)
{
    run_expecting(0, "kfdsim --gpus 3 --model model %s -- " CLIENT " time %s %.0f 5 %s >rounds",
                  options, when, BYTES, routes);
    return read_json_lines("rounds");
}

/* Outliers only ever add time. */
static double shortest_ns(const json_t *all, size_t column)
{
    double shortest = INFINITY;
    for (size_t i = 0; i < json_array_size(all); i++)
        shortest =
            fmin(shortest, json_number_value(json_array_get(json_array_get(all, i), column)));
    return shortest;
}

static double gbps_of(const json_t *all, size_t column)
{
    return BYTES / (shortest_ns(all, column) - 2000);
}

static void engines_have_the_published_rates(void **state)
{
    (void)state;
    json_t *mi300x = rounds("", "apart", "2 0 1  4 0 1  1 host 0  0 0 host  9 0 host  9 host 0");
    const double mi300x_gbps[] = {49, 49 * 0.88, 55, 56, 20, 55};
    for (size_t i = 0; i < COUNT_OF(mi300x_gbps); i++)
        assert_near(gbps_of(mi300x, i + 1), mi300x_gbps[i], 0.012);
    json_t *mi355x = rounds("--machine mi355x", "apart", "12 0 2  0 host 0  5 0 host");
    const double mi355x_gbps[] = {61.4, 57.7, 13};
    for (size_t i = 0; i < COUNT_OF(mi355x_gbps); i++)
        assert_near(gbps_of(mi355x, i + 1), mi355x_gbps[i], 0.012);
}

static void drawn_rates_are_those_of_the_model_file(void **state)
{
    (void)state;
    double previous_gbps = 0;
    for (unsigned seed = 1; seed <= seed_count(2); seed++) {
        json_t *all =
            rounds(format_text("--vary-rates --seed %u", seed), "apart", "7 2 0  3 0 host");
        json_t *rates = array_at(parse_json(read_text("model")), "rates");
        double pull_gbps = number_at(
            select_one(rates, "{'gpu': 0, 'engine': 7, 'peer': 2, 'direction': 'read'}"), "gbps");
        double host_gbps = number_at(
            select_one(rates, "{'gpu': 0, 'engine': 3, 'peer': 'host', 'direction': 'write'}"),
            "gbps");
        assert_near(gbps_of(all, 1), pull_gbps, 0.012);
        assert_near(gbps_of(all, 2), host_gbps, 0.012);
        assert_true(pull_gbps * 100 + host_gbps != previous_gbps);
        previous_gbps = pull_gbps * 100 + host_gbps;
    }
}

static void a_slow_fault_slows_only_its_route(void **state)
{
    (void)state;
    json_t *all =
        rounds("--fault slow:gpu=0,engine=2,peer=1,factor=0.8", "apart", "2 0 1  12 0 2  4 0 1");
    assert_near(gbps_of(all, 1), 49 * 0.8, 0.012);
    assert_near(gbps_of(all, 2), 49, 0.012);
    assert_near(gbps_of(all, 3), 49 * 0.88, 0.012);
}

static void engines_and_links_are_shared_and_the_rest_overlaps(void **state)
{
    (void)state;
    const char *pool = "--machine mi300a"; /* its xGMI engines are all equal */
    double alone_ns = BYTES / 49 + 2000;
    json_t *one_engine = rounds(pool, "together", "2 0 1  2 0 2");
    for (size_t column = 0; column < 3; column++)
        assert_near(shortest_ns(one_engine, column), 2 * alone_ns, 0.02);
    assert_near(shortest_ns(rounds(pool, "together", "2 0 1  3 0 2"), 0), alone_ns, 0.02);
    assert_near(shortest_ns(rounds(pool, "together", "2 0 1  3 0 1"), 0), 2 * BYTES / 49, 0.02);
    assert_near(shortest_ns(rounds(pool, "together", "2 0 1  3 1 0"), 0), alone_ns, 0.02);
    assert_near(shortest_ns(rounds(pool, "apart", "2 0 1  3 0 2"), 0), 2 * alone_ns, 0.02);
}

static void the_host_does_not_affect_device_time(void **state)
{
    (void)state;
    /* In its second round the client dawdles between the two doorbells. */
    const char *command = "kfdsim --gpus 3 -- " CLIENT " time together 65536 300 2 0 1  12 0 2";
    run_expecting(0,
                  "%s >quiet; for i in 1 2 3 4; do %s >loaded$i & done; wait;"
                  "for i in 1 2 3 4; do cmp quiet loaded$i || exit; done",
                  command, command);
    json_t *all = read_json_lines("quiet");
    size_t outliers = 0, index;
    json_t *round;
    json_array_foreach (all, index, round) {
        double copy_ns[3];
        assert_int_equal(json_unpack(round, "[FFF]", copy_ns, copy_ns + 1, copy_ns + 2), 0);
        assert_true(fabs(copy_ns[0] - fmax(copy_ns[1], copy_ns[2])) < 1);
        outliers += fabs(copy_ns[1] / (65536 / 49.0 + 2000) - 1) > 0.014;
    }
    assert_true(json_array_size(all) == 300 && outliers <= 6);
}

static void clock_counters_agree_with_timestamps(void **state)
{
    (void)state;
    run_expecting(0, "kfdsim --gpus 2 -- " CLIENT " clocks");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(engines_have_the_published_rates),
        cmocka_unit_test(drawn_rates_are_those_of_the_model_file),
        cmocka_unit_test(a_slow_fault_slows_only_its_route),
        cmocka_unit_test(engines_and_links_are_shared_and_the_rest_overlaps),
        cmocka_unit_test(the_host_does_not_affect_device_time),
        cmocka_unit_test(clock_counters_agree_with_timestamps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
