/* The ucx method with both buffers in one process, as between host and GPU memory. Two host buffers
 * take the same code, and need no UCX with GPU support. */
#include <string.h>

#include "base/clock.h"
#include "method/method.h"
#include "support/support.h"

enum {
    BLOCK_BYTES = 64 << 10,
    BLOCK_COUNT = 3,
    BUFFER_BYTES = BLOCK_COUNT * BLOCK_BYTES
};

static struct error error;

static void submit(struct lane *lane, const struct submission *submission)
{
    assert_true(UCX_METHOD.arm(lane, submission, &error));
    assert_true(UCX_METHOD.post(lane, submission, &error));
    struct spin spin = {.timeout_ns = 10 * NS_PER_SECOND};
    for (enum lane_state state = LANE_WAITING; state != LANE_DONE;) {
        assert_true(UCX_METHOD.poll(lane, &state, &error));
        assert_true(spin_again(&spin));
    }
}

static void copy_by(enum ucx_operation operation, const struct buffer *source,
                    const struct buffer *destination)
{
    const struct block blocks[BLOCK_COUNT] = {
        {0, 0},
        {BUFFER_BYTES - BLOCK_BYTES, BUFFER_BYTES - BLOCK_BYTES},
        {BLOCK_BYTES, BLOCK_BYTES}};
    const struct submission submission = {.source = source,
                                          .destination = destination,
                                          .blocks = blocks,
                                          .block_count = BLOCK_COUNT,
                                          .block_bytes = BLOCK_BYTES};
    struct lane *lane;
    /* Posted receives must not count against the operations in flight. */
    assert_true(UCX_METHOD.open_lane(&(struct lane_spec){.ucx = {operation, 2}}, &lane, &error));
    for (unsigned round = 1; round <= 2; round++) {
        uint8_t *data = (uint8_t *)source->address;
        for (unsigned i = 0; i < BUFFER_BYTES; i++)
            data[i] = (uint8_t)(round + i % 251);
        memset((void *)destination->address, 0, BUFFER_BYTES);
        submit(lane, &submission);
        assert_memory_equal((void *)destination->address, data, BUFFER_BYTES);
        assert_int_equal(data[0], round);
        char path[PATH_TEXT_BYTES];
        UCX_METHOD.describe_path(lane, &submission, path);
        assert_contains(path, format_text("UCX %s: ", OPERATION_NAMES[operation]));
        assert_contains(path, "/memory");
    }
    assert_true(UCX_METHOD.close_lane(lane, &error));
}

static void each_operation_copies_between_two_buffers_of_one_process(void **state)
{
    (void)state;
    static const struct method_config CONFIG = {.timeout_ns = 10 * NS_PER_SECOND,
                                                .net_devices = "lo"};
    struct buffer source = {
        .spec = {.gpu = NO_GPU, .numa_node = -1, .executor = NO_GPU, .bytes = BUFFER_BYTES}};
    struct buffer destination = source;
    assert_true(UCX_METHOD.open(&CONFIG, &(struct method_info){0}, &error));
    assert_true(UCX_METHOD.allocate(&source, &error));
    assert_true(UCX_METHOD.allocate(&destination, &error));
    for (enum ucx_operation operation = 0; operation < OPERATION_COUNT; operation++)
        copy_by(operation, &source, &destination);
    UCX_METHOD.release(&source);
    UCX_METHOD.release(&destination);
    UCX_METHOD.close();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_operation_copies_between_two_buffers_of_one_process)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
