/* The page of what each command really saves, whole and damaged. */
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "output/html/page.h"
#include "report/odd_text.h"
#include "report/pages.h"
#include "result/fields.h"

#define SDMA "--method sdma -n 2 -w 0 "
#define ONE_ROUTE "--route gpu0:gpu1 "

static const struct {
    const char *name;
    const char *simulator;
    const char *arguments;
} RUNS[] = {
    {"bench", "", "bench --method sdma,runtime -n 2 -e 16K " ONE_ROUTE},
    {"pattern", "", "bench --pattern one-to-all -b 4K -e 16K " SDMA},
    {"topo", "--fault hide:gpu=2", "topo"},
    {"engines", "", "engines -b 64K -e 64K -n 3 " ONE_ROUTE},
    {"contention", "",
     "engines --contention -b 1M -e 1M -n 3 --route gpu0:host --route gpu0:host1"},
    {"latency", "", "latency --method sdma " ONE_ROUTE},
    {"overlap", "", "overlap --method sdma -b 64K -e 64K -n 2 " ONE_ROUTE},
    {"tune", "--fault slow:gpu=0,engine=2,factor=0.5", "tune --method sdma -b 256K " ONE_ROUTE},
    {"check", "--fault corrupt:gpu=1,peer=2", "check --no-kernel-read -b 64K"},
};

static int save_runs(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(RUNS); i++)
        run_expecting(strstr(RUNS[i].simulator, "corrupt") ? 3 : 0,
                      "kfdsim --gpus 3 %s -- sdmabench %s -o %s.json", RUNS[i].simulator,
                      RUNS[i].arguments, RUNS[i].name);
    return 0;
}

static void the_verdict_comes_first_and_each_chart_is_marked(void **state)
{
    (void)state;
    static const char *const SECTIONS[] = {"headline", "bandwidth", "engines", "pairs",
                                           "fabric",   "latency",   "machines"};
    const char *page = page_of("*.json");
    const char *rest = page;
    for (size_t i = 0; i < COUNT_OF(SECTIONS); i++)
        rest = part_between(format_text("%s\a", rest), format_text("id='%s'", SECTIONS[i]), "\a");
    assert_contains(page, "✕ 1 of 9 runs found a fault");
    assert_contains(part_between(page, "<article class", "</article>"), "link gpu1:gpu2, corrupt");
    assert_int_equal(count_parts(page, ">SIMULATED</text>\n</svg>"), count_parts(page, "<svg"));
    assert_contains(rest, "<td class=''>0000:05:00.0</td>");
    assert_contains(rest, "<code>kfd 1.17</code>");
    static const char *const WAYS_OUT[] = {"http:", "https:", "src=", "url(", "<script", "<link"};
    for (size_t i = 0; i < COUNT_OF(WAYS_OUT); i++)
        assert_lacks(page, WAYS_OUT[i]);
}

/* These fail if a command renames a member that the page reads. */
static void each_commands_findings_are_shown(void **state)
{
    (void)state;
    static const char *const FINDINGS[][2] = {
        {"bench", "Advice, by the host&#39;s clock"},
        {"bench", "link: 64 GB/s raw"},
        {"pattern", "one-to-all, from gpu1: 2 routes in total"},
        {"pattern", "gpu1 → gpu0 over xGMI, beside other routes"},
        {"topo", "Hidden GPUs (1)"},
        {"topo", "gpu0:gpu1 (xgmi), engine 2 (recommended)"},
        {"engines", "is as fast as any in <b>1 of 1</b>"},
        {"engines", "class='chosen'"},
        {"contention", "Routes that slow each other (1)"},
        {"latency", "99% within"},
        {"overlap", "Copy loses</th><th class='number'>Kernel loses"},
        {"tune", "Default GB/s</th><th class='number'>Tuned GB/s"},
        {"check", "stroke-width='5' stroke-dasharray='none'><title>gpu1:gpu2 (xgmi)"},
    };
    for (size_t i = 0; i < COUNT_OF(FINDINGS); i++)
        assert_contains(page_of(format_text("%s.json", FINDINGS[i][0])), FINDINGS[i][1]);
}

