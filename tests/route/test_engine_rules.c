#include "topology/tree.h"

#include "base/numbers.h"

static const char MASK[] = "recommended_sdma_engine_id_mask";

static void assert_choice(const struct machine *machine, const char *route, enum engine_rule rule,
                          unsigned engine)
{
    struct engine_choice choice = choose(machine, route);
    assert_string_equal(engine_rule_name(choice.rule), engine_rule_name(rule));
    assert_true(choice.has_engine);
    assert_int_equal(choice.engine, engine);
}

static struct error refusal(const struct machine *machine, const char *text)
{
    struct route route;
    struct resolved_route resolved;
    struct error error = {0};
    assert_false(route_parse(text, &route, &error) &&
                 route_resolve(machine, route, &resolved, &error));
    return error;
}

static void routes_parse_strictly(void **state)
{
    (void)state;
    static const char *const GOOD[] = {"gpu0:gpu12", "host:gpu1", "gpu3:host1", "host:host"};
    static const char *const BAD[] = {
        "",           "gpu0",           "gpu0:",      "gpu:gpu1",   "0:1",
        "gpu-1:gpu0", "gpu0:gpu1:gpu2", "gpu0:hostx", "gpu0 :gpu1", "gpu4294967296:gpu0"};
    struct route route;
    struct error error;
    for (size_t i = 0; i < COUNT_OF(GOOD); i++) {
        assert_true(route_parse(GOOD[i], &route, &error));
        assert_string_equal(route_name(route).text, GOOD[i]);
    }
    for (size_t i = 0; i < COUNT_OF(BAD); i++)
        assert_false(route_parse(BAD[i], &route, &error));
}

static void visibility_changes_the_names_and_not_the_link(void **state)
{
    (void)state;
    tree_write_hive("m");
    const struct machine *machine = tree_load_with("m", NULL, "5,2", NULL);
    assert_choice(machine, "gpu0:gpu1", RULE_RECOMMENDED, tree_peer_engine(5, 2));
    assert_choice(machine, "gpu1:gpu0", RULE_RECOMMENDED, tree_peer_engine(2, 5));

    struct route pull = {{PLACE_GPU, 0}, {PLACE_GPU, 1}, .pull = true};
    struct resolved_route resolved;
    struct engine_choice choice;
    struct error error;
    assert_true(route_resolve(machine, pull, &resolved, &error));
    assert_true(engine_choose(machine, &resolved, (struct engine_wish){0}, &choice, &error));
    assert_ptr_equal(resolved.executor, machine->gpus[1]);
    assert_int_equal(choice.engine, tree_peer_engine(2, 5));

    assert_int_equal(refusal(machine, "gpu0:gpu2").kind, ERROR_INPUT);
    assert_contains(refusal(machine, "gpu0:gpu2").message, "HIP_VISIBLE_DEVICES=5,2");
    assert_int_equal(refusal(machine, "gpu0:gpu8").kind, ERROR_UNAVAILABLE);
    assert_int_equal(refusal(machine, "gpu0:host2").kind, ERROR_INPUT);
}

static void the_two_host_directions_differ(void **state)
{
    (void)state;
    static const struct {
        const char *mask;
        enum engine_rule rule;
        unsigned from_host;
        unsigned to_host;
    } CASES[] = {{"3", RULE_POOL, 1, 0},        {"65535", RULE_POOL, 1, 0},
                 {"6", RULE_POOL, 1, 2},        {"12", RULE_POOL, 3, 2},
                 {"1", RULE_RECOMMENDED, 0, 0}, {"2", RULE_RECOMMENDED, 1, 1},
                 {"0", RULE_FALLBACK, 1, 0},    {NULL, RULE_FALLBACK, 1, 0}};
    tree_write_hive("m");
    tree_set("m/nodes/2/io_links/0", "type", "11"); /* as on MI300A */
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        tree_set("m/nodes/2/io_links/0", MASK, CASES[i].mask);
        const struct machine *machine = tree_load("m");
        assert_choice(machine, "host:gpu0", CASES[i].rule, CASES[i].from_host);
        assert_choice(machine, "gpu0:host", CASES[i].rule, CASES[i].to_host);
        assert_choice(machine, "host1:gpu0", RULE_FALLBACK, 1);
        assert_choice(machine, "gpu0:gpu0", RULE_FALLBACK, 0);
        assert_int_equal(resolve(machine, "host1:gpu0").link_class, LINK_CLASS_FAR_HOST);
    }
}

