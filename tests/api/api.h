/* What the tests of the public API share. They run under kfdsim, on the shared library. */
#ifndef SDMABENCH_TESTS_API_H
#define SDMABENCH_TESTS_API_H

#include <sdmabench/device.h>
#include <sdmabench/sdmabench.h>

#include "support/support.h"

#define assert_ok(call) \
    do { \
        if ((call) != SDMABENCH_OK) \
            fail_msg("%s: %s", #call, sdmabench_error_message()); \
    } while (0)

#define assert_refused(call, status, part) \
    do { \
        assert_int_equal(call, status); \
        assert_contains(sdmabench_error_message(), part); \
    } while (0)

/* This machine's, for the whole of a test program. */
extern sdmabench_topology *topology;

int load_topology(void **state);
int free_topology(void **state);

sdmabench_route *choose(int source, int destination, unsigned flags);

/* With the smallest ring, and small chunks. */
sdmabench_queue *open_small_queue(int source, int destination, unsigned flags, int64_t timeout_ns);

sdmabench_buffer *allocate(int place, uint64_t bytes, unsigned flags);

#define PATIENT_NS INT64_C(60000000000)

enum {
    SMALL_RING_BYTES = 4096,
    SMALL_CHUNK_BYTES = 1024
};

#endif
