#include <math.h>

#include "base/numbers.h"
#include "commands/tune/evaluate.h"
#include "support/support.h"

static struct assignment problem;

static double span_of(const uint8_t *engines)
{
    double loads[MACHINE_MAX_ENGINES] = {0};
    double span = 0;
    for (size_t i = 0; i < problem.route_count; i++)
        span = fmax(span, loads[engines[i]] += problem.times[i][engines[i]]);
    return span;
}

static double span_by_trying_all(void)
{
    uint8_t engines[ASSIGNED_ROUTE_LIMIT] = {0};
    double best = INFINITY;
    for (size_t carry = 0; carry < problem.route_count;) {
        best = fmin(best, span_of(engines));
        for (carry = 0; carry < problem.route_count && ++engines[carry] == problem.engine_count;)
            engines[carry++] = 0;
    }
    return best;
}

static void small_problems_are_solved_exactly(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < seed_count(300); seed++) {
        uint64_t random = seed;
        problem = (struct assignment){.route_count = 1 + random_below(&random, 6)};
        problem.engine_count = 1 + (uint32_t)random_below(&random, 5);
        for (size_t i = 0; i < problem.route_count; i++) {
            problem.engines[i] = (uint8_t)random_below(&random, problem.engine_count);
            for (uint32_t engine = 0; engine < problem.engine_count; engine++)
                problem.times[i][engine] = engine > 0 && random_below(&random, 5) == 0
                                               ? INFINITY
                                               : (double)(10 + random_below(&random, 30));
        }
        assignment_improve(&problem);
        assert_true(span_of(problem.engines) == span_by_trying_all());
    }
}

static void a_route_that_holds_nobody_up_keeps_its_default(void **state)
{
    (void)state;
    problem = (struct assignment){2, 4, {{9, 5, 9, 9}, {9, 9, 4, 1}}, {0, 2}};
    assignment_improve(&problem);
    assert_int_equal(problem.engines[0], 1);
    assert_int_equal(problem.engines[1], 2);
}

static void many_peers_are_shared_by_speed(void **state)
{
    (void)state;
    problem = (struct assignment){.route_count = 63, .engine_count = 2};
    for (size_t i = 0; i < problem.route_count; i++) {
        problem.times[i][0] = 1;
        problem.times[i][1] = 2;
        problem.engines[i] = i % 2;
    }
    assignment_improve(&problem);
    assert_true(span_of(problem.engines) == 42);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_problems_are_solved_exactly),
        cmocka_unit_test(a_route_that_holds_nobody_up_keeps_its_default),
        cmocka_unit_test(many_peers_are_shared_by_speed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
