/* What the tests of `check` share. */
#ifndef SDMABENCH_TESTS_HEALTH_FAULTS_H
#define SDMABENCH_TESTS_HEALTH_FAULTS_H

#include "support/bench.h"

/* Starting HIP is most of a simulated check's cost. */
#define QUICK_CHECK "check --no-kernel-read"

/* Fails the test unless the check found just one fault, with this name and problem. */
static inline json_t *only_fault(struct simulated_run run, const char *name, const char *problem)
{
    json_t *faults = array_at(run.document, "faults");
    if (json_array_size(faults) != 1)
        fail_msg("%s\n%s", run.outcome.command, run.outcome.err);
    json_t *fault = json_array_get(faults, 0);
    assert_string_equal(text_at(fault, "name"), name);
    assert_string_equal(text_at(fault, "problem"), problem);
    assert_contains(text_at(run.document, "summary"), name);
    return fault;
}

#endif
