/* Choosing engines, on an MI308X hive, some of whose links name only an odd engine. */
#include <stdlib.h>
#include <string.h>

#include "api/api.h"

static int64_t engine_of_route(const sdmabench_route *route)
{
    return sdmabench_route_get(route, SDMABENCH_ENGINE);
}

static int place_of(const char *name)
{
    return name[0] == 'g' ? (int)strtol(name + 3, NULL, 10) : SDMABENCH_HOST;
}

static void every_route_is_as_the_command_line_says(void **state)
{
    (void)state;
    json_t *routes =
        array_at(parse_json(run_expecting(0, "sdmabench topo --format json").out), "routes");
    assert_int_equal(json_array_size(routes), 8 * 8 + 2 * 8);
    for (size_t i = 0; i < json_array_size(routes); i++) {
        const json_t *row = json_array_get(routes, i);
        const char *name = text_at(row, "route");
        sdmabench_route *route = choose(place_of(name), place_of(strchr(name, ':') + 1), 0);
        assert_int_equal(engine_of_route(route), integer_at(row, "engine"));
        assert_string_equal(sdmabench_route_rule(route), text_at(row, "rule"));
        assert_string_equal(sdmabench_route_reason(route), text_at(row, "reason"));
        sdmabench_route_free(route);
    }
}

static void a_physical_pair_keeps_its_engine_under_any_visibility(void **state)
{
    (void)state;
    sdmabench_topology *narrowed;
    sdmabench_route *route;
    int gpu = -1;
    setenv("HIP_VISIBLE_DEVICES", "6,3", true);
    assert_ok(sdmabench_topology_load(NULL, &narrowed));
    unsetenv("HIP_VISIBLE_DEVICES");
    assert_int_equal(sdmabench_topology_gpu_count(narrowed), 2);
    assert_null(sdmabench_topology_gpu_pci(narrowed, 2));
    assert_ok(sdmabench_topology_find_gpu(narrowed, sdmabench_topology_gpu_pci(topology, 3), &gpu));
    assert_int_equal(gpu, 1);
    assert_refused(
        sdmabench_topology_find_gpu(narrowed, sdmabench_topology_gpu_pci(topology, 0), &gpu),
        SDMABENCH_INVALID, "HIP_VISIBLE_DEVICES");
    assert_refused(sdmabench_route_choose(narrowed, 0, 2, 0, &route), SDMABENCH_INVALID, "hidden");
    assert_ok(sdmabench_route_choose(narrowed, 1, 0, SDMABENCH_ROUTE_PULL, &route));
    sdmabench_topology_free(narrowed); /* the route keeps it */

    sdmabench_route *physical = choose(6, 3, 0);
    assert_int_equal(sdmabench_route_get(route, SDMABENCH_EXECUTOR), 0);
    assert_int_equal(engine_of_route(route), engine_of_route(physical));
    sdmabench_route_free(physical);
    sdmabench_route_free(route);
}

static void a_kernel_gets_an_odd_engine_only_when_it_is_pinned(void **state)
{
    (void)state;
    int moved_count = 0;
    for (int i = 0; i < 8 * 8; i++) {
        sdmabench_route *by_host = choose(i / 8, i % 8, 0);
        sdmabench_route *by_gpu = choose(i / 8, i % 8, SDMABENCH_ROUTE_RUNG_BY_GPU);
        int64_t engine = engine_of_route(by_host);
        assert_int_equal(engine_of_route(by_gpu), engine - engine % 2);
        assert_null(sdmabench_route_warning(by_gpu));
        if (engine % 2) {
            moved_count++;
            assert_contains(sdmabench_route_reason(by_gpu), "odd engines are reported to hang");
            assert_ok(sdmabench_route_set(by_gpu, SDMABENCH_ENGINE, engine));
            assert_int_equal(engine_of_route(by_gpu), engine);
            assert_string_equal(sdmabench_route_rule(by_gpu), "pinned");
            assert_contains(sdmabench_route_warning(by_gpu), "odd engine");
        }
        sdmabench_route_free(by_host);
        sdmabench_route_free(by_gpu);
    }
    assert_true(moved_count >= 24);
}

