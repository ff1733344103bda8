/* What test_api_device.c gives its kernel: a list of calls to the device header. */
#ifndef SDMABENCH_TESTS_API_PRODUCERS_H
#define SDMABENCH_TESTS_API_PRODUCERS_H

#include <sdmabench/device.h>

enum call_kind {
    CALL_PUT,
    CALL_SIGNAL,
    CALL_PUT_SIGNAL,
    CALL_WAIT,
    CALL_ADD,
    CALL_PUT_ADD,
    CALL_WAIT_64,
    CALL_AWAIT,
};

struct call {
    uint64_t kind;
    uint64_t to_bytes;
    uint64_t from_bytes;
    uint64_t bytes; /* of a wait: its timeout in ns */
    uint64_t signal_bytes;
    uint64_t value;
    uint32_t status;
};

struct production {
    sdmabench_device_queue queue;
    sdmabench_device_buffer destination;
    sdmabench_device_buffer source;
    sdmabench_device_buffer signals;
    sdmabench_device_words words; /* the signals again */
    uint64_t calls;
    uint64_t call_count;
    uint32_t producer_count;
    uint32_t idle_lane_mask; /* 0 or 63 */
};

#endif