static void a_useless_mask_falls_back_to_a_free_xgmi_engine(void **state)
{
    (void)state;
    tree_write_hive("m");
    tree_set(tree_link("m", 0, 1), MASK, NULL);
    tree_set(tree_link("m", 0, 2), MASK, "0");
    tree_set(tree_link("m", 0, 3), MASK, "9223372036854775808");
    tree_set(tree_link("m", 0, 4), MASK, "65792");
    run_expecting(0, "rm -r %s", tree_link("m", 0, 5));
    const struct machine *machine = tree_load("m");
    assert_choice(machine, "gpu0:gpu1", RULE_FALLBACK, 2);
    assert_choice(machine, "gpu0:gpu2", RULE_FALLBACK, 4);
    assert_choice(machine, "gpu0:gpu3", RULE_FALLBACK, 6);
    assert_choice(machine, "gpu0:gpu4", RULE_RECOMMENDED, 8);
    assert_choice(machine, "gpu0:gpu5", RULE_FALLBACK, 10);
    assert_contains(choose(machine, "gpu0:gpu1").reason, "no engine mask");
    assert_contains(choose(machine, "gpu0:gpu2").reason, "mask is 0");
    assert_contains(choose(machine, "gpu0:gpu3").reason, "out of range");
    assert_contains(choose(machine, "gpu0:gpu5").reason, "record is missing");
}

static void a_mask_of_host_facing_engines_is_not_followed_to_an_xgmi_peer(void **state)
{
    (void)state;
    tree_write("m", (struct tree){.packages = 4, .xgmi_engines = 14, .peer_mask = 3});
    tree_set(tree_link("m", 0, 2), MASK, "1");
    tree_set(tree_link("m", 0, 3), "type", "2");
    const struct machine *machine = tree_load("m");
    assert_choice(machine, "gpu0:gpu1", RULE_FALLBACK, 2);
    assert_choice(machine, "gpu0:gpu2", RULE_FALLBACK, 4);
    assert_contains(choose(machine, "gpu0:gpu2").reason, "only host-facing");
    assert_choice(machine, "gpu0:gpu3", RULE_POOL, 1);
}

static void sockets_choose_within_what_the_mask_allows(void **state)
{
    (void)state;
    tree_write("m", (struct tree){.packages = 8, .xgmi_engines = 14, .peer_mask = 0xfffc});
    static const char *const SOCKETS[] = {"0", "2", "7", "5", "4", "8", "junk"};
    for (unsigned gpu = 0; gpu < COUNT_OF(SOCKETS); gpu++)
        tree_set_socket("m", gpu, SOCKETS[gpu]);
    tree_set(tree_link("m", 1, 2), MASK, "48");
    tree_set(tree_link("m", 1, 3), MASK, "8");
    tree_set(tree_link("m", 1, 4), MASK, "0");
    const struct machine *machine = tree_load("m");
    assert_choice(machine, "gpu0:gpu1", RULE_POOL, 12);
    assert_choice(machine, "gpu1:gpu0", RULE_POOL, 10);
    assert_contains(choose(machine, "gpu1:gpu0").reason, "from socket 2 to socket 0");
    assert_choice(machine, "gpu1:gpu2", RULE_POOL, 4);
    assert_choice(machine, "gpu1:gpu3", RULE_RECOMMENDED, 3);
    assert_choice(machine, "gpu1:gpu4", RULE_FALLBACK, 14);
    for (unsigned peer = 5; peer < 8; peer++)
        assert_contains(choose(machine, format_text("gpu0:gpu%u", peer)).reason, "spread");

    /* A half of a GPU has six xGMI engines, as a whole MI308X does. */
    tree_write("m", (struct tree){2, 2, 6, 0xfc});
    tree_set_socket("m", 0, "0");
    tree_set_socket("m", 2, "1");
    assert_contains(choose(tree_load("m"), "gpu0:gpu2").reason, "spread");
    tree_write("m", (struct tree){2, 1, 6, 0xfc});
    tree_set_socket("m", 0, "0");
    tree_set_socket("m", 1, "1");
    assert_choice(tree_load("m"), "gpu0:gpu1", RULE_POOL, 7);
}

