/* The ucx method inside one node, with the real UCX. */
#include <string.h>

#include "base/numbers.h"
#include "net/spy.h"
#include "support/bench.h"

static const char *const OPERATIONS[] = {"put", "get", "send", NULL};

static json_t *between_hosts(int exit_code, const char *variables, const char *options)
{
    return array_at(
        parse_json(run_expecting(exit_code,
                                 "%s sdmabench --route host:host --rotate 1M -n 3 --format json %s",
                                 variables, options)
                       .out),
        "results");
}

static void each_operation_is_checked_and_names_its_path(void **state)
{
    (void)state;
    for (const char *const *operation = OPERATIONS; *operation; operation++) {
        json_t *rows = between_hosts(
            0, "",
            format_text("--operation %s -b 7 -e 256K -f 32 --batch 1,5 --queues 2", *operation));
        assert_all_checked(rows);
        assert_int_equal(json_array_size(select_all(rows, "{'operation': '%s'}", *operation)), 8);
        for (size_t i = 0; i < json_array_size(rows); i++) {
            const json_t *row = json_array_get(rows, i);
            assert_contains(text_at(row, "path"), format_text("UCX %s: ", *operation));
            assert_contains(text_at(row, "path"), "/memory");
            assert_null(json_object_get(row, "warning"));
        }
    }
    assert_all_checked(between_hosts(0, "", "--operation send -b 64K -e 64K --row-bytes 4K"));
}

static void tcp_inside_a_node_is_named_and_warned_of(void **state)
{
    (void)state;
    for (const char *const *operation = OPERATIONS; *operation; operation++) {
        json_t *rows =
            between_hosts(0, "UCX_TLS=tcp", format_text("--operation %s -b 1M -e 1M", *operation));
        assert_all_checked(rows);
        assert_contains(text_at(json_array_get(rows, 0), "path"), "tcp/lo");
        assert_contains(text_at(json_array_get(rows, 0), "warning"), "TCP: set UCX_TLS=sm,self");
    }
}

static void a_path_that_ucx_does_not_tell_is_unknown(void **state)
{
    (void)state;
    json_t *rows = between_hosts(0, "UCX_PROTO_ENABLE=n", "--operation send -b 1M -e 1M");
    assert_string_equal(text_at(json_array_get(rows, 0), "path"), "UCX send: unknown");
}

static void requests_in_flight_are_bounded(void **state)
{
    (void)state;
    const char *spy = WITH_SPY " SPY_LOG=most UCX_TLS=tcp";
    assert_all_checked(between_hosts(0, spy, "--pull -e 4K --batch 16"));
    assert_string_equal(read_text("most"), "16");
    json_t *rows = between_hosts(0, spy, "--pull -e 4K --batch 16 --in-flight 3");
    assert_all_checked(rows);
    assert_string_equal(read_text("most"), "3");
    select_one(rows, "{'in_flight': 3}");
}

static void a_put_is_flushed_before_it_is_checked(void **state)
{
    (void)state;
    assert_all_checked(between_hosts(0, WITH_SPY " SPY_HOLDS_PUTS=1", "-e 4K --batch 1,4"));
}

static void the_receiver_finds_a_lost_put(void **state)
{
    (void)state;
    json_t *rows = between_hosts(3, WITH_SPY " SPY_LOSES=11", "-e 4K --batch 4");
    assert_contains(text_at(select_one(rows, "{'status': 'corrupt'}"), "reason"), "poison");
}

/* The rows say so even where UCX has no ROCm, and so nothing is copied. */
static void each_route_gets_the_operation_that_suits_it(void **state)
{
    (void)state;
    const char *bench = "kfdsim --gpus 2 -- sdmabench --method ucx --route gpu0:gpu1 --route "
                        "host:gpu0 --route gpu0:host -e 4K -n 1 --format json";
    json_t *rows = array_at(parse_json(run("%s", bench).out), "results");
    select_one(rows, "{'route': 'gpu0:gpu1', 'operation': 'get'}");
    select_one(rows, "{'route': 'host:gpu0', 'operation': 'get'}");
    select_one(rows, "{'route': 'gpu0:host', 'operation': 'put'}");
    rows = array_at(parse_json(run("%s --operation put", bench).out), "results");
    select_one(rows, "{'route': 'gpu0:gpu1', 'operation': 'put'}");
}

