/* doctor on running machines: the simulator's, with the real libhsakmt, HIP and UCX. */
#include "support/support.h"

#include <string.h>
#include <unistd.h>

#include "base/numbers.h"

static json_t *findings_of(int exit_code, const char *machine, const char *options)
{
    struct outcome outcome = run_expecting(
        exit_code, "kfdsim %s -- sdmabench doctor --format json %s", machine, options);
    return array_at(parse_json(outcome.out), "findings");
}

static void healthy_machines_get_no_warning(void **state)
{
    (void)state;
    static const char *const MACHINES[] = {"mi300x", "mi300x-vf", "mi300x-cpx --gpus 16", "mi300a",
                                           "mi210"};
    for (size_t i = 0; i < COUNT_OF(MACHINES); i++) {
        json_t *findings = findings_of(0, format_text("--machine %s", MACHINES[i]), "");
        assert_int_equal(json_array_size(select_all(findings, "{'severity': 'info'}")),
                         json_array_size(findings));
    }
}

static void the_identity_comes_first_and_no_queue_is_made(void **state)
{
    (void)state;
    const char *text = run_expecting(0, "kfdsim --gpus 2 --log log -- sdmabench doctor").out;
    assert_true(strncmp(text, "SIMULATED", strlen("SIMULATED")) == 0);
    assert_contains(text, "2 x MI300X (gfx942)");
    assert_contains(text, " hip");
    assert_contains(text, "Copies can run: 0 errors, 0 warnings.");
    assert_int_equal(
        json_array_size(select_all(read_json_lines("log"), "{'event': 'create_queue'}")), 0);
}

static void the_simulators_faults_are_found(void **state)
{
    (void)state;
    static const struct {
        const char *fault;
        int exit_code;
        const char *id;
        const char *says;
    } CASES[] = {
        {"deny:gpu=1", 5, "render-node-denied", "/dev/dri/renderD"},
        {"hide:gpu=1", 0, "gpus-hidden", "cgroup"},
        {"hide", 5, "no-visible-gpu", "EPERM"},
        {"kfd:version=1.16", 0, "kfd-too-old", "1.16"},
        {"slots:gpu=1,engine=4,free=0", 0, "engines-full", "gpu1 has 8 of 112 xGMI"},
        {"slots:gpu=0,engine=1,free=0", 0, "engines-full", "held by pid"},
        {"tenant:gpu=1", 0, "gpu-in-use", "gpu1 by pid"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        json_t *findings =
            findings_of(CASES[i].exit_code, format_text("--gpus 2 --fault %s", CASES[i].fault), "");
        assert_contains(text_at(select_one(findings, "{'id': '%s'}", CASES[i].id), "message"),
                        CASES[i].says);
    }
}

static void hip_is_judged_by_its_real_version(void **state)
{
    (void)state;
    json_t *document = parse_json(
        run_expecting(0, "kfdsim --machine mi355x --gpus 2 -- sdmabench doctor --format json").out);
    const char *version =
        text_at(json_object_get(json_object_get(document, "system"), "versions"), "hip");
    assert_int_equal(
        json_array_size(select_all(array_at(document, "findings"), "{'id': 'hip-too-old'}")),
        strncmp(version, "6.", 2) == 0);
}

static void a_machine_without_a_driver_cannot_run(void **state)
{
    (void)state;
    skip_if(access("/sys/class/kfd", F_OK) == 0 || access("/dev/nvidiactl", F_OK) == 0,
            "this machine has a GPU driver");
    assert_contains(run_expecting(5, "sdmabench doctor").out, "error: no-driver");
    assert_contains(run_expecting(5, "sdmabench doctor --probe").out, "at the step 'open'");
    assert_contains(run_expecting(5, "sdmabench topo").err, "PCI bus");
}

static void a_probe_uses_the_route_and_engine_given(void **state)
{
    (void)state;
    json_t *findings = findings_of(0, "--gpus 2 --log log", "--probe --route gpu1:gpu0 --engine 7");
    assert_contains(text_at(select_one(findings, "{'id': 'probe-passed'}"), "message"),
                    "gpu1:gpu0 on engine 7");
    select_one(read_json_lines("log"), "{'event': 'create_queue', 'gpu': 1, 'engine': 7}");
    select_one(findings_of(0, "--gpus 2", "--probe"), "{'id': 'probe-passed'}");
}

static void a_probe_names_the_step_that_fails(void **state)
{
    (void)state;
    static const struct {
        const char *fault;
        int exit_code;
        const char *step;
        const char *cause;
    } CASES[] = {
        {"deny:gpu=1", 5, "open", "denied"},
        {"ioctl:name=ACQUIRE_VM,count=99", 5, "open", "address spaces"},
        {"ioctl:name=MAP_MEMORY_TO_GPU,count=999", 5, "map", "pinned"},
        {"ioctl:name=CREATE_QUEUE,count=99", 4, "queue", "scheduler is hung"},
        {"kfd:version=1.16", 5, "queue", "too old"},
        {"slots:gpu=0,engine=5,free=0", 5, "queue", "every queue slot"},
        {"hang:gpu=0,engine=5", 4, "fence", "does not run them"},
        {"hang:gpu=0,engine=5,min_bytes=8192", 4, "copy", "hangs on this copy"},
        {"corrupt:gpu=0,engine=5", 3, "copy", "faulty"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        json_t *findings = findings_of(
            CASES[i].exit_code, format_text("--gpus 2 --fault %s", CASES[i].fault),
            CASES[i].exit_code == 4 ? "--probe --engine 5 --timeout 1" : "--probe --engine 5");
        const char *message = text_at(select_one(findings, "{'id': 'probe-failed'}"), "message");
        assert_contains(message, format_text("at the step '%s'", CASES[i].step));
        assert_contains(message, CASES[i].cause);
    }
}

static void options_that_would_do_nothing_are_refused(void **state)
{
    (void)state;
    assert_contains(run_expecting(2, "sdmabench doctor --route gpu0:gpu1").err, "needs --probe");
    assert_contains(run_expecting(2, "sdmabench doctor --probe --topology .").err, "not a capture");
    assert_contains(run_expecting(2, "sdmabench doctor --topology . --simulate mi300x").err,
                    "not both");
    assert_contains(run_expecting(2, "kfdsim --gpus 1 -- sdmabench doctor --probe --engine 16").err,
                    "0-15");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(healthy_machines_get_no_warning),
        cmocka_unit_test(the_identity_comes_first_and_no_queue_is_made),
        cmocka_unit_test(the_simulators_faults_are_found),
        cmocka_unit_test(hip_is_judged_by_its_real_version),
        cmocka_unit_test(a_machine_without_a_driver_cannot_run),
        cmocka_unit_test(a_probe_uses_the_route_and_engine_given),
        cmocka_unit_test(a_probe_names_the_step_that_fails),
        cmocka_unit_test(options_that_would_do_nothing_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