static void no_wish_makes_a_path_where_there_is_none(void **state)
{
    (void)state;
    tree_write_hive("m");
    tree_set(tree_link("m", 0, 1), "flags", "17");
    tree_set(tree_node("m", 2), "hive_id", "0");
    run_expecting(0, "rm -r %s", tree_link("m", 0, 2));
    const struct machine *machine = tree_load("m");
    for (unsigned peer = 1; peer <= 2; peer++) {
        struct resolved_route route = resolve(machine, format_text("gpu0:gpu%u", peer));
        struct engine_choice choice;
        struct error error;
        assert_true(
            engine_choose(machine, &route, (struct engine_wish){WISH_PINNED, 2}, &choice, &error));
        assert_int_equal(choice.rule, RULE_NONE);
        assert_false(choice.has_engine);
        assert_contains(choice.reason, "no peer path");
    }
    assert_int_equal(choose(machine, "gpu2:gpu0").rule, RULE_RECOMMENDED);
}

static void wishes_are_met_or_refused_and_never_replaced(void **state)
{
    (void)state;
    static const struct {
        struct engine_wish wish;
        uint32_t kfd_minor;
        enum error_kind error;
        enum engine_rule rule;
    } CASES[] = {
        {{WISH_PINNED, 15}, 17, ERROR_NONE, RULE_PINNED},
        {{WISH_PINNED, 16}, 17, ERROR_INPUT, RULE_NONE},
        {{WISH_PINNED, UINT32_MAX}, 17, ERROR_INPUT, RULE_NONE},
        {{WISH_PINNED, 2}, 16, ERROR_UNAVAILABLE, RULE_NONE},
        {{WISH_TUNED, 7}, 18, ERROR_NONE, RULE_TUNED},
        {{WISH_TUNED, 16}, 17, ERROR_INPUT, RULE_NONE},
        {{WISH_TUNED, 7}, 16, ERROR_NONE, RULE_DRIVER},
        {{WISH_DRIVER, 0}, 17, ERROR_NONE, RULE_DRIVER},
        {{WISH_AUTOMATIC, 0}, 16, ERROR_NONE, RULE_DRIVER},
    };
    tree_write_hive("m");
    struct machine *machine = tree_load("m");
    struct resolved_route route = resolve(machine, "gpu0:gpu1");
    machine->kfd_major = 1;
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct engine_choice choice = {0};
        struct error error = {0};
        machine->kfd_minor = CASES[i].kfd_minor;
        bool is_met = engine_choose(machine, &route, CASES[i].wish, &choice, &error);
        assert_int_equal(is_met, CASES[i].error == ERROR_NONE);
        assert_int_equal(error.kind, CASES[i].error);
        assert_int_equal(choice.rule, CASES[i].rule);
        assert_int_equal(choice.wants_xgmi_queue, choice.rule == RULE_DRIVER);
        assert_int_equal(choice.has_engine, is_met && choice.rule != RULE_DRIVER);
        if (choice.has_engine)
            assert_int_equal(choice.engine, CASES[i].wish.engine);
    }
    assert_false(choose(machine, "host:gpu0").wants_xgmi_queue);
}

static void host_passes_over_a_numa_node_that_cannot_hold_buffers(void **state)
{
    (void)state;
    tree_write_hive("m");
    tree_set("m/nodes/0/mem_banks/0", "size_in_bytes", "0");
    const struct machine *machine = tree_load("m");
    assert_int_equal(resolve(machine, "host:gpu0").source_numa_node, 1);
    assert_int_equal(resolve(machine, "host:gpu0").link_class, LINK_CLASS_FAR_HOST);
    assert_contains(refusal(machine, "host0:gpu0").message, "no memory");

    tree_write_hive("m");
    tree_set("m/nodes/0", "cpu_cores_count", "0");
    tree_put("m/root/proc/self/status", "Name:\tx\nMems_allowed_list:\t0\n");
    machine = tree_load("m");
    assert_int_equal(resolve(machine, "gpu7:host").destination_numa_node, 0);
    assert_contains(refusal(machine, "gpu7:host1").message, "cpuset");
}

static void hangs_are_reported_by_part_and_submitter(void **state)
{
    (void)state;
    tree_write_hive("m");
    tree_set(tree_node("m", 1), "device_id", "29858");
    tree_set(tree_node("m", 2), "device_id", "30115");
    struct node **gpus = tree_load("m")->gpus;
    assert_null(engine_hang_report(gpus[0], 3, SUBMITTED_BY_GPU));
    assert_contains(engine_hang_report(gpus[1], 3, SUBMITTED_BY_HOST), "MI308X");
    assert_null(engine_hang_report(gpus[1], 2, SUBMITTED_BY_GPU));
    assert_null(engine_hang_report(gpus[2], 3, SUBMITTED_BY_HOST));
    assert_non_null(engine_hang_report(gpus[2], 3, SUBMITTED_BY_GPU));
}

