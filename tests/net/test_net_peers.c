/* What a rank makes of a peer's bad input: orders outside the plan, and cards that don't match. */
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "run/remote/coordinator.h"
#include "support/support.h"

static const struct machine NO_GPUS;
static const struct budget BUDGET = {.host_bytes = GIB};
static struct rank self;
static struct error error;

static void open_rank(uint32_t rank)
{
    self = (struct rank){.machine = &NO_GPUS,
                         .budget = &BUDGET,
                         .settings.timeout_ns = 10 * NS_PER_SECOND,
                         .number = rank,
                         .net_plan = {.method = METHOD_UCX,
                                      .pattern = PATTERN_PAIRS,
                                      .sampling.rotation_bytes = 120 * KIB, /* ten slots */
                                      .sizes_bytes = {4 * KIB},
                                      .size_count = 1,
                                      .batches = {1},
                                      .batch_count = 1}};
    rank_open(&self, (struct placement_wishes){.gpu = NO_GPU, .nics = "lo", .interface = ""});
    assert_string_equal(self.hello.obstacle.message, "");
}

/* Each of these orders holds until the next of its kind is made. The run has one flow. */
static struct message_part setup(uint32_t rank_count)
{
    static struct {
        uint64_t kind;
        struct setup_request request;
    } order = {.kind = REQUEST_SETUP};
    order.request.worker_count = rank_count;
    return (struct message_part){&order, sizeof order};
}

static struct message_part lanes(uint64_t kind)
{
    static struct {
        uint64_t kind;
        struct copy_settings settings;
    } order = {.settings = {.is_active = true, .queue_count = 1000000}};
    order.kind = kind;
    return (struct message_part){&order, sizeof order};
}

static struct message_part copies(uint64_t kind, uint64_t bytes, uint64_t offset_bytes,
                                  uint32_t count)
{
    static uint64_t order[64];
    struct copy_request *request = (struct copy_request *)(order + 1);
    *order = kind;
    request->count = count;
    request->slots[0] =
        (struct copy_slots){{.block_bytes = bytes, .block_count = 1}, {offset_bytes, 0}};
    return (struct message_part){order, sizeof *order + copy_request_bytes(1)};
}

static void expect_obeyed(struct message_part order)
{
    struct message_part reply = {0};
    assert_true(rank_obey(&self, order, &error));
    while (!reply.data)
        assert_true(rank_listen(&self, true, &reply, &error));
}

static void expect_refused(struct message_part order, const char *reason)
{
    assert_false(rank_obey(&self, order, &error));
    assert_contains(error.message, reason);
}

static void orders_outside_the_plan_are_refused(void **state)
{
    (void)state;
    open_rank(1);
    expect_refused(lanes(REQUEST_LANES), "no place");
    expect_refused((struct message_part){"", 1}, "no place");
    expect_refused(setup(1), "not a run of 1");
    expect_refused(setup(66), "2 to 64 ranks");
    expect_obeyed(setup(2));
    expect_refused(setup(4), "not a run of 4");
    expect_refused(lanes(REQUEST_CONNECT), "no place");
    expect_obeyed(lanes(REQUEST_LANES));
    expect_refused(copies(REQUEST_COPY, 4 * KIB, 0, 1), "no place");
    expect_refused(copies(REQUEST_VERIFY, 4 * KIB, 0, 1), "no place");
    expect_refused(lanes(REQUEST_SERVE), "no place");
    expect_refused(copies(REQUEST_SERVE, 8 * KIB, 0, 1), "no copy of 1 x 8192 bytes");
    expect_refused(copies(REQUEST_SERVE, 4 * KIB, 0, 257), "the limit is 256");
    expect_refused(copies(REQUEST_SERVE, 4 * KIB, 0, 11), "outside the buffer");
    expect_refused(copies(REQUEST_SERVE, 4 * KIB, 4 * KIB, 10), "outside the buffer");
    expect_refused(copies(REQUEST_SERVE, 4 * KIB, 0 - 4 * KIB, 1), "outside the buffer");
    expect_obeyed(copies(REQUEST_SERVE, 4 * KIB, 0, 10));
    assert_true(rank_close(&self, &error));
}

