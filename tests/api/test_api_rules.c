/* The rules that hold for a whole process, each broken in a process of its own. */
#include "support/support.h"

static void a_second_libdrm_is_named(void **state)
{
    (void)state;
    struct outcome outcome =
        run_expecting(1, "kfdsim --gpus 1 -- sh -c '" CLIENT " bind "
                         "$(cat /sys/class/kfd/kfd/topology/nodes/2/gpu_id) /dev/dri/renderD128'");
    assert_contains(outcome.out, "share one dynamically linked libdrm_amdgpu");
}

/* Privately, as Python loads it. */
static void a_hip_that_has_not_started_is_noticed(void **state)
{
    (void)state;
    require_hip();
    assert_contains(
        run_expecting(1, HIP_LEAKS "kfdsim --gpus 1 -- " CLIENT " load " HIP_LIBRARY).out,
        "call hipInit first");
    run_expecting(0, HIP_LEAKS "kfdsim --gpus 1 -- " CLIENT " without-hip " HIP_LIBRARY);
}

static void uncompared_packets_need_consent(void **state)
{
    (void)state;
    assert_contains(run_expecting(1, "kfdsim --machine radeon -- " CLIENT).out,
                    "SDMABENCH_ALLOW_EXPERIMENTAL");
    run_expecting(0, "kfdsim --machine radeon -- " CLIENT " experimental");
}

static void an_old_driver_picks_the_engine_and_a_denied_gpu_is_explained(void **state)
{
    (void)state;
    run_expecting(0, "kfdsim --gpus 1 --fault kfd:version=1.16 -- " CLIENT);
    assert_contains(run_expecting(1, "kfdsim --gpus 2 --fault deny:gpu=1 -- " CLIENT).out,
                    "EACCES");
}

static void the_driver_never_lands_on_a_closed_standard_descriptor(void **state)
{
    (void)state;
    run_expecting(0, "kfdsim --gpus 1 -- sh -c '" CLIENT " closed <&- >&- 2>&-'");
}

static void no_atomic_crosses_a_link_that_lacks_them(void **state)
{
    (void)state;
    /* Bits 2 and 3 of the flags, on each PCIe link. */
    run_expecting(0, "kfdsim --gpus 2 -- sdmabench topo --save plain && "
                     "grep -rlx 'type 2' plain/nodes | xargs sed -i 's/^flags .*/flags 13/'");
    const char *text = run_expecting(1, "kfdsim --machine plain -- " CLIENT " add").out;
    assert_contains(text, "adding at 1 worked\nadding at 0 worked\nadding at -1 failed\n"
                          "gpu0 has no PCIe atomics");
}

static void exit_leaves_no_engine_polling(void **state)
{
    (void)state;
    run_expecting(0, HIP_LEAKS "kfdsim --gpus 1 --log log --log-packets -- " CLIENT " exit");
    json_t *packets = select_all(read_json_lines("log"), "{'event': 'packet'}");
    select_one(packets, "{'name': 'fill'}");
    assert_string_equal(text_at(json_array_get(packets, json_array_size(packets) - 1), "name"),
                        "fence");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_second_libdrm_is_named),
        cmocka_unit_test(a_hip_that_has_not_started_is_noticed),
        cmocka_unit_test(uncompared_packets_need_consent),
        cmocka_unit_test(an_old_driver_picks_the_engine_and_a_denied_gpu_is_explained),
        cmocka_unit_test(no_atomic_crosses_a_link_that_lacks_them),
        cmocka_unit_test(exit_leaves_no_engine_polling),
        cmocka_unit_test(the_driver_never_lands_on_a_closed_standard_descriptor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
