/* Text from outside stays text in every output. */
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "report/odd_text.h"
#include "report/pages.h"

#define ON_ODD_HOST \
    "LD_PRELOAD=" ODD_HOST_NAME_LIBRARY " HSA_ODD=$ODD HSA_ENABLE_SDMA=$ODD SLURM_JOB_ID=$ODD "
#define SDMABENCH ON_ODD_HOST "kfdsim --gpus 2 -- sdmabench "
#define CHECK "check --no-kernel-read -b 64K "

static int set_odd_variable(void **state)
{
    (void)state;
    return setenv("ODD", ODD_BYTES, 1);
}

/* Whatever its exit code, short of a crash. */
static const char *plain_output(const char *command)
{
    struct outcome outcome = run("%s", command);
    assert_between(outcome.exit_code, 0, 5);
    assert_plain_lines(outcome.out);
    assert_plain_lines(outcome.err);
    return format_text("%s%s", outcome.out, outcome.err);
}

static void assert_markup_holds_odd_text(const char *path)
{
    assert_well_formed(path);
    assert_plain_lines(read_text(path));
    assert_lacks(read_text(path), "<x");
    assert_contains(read_text(path), ODD_AS_MARKUP);
}

static void assert_valid_prometheus(const char *path)
{
    assert_plain_lines(read_text(path));
    run_expecting(
        1, "grep -vE '^(# .*|[a-z_]+\\{([a-z]+=\"([^\"\\]|\\\\[\"\\])*\",?)+\\} [0-9.e+-]+)$' %s",
        path);
}

static void a_host_name_and_the_environment_stay_text(void **state)
{
    (void)state;
    assert_contains(plain_output(SDMABENCH "--method sdma -e 4K"), ODD_PRINTABLE "?[2J??");
    assert_contains(plain_output(SDMABENCH "doctor"), "HSA_ENABLE_SDMA=");
    assert_contains(plain_output(SDMABENCH "--method sdma -e 4K --format csv"),
                    ",\"'=1,<x y='\"\"&\\>%n");
    assert_contains(
        plain_output(SDMABENCH CHECK "-o a.json --junit a.xml --prometheus a.prom --trace a.trace"),
        ODD_PRINTABLE);
    assert_markup_holds_odd_text("a.xml");
    assert_valid_prometheus("a.prom");
    json_t *trace = parse_json(read_text("a.trace"));
    json_t *system = json_object_get(json_object_get(trace, "metadata"), "system");
    assert_contains(text_at(system, "host"), ODD_PRINTABLE);
    assert_plain_lines(text_at(system, "host"));
    assert_contains(page_of("a.json"), "<code>HSA_ODD=" ODD_AS_MARKUP);
    assert_markup_holds_odd_text("page");
    assert_contains(plain_output("sdmabench compare a.json a.json"), ODD_PRINTABLE);
}

/* Each length has a fixed buffer cut the message at another byte of a character. */
static void a_long_value_in_an_error_stays_text(void **state)
{
    (void)state;
    for (int shift = 0; shift < 3; shift++) {
        const char *variables = format_text(
            "HIP_VISIBLE_DEVICES=\"${ODD}%.*s$(printf '€%%.0s' {1..400})\" ", shift, "ab");
        assert_contains(plain_output(format_text(
                            "%s" SDMABENCH CHECK "--junit a.xml --prometheus a.prom", variables)),
                        "HIP_VISIBLE_DEVICES");
        assert_markup_holds_odd_text("a.xml");
        assert_valid_prometheus("a.prom");
        plain_output(format_text("%s" SDMABENCH "topo", variables));
        plain_output(format_text("%s" SDMABENCH "topo --format dot", variables));
        plain_output(format_text("%s" SDMABENCH "doctor", variables));
    }
}