static void keys_must_fit_the_ranks_own_peers(void **state)
{
    (void)state;
    static struct connect_order {
        uint64_t kind;
        struct peer_counts counts;
        struct peer_address address;
        struct peer_key key;
    } order = {
        .kind = REQUEST_CONNECT, .counts = {.owner_count = 1, .leads = true}, .key.owner = 1};
    open_rank(0);
    expect_obeyed(setup(2));
    expect_refused(lanes(REQUEST_LANES), "no place");
    expect_refused((struct message_part){&order, sizeof order}, "a key has no owner");
    expect_refused((struct message_part){&order, sizeof order - 8}, "not this rank's peers");
    order.counts.starter_count = 1000;
    expect_refused((struct message_part){&order, sizeof order}, "not this rank's peers");
    assert_true(rank_close(&self, &error));
}

/* Rank 0 of two, whose control worker is this test. */
static struct coordinator coordinator;
static struct control_channel control_channel;
static int far_end;

static struct hello start_coordinator(void)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    open_rank(0);
    self.net_plan.rank_count = 2;
    control_channel = (struct control_channel){.process = {.pid = getpid(), .socket = ends[0]},
                                               .silence_limit_ns = 60 * NS_PER_SECOND};
    far_end = ends[1];
    coordinator = (struct coordinator){.channel = &control_channel, .self = &self};
    struct hello hello = self.hello;
    hello.greeting.rank = 1;
    return hello;
}

static void arrive(uint32_t connection, const void *data, size_t bytes)
{
    struct message_part parts[] = {
        {&(struct control_head){CONTROL_DATA, connection}, sizeof(struct control_head)},
        {data, bytes}};
    assert_true(message_send(far_end, REPLY_DONE, parts, COUNT_OF(parts)));
}

static void end_coordinator(void)
{
    coordinator_dismiss(&coordinator, 0, "");
    rank_close(&self, &error);
    free(control_channel.process.reply.body);
    close(control_channel.process.socket);
    close(far_end);
}

static void another_version_is_named(void **state)
{
    (void)state;
    start_coordinator();
    arrive(0, &(struct greeting){WIRE_HELLO, "9.9.9/1", 1}, sizeof(struct greeting));
    assert_false(coordinator_gather(&coordinator, NS_PER_SECOND, &error));
    assert_int_equal(error.kind, ERROR_INPUT);
    assert_contains(error.message, "rank 1: it runs another version: sdmabench 9.9.9");
    end_coordinator();
}

static void strangers_are_refused_and_the_run_goes_on(void **state)
{
    (void)state;
    struct hello hello = start_coordinator();
    arrive(0, "hello", 5);
    arrive(1, &(struct greeting){WIRE_HELLO, "", 2}, sizeof(struct greeting));
    arrive(2, &self.hello, sizeof self.hello);
    memset(hello.placement.host, '\033', sizeof hello.placement.host);
    arrive(3, &hello, sizeof hello);
    assert_true(coordinator_gather(&coordinator, 10 * NS_PER_SECOND, &error));
    assert_int_equal(coordinator.refused_count, 3);
    assert_int_equal(strspn(coordinator.members[1].hello.placement.host, "?"),
                     sizeof hello.placement.host - 1);

    arrive(3, (uint64_t[]){REPLY_DONE, 0}, 2 * sizeof(uint64_t));
    coordinator_linger(&coordinator);
    assert_false(coordinator_await(&coordinator, 1, 0, &(const void *){0}, &error));
    assert_contains(error.message, "rank 1");
    assert_contains(error.message, "out of turn");
    end_coordinator();
}

static void a_peers_report_is_brought_into_range(void **state)
{
    (void)state;
    struct transfer_report report;
    memset(&report, 0x7f, sizeof report);
    report_clean(&report);
    assert_int_equal(report.error.kind, ERROR_FAULT);
    assert_false(report.culprit.has_engine);
    assert_int_equal(strspn(report.path, "?"), sizeof report.path - 1);
    assert_false(sample_is_sound(&(struct sample){.done_ns = -1}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(orders_outside_the_plan_are_refused),
        cmocka_unit_test(keys_must_fit_the_ranks_own_peers),
        cmocka_unit_test(another_version_is_named),
        cmocka_unit_test(strangers_are_refused_and_the_run_goes_on),
        cmocka_unit_test(a_peers_report_is_brought_into_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
