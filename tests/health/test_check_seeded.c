/* Healthy machines, small losses and rare corruption. SDMABENCH_TEST_SEEDS=200 makes it a campaign.
 */
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "health/faults.h"

static const struct {
    const char *name;
    unsigned least_gpus;
    unsigned most_gpus;
} MACHINES[] = {{"mi300x", 3, 8}, {"mi355x", 3, 8}, {"mi300x-vf", 3, 8}, {"mi300x-cpx", 8, 16},
                {"mi308x", 3, 8}, {"mi300a", 3, 4}, {"mi210", 3, 8},     {"radeon", 2, 2}};

/* Mostly three GPUs and no HIP, for speed. The periods share no factor with the others here. */
static const char *simulator_for(unsigned seed)
{
    size_t machine = seed % COUNT_OF(MACHINES);
    unsigned most_gpus = MACHINES[machine].most_gpus;
    return format_text("kfdsim --machine %s --gpus %u --seed %u", MACHINES[machine].name,
                       seed % 13 == 12 ? most_gpus : MACHINES[machine].least_gpus, seed);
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
    const char *link; /* as a fault's keys */
};

static struct target draw_target(const char *simulator, uint64_t *random)
{
    json_t *plan = json_object_get(run_simulated(0, simulator, "check --dry-run").document, "plan");
    json_t *stages = array_at(plan, "stages");
    struct target target = {0};
    unsigned peer = 0;
    /* A machine without peer paths has none to give. */ for (int tries = 0;
                                                              tries < 100 || target.has_peer;
                                                              tries++) {
        json_t *routes = array_at(
            json_array_get(stages, random_below(random, json_array_size(stages))), "routes");
        target.route = json_string_value(
            json_array_get(routes, random_below(random, json_array_size(routes))));
        char *after;
        target.gpu = (unsigned)strtoul(strstr(target.route, "gpu") + 3, &after, 10);
        target.has_peer = strstr(after, "gpu") != NULL;
        peer = target.has_peer ? (unsigned)strtoul(strstr(after, "gpu") + 3, NULL, 10) : 0;
        if (target.has_peer && peer != target.gpu)
            break;
    }

    target.link = target.has_peer ? format_text("gpu=%u,peer=%u", target.gpu, peer)
                                  : format_text("gpu=%u,peer=host", target.gpu);
    return target;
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

static void a_baseline_catches_a_loss_of_five_percent(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < divide_up(seed_count(2), 4); seed++) {
        uint64_t random = seed;
        const char *simulator = simulator_for(seed);
        struct target target = draw_target(simulator, &random);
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

        cmocka_unit_test(healthy_machines_pass),
        cmocka_unit_test(a_baseline_catches_a_loss_of_five_percent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
