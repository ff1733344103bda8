/* Ratios, their intervals, and the advice that is drawn from them. */
#include "support/support.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "output/table_parts.h"
#include "result/advice.h"
#include "result/winners.h"

static double normal(uint64_t *random)
{
    double sum = -6;
    for (int i = 0; i < 12; i++)
        sum += (double)random_below(random, 1000001) / 1000000;
    return sum;
}

/* The bounds of Student's t for 1, 2 and 3 degrees of freedom are those of any printed table. */
static void an_interval_is_students(void **state)
{
    (void)state;
    const double ones[] = {1, 1, 1, 1};
    const double rates[] = {exp(-0.01), exp(0.01), 1, 1};
    assert_near(log(ratio_of_pairs(rates, ones, 2).high), 12.706 * 0.01, 0.001);
    assert_near(log(ratio_of_pairs(rates, ones, 3).high), 4.303 * 0.01 / sqrt(3), 0.001);
    assert_near(-log(ratio_of_pairs(rates, ones, 4).low), 3.182 * 0.01 / sqrt(6), 0.001);
    struct ratio lone = ratio_of_pairs((double[]){3, 5, 0}, (double[]){2, 0, 7}, 3);
    assert_near(lone.value, 1.5, 1e-9);
    assert_false(ratio_gains(lone, 0) || ratio_loses(lone, 0) || ratio_is_clear(lone));
}

/* The machine drifts by 15%, each round has 2% of noise, and one round in 20 is stalled. */
static void intervals_hold_the_truth_under_drift(void **state)
{
    (void)state;
    const unsigned run_count = 2000;
    for (size_t round_count = 4; round_count <= MOST_ROUNDS; round_count *= 4) {
        uint64_t random = round_count;
        unsigned held_count = 0;
        unsigned found_count = 0;
        for (unsigned run = 0; run < run_count; run++) {
            double rates[2][MOST_ROUNDS];
            for (size_t i = 0; i < 2 * round_count; i++) {
                size_t round = i / 2;
                double stall = random_below(&random, 20) == 0 ? 0.5 : 1;
                rates[i % 2][round] = (i % 2 ? 1 : 1.05) * (1 + 0.15 * sin((double)(run + round))) *
                                      exp(0.02 * normal(&random)) * stall;
            }
            struct ratio ratio = ratio_of_pairs(rates[0], rates[1], round_count);
            held_count += ratio.low <= 1.05 && 1.05 <= ratio.high;
            found_count += ratio_gains(ratio, 0.01);
        }
        assert_between(held_count, run_count * 93 / 100, run_count * 98 / 100);
        assert_true(round_count < MOST_ROUNDS || found_count == run_count);
    }
}

static void repeats_that_agree_by_luck_are_not_believed(void **state)
{
    (void)state;
    struct repeats before = {(double[]){100, 100.1, 99.9}, 3};
    struct repeats after = {(double[]){95, 95.1, 94.9}, 3};
    assert_true(ratio_loses(ratio_of_repeats(after, before, 0.002, 0.001), 0.03));
    assert_false(ratio_loses(ratio_of_repeats(after, before, 0.04, 0.001), 0.03));
    after.rates = (double[]){90, 95, 101};
    assert_false(ratio_loses(ratio_of_repeats(after, before, 0.002, 0.001), 0.03));
}

/* Each line has the rates of sdma, runtime and kernel at one size; 0 is wrong data, -1 no row. */
static const char *advice_for(const double (*gbps)[3], size_t size_count)
{
    struct results results = {0};
    for (size_t i = 0; i < 3 * size_count; i++) {
        struct result row = {.route = "gpu0:gpu1",
                             .method = (enum method_id)(i % 3),
                             .bytes = 1 + i / 3,
                             .batch = 1,
                             .gbps.median = gbps[i / 3][i % 3],
                             .status = gbps[i / 3][i % 3] > 0 ? STATUS_OK : STATUS_CORRUPT};
        if (row.gbps.median >= 0)
            result_list_add(&results.rows, &row);
    }
    struct advice advice;
    advice_find(&results, &advice);
    const char *text = "";
    for (const struct advised_range *range = advice.items; range != advice.items + advice.count;
         range++)
        text =
            format_text("%s%d-%d %s %.0f%%;", text, (int)range->first->bytes, (int)range->max_bytes,
                        METHOD_NAMES[range->first->method], 100 * range->worst_loss);
    free(advice.items);
    results_free(&results);
    return text;
}

static void advice_has_few_ranges_and_says_what_they_lose(void **state)
{
    (void)state;
    const double level[][3] = {{100, 99, 50}, {99, 100, 50}, {100, 99, 50}};
    assert_string_equal(advice_for(level, COUNT_OF(level)), "1-3 sdma 1%;");
    const double crossing[][3] = {{50, 70, 100}, {80, 100, 90}, {100, 80, 90}, {100, 80, 90}};
    assert_string_equal(advice_for(crossing, COUNT_OF(crossing)),
                        "1-1 kernel 0%;2-2 runtime 0%;3-4 sdma 0%;");
    const double zigzag[][3] = {
        {100, 50, 1}, {92, 100, 1}, {100, 50, 1}, {50, 100, 1}, {100, 50, 1}};
    assert_string_equal(advice_for(zigzag, COUNT_OF(zigzag)),
                        "1-3 sdma 8%;4-4 runtime 0%;5-5 sdma 0%;");
}

static void a_method_that_gave_wrong_data_is_advised_at_no_size(void **state)
{
    (void)state;
    const double gbps[][3] = {{100, 50, 40}, {0, 50, 40}};
    assert_string_equal(advice_for(gbps, COUNT_OF(gbps)), "1-2 runtime 0%;");
}

static void a_size_that_a_stop_kept_a_method_from_has_no_advice(void **state)
{
    (void)state;
    const double gbps[][3] = {{50, 40, 100}, {50, 40, -1}};
    assert_string_equal(advice_for(gbps, COUNT_OF(gbps)), "1-1 kernel 0%;");
}

static void everywhere_takes_in_no_route_that_has_no_advice(void **state)
{
    (void)state;
    for (enum status status = 0; status < STATUS_COUNT; status++) {
        struct results results = {0};
        for (size_t i = 0; i < 12; i++) {
            struct result row = {.set = i / 2,
                                 .method = (enum method_id)(i % 2),
                                 .bytes = 1,
                                 .batch = 1,
                                 .gbps.median = i % 2 ? 50 : 100,
                                 .status = i == 0 ? status : STATUS_OK};
            result_list_add(&results.rows, &row);
        }
        struct table table = table_of_advice(&results);
        assert_int_equal(strstr(table.text, "everywhere") != NULL,
                         result_has_rate(results.rows.items));
        free(table.text);
        results_free(&results);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_interval_is_students),
        cmocka_unit_test(intervals_hold_the_truth_under_drift),
        cmocka_unit_test(repeats_that_agree_by_luck_are_not_believed),
        cmocka_unit_test(advice_has_few_ranges_and_says_what_they_lose),
        cmocka_unit_test(a_method_that_gave_wrong_data_is_advised_at_no_size),
        cmocka_unit_test(a_size_that_a_stop_kept_a_method_from_has_no_advice),
        cmocka_unit_test(everywhere_takes_in_no_route_that_has_no_advice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