static void bad_arguments_are_named_and_change_nothing(void **state)
{
    (void)state;
    static const struct {
        sdmabench_setting setting;
        int64_t value;
        const char *part;
    } SETTINGS[] = {
        {SDMABENCH_ENGINE, 8, "no SDMA engine 8"},
        {SDMABENCH_ENGINE, -1, "from 0"},
        {SDMABENCH_ENGINE, INT64_C(1) << 32, "from 0"},
        {SDMABENCH_CHUNK_BYTES, 0, "from 1"},
        {SDMABENCH_CHUNK_BYTES, (1 << 30) + 1, "to 1073741824"},
        {SDMABENCH_RING_BYTES, 12288, "power of two"},
        {SDMABENCH_RING_BYTES, 1024, "a page"},
        {SDMABENCH_TIMEOUT_NS, 0, "from 1"},
        {SDMABENCH_WITHOUT_HIP, 2, "to 1"},
        {SDMABENCH_STRIPE, 1, "to 0"},
        {SDMABENCH_EXECUTOR, 1, "can't be set"},
    };
    sdmabench_route *route = choose(0, 1, 0);
    for (size_t i = 0; i < sizeof SETTINGS / sizeof *SETTINGS; i++) {
        int64_t before = sdmabench_route_get(route, SETTINGS[i].setting);
        assert_refused(sdmabench_route_set(route, SETTINGS[i].setting, SETTINGS[i].value),
                       SDMABENCH_INVALID, SETTINGS[i].part);
        assert_int_equal(sdmabench_route_get(route, SETTINGS[i].setting), before);
    }
    sdmabench_route_free(route);
    assert_refused(sdmabench_route_choose(topology, 0, 1, 4, &route), SDMABENCH_INVALID, "flags");
    assert_null(route);
    assert_refused(sdmabench_route_choose(topology, -2, 1, 0, &route), SDMABENCH_INVALID, "-2");
    assert_refused(sdmabench_route_choose(topology, -1, -1, 0, &route), SDMABENCH_INVALID, "a GPU");
    assert_refused(sdmabench_route_choose(topology, 0, 8, 0, &route), SDMABENCH_UNAVAILABLE,
                   "gpu8");
    assert_refused(sdmabench_route_choose(NULL, 0, 1, 0, &route), SDMABENCH_INVALID,
                   "sdmabench_route_choose was given a NULL");
    assert_refused(sdmabench_topology_find_gpu(topology, "05:00", &(int){0}), SDMABENCH_INVALID,
                   "looks like");
}

static sdmabench_topology *capture(const char *simulator, const char *name)
{
    sdmabench_topology *captured;
    run_expecting(0, "env -u LD_PRELOAD kfdsim %s -- sdmabench topo --save %s", simulator, name);
    assert_ok(sdmabench_topology_load(format_text("%s/%s", scratch_dir(), name), &captured));
    return captured;
}

static void a_capture_chooses_engines_but_opens_nothing(void **state)
{
    (void)state;
    sdmabench_route *route;
    sdmabench_queue *queue;
    sdmabench_topology *old = capture("--machine mi355x --fault kfd:version=1.16", "old");
    assert_ok(sdmabench_route_choose(old, 0, 1, 0, &route));
    assert_string_equal(sdmabench_route_rule(route), "driver");
    assert_int_equal(engine_of_route(route), SDMABENCH_UNKNOWN);
    assert_refused(sdmabench_route_set(route, SDMABENCH_ENGINE, 2), SDMABENCH_UNAVAILABLE, "1.17");
    assert_refused(sdmabench_queue_open(route, &queue), SDMABENCH_INVALID, "captured");
    sdmabench_route_free(route);
    assert_refused(sdmabench_route_choose(old, 0, 1, SDMABENCH_ROUTE_RUNG_BY_GPU, &route),
                   SDMABENCH_UNAVAILABLE, "might pick an odd engine");
    sdmabench_topology_free(old);

    sdmabench_topology *apart = capture("--machine radeon", "apart");
    assert_refused(sdmabench_route_choose(apart, 0, 1, 0, &route), SDMABENCH_UNAVAILABLE,
                   "no peer path");
    sdmabench_topology_free(apart);
}

