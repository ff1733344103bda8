/* net with --listen and --connect, between two network namespaces. */
#include <stdlib.h>

#include "base/numbers.h"
#include "net/ports.h"
#include "net/spy.h"
#include "support/bench.h"

#define TWO_NODES TESTS_DIR "/net/two_nodes"
#define LISTEN_FOR "sdmabench net --listen 192.0.2.1:18515 -o net.json --wait "
#define CONNECT_FOR "sdmabench net --connect 192.0.2.1:18515 --wait "
#define LISTEN LISTEN_FOR "20"
#define CONNECT CONNECT_FOR "20"
#define SMALL " --from host --to host --rotate 1M -n 3 -e 4K"

/* 200 small copies, and then large ones that would take seconds. */
#define LONG_SWEEP " --from host --to host --rotate 1M -n 200 -b 4K -e 32M -f 8192"
#define UNTIL_LARGE \
    "while (($(</sys/class/net/eth_alpha/statistics/tx_bytes) < 8000000 && SECONDS < 20)); do " \
    "sleep 0.02; done"

static struct outcome on_two_nodes(int exit_code, const char *script)
{
    require_network_namespace();
    skip_if(run(TWO_NODES " true").exit_code != 0, "two network namespaces can't be joined here");
    write_text("script", script);
    return run_expecting(exit_code, "rm -f net.json; " TWO_NODES " '. ./script'");
}

static json_t *saved(void)
{
    return parse_json(read_text("net.json"));
}

static void two_nodes_copy_and_show_their_share_of_the_line(void **state)
{
    (void)state;
    on_two_nodes(0,
                 "plan='--from host --to host --rotate 1M -n 3 -e 4M -f 1024 --line-rate 10000'\n"
                 "on_beta " CONNECT " $plan &\n" LISTEN " $plan && wait $!");
    json_t *rows = array_at(saved(), "results");
    assert_all_checked(rows);
    assert_true(json_is_true(json_object_get(saved(), "complete")));
    json_t *row = select_one(rows, "{'route': 'rank0.host:rank1.host', 'bytes': 4194304, 'link': "
                                   "'network', 'source_host': 'alpha', 'destination_host': 'beta', "
                                   "'source_nic': 'eth_alpha', 'destination_nic': 'eth_beta'}");
    assert_contains(text_at(row, "path"), "tcp/eth_alpha");
    assert_near(number_at(row, "link_share"), number_at(row, "gbps") / 1250, 0.001);
    assert_contains(text_at(row, "warning"), "under 40% of the link's 1250 GB/s: it went over TCP");
}

static void three_ranks_share_a_nic_and_print_a_table(void **state)
{
    (void)state;
    const char *table =
        on_two_nodes(0, "plan='--pattern all-to-one --operation send --line-rate 1" SMALL "'\n"
                        "on_beta " CONNECT " $plan --rank 2 & on_beta " CONNECT " $plan &\n"
                        "sdmabench net --listen 192.0.2.1:18515 --ranks 3 $plan")
            .out;
    assert_contains(table, "rank2.host:rank0.host  beta -> alpha, one of 2 routes on a NIC");
    assert_contains(table, "of line");
    assert_contains(table, "10 copies made, 10 checked");
}

static const char *complaints_of_four_ranks(unsigned on_alpha, unsigned on_beta)
{
    return on_two_nodes(0, format_text(CONNECT SMALL " --rank %u &\n"
                                                     "for rank in %u 3; do on_beta " CONNECT SMALL
                                                     " --rank $rank & done\n" LISTEN SMALL
                                                     " --ranks 4",
                                       on_alpha, on_beta))
        .err;
}

static void pairs_that_miss_the_network_are_warned_of(void **state)
{
    (void)state;
    assert_contains(complaints_of_four_ranks(2, 1), "some pairs lie within one node");
    assert_lacks(complaints_of_four_ranks(1, 2), "some pairs lie within one node");
}

static const char *devices_of_rank_0(const char *variables, const char *options)
{
    on_two_nodes(0, format_text("cp -a /sys/class/net node/sys/class\n"
                                "mount --bind node/sys/class /sys/class\n"
                                "on_beta " CONNECT SMALL " &\n"
                                "UCX_TLS=rc_verbs,tcp,self %s " LISTEN SMALL " %s && wait $!",
                                variables, options));
    assert_all_checked(array_at(saved(), "results"));
    json_t *rank = select_one(array_at(saved(), "ranks"),
                              "{'rank': 0, 'nic': 'ionic_0:1', 'line_gbps': 50.0}");
    return text_at(rank, "net_devices");
}

