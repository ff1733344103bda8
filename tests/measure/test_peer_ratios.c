/* The arithmetic behind the table that tools/speed/peers prints. */
#include "support/support.h"

static void a_target_is_judged_by_the_median_of_each_rounds_ratio(void **state)
{
    (void)state;
    write_text("figures", "rate\t0.98\t1.02\t110\t100\n"
                          "time\t-\t0.5\t3\t4\n"
                          "rate\t0.98\t1.02\t9\t10\n"
                          "time\t-\t0.5\t1\t2\n"
                          "rate\t0.98\t1.02\t50\t50\n"
                          "floor\t1.01\t-\t1\t1\n");
    const char *table =
        run_expecting(0, "awk -F '\\t' -f " TESTS_DIR "/../tools/speed/ratios.awk figures").out;
    assert_contains(
        table, "| rate | 50 (202.0%) | 50 (180.0%) | 1.000 (0.900 to 1.100) | 0.98 to 1.02 |\n");
    assert_contains(table, "| 0.625 (0.500 to 0.750) | at most 0.5: **missed** |\n");
    assert_contains(table, "| at least 1.01: **missed** |\n");
}

static void a_missing_peer_is_named(void **state)
{
    (void)state;
    assert_contains(run_expecting(2, TESTS_DIR "/../tools/speed/peers sdmabench ./absent true").err,
                    "can't run ./absent");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_target_is_judged_by_the_median_of_each_rounds_ratio),
        cmocka_unit_test(a_missing_peer_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
