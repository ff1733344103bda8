/* Help, the man pages and completion against the option tables. */
#include <string.h>

#include "base/numbers.h"
#include "cli/help.h"
#include "launcher/usage.h"
#include "support/support.h"

/* What pressing Tab at the end of `line` offers, each word followed by a space. */
static const char *offered(const char *line)
{
    return run_expecting(0,
                         "source " BUILD_DIR "/share/bash-completion/completions/sdmabench\n"
                         "COMP_LINE='%s' && COMP_POINT=${#COMP_LINE}\n"
                         "$(complete -p ${COMP_LINE%%%% *} | grep -o '_[a-z]*')\n"
                         "for word in \"${COMPREPLY[@]}\"; do printf '%%s ' \"$word\"; done",
                         line)
        .out;
}

static const char *man_page(const char *name)
{
    skip_if(run("groff -man -Tascii </dev/null").exit_code != 0,
            "groff is not installed, or lacks its man macros");
    struct outcome outcome = run_expecting(
        0, "groff -man -ww -Tascii -P-cbou -rLL=400n " BUILD_DIR "/share/man/man1/%s.1", name);
    assert_string_equal(outcome.err, "");
    return outcome.out;
}

static void each_command_has_its_options_and_example_in_its_man_page(void **state)
{
    (void)state;
    const char *overview = man_page("sdmabench");
    for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
        const char *page = man_page(format_text("sdmabench-%s", COMMANDS[id]->name));
        assert_contains(overview, COMMANDS[id]->summary);
        assert_contains(page, COMMANDS[id]->example);
        for (size_t i = 0; i < OPTION_ROW_COUNT; i++) {
            const struct option_row *row = &OPTION_ROWS[i];
            if (!option_applies(row, id))
                continue;
            struct option_help help = help_for_option(row, id);
            assert_contains(page, help.names);
            /* roff widens the space after a sentence. */
            assert_contains(page, format_text("%.*s", (int)strcspn(help.text, "."), help.text));
        }
    }
    assert_lacks(man_page("sdmabench-topo"), "--minbytes");
}

static void kfdsim_has_its_options_in_help_man_page_and_completion(void **state)
{
    (void)state;
    const char *texts[] = {run_expecting(0, "kfdsim --help").out, offered("kfdsim --"),
                           man_page("kfdsim")};
    for (size_t text = 0; text < 3; text++)
        for (size_t i = 0; i < KFDSIM_OPTION_COUNT; i++)
            assert_contains(texts[text], format_text("--%s", KFDSIM_OPTIONS[i].name));
    assert_contains(texts[2], "mi355x");
    run_expecting(3, KFDSIM_EXAMPLE);
}

static void each_command_has_an_example_and_completes_exactly_its_options(void **state)
{
    (void)state;
    for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
        const char *name = COMMANDS[id]->name;
        assert_contains(COMMANDS[id]->example, format_text("sdmabench %s ", name));
        assert_contains(run_expecting(0, "sdmabench %s --help", name).out, COMMANDS[id]->example);
        const char *expected = "";
        for (size_t i = 0; i < OPTION_ROW_COUNT; i++)
            if (option_applies(&OPTION_ROWS[i], id))
                expected = format_text("%s--%s ", expected, OPTION_ROWS[i].name);
        assert_string_equal(offered(format_text("sdmabench %s -", name)), expected);
    }
}

static void completion_follows_what_has_been_typed(void **state)
{
    (void)state;
    assert_string_equal(offered("sdmabench doc"), "doctor ");
    assert_string_equal(offered("sdmabench --simulate mi300x --ctest top"), "topo ");
    assert_string_equal(offered("sdmabench --patt"), "--pattern ");
    assert_string_equal(offered("sdmabench --method sdma,k"), "sdma,kernel ");
    assert_string_equal(offered("sdmabench --method=ru"), "runtime ");
    assert_string_equal(offered("sdmabench doctor --format "), "table json ");
    assert_string_equal(offered("sdmabench engines --pattern "), "host local pairs ");
    assert_string_equal(offered("sdmabench --simulate mi35"), "mi355x ");
    assert_string_equal(offered("kfdsim --machine rad"), "radeon ");
    assert_string_equal(offered("kfdsim --gpus 2 -- sdmabench topo --sav"), "--save ");
    /* bash then completes file names. */
    assert_string_equal(offered("sdmabench -o "), "");
    assert_string_equal(offered("sdmabench compare "), "");
}

static void help_speaks_only_of_its_own_command_and_fits_80_columns(void **state)
{
    (void)state;
    assert_contains(run_expecting(0, "sdmabench topo -h").out, "--save DIR");
    assert_contains(run_expecting(0, "sdmabench tune -h").out, "--save FILE");
    assert_lacks(run_expecting(0, "sdmabench net -h").out, "all-to-all");
    assert_lacks(run_expecting(0, "sdmabench compare -h").out, "Routes:");
    for (enum command_id id = 0; id < COMMAND_COUNT; id++)
        assert_string_equal(
            run("(sdmabench -h; kfdsim -h; sdmabench %s -h) | grep '.\\{81\\}'", COMMANDS[id]->name)
                .out,
            "");
}

/* net gets as far as missing its launcher. */
static void the_examples_are_accepted(void **state)
{
    (void)state;
    const char *bench = "kfdsim --gpus 2 -- sdmabench --method sdma --route gpu0:gpu1 -e 4K";
    run_expecting(0,
                  "%s -o before.json && for name in after bench engines check; do cp before.json "
                  "$name.json; done",
                  bench);
    run_expecting(0, "kfdsim -- sdmabench check --no-kernel-read --route gpu0:gpu1 -o good.json");
    const struct option_row *dry_run = OPTION_ROWS;
    while (strcmp(dry_run->name, "dry-run") != 0)
        dry_run++;
    for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
        const char *example = strstr(COMMANDS[id]->example, "sdmabench ");
        struct outcome outcome =
            run_expecting(id == COMMAND_NET ? 2 : 0, "kfdsim -- %s %s", example,
                          option_applies(dry_run, id) ? "--dry-run" : "");
        if (id == COMMAND_NET)
            assert_contains(outcome.err, "--listen");
    }
}

static void a_mistyped_word_gets_a_suggestion(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"sdmabench --metod sdma", "did you mean '--method'?"},
        {"sdmabench docter", "did you mean 'doctor'?"},
        {"sdmabench --warmup-iters 1", "did you mean '--warmup_iters'?"},
        {"sdmabench check --gpus 8", "did you mean '--expect-gpus'?"},
        {"sdmabench tune --c 1", "see 'sdmabench tune --help'"},
        {"sdmabench --junit a.xml", "--junit does not apply to 'bench', only to check"},
        {"kfdsim --machin mi300x -- true", "did you mean '--machine'?"},
        {"kfdsim -gpus 2 -- true", "did you mean '--gpus'?"},
        {"kfdsim --gpus 2 --vary-rates=1 -- true", "takes no value"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_contains(run_expecting(2, "%s", CASES[i][0]).err, CASES[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_command_has_its_options_and_example_in_its_man_page),
        cmocka_unit_test(kfdsim_has_its_options_in_help_man_page_and_completion),
        cmocka_unit_test(each_command_has_an_example_and_completes_exactly_its_options),
        cmocka_unit_test(completion_follows_what_has_been_typed),
        cmocka_unit_test(help_speaks_only_of_its_own_command_and_fits_80_columns),
        cmocka_unit_test(the_examples_are_accepted),
        cmocka_unit_test(a_mistyped_word_gets_a_suggestion),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
