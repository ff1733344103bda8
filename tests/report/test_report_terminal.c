/* Colour and progress, on a pseudo-terminal that script(1) provides. */
#include <string.h>

#include "support/support.h"

#define SDMABENCH "kfdsim --gpus 2 -- sdmabench "
#define ENGINES SDMABENCH "engines --route gpu0:gpu1 -b 16K -e 16K -n 1 -w 0"
#define BENCH SDMABENCH "--method sdma --route gpu0:gpu1 -b 4K -e 16K"
#define SCRIPT "env -u NO_COLOR TERM=xterm SHELL=$BASH script -qefc "

static const char *on_terminal(int exit_code, const char *command)
{
    require_program("script");
    return run_expecting(exit_code, SCRIPT "'%s' /dev/null", command).out;
}

/* What is left on the screen, where a carriage return lets text be written over. */
static const char *screen_after(const char *output)
{
    char *screen = (char *)format_text("%s", output);
    char *line = screen;
    char *cursor = screen;
    char *end = screen;
    for (const char *at = output; *at; at++) {
        if (*at == '\r') {
            cursor = line;
        } else if (*at == '\n') {
            while (end > line && end[-1] == ' ')
                end--;
            *end++ = '\n';
            line = cursor = end;
        } else {
            *cursor++ = *at;
            end = cursor > end ? cursor : end;
        }
    }
    *end = '\0';
    return screen;
}

static void colour_is_only_for_a_terminal_that_wants_it(void **state)
{
    (void)state;
    assert_contains(on_terminal(0, ENGINES), "\033[30;42m");
    assert_contains(on_terminal(0, "NO_COLOR= " ENGINES), "\033[");
    assert_lacks(on_terminal(0, "NO_COLOR=1 " ENGINES), "\033");
    assert_lacks(on_terminal(0, "TERM=dumb " ENGINES), "\033");
    assert_lacks(on_terminal(0, ENGINES " | cat"), "\033");
    assert_lacks(on_terminal(0, ENGINES " --format csv"), "\033");
    assert_lacks(on_terminal(0, ENGINES " -o table.txt; cat table.txt"), "\033");
}

static void a_warning_is_coloured_by_the_same_rule(void **state)
{
    (void)state;
    const char *warns = "kfdsim --gpus 1 --fault tenant:gpu=0 -- sdmabench --method sdma -e 4K";
    assert_contains(on_terminal(0, warns), "warning:\033[0m gpu0 is in use");
    assert_lacks(on_terminal(0, format_text("NO_COLOR=1 %s", warns)), "\033");
    assert_lacks(on_terminal(0, format_text("%s 2>&1 | cat", warns)), "\033");
}

static void progress_leaves_nothing_on_the_screen_or_in_a_log(void **state)
{
    (void)state;
    const char *output = on_terminal(0, BENCH " -o out.json; echo done");
    assert_contains(output, "\r  0%: gpu0:gpu1, 4 KiB, sdma");
    assert_string_equal(screen_after(output), "done\n");
    assert_string_equal(run_expecting(0, BENCH " -o out.json").err, "");
    assert_lacks(on_terminal(0, "set -m; " BENCH " -o out.json & wait $!"), "0%");
}

static void progress_fits_a_narrow_terminal(void **state)
{
    (void)state;
    const char *output = on_terminal(0, "stty cols 20; " BENCH " -o out.json");
    assert_contains(output, "0%: gpu0");
    for (const char *at = output; *at; at++)
        assert_true(strcspn(at, "\r\n") < 20);
}

static void a_search_shows_what_is_left_of_its_budget(void **state)
{
    (void)state;
    assert_contains(on_terminal(0, SDMABENCH "tune --route gpu0:gpu1 --method sdma -e 16K "
                                             "--budget 150m"),
                    "%, at most 2 h 30 min left: gpu0:gpu1");
}

/* Runs until the pattern shows, for at most a minute. */
static void await_on_terminal(const char *arguments, const char *pattern)
{
    require_program("script");
    run_expecting(0,
                  "rm -f seen pid; " SCRIPT "'echo $$ > pid; exec " SDMABENCH "%s' seen & "
                  "for i in $(seq 600); do grep -qsE '%s' seen && break; sleep 0.1; done; "
                  "kill $(cat pid); wait; grep -E '%s' seen",
                  arguments, pattern, pattern);
}

static void long_runs_show_their_time_left(void **state)
{
    (void)state;
    await_on_terminal("check --no-kernel-read -b 64K --duration 8h",
                      "0%, about (8 h 0|7 h 59) min left");
    /* One trial, so the line must move within it. */
    await_on_terminal("--method sdma --route gpu0:gpu1 -b 1M -e 1M -n 1000000",
                      "%, about [0-9]+ (s|min|h [0-9]+ min) left: gpu0:gpu1, 1 MiB");
}

static void a_page_is_not_poured_into_a_terminal(void **state)
{
    (void)state;
    run_expecting(0, SDMABENCH "topo -o topo.json");
    assert_contains(on_terminal(2, "sdmabench report topo.json"), "needs a file to write");
    assert_contains(on_terminal(0, "sdmabench report topo.json | head -1"), "<!DOCTYPE html>");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(colour_is_only_for_a_terminal_that_wants_it),
        cmocka_unit_test(a_warning_is_coloured_by_the_same_rule),
        cmocka_unit_test(progress_leaves_nothing_on_the_screen_or_in_a_log),
        cmocka_unit_test(progress_fits_a_narrow_terminal),
        cmocka_unit_test(a_search_shows_what_is_left_of_its_budget),
        cmocka_unit_test(long_runs_show_their_time_left),
        cmocka_unit_test(a_page_is_not_poured_into_a_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
