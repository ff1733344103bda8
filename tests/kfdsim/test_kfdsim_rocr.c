/* The real ROCr on the simulator. */
#include <stdlib.h>

#include "support/support.h"

#define KFDSIM HIP_LEAKS "kfdsim --gpus 2"

static void chained_copies_arrive_and_are_timed_by_the_model(void **state)
{
    (void)state;
    const char *out = run_expecting(0, KFDSIM " --log log --log-packets -- " CLIENT " chain").out;
    assert_near(strtod(out, NULL), 4194304 / 49.0, 0.1);
    json_t *log = read_json_lines("log");
    /* The engine that the link from GPU 0 to GPU 1 recommends. */
    select_one(log, "{'event': 'packet', 'gpu': 0, 'engine': 2, 'name': 'atomic'}");
    select_one(log, "{'event': 'exit', 'queues': 0}");
    run_expecting(0, KFDSIM " --fault kfd:version=1.16 -- " CLIENT " chain");
    assert_contains(
        run_expecting(1, KFDSIM " --fault corrupt:peer=1,count=1 -- " CLIENT " chain").err,
        "count_wrong_bytes");
}

static void its_strided_packet_is_understood(void **state)
{
    (void)state;
    run_expecting(0, KFDSIM " --log log --log-packets -- " CLIENT " rect");
    select_one(read_json_lines("log"), "{'event': 'packet', 'name': 'rect'}");
}

static void processes_share_memory_both_ways(void **state)
{
    (void)state;
    for (int legacy = 0; legacy < 2; legacy++) {
        run_expecting(0, "HSA_ENABLE_IPC_MODE_LEGACY=%d " KFDSIM " --log log -- " CLIENT " share",
                      legacy);
        select_one(read_json_lines("log"), "{'event': 'import', 'gpu': 0, 'kind': 'vram'}");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chained_copies_arrive_and_are_timed_by_the_model),
        cmocka_unit_test(its_strided_packet_is_understood),
        cmocka_unit_test(processes_share_memory_both_ways),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