static void only_the_simulated_runs_of_a_mixed_page_are_marked(void **state)
{
    (void)state;
    json_t *document = invent_run("bench", 1, 1);
    invent_row(document, "gpu0:gpu0", MIB, 50, "'link': 'local'");
    save_run(document, "real");
    const char *page = page_of("real bench.json");
    assert_lacks(chart_titled(page, "gpu0 → gpu0"), "SIMULATED");
    assert_contains(chart_titled(page, "gpu0 → gpu1 over xGMI"), "SIMULATED");
    assert_contains(page_of("bench.json --format svg"), "SIMULATED");
}

static json_t *odd_value(uint64_t *random)
{
    static const char *const VALUES[] = {"null",
                                         "true",
                                         "[]",
                                         "{}",
                                         "[null]",
                                         "\"\"",
                                         "0",
                                         "-1",
                                         "64",
                                         "1e-320",
                                         "1.7e308",
                                         "-1.7e308",
                                         "9223372036854775807",
                                         "\"gpu4000:gpu63\"",
                                         "\"all\""};
    uint64_t choice = random_below(random, COUNT_OF(VALUES) + 4);
    return choice < COUNT_OF(VALUES) ? json_loads(VALUES[choice], JSON_DECODE_ANY, NULL)
                                     : json_string(ODD_UTF8);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the document */
static void damage(json_t *value, uint64_t *random)
{
    const uint64_t one_in = 20;
    const char *key;
    size_t index;
    json_t *member;
    json_object_foreach (value, key, member) {
        if (random_below(random, one_in) == 0)
            json_object_set_new(value, key, odd_value(random));
        else
            damage(member, random);
    }
    json_array_foreach (value, index, member) {
        if (random_below(random, one_in) == 0)
            json_array_set_new(value, index, odd_value(random));
        else
            damage(member, random);
    }
}

static void read_any_rows(const json_t *objects, struct result_list *rows)
{
    const json_t *object;
    struct result row;
    FOR_EACH_IN (object, objects)
        if (result_from_json(object, &row, &(struct error){0}))
            result_list_add(rows, &row);
}

/* Past the loader, which would refuse most of these. */
static void a_damaged_run_still_gives_a_sound_page(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < seed_count(40) * COUNT_OF(RUNS); seed++) {
        const char *path =
            format_text("%s/%s.json", scratch_dir(), RUNS[seed % COUNT_OF(RUNS)].name);
        struct saved_run run = {.path = path, .document = json_load_file(path, 0, NULL)};
        damage(run.document, &(uint64_t){seed});
        struct output_buffer buffer;
        struct error error;
        run.command = saved_text(run.document, "command");
        run.host = saved_text(json_object_get(run.document, "system"), "host");
        read_any_rows(
            json_object_get(run.document, saved_is_from(&run, "topo") ? "routes" : "results"),
            &run.results.rows);
        read_any_rows(json_object_get(run.document, "totals"), &run.results.totals);
        output_buffer_open(&buffer);
        assert_true(
            page_write_html(&(struct page){.runs = &run, .run_count = 1}, buffer.out, &error));
        fputc('\0', buffer.out);
        output_buffer_close(&buffer);
        assert_plain_lines(buffer.data);
        assert_lacks(buffer.data, "<x");
        assert_lacks(buffer.data, "nan");
        free(buffer.data);
        saved_free(&run);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_verdict_comes_first_and_each_chart_is_marked),
        cmocka_unit_test(each_commands_findings_are_shown),
        cmocka_unit_test(only_the_simulated_runs_of_a_mixed_page_are_marked),
        cmocka_unit_test(a_damaged_run_still_gives_a_sound_page),
    };
    return cmocka_run_group_tests(tests, save_runs, NULL);
}