static void real_machines_follow_the_rules(void **state)
{
    (void)state;
    const struct machine *machine = tree_load(captured_tree("mi210-8gpu-2hives"));
    assert_choice(machine, "gpu0:gpu1", RULE_POOL, 2);
    assert_choice(machine, "gpu0:gpu2", RULE_POOL, 4);
    assert_choice(machine, "gpu0:gpu3", RULE_POOL, 3);
    assert_choice(machine, "gpu0:gpu4", RULE_FALLBACK, 1);
    assert_choice(machine, "gpu4:gpu0", RULE_POOL, 1);
    assert_choice(machine, "gpu4:gpu1", RULE_POOL, 1);
    assert_choice(machine, "host:gpu0", RULE_POOL, 0);
    assert_choice(machine, "gpu0:host", RULE_POOL, 1);
    assert_int_equal(resolve(machine, "gpu0:gpu4").link_class, LINK_CLASS_PCIE_PEER);

    machine = tree_load(captured_tree("mi308x-cpx-32part-nomask"));
    unsigned on_engine_1 = 0;
    for (unsigned peer = 1; peer < 32; peer++) {
        struct engine_choice choice = choose(machine, format_text("gpu0:gpu%u", peer));
        assert_int_equal(choice.rule, RULE_FALLBACK);
        assert_true(choice.engine <= 1);
        on_engine_1 += choice.engine;
    }
    assert_int_equal(on_engine_1, 16);
    assert_int_equal(resolve(machine, "gpu0:gpu3").link_class, LINK_CLASS_PACKAGE);
    assert_int_equal(resolve(machine, "gpu0:gpu4").link_class, LINK_CLASS_XGMI);

    machine = tree_load(captured_tree("vega10-2018-edited"));
    assert_int_equal(choose(machine, "host:gpu0").rule, RULE_DRIVER);
    assert_int_equal(choose(machine, "gpu0:gpu1").rule, RULE_NONE);

    machine = tree_load(captured_tree("rocprofiler-mixed-composite"));
    assert_int_equal(choose(machine, "gpu0:gpu1").rule, RULE_FALLBACK);
    assert_int_equal(choose(machine, "gpu1:gpu0").rule, RULE_POOL);
    assert_int_equal(choose(machine, "gpu4:gpu5").rule, RULE_NONE);
}

/* The one public record of an MI300X with an engine a link, put back where it was: node 3. */
static void a_real_mi300x_gets_the_recommended_engines(void **state)
{
    (void)state;
    static const unsigned ENGINES[] = {14, 0, 12, 2, 8, 4, 10, 6};
    tree_write_hive("m");
    run_expecting(0, "rm -r m/nodes/3; cp -r --no-preserve=mode %s/nodes/4 m/nodes/3",
                  captured_tree("rocprofiler-mixed-composite"));
    const struct machine *machine = tree_load("m");
    for (unsigned peer = 0; peer < 8; peer++)
        assert_choice(machine, format_text("gpu1:gpu%u", peer),
                      peer == 1 ? RULE_FALLBACK : RULE_RECOMMENDED, ENGINES[peer]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(routes_parse_strictly),
        cmocka_unit_test(visibility_changes_the_names_and_not_the_link),
        cmocka_unit_test(the_two_host_directions_differ),
        cmocka_unit_test(a_useless_mask_falls_back_to_a_free_xgmi_engine),
        cmocka_unit_test(a_mask_of_host_facing_engines_is_not_followed_to_an_xgmi_peer),
        cmocka_unit_test(sockets_choose_within_what_the_mask_allows),
        cmocka_unit_test(no_wish_makes_a_path_where_there_is_none),
        cmocka_unit_test(wishes_are_met_or_refused_and_never_replaced),
        cmocka_unit_test(host_passes_over_a_numa_node_that_cannot_hold_buffers),
        cmocka_unit_test(hangs_are_reported_by_part_and_submitter),
        cmocka_unit_test(real_machines_follow_the_rules),
        cmocka_unit_test(a_real_mi300x_gets_the_recommended_engines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