static void a_captures_strings_stay_text(void **state)
{
    (void)state;
    static const char *const COMMANDS[] = {
        "topo",   "topo --route gpu0:gpu1", "topo --format csv", "topo --format json",
        "doctor", "doctor --format json"};
    run_expecting(
        0, "kfdsim --gpus 2 --fault tenant:gpu=0 -- sdmabench topo --save $'odd\\e[2J' && "
           "mv odd* \"$ODD\" && find \"$ODD\"/root \"$ODD\"/nodes/*/name -type f ! -name numa_node "
           "! -name vendor ! -name device -exec sh -c 'for f; do printf %%s \"$ODD\" > \"$f\"; "
           "done' sh {} +");
    const char *all = "";
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        all =
            format_text("%s%s", all,
                        plain_output(format_text("sdmabench %s --topology \"$ODD\"", COMMANDS[i])));
    assert_contains(all, ODD_PRINTABLE);

    /* The graph's labels come from numbers and from the table of parts. */
    const char *dot = plain_output("sdmabench topo --format dot --topology \"$ODD\"");
    assert_contains(dot, "gpu0 -- gpu1");
    assert_lacks(dot, "<x");
    run_expecting(0, "sdmabench topo --topology \"$ODD\" -o \"$ODD.json\"");
    page_of("\"$ODD.json\"");
    assert_markup_holds_odd_text("page");
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the document */
static void spoil_strings(json_t *value, bool spares_routes)
{
    const char *key;
    size_t index;
    json_t *member;
    json_object_foreach (value, key, member) {
        bool is_checked = strcmp(key, "status") == 0 || strcmp(key, "command") == 0;
        bool is_matched = strstr("route method source_pci destination_pci link", key);
        if (!is_checked && !(spares_routes && is_matched))
            spoil_strings(member, spares_routes);
    }
    json_array_foreach (value, index, member)
        spoil_strings(member, spares_routes);
    if (json_is_string(value))
        json_string_set(value, format_text("%s%s", ODD_UTF8, json_string_value(value)));
}

static void a_saved_results_strings_stay_text(void **state)
{
    (void)state;
    run_expecting(3,
                  "kfdsim --gpus 2 --fault corrupt:gpu=1,peer=0 -- sdmabench " CHECK "-o bad.json");
    run_expecting(0, "kfdsim --gpus 2 -- sdmabench " CHECK "-o good.json");
    for (int spares_routes = 0; spares_routes < 2; spares_routes++) {
        for (int is_bad = 0; is_bad < 2; is_bad++) {
            json_t *document =
                json_deep_copy(parse_json(read_text(is_bad ? "bad.json" : "good.json")));
            spoil_strings(document, spares_routes);
            json_t *system = json_object_get(document, "system");
            json_object_set_new(json_object_get(system, "environment"), ODD_UTF8, json_string("1"));
            json_object_set_new(json_object_get(system, "versions"), ODD_UTF8,
                                json_integer(is_bad));
            save_run(document, is_bad ? "odd_bad.json" : "odd.json");
        }
        page_of("odd.json odd_bad.json");
        assert_markup_holds_odd_text("page");
        assert_contains(plain_output("sdmabench compare odd.json odd_bad.json"), ODD_PRINTABLE);
        plain_output("sdmabench compare good.json odd_bad.json");
        plain_output("sdmabench compare odd.json good.json odd_bad.json good.json");
        plain_output("kfdsim --gpus 2 -- sdmabench " CHECK "--baseline odd.json --junit a.xml");
    }
}

static void a_saved_result_that_is_not_utf8_still_loads(void **state)
{
    (void)state;
    save_run(invent_run("topo", 1, 1), "a.json");
    run_expecting(0, "LC_ALL=C sed -i 's/node7/n\\xe9\\xffdé/' a.json");
    assert_contains(page_of("a.json"), "topo on n??dé ");
}

static void a_full_buffer_never_ends_in_half_a_character(void **state)
{
    (void)state;
    static const char *const KEPT[] = {"", "", "é", "é", "é", "é€", "é€", "é€", "é€", "é€😀"};
    for (size_t room_bytes = 0; room_bytes < COUNT_OF(KEPT); room_bytes++) {
        char buffer[16];
        assert_false(text_format(buffer, room_bytes + 1, "%s", "é€😀!"));
        assert_string_equal(buffer, KEPT[room_bytes]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_host_name_and_the_environment_stay_text),
        cmocka_unit_test(a_long_value_in_an_error_stays_text),
        cmocka_unit_test(a_captures_strings_stay_text),
        cmocka_unit_test(a_saved_results_strings_stay_text),
        cmocka_unit_test(a_saved_result_that_is_not_utf8_still_loads),
        cmocka_unit_test(a_full_buffer_never_ends_in_half_a_character),
    };
    return cmocka_run_group_tests(tests, set_odd_variable, NULL);
}
