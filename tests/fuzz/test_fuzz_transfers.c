/* A damaged list of transfers must give a sound plan or a refusal that names its line. */
#include "topology/tree.h"

#include "commands/transfers/transfer_list.h"
#include "fuzz/mutate.h"
#include "run/budget.h"

static const char *any_of(uint64_t *random, const char *const *words, size_t count)
{
    return words[random_below(random, count)];
}

static const char *make_line(uint64_t *random)
{
    static const char *const SOURCES[] = {"G0", "G1", "G[0,2]", "F2", "U1", "M0",  "C0",
                                          "C*", "P2", "H1",     "D0", "N",  "R0G1"};
    static const char *const EXECUTORS[] = {"G0", "G1", "G*",        "G2", "D0", "D1", "D1.4",
                                            "B2", "H0", "H1.[2..3]", "S1", "C0", "C1"};
    static const char *const DESTINATIONS[] = {"G0",        "G1", "G2", "G*", "G0G1",
                                               "C1G[1..2]", "B0", "K1", "N0"};
    bool is_advanced = random_below(random, 2);
    unsigned count = 1 + (unsigned)random_below(random, 2);
    const char *line = format_text(is_advanced ? "-%u" : "%u 4", count);
    for (unsigned i = 0; i < count; i++) {
        line = format_text("%s (%s", line, any_of(random, SOURCES, COUNT_OF(SOURCES)));
        line = format_text("%s->%s", line, any_of(random, EXECUTORS, COUNT_OF(EXECUTORS)));
        line = format_text("%s->%s%s)", line, any_of(random, DESTINATIONS, COUNT_OF(DESTINATIONS)),
                           is_advanced ? " 8 64K" : "");
    }
    return line;
}

static void check_stage(const struct plan *plan, const struct stage *stage)
{
    assert_false(stage->routes->is_further_destination);
    for (const struct trial *trial = stage->trials; trial < stage->trials + stage->trial_count;
         trial++) {
        for (size_t i = 0; i < stage->route_count; i++) {
            const struct planned_transfer *transfer = &trial->transfers[i];
            const struct node *executor = stage->routes[i].resolved.executor;
            struct route_span span = stage_destinations_with(stage, i);
            struct result row;
            result_start(plan, stage, trial, i, &row);
            assert_true(row.bytes > 0 && row.bytes % 4 == 0 && row.line > 0);
            assert_true(span.end - span.first <= DESTINATION_LIMIT);
            assert_true(trial->is_rerun || transfer_will_run(transfer));
            assert_int_equal(transfer_will_run(transfer),
                             transfer_will_run(&trial->transfers[span.first]));
            if (!transfer_will_run(transfer))
                continue;
            assert_true(executor || method_has(transfer->method, NEEDS_NO_GPU));
            assert_true(transfer->settings.engine_count == 0 ||
                        (executor && transfer->settings.engines[0] < node_engine_count(executor)));
        }
    }
}

/* Returns whether it gave a plan. */
static bool try_text(const struct machine *machine, const char *text, uint32_t rerun_methods)
{
    static const struct sweep SWEEP = {.sizes_bytes = {4096}, .size_count = 1};
    struct transfer_list list;
    struct plan plan = {.machine = machine};
    struct error error;
    bool is_planned = transfer_list_parse(text, strlen(text), machine, &list, &error) &&
                      transfer_list_plan(&list, &SWEEP, rerun_methods, &plan, &error);
    if (!is_planned) {
        assert_true(error.kind == ERROR_INPUT || error.kind == ERROR_UNAVAILABLE);
        assert_printable(error.message);
        if (!strstr(error.message, "it has no transfers"))
            assert_memory_equal(error.message, "line ", 5);
    }
    for (size_t i = 0; i < list.warning_count && i < MOST_LIST_WARNINGS; i++)
        assert_printable(list.warnings[i]);
    for (size_t i = 0; is_planned && i < list.set_count; i++) {
        assert_printable(list.sets[i].label);
        check_stage(&plan, &plan.stages[i]);
    }
    plan_free(&plan);
    transfer_list_free(&list);
    return is_planned;
}

static void damaged_lists(void **state)
{
    (void)state;
    tree_write("three", (struct tree){.packages = 3, .xgmi_engines = 14});
    const struct machine *machine = tree_load("three");
    unsigned planned_count = 0;
    for (uint64_t seed = 0; seed < seed_count(10000); seed++) {
        uint64_t random = seed;
        const char *text = format_text("## A label\n%s\n", make_line(&random));
        text = seed % 4 == 0 ? text : mutate(&random, text);
        planned_count += try_text(machine, text, 1U << random_below(&random, METHOD_COUNT));
    }
    assert_true(planned_count >= seed_count(10000) / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(damaged_lists)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
