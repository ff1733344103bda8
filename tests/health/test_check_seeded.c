/* `check` must find what is planted, and only that. SDMABENCH_TEST_SEEDS=200 makes it a campaign.
 */
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "health/faults.h"

static const struct {
    const char *name;
    unsigned most_gpus;
} MACHINES[] = {{"mi300x", 8}, {"mi355x", 8}, {"mi300x-vf", 8}, {"mi300x-cpx", 12},
                {"mi308x", 8}, {"mi300a", 4}, {"mi210", 8},     {"radeon", 2}};

/* Mostly three GPUs and no HIP, for speed. The periods share no factor with the others here. */
static const char *simulator_for(unsigned seed)
{
    size_t machine = seed % COUNT_OF(MACHINES);
    unsigned most_gpus = MACHINES[machine].most_gpus;
    return format_text("kfdsim --machine %s --gpus %u --seed %u", MACHINES[machine].name,
                       seed % 13 == 12 || most_gpus < 3 ? most_gpus : 3, seed);
}

static const char *check_for(unsigned seed)
{
    return seed % 17 == 16 ? "check" : QUICK_CHECK;
}

static void healthy_machines_pass(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < seed_count(COUNT_OF(MACHINES)); seed++) {
        struct simulated_run run = run_simulated(0, simulator_for(seed), "%s", check_for(seed));
        assert_string_equal(text_at(run.document, "verdict"), "pass");
        assert_all_checked(run.rows);
        assert_int_equal(json_array_size(array_at(run.document, "retests")), 0);
        assert_no_queue_left(run.events);
    }
}

/* One of the routes that the check will copy over. */
struct target {
    const char *route;
    unsigned gpu; /* that copies */
    bool has_peer;
    const char *link;   /* as a fault's keys */
    const char *engine; /* likewise */
    const char *engine_name;
};

static struct target draw_target(const char *simulator, bool wants_peer, uint64_t *random)
{
    json_t *plan = json_object_get(run_simulated(0, simulator, "check --dry-run").document, "plan");
    json_t *stages = array_at(plan, "stages");
    struct target target;
    unsigned peer = 0;
    /* A machine without peer paths has none to give. */
    for (int tries = 0; tries < 100; tries++) {
        json_t *routes = array_at(
            json_array_get(stages, random_below(random, json_array_size(stages))), "routes");
        target.route = json_string_value(
            json_array_get(routes, random_below(random, json_array_size(routes))));
        char *after;
        target.gpu = (unsigned)strtoul(strstr(target.route, "gpu") + 3, &after, 10);
        target.has_peer = strstr(after, "gpu") != NULL;
        peer = target.has_peer ? (unsigned)strtoul(strstr(after, "gpu") + 3, NULL, 10) : 0;
        if (target.has_peer || !wants_peer)
            break;
    }
    json_t *topo =
        parse_json(run_expecting(0, "%s -- sdmabench topo --format json", simulator).out);
    long long engine =
        integer_at(select_one(array_at(topo, "routes"), "{'route': '%s'}", target.route), "engine");
    target.link = target.has_peer ? format_text("gpu=%u,peer=%u", target.gpu, peer)
                                  : format_text("gpu=%u,peer=host", target.gpu);
    target.engine = format_text("gpu=%u,engine=%lld", target.gpu, engine);
    target.engine_name = format_text("gpu%u engine %lld", target.gpu, engine);
    return target;
}

enum kind {
    SLOW_LINK,
    SLOW_ENGINE,
    SLOW_GPU,
    CORRUPT_LINK,
    CORRUPT_ENGINE,
    DROP,
    HANG,
    NO_SLOTS,
    TENANT,
    KIND_COUNT
};

struct planted {
    const char *fault;
    const char *options;
    int exit_code;
    const char *name;
    const char *problem;
};

static struct planted plant(enum kind kind, struct target target, uint64_t *random)
{
    double factor = random_below(random, 2) ? 0.8 : 0.2 + 0.01 * (double)random_below(random, 60);
    /* A fault that spares small copies gets past each new queue's proof. */
    const char *sizes = random_below(random, 2) ? ",min_bytes=8k" : "";
    const char *gpu = format_text("gpu%u", target.gpu);
    const char *link = format_text("link %s", target.route);
    /* Without the host link, nothing on the GPU can be filled or read back. */
    const char *corrupt_link = target.has_peer ? link : gpu;
    switch (kind) {
    case SLOW_LINK:
        return (struct planted){format_text("slow:%s,factor=%g", target.link, factor), "", 1, link,
                                "slow"};
    case SLOW_ENGINE:
        return (struct planted){format_text("slow:%s,factor=%g", target.engine, factor), "", 1,
                                target.engine_name, "slow"};
    case SLOW_GPU:
        return (struct planted){format_text("slow:gpu=%u,factor=%g", target.gpu, factor), "", 1,
                                target.has_peer ? gpu : link, "slow"};
    case CORRUPT_LINK:
        return (struct planted){format_text("corrupt:%s%s", target.link,
                                            target.has_peer && *sizes ? ",rate=0.5" : sizes),
                                "", 3, corrupt_link, "corrupt"};
    case CORRUPT_ENGINE:
        return (struct planted){format_text("corrupt:%s%s", target.engine, sizes), "", 3,
                                target.engine_name, "corrupt"};
    case DROP: {
        bool of_link = random_below(random, 2);
        return (struct planted){
            format_text("drop:%s%s", of_link ? target.link : target.engine, sizes), "", 3,
            of_link ? corrupt_link : target.engine_name, "corrupt"};
    }
    case HANG:
        return (struct planted){format_text("hang:%s%s", target.engine, sizes), "--timeout 3", 4,
                                target.engine_name, "hung"};
    case NO_SLOTS:
        return (struct planted){format_text("slots:%s,free=0", target.engine), "--allow-busy", 5,
                                target.engine_name, "busy"};
    default:
        return (struct planted){format_text("tenant:gpu=%u", target.gpu), "", 5, gpu, "busy"};
    }
}