static void routes_share_the_signals_of_the_rocm_transports(void **state)
{
    (void)state;
    /* With no GPU transport nothing is copied, whichever UCX this is. */
    const char *simulator = "UCX_TLS=sm,self kfdsim --gpus 2";
    const char *both_ways = "--method ucx --route gpu0:gpu1 --route gpu1:gpu0 --together -e 4K";
    json_t *rows = run_simulated(5, simulator, "%s --queues 2 --batch 510,511", both_ways).rows;
    assert_int_equal(json_array_size(select_all(rows, "{'in_flight': 255}")), 2);
    select_one(rows, "{'route': 'gpu0:gpu1', 'batch': 511, 'in_flight': 255}");
    rows = run_simulated(5, simulator, "%s --batch 600 --in-flight 7", both_ways).rows;
    select_one(rows, "{'route': 'gpu0:gpu1', 'in_flight': 7}");
    rows = run_simulated(5, simulator, "%s --row-bytes 4 --in-flight 600", both_ways).rows;
    select_one(rows, "{'route': 'gpu0:gpu1', 'in_flight': 511}");
}

static void a_failed_call_carries_ucxs_last_error(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {{"UCX_TLS=self", "no active messages transport"},
                                           {"UCX_TLS=absent", "no usable transports"},
                                           {"UCX_ZCOPY_THRESH=large", "ZCOPY_THRESH"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        json_t *rows = between_hosts(5, CASES[i][0], "-e 4K");
        const char *reason = text_at(json_array_get(rows, 0), "reason");
        assert_contains(reason, "(UCX's last error: ");
        assert_contains(reason, CASES[i][1]);
    }
}

static void options_that_contradict_are_refused(void **state)
{
    (void)state;
    assert_contains(run_expecting(2, "sdmabench --pull --operation send").err, "--pull means");
    assert_contains(run_expecting(2, "sdmabench --method sdma --in-flight 2").err, "method ucx");
}

#define GPU_TO_GPU "--route gpu0:gpu1 --method ucx -b 1M -e 1M -n 2"

/* Put a UCX that was configured --with-rocm first in LD_LIBRARY_PATH. */
static void need_rocm_ucx(void)
{
    static const char *complaint;
    if (!complaint)
        complaint =
            run("kfdsim --gpus 2 -- sdmabench --route gpu0:gpu1 --method ucx -e 4K -n 1").err;
    skip_if(strstr(complaint, "built without ROCm"), "this UCX has no ROCm modules");
}

static void gpu_memory_crosses_rocm_ipc(void **state)
{
    (void)state;
    need_rocm_ucx();
    for (const char *const *operation = OPERATIONS; *operation; operation++) {
        json_t *rows = run_simulated(0, "UCX_ROCM_IPC_MIN_ZCOPY=0 kfdsim --gpus 2",
                                     GPU_TO_GPU " --batch 4 --operation %s", *operation)
                           .rows;
        assert_all_checked(rows);
        assert_contains(text_at(json_array_get(rows, 0), "path"), "rocm_ipc/");
        assert_null(json_object_get(json_array_get(rows, 0), "warning"));
    }
    /* Only a copy that really goes between the GPUs meets this fault. */
    json_t *rows =
        run_simulated(3,
                      "kfdsim --gpus 2 --fault corrupt:gpu=0,peer=1 --fault corrupt:gpu=1,peer=0",
                      GPU_TO_GPU " --pull")
            .rows;
    select_one(rows, "{'status': 'corrupt'}");
}

static void gpu_memory_crosses_to_and_from_the_host(void **state)
{
    (void)state;
    need_rocm_ucx();
    for (const char *const *operation = OPERATIONS; *operation; operation++) {
        json_t *rows =
            run_simulated(0, "kfdsim --gpus 2",
                          "--route host:gpu1 --route gpu1:host --route gpu0:gpu1 --together "
                          "--method ucx -b 64K -e 64K -n 1 --batch 3 --in-flight 2 --operation %s",
                          *operation)
                .rows;
        assert_all_checked(rows);
    }
}

static void the_default_run_is_zero_copy_on_every_gpu_route(void **state)
{
    (void)state;
    need_rocm_ucx();
    static const char *const PATHS[][2] = {{"host:gpu0", "zero-copy rocm_copy/"},
                                           {"gpu0:host", "zero-copy rocm_copy/"},
                                           {"gpu0:gpu0", "zero-copy rocm_ipc/"},
                                           {"gpu0:gpu1", "zero-copy rocm_ipc/"}};
    json_t *rows = run_simulated(0, "kfdsim --gpus 2", "--method ucx -n 1").rows;
    assert_all_checked(rows);
    for (size_t i = 0; i < COUNT_OF(PATHS); i++) {
        json_t *sizes = select_all(rows, "{'route': '%s'}", PATHS[i][0]);
        assert_int_equal(json_array_size(sizes), 6);
        for (size_t j = 0; j < json_array_size(sizes); j++) {
            assert_contains(text_at(json_array_get(sizes, j), "path"), PATHS[i][1]);
            assert_null(json_object_get(json_array_get(sizes, j), "warning"));
        }
    }
}

static void a_put_from_the_host_is_zero_copy_or_warned_of(void **state)
{
    (void)state;
    need_rocm_ucx();
    struct simulated_run put = run_simulated(
        0, "kfdsim --gpus 2", "--route host:gpu0 --method ucx --operation put -b 4M -n 1 -w 0");
    json_t *row = select_one(put.rows, "{'status': 'ok'}");
    json_t *versions = json_object_get(json_object_get(put.document, "system"), "versions");
    if (strverscmp(text_at(versions, "ucx"), "1.21") >= 0)
        assert_contains(text_at(row, "path"), "zero-copy rocm_copy/");
    else
        assert_contains(text_at(row, "warning"), "small messages: use --operation get");
}

static void no_block_is_locked_while_it_is_timed(void **state)
{
    (void)state;
    need_rocm_ucx();
    assert_all_checked(run_simulated(0, WITH_SPY " SPY_DIES_LOCKING=1060864 kfdsim --gpus 2",
                                     "--method ucx --route host:gpu0 --route gpu0:host -b 1060864 "
                                     "-e 1060864 -n 2 --rotate 8M")
                           .rows);
}

static void more_than_1024_operations_get_through(void **state)
{
    (void)state;
    need_rocm_ucx();
    const char *small = "--method ucx -e 4K -n 1 -w 0 --timeout 60";
    assert_all_checked(run_simulated(0, "kfdsim --gpus 2", "%s --batch 1100", small).rows);
    for (const char *const *operation = OPERATIONS; *operation; operation++)
        assert_all_checked(run_simulated(0, "UCX_ROCM_IPC_MIN_ZCOPY=0 kfdsim --gpus 3",
                                         "%s --pattern all-to-all --batch 200 --operation %s",
                                         small, *operation)
                               .rows);
}

static void the_default_between_gpus_avoids_the_emulated_put(void **state)
{
    (void)state;
    need_rocm_ucx();
    json_t *row = select_one(run_simulated(0, "kfdsim --gpus 2", GPU_TO_GPU " --batch 4").rows,
                             "{'status': 'ok', 'operation': 'get', 'direction': 'pull'}");
    assert_contains(text_at(row, "path"), "rocm_ipc/");
    row = select_one(
        run_simulated(
            0, "kfdsim --gpus 2",
            "--route gpu0:gpu1 --method ucx -b 64K -e 64K --batch 64 -n 1 -w 0 --operation put")
            .rows,
        "{'status': 'ok', 'operation': 'put', 'direction': 'push'}");
    /* A later UCX may have mended its puts. */
    if (!strstr(text_at(row, "path"), "rocm_ipc/"))
        assert_contains(text_at(row, "warning"), "UCX_ROCM_IPC_MIN_ZCOPY=0");
}

static void leaving_rocm_out_of_ucx_tls_is_warned_of(void **state)
{
    (void)state;
    need_rocm_ucx();
    json_t *rows = run_simulated(5, "UCX_TLS=sm,self kfdsim --gpus 2", GPU_TO_GPU).rows;
    assert_contains(text_at(select_one(rows, "{'status': 'unavailable'}"), "warning"),
                    "take GPU memory for host memory");
    rows = run_simulated(0, "UCX_TLS=sm,self,rocm_copy kfdsim --gpus 2",
                         GPU_TO_GPU " --batch 4 --operation send")
               .rows;
    assert_contains(text_at(json_array_get(rows, 0), "warning"), "allow rocm_ipc");
}

/* A distribution's UCX depends on the distribution's ROCr, which can be older than HIP's. */
static void ucx_shares_the_rocr_that_belongs_to_hip(void **state)
{
    (void)state;
    need_rocm_ucx();
    run_simulated(0, "LD_DEBUG=libs LD_DEBUG_OUTPUT=loader kfdsim --gpus 2",
                  "--route gpu0:gpu1 --method runtime,ucx -e 4K -n 1");
    const char *loaded =
        run_expecting(0, "grep -ho 'init: .*/libhsa-runtime64' loader.* | sort -u").out;
    assert_int_equal(count_parts(loaded, "\n"), 1);
}

static void ranks_take_their_own_gpus(void **state)
{
    (void)state;
    need_rocm_ucx();
    require_network_namespace();
    json_t *rows = array_at(
        parse_json(run_expecting(0, "unshare -rn kfdsim --gpus 2 -- sh -c 'ip link set lo up; "
                                    "net=\"sdmabench net --pull -e 4K --batch 1100 -n 1 -w 0\"; "
                                    "$net --connect 127.0.0.1:18515 --gpu 1 & "
                                    "$net --listen 127.0.0.1:18515 --format json && wait $!'")
                       .out),
        "results");
    assert_all_checked(rows);
    assert_contains(text_at(select_one(rows, "{'route': 'rank0.gpu0:rank1.gpu1'}"), "path"),
                    "rocm_ipc/");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_operation_is_checked_and_names_its_path),
        cmocka_unit_test(tcp_inside_a_node_is_named_and_warned_of),
        cmocka_unit_test(a_path_that_ucx_does_not_tell_is_unknown),
        cmocka_unit_test(requests_in_flight_are_bounded),
        cmocka_unit_test(a_put_is_flushed_before_it_is_checked),
        cmocka_unit_test(the_receiver_finds_a_lost_put),
        cmocka_unit_test(each_route_gets_the_operation_that_suits_it),
        cmocka_unit_test(routes_share_the_signals_of_the_rocm_transports),
        cmocka_unit_test(a_failed_call_carries_ucxs_last_error),
        cmocka_unit_test(options_that_contradict_are_refused),
        cmocka_unit_test(gpu_memory_crosses_rocm_ipc),
        cmocka_unit_test(gpu_memory_crosses_to_and_from_the_host),
        cmocka_unit_test(the_default_run_is_zero_copy_on_every_gpu_route),
        cmocka_unit_test(a_put_from_the_host_is_zero_copy_or_warned_of),
        cmocka_unit_test(no_block_is_locked_while_it_is_timed),
        cmocka_unit_test(more_than_1024_operations_get_through),
        cmocka_unit_test(the_default_between_gpus_avoids_the_emulated_put),
        cmocka_unit_test(leaving_rocm_out_of_ucx_tls_is_warned_of),
        cmocka_unit_test(ucx_shares_the_rocr_that_belongs_to_hip),
        cmocka_unit_test(ranks_take_their_own_gpus),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