static void tuned_settings_depend_on_size_and_pattern(void **state)
{
    (void)state;
    run_expecting(0, "sdmabench tune --route gpu0:gpu1 --method sdma -b 4k -e 4k -n 2 --save made");
    json_t *file = parse_json(read_text("made"));
    json_object_set(file, "entries",
                    parse_json(format_text("[{\"source\": \"%1$s\", \"destination\": \"%2$s\", "
                                           "\"max_bytes\": 4096, \"method\": \"kernel\"},"
                                           " {\"source\": \"%1$s\", \"destination\": \"%2$s\", "
                                           "\"min_bytes\": 4097, \"engines\": [6, 4],"
                                           "  \"queues\": 2, \"chunk_bytes\": 65536}]",
                                           sdmabench_topology_gpu_pci(topology, 0),
                                           sdmabench_topology_gpu_pci(topology, 1))));
    const char *path = format_text("%s/edited", scratch_dir());
    assert_int_equal(json_dump_file(file, path, 0), 0);

    sdmabench_tuning *tuning;
    const char *method = NULL;
    sdmabench_route *route = choose(0, 1, 0);
    int64_t automatic = engine_of_route(route);
    assert_refused(sdmabench_tuning_load(topology, "absent", &tuning), SDMABENCH_INVALID, "absent");
    assert_ok(sdmabench_tuning_load(topology, path, &tuning));
    assert_null(sdmabench_tuning_warning(tuning));
    assert_refused(sdmabench_route_tune(route, tuning, "ring", 1, NULL), SDMABENCH_UNAVAILABLE,
                   "no entry");
    assert_refused(sdmabench_route_tune(route, tuning, "rink", 1, NULL), SDMABENCH_INVALID,
                   "all-to-all");

    assert_ok(sdmabench_route_tune(route, tuning, "single", 4097, &method));
    assert_string_equal(method, "sdma");
    assert_string_equal(sdmabench_route_rule(route), "tuned");
    assert_int_equal(sdmabench_route_get(route, SDMABENCH_CHUNK_BYTES), 65536);
    assert_int_equal(sdmabench_route_get(route, SDMABENCH_STRIPE_COUNT), 4);
    for (int stripe = 0; stripe < 4; stripe++) {
        assert_ok(sdmabench_route_set(route, SDMABENCH_STRIPE, stripe));
        assert_int_equal(engine_of_route(route), stripe % 2 ? 4 : 6);
    }

    assert_ok(sdmabench_route_tune(route, tuning, "single", 4096, &method));
    assert_string_equal(method, "kernel");
    assert_int_equal(engine_of_route(route), automatic);
    assert_int_equal(sdmabench_route_get(route, SDMABENCH_STRIPE_COUNT), 1);

    assert_ok(sdmabench_route_set(route, SDMABENCH_ENGINE, 2));
    assert_ok(sdmabench_route_tune(route, tuning, "single", 4097, NULL));
    assert_int_equal(engine_of_route(route), 2);
    sdmabench_tuning_free(tuning);
    sdmabench_route_free(route);
}

static void a_hidden_peer_is_named_by_its_address(void **state)
{
    (void)state;
    const char *own = sdmabench_topology_gpu_pci(topology, 5);
    sdmabench_topology *narrowed;
    sdmabench_route *route;
    setenv("ROCR_VISIBLE_DEVICES", "5", true);
    assert_ok(sdmabench_topology_load(NULL, &narrowed));
    unsetenv("ROCR_VISIBLE_DEVICES");
    for (int peer = SDMABENCH_HOST; peer < 8; peer++) {
        const char *other = sdmabench_topology_gpu_pci(topology, peer);
        for (int is_inward = 0; is_inward < 2; is_inward++) {
            sdmabench_route *seen =
                is_inward ? choose(peer, 5, SDMABENCH_ROUTE_PULL) : choose(5, peer, 0);
            assert_ok(sdmabench_route_choose_pci(narrowed, is_inward ? other : own,
                                                 is_inward ? own : other, 0, &route));
            assert_int_equal(sdmabench_route_get(route, SDMABENCH_EXECUTOR), 0);
            assert_int_equal(engine_of_route(route), engine_of_route(seen));
            assert_string_equal(sdmabench_route_reason(route), sdmabench_route_reason(seen));
            sdmabench_route_free(route);
            sdmabench_route_free(seen);
        }
    }
    const char *hidden = sdmabench_topology_gpu_pci(topology, 2);
    assert_refused(sdmabench_route_choose_pci(narrowed, NULL, hidden, 0, &route), SDMABENCH_INVALID,
                   "ROCR_VISIBLE_DEVICES=5 hides it");
    assert_refused(sdmabench_route_choose_pci(narrowed, own, "0000:ff:1f.7", 0, &route),
                   SDMABENCH_INVALID, "no GPU is at '0000:ff:1f.7'");
    assert_refused(sdmabench_route_choose_pci(narrowed, own, "gpu2", 0, &route), SDMABENCH_INVALID,
                   "an address looks like");
    sdmabench_topology_free(narrowed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_route_is_as_the_command_line_says),
        cmocka_unit_test(a_physical_pair_keeps_its_engine_under_any_visibility),
        cmocka_unit_test(a_hidden_peer_is_named_by_its_address),
        cmocka_unit_test(a_kernel_gets_an_odd_engine_only_when_it_is_pinned),
        cmocka_unit_test(bad_arguments_are_named_and_change_nothing),
        cmocka_unit_test(a_capture_chooses_engines_but_opens_nothing),
        cmocka_unit_test(tuned_settings_depend_on_size_and_pattern),
    };
    return cmocka_run_group_tests(tests, load_topology, free_topology);
}