/* The simulator slows a host link in both directions, and each is a fault. */
static void assert_link_named(struct simulated_run run, struct target target)
{
    if (target.has_peer) {
        only_fault(run, format_text("link %s", target.route), "slow");
        return;
    }
    json_t *faults = array_at(run.document, "faults");
    assert_int_equal(json_array_size(faults), 2);
    select_one(faults, "{'name': 'link host:gpu%u', 'problem': 'slow'}", target.gpu);
    select_one(faults, "{'name': 'link gpu%u:host', 'problem': 'slow'}", target.gpu);
}

static void the_planted_part_is_named(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < seed_count(KIND_COUNT); seed++) {
        uint64_t random = seed;
        enum kind kind = seed % KIND_COUNT;
        const char *simulator = simulator_for(seed);
        struct target target =
            draw_target(simulator, kind == SLOW_GPU || random_below(&random, 2), &random);
        struct planted planted = plant(kind, target, &random);
        print_message("%s --fault %s\n", simulator, planted.fault);
        struct simulated_run run =
            run_simulated(planted.exit_code, format_text("%s --fault %s", simulator, planted.fault),
                          "%s %s", check_for(seed), planted.options);
        if (planted.exit_code == 1 && strncmp(planted.name, "link", 4) == 0)
            assert_link_named(run, target);
        else
            only_fault(run, planted.name, planted.problem);
        assert_no_queue_left(run.events);
    }
}

static void a_baseline_catches_a_loss_of_five_percent(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < divide_up(seed_count(2), 4); seed++) {
        uint64_t random = seed;
        const char *simulator = simulator_for(seed);
        struct target target = draw_target(simulator, true, &random);
        run_expecting(0, "%s --seed %u -- sdmabench " QUICK_CHECK " -o good.json", simulator,
                      seed + 1000);
        run_simulated(0, simulator, QUICK_CHECK " --baseline good.json");
        const char *slowed = format_text("%s --fault slow:%s,factor=0.95", simulator, target.link);
        print_message("%s\n", slowed);
        assert_link_named(run_simulated(1, slowed, QUICK_CHECK " --baseline good.json"), target);
    }
}

static void a_soak_measures_rare_corruption(void **state)
{
    (void)state;
    const double planted_rate = 0.01;
    unsigned count = (unsigned)min_u64(seed_count(1), 20);
    unsigned covered_count = 0;
    for (unsigned seed = 1; seed <= count; seed++) {
        struct simulated_run run = run_simulated(
            3,
            format_text("kfdsim --gpus 2 --seed %u --fault corrupt:gpu=0,peer=1,rate=%g", seed,
                        planted_rate),
            QUICK_CHECK
            " --route gpu0:gpu1 --route gpu1:gpu0 -b 16K --rotate 1M -n 99 --repeat 10");
        json_t *bad = select_one(run.rows, "{'route': 'gpu0:gpu1', 'status': 'corrupt'}");
        assert_int_equal(integer_at(bad, "checked"), 1000);
        assert_true((uint64_t)integer_at(bad, "first_wrong_offset") < 16 * KIB);
        assert_true(is_power_of_two((uint64_t)integer_at(bad, "first_wrong_bits")));
        covered_count += number_at(bad, "failure_rate_low") <= planted_rate &&
                         planted_rate <= number_at(bad, "failure_rate_high");
        json_t *good = select_one(run.rows, "{'route': 'gpu1:gpu0', 'status': 'ok', 'wrong': 0}");
        assert_true(number_at(good, "failure_rate_high") < planted_rate);
    }
    print_message("the interval held the rate on %u of %u seeds\n", covered_count, count);
    assert_true(20 * covered_count >= 17 * count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_soak_measures_rare_corruption),
        cmocka_unit_test(the_planted_part_is_named),
        cmocka_unit_test(healthy_machines_pass),
        cmocka_unit_test(a_baseline_catches_a_loss_of_five_percent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
