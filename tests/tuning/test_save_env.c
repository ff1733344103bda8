/* The real HIP and ROCr read the variables here. Those that are set already cost no time. */
#include "support/bench.h"
#include "support/skip.h"

#define MOST_SET "GPU_FORCE_BLIT_COPY_SIZE=0 HSA_ENABLE_SDMA_GANG=1 HSA_ENABLE_PEER_SDMA=1 "
#define TWO "kfdsim --gpus 2"
#define PEER_COPY "--route gpu0:gpu1 --method runtime -b 16K -e 16K -n 2"

/* In the model an engine starts sooner than the kernel that HIP takes for so small a copy. */
static void a_job_that_sources_the_file_gets_the_gain(void **state)
{
    (void)state;
    require_hip();
    struct simulated_run run =
        run_simulated(0, MOST_SET "HSA_ENABLE_SDMA=1 " TWO, "tune " PEER_COPY " --save-env env.sh");
    json_t *variables = array_at(run.document, "variables");
    json_t *gain = select_one(variables, "{'outcome': 'gains'}");
    assert_string_equal(text_at(gain, "name"), "ROC_P2P_SDMA_SIZE");
    assert_int_equal(json_array_size(select_all(variables, "{'outcome': 'already_set'}")), 4);
    assert_int_equal(json_array_size(select_all(variables, "{'outcome': 'not_applicable'}")), 3);
    json_t *recorded = json_object_get(json_object_get(run.document, "system"), "environment");
    assert_string_equal(text_at(recorded, "HSA_ENABLE_SDMA"), "1");
    assert_null(json_object_get(recorded, "ROC_P2P_SDMA_SIZE"));
    assert_contains(read_text("env.sh"), "# SIMULATED");
    assert_int_equal(count_parts(read_text("env.sh"), "\nexport "), 1);

    run = run_simulated(0, ". ./env.sh && " TWO, PEER_COPY);
    assert_near(number_at(json_array_get(run.rows, 0), "device_gbps"),
                number_at(gain, "tuned_gbps"), 0.04);
}

/* Kernels would beat the slow engine to the peer, and lose to the sound one to the host. */
static void a_value_that_loses_anywhere_is_left_out(void **state)
{
    (void)state;
    require_hip();
    struct simulated_run run = run_simulated(
        0, MOST_SET "ROC_P2P_SDMA_SIZE=0 " TWO " --fault slow:gpu=0,engine=2,peer=1,factor=0.05",
        "tune --route gpu0:host " PEER_COPY " --save-env none.sh");
    select_one(array_at(run.document, "variables"),
               "{'name': 'HSA_ENABLE_SDMA', 'outcome': 'no_gain'}");
    assert_lacks(read_text("none.sh"), "\nexport ");
}

static void an_earlier_file_stays_if_no_variable_was_reached(void **state)
{
    (void)state;
    require_hip();
    write_text("kept.sh", "earlier");
    const char *table =
        run_expecting(0, TWO " -- sdmabench tune " PEER_COPY " --budget 1ms --save-env kept.sh")
            .out;
    assert_fits_80_columns(table);
    assert_int_equal(count_parts(table, "not reached"), 5);
    assert_string_equal(read_text("kept.sh"), "earlier");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_that_sources_the_file_gets_the_gain),
        cmocka_unit_test(a_value_that_loses_anywhere_is_left_out),
        cmocka_unit_test(an_earlier_file_stays_if_no_variable_was_reached),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
