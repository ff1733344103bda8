/* What an operator reads: plurals, small rates, legends and help. */
#include <regex.h>
#include <string.h>

#include "base/numbers.h"
#include "base/units.h"
#include "support/bench.h"

#define TWO "kfdsim --gpus 2 "
#define ONCE " --route gpu0:gpu1 -b 16 -e 16 -n 1 -w 0"

static void assert_no_match(const char *text, const char *pattern)
{
    regex_t regex;
    regmatch_t match;
    assert_int_equal(regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE), 0);
    bool matches = regexec(&regex, text, 1, &match, 0) == 0;
    regfree(&regex);
    if (matches)
        fail_msg("'%.*s' in:\n%s", (int)(match.rm_eo - match.rm_so), text + match.rm_so, text);
}

static void a_count_agrees_with_its_noun(void **state)
{
    (void)state;
    assert_string_equal(format_count(0, "route").text, "0 routes");
    assert_string_equal(format_count(1, "copy").text, "1 copy");
    assert_string_equal(format_count(2, "copy").text, "2 copies");
    assert_string_equal(format_count(1, "pass").text, "1 pass");
    assert_string_equal(format_count(21, "more pass").text, "21 more passes");
}

static void one_tiny_copy_gives_no_wrong_plural_and_no_rate_of_zero(void **state)
{
    (void)state;
    static const char *const COMMANDS[][2] = {
        {"--fault tenant:gpu=1 -- sdmabench --method sdma" ONCE, "1 compute queue,"},
        {"-- sdmabench --method sdma --dry-run" ONCE, "1 trial,"},
        {"-- sdmabench --expect-gpus 3", "found 2 visible GPUs"},
        {"--gpus 1 -- sdmabench doctor --expect-gpus 2", "Found 1 visible GPU,"},
        {"-- sdmabench engines --engine 2" ONCE, "*0.00"},
        {"-- sdmabench engines --contention --route gpu0:host" ONCE, "of 1 pair."},
        {"-- sdmabench tune --method sdma --engine 2" ONCE, "of 1 case."},
        {"-- sdmabench check --no-kernel-read --floor xgmi=1" ONCE, "below the floor of 1.00 GB/s"},
    };
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++) {
        /* check's verdict line keeps "routes ok" for the scripts that look for it. */
        const char *text =
            run(TWO "%s 2>&1 | sed 's/ routes ok//' | tr -s ' \\n' ' '", COMMANDS[i][0]).out;
        assert_contains(text, COMMANDS[i][1]);
        assert_no_match(text, " 1 ([A-Za-z]+ )?(GPU|queue|route|copie|trial|case|pair|group|row)s");
        assert_no_match(text, "[ *]0\\.0+( |$)");
    }
}

static void the_engine_table_names_each_failure_in_words(void **state)
{
    (void)state;
    const char *table =
        run("%s", TWO
            "--fault corrupt:gpu=0,engine=3,min_bytes=128k --fault slots:gpu=0,engine=6,free=0 -- "
            "sdmabench engines --route gpu0:gpu1 --engine 2,3,6 -b 128K -n 2 --allow-busy")
            .out;
    assert_fits_80_columns(table);
    assert_contains(table, "    x    .    .    x  ");
    assert_contains(table, "x     wrong data on gpu0, engine 3\n");
    assert_contains(table, "x     no free queue slot on gpu0, engine 6\n");
}

static void only_a_matrix_names_its_clock(void **state)
{
    (void)state;
    const char *table =
        run_expecting(0, TWO "-- sdmabench --method sdma --pattern pairs -b 4K -e 4K -n 1").out;
    assert_contains(table, "GB/s by the GPU's clock\nfrom/to");
    assert_lacks(table, "host's clock");
}

static void a_gpu_without_a_name_is_called_unknown(void **state)
{
    (void)state;
    run_expecting(0, "kfdsim --gpus 1 -- sdmabench topo --save capture && "
                     "sed -i 's/^device_id .*/device_id 1/' capture/nodes/*/properties");
    assert_contains(run_expecting(0, "sdmabench --simulate capture --method sdma --dry-run").out,
                    "gpu0 is an unknown model (gfx942)\n");
}

static void every_command_that_copies_takes_allow_busy(void **state)
{
    (void)state;
    static const char *const COMMANDS[] = {"bench", "latency", "overlap", "doctor", "net"};
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        assert_contains(run_expecting(0, "sdmabench %s --help", COMMANDS[i]).out, "--allow-busy");
    struct simulated_run run =
        run_simulated(0, TWO "--fault tenant:gpu=1", "--method sdma --allow-busy" ONCE);
    assert_all_checked(run.rows);
    assert_contains(run.outcome.err, "gpu1 is in use");
}

static void help_gives_limits_and_says_where_a_flag_differs(void **state)
{
    (void)state;
    const char *help = run_expecting(0, "sdmabench latency --help | tr -s ' \\n' ' '").out;
    assert_contains(help, "(default: 20). From 0 to 1000000.");
    assert_contains(help, "Unlike in bench, -b alone gives one size");
    assert_contains(help, "(default: 4M). At most 1 GiB.");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_count_agrees_with_its_noun),
        cmocka_unit_test(one_tiny_copy_gives_no_wrong_plural_and_no_rate_of_zero),
        cmocka_unit_test(the_engine_table_names_each_failure_in_words),
        cmocka_unit_test(only_a_matrix_names_its_clock),
        cmocka_unit_test(a_gpu_without_a_name_is_called_unknown),
        cmocka_unit_test(every_command_that_copies_takes_allow_busy),
        cmocka_unit_test(help_gives_limits_and_says_where_a_flag_differs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