/* The port exists only in sysfs, so these runs have no transport but the one for wire-up. */
static void a_rank_on_an_rdma_port_keeps_an_interface_for_wire_up(void **state)
{
    (void)state;
    port_write("node", "ionic_0");
    port_write("node", "ionic_1");
    static const char *const CASES[][2] = {{"UCX_NET_DEVICES=ionic_0:1,ionic_1:1,eth_alpha", ""},
                                           {"UCX_NET_DEVICES=^lo,ionic_1:1", "--nic ionic_0"},
                                           {"", ""},
                                           {"", "--nic eth_alpha,ionic_0:1"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_string_equal(devices_of_rank_0(CASES[i][0], CASES[i][1]), "ionic_0:1,eth_alpha");
}

static void every_named_nic_carries_its_part(void **state)
{
    (void)state;
    static const char *const OPERATIONS[] = {"put", "send"};
    for (size_t i = 0; i < COUNT_OF(OPERATIONS); i++) {
        const char *sent =
            on_two_nodes(
                0, format_text(
                       "join_nodes alpha1 beta1 198.51.100; join_nodes alpha2 beta2 203.0.113\n"
                       "plan='--from host --to host --rotate 8M -n 3 -w 0 -b 4M -e 4M "
                       "--operation %s'\n"
                       "on_beta " CONNECT " $plan --nic eth_beta,beta1,beta2 &\n" LISTEN
                       " $plan --nic eth_alpha,alpha1,alpha2 && wait $! &&\n"
                       "sort -n /sys/class/net/*alpha*/statistics/tx_bytes | head -n 1",
                       OPERATIONS[i]))
                .out;
        assert_all_checked(array_at(saved(), "results"));
        assert_near(strtod(sent, NULL), 4 * MIB, 0.25);
    }
}

static const char *table_with_gpus_hidden(const char *options)
{
    return on_two_nodes(0, format_text("hidden='env ROCR_VISIBLE_DEVICES= kfdsim --gpus 2 --'\n"
                                       "plan='--rotate 1M -n 1 -e 4K %s'\n"
                                       "on_beta $hidden " CONNECT " $plan &\n"
                                       "$hidden sdmabench net --listen 192.0.2.1:18515 $plan",
                                       options))
        .out;
}

static void host_memory_in_place_of_hidden_gpus_is_warned_of(void **state)
{
    (void)state;
    const char *table = table_with_gpus_hidden("");
    assert_contains(table, "this is host");
    assert_contains(table, "ROCR_VISIBLE_DEVICES");
    assert_lacks(table_with_gpus_hidden("--from host --to host"), "ROCR_VISIBLE_DEVICES");
}

static void the_listener_binds_only_its_address(void **state)
{
    (void)state;
    const char *sockets = on_two_nodes(0, "on_beta " CONNECT LONG_SWEEP " & " LISTEN LONG_SWEEP
                                          " &\n" UNTIL_LARGE "\nss -Hltn | awk '{ print $4 }'")
                              .out;
    assert_contains(sockets, "192.0.2.1:");
    assert_lacks(sockets, ":18515"); /* it serves one run */
    write_text("sockets", sockets);
    run_expecting(1, "grep -v '^192.0.2.1:' sockets");
    assert_contains(on_two_nodes(2, "sdmabench net --listen 0.0.0.0:18515").err, "not a wildcard");
}

static void interrupt_sweep(const char *action, const char *status, const char *reason)
{
    struct outcome outcome = on_two_nodes(
        4, format_text("\"${beta_node[@]}\" " CONNECT LONG_SWEEP
                       " --timeout 4 & peer=$!\n" LISTEN LONG_SWEEP
                       " --timeout 4 & leader=$!\n" UNTIL_LARGE
                       "\nworkers=$(</proc/$peer/task/$peer/children); %s; wait $leader",
                       action));
    json_t *rows = array_at(saved(), "results");
    assert_all_checked(select_all(rows, "{'bytes': 4096}"));
    json_t *row = select_one(rows, "{'bytes': 33554432, 'status': '%s'}", status);
    assert_contains(text_at(row, "reason"), reason);
    assert_contains(outcome.err, "at 32 MiB");
    assert_true(json_is_false(json_object_get(saved(), "complete")));
}

static void a_peer_killed_in_mid_sweep_is_named_and_the_rows_are_kept(void **state)
{
    (void)state;
    interrupt_sweep("kill -KILL $peer $workers", "failed", "rank 1 (beta): it is gone");
}

static void a_peers_dead_worker_is_named(void **state)
{
    (void)state;
    interrupt_sweep("set -- $workers; kill -KILL $2", "failed",
                    "rank 1 (beta): the ucx worker died of signal 9");
}

static void a_peer_that_freezes_is_named_by_the_deadline(void **state)
{
    (void)state;
    interrupt_sweep("kill -STOP $peer $workers", "failed",
                    "rank 1 (beta): it is gone: it was silent");
}

static void ranks_that_are_suspended_together_go_on(void **state)
{
    (void)state;
    on_two_nodes(0, "plan='--from host --to host --rotate 1M -n 40 -b 32M -e 32M --timeout 4'\n"
                    "\"${beta_node[@]}\" " CONNECT " $plan & peer=$!\n" LISTEN
                    " $plan & leader=$!\n" UNTIL_LARGE "\n"
                    "all=\"$peer $leader $(cat /proc/{$peer,$leader}/task/*/children)\"\n"
                    "kill -STOP $all && sleep 6 && kill -CONT $all && wait $leader && wait $peer");
    assert_all_checked(array_at(saved(), "results"));
}

static void a_rank_leaves_when_rank_0_is_killed(void **state)
{
    (void)state;
    assert_contains(on_two_nodes(4, "on_beta " CONNECT LONG_SWEEP " & peer=$!\n" LISTEN LONG_SWEEP
                                    " &\n" UNTIL_LARGE "\nkill -KILL $!; wait $peer")
                        .err,
                    "rank 1: rank 0 is gone");
}

static void a_rank_that_never_arrives_is_named(void **state)
{
    (void)state;
    assert_contains(on_two_nodes(5, LISTEN_FOR "200ms --ranks 4" SMALL).err,
                    "rank 1, rank 2, rank 3 did not arrive within 0.2 s");
    assert_contains(on_two_nodes(5, "on_beta " CONNECT_FOR "300ms").err,
                    "rank 0 did not answer within 0.3 s");
}

static void another_plan_is_named_on_both_sides(void **state)
{
    (void)state;
    struct outcome outcome =
        on_two_nodes(2, "on_beta " CONNECT SMALL " --batch 2 2>peer &\n" LISTEN SMALL "; wait $!");
    const char *says = "rank 1 (beta): it has another plan: --batch 2, where rank 0 has --batch 1";
    assert_contains(outcome.err, says);
    assert_contains(read_text("peer"), says);
}

static void a_rank_that_cannot_run_says_why(void **state)
{
    (void)state;
    assert_contains(
        on_two_nodes(5, "on_beta " CONNECT SMALL " --nic mlx5_9:1 &\n" LISTEN SMALL).err,
        "rank 1 (beta): it has no live port or interface 'mlx5_9:1'");
    assert_contains(
        on_two_nodes(5, "on_beta " CONNECT SMALL " --max-memory 1M &\n" LISTEN SMALL).err,
        "rank 1 (beta): its buffers need");
    assert_contains(on_two_nodes(5, "ip link set eth_alpha down; " LISTEN SMALL).err,
                    "the interface eth_alpha is down");
}

static void the_other_node_finds_wrong_data(void **state)
{
    (void)state;
    on_two_nodes(3,
                 "on_beta " CONNECT SMALL " &\n" WITH_SPY " SPY_LOSES=4 " LISTEN SMALL "; wait $!");
    assert_contains(
        text_at(select_one(array_at(saved(), "results"), "{'status': 'corrupt'}"), "reason"),
        "rank 1 (beta): the copy gave wrong data");
}

static void bad_usage_is_refused(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"", "start it with mpirun"},
        {"--listen 127.0.0.1:1 --connect 127.0.0.1:1", "not both"},
        {"--listen 127.0.0.1", "give ADDRESS:PORT"},
        {"--listen ::1:18515", "give ADDRESS:PORT"},
        {"--listen 127.0.0.1:70000", "the port"},
        {"--listen 127.0.0.1:1 --ranks 3", "even number"},
        {"--listen 127.0.0.1:1 --rank 1", "--rank goes with --connect"},
        {"--listen 127.0.0.1:1 --pattern ring", "net's patterns"},
        {"--connect 127.0.0.1:1 -o net.json", "writes the results"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_contains(run_expecting(2, "env -u PMIX_NAMESPACE sdmabench net %s", CASES[i][0]).err,
                        CASES[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_nodes_copy_and_show_their_share_of_the_line),
        cmocka_unit_test(three_ranks_share_a_nic_and_print_a_table),
        cmocka_unit_test(pairs_that_miss_the_network_are_warned_of),
        cmocka_unit_test(a_rank_on_an_rdma_port_keeps_an_interface_for_wire_up),
        cmocka_unit_test(every_named_nic_carries_its_part),
        cmocka_unit_test(host_memory_in_place_of_hidden_gpus_is_warned_of),
        cmocka_unit_test(the_listener_binds_only_its_address),
        cmocka_unit_test(a_peer_killed_in_mid_sweep_is_named_and_the_rows_are_kept),
        cmocka_unit_test(a_peers_dead_worker_is_named),
        cmocka_unit_test(a_peer_that_freezes_is_named_by_the_deadline),
        cmocka_unit_test(ranks_that_are_suspended_together_go_on),
        cmocka_unit_test(a_rank_leaves_when_rank_0_is_killed),
        cmocka_unit_test(a_rank_that_never_arrives_is_named),
        cmocka_unit_test(another_plan_is_named_on_both_sides),
        cmocka_unit_test(a_rank_that_cannot_run_says_why),
        cmocka_unit_test(the_other_node_finds_wrong_data),
        cmocka_unit_test(bad_usage_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
