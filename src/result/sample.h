/* What a worker reports of one copy. */
#ifndef SDMABENCH_RESULT_SAMPLE_H
#define SDMABENCH_RESULT_SAMPLE_H

#include <stdbool.h>
#include <stdint.h>

enum step {
    STEP_ALLOCATE,
    STEP_FILL,
    STEP_QUEUE,
    STEP_COPY,
    STEP_READ_BACK,
    STEP_KERNEL_READ,
};

/* Where something went wrong. */
struct culprit {
    enum step step;
    int gpu;
    bool has_engine;
    uint32_t engine;
    uint64_t hung_engines; /* a mask, since the stripes of one copy can hang together */
    uint64_t offset_bytes; /* of the first wrong byte in its block */
    uint8_t wrong_bits;
};

/* Whether the step only prepares or checks the copy, and crosses the host link whatever its route.
 */
static inline bool step_is_preparation(enum step step)
{
    return step == STEP_FILL || step == STEP_QUEUE || step == STEP_READ_BACK;
}

enum device_clock {
    DEVICE_CLOCK_PLAUSIBLE,
    DEVICE_CLOCK_ABSENT,   /* it did not advance, or its rate is unknown */
    DEVICE_CLOCK_TOO_FAST, /* by it, the work took longer than the host waited */
};

/* One transfer's part in one submission. Host times count from `start_ns`, its worker's start. */
struct sample {
    uint64_t start_ns;
    double built_ns;
    double posted_ns;
    double seen_started_ns; /* 0 unless watched */
    double done_ns;
    double device_start_ns; /* from a moment common to the transfers of one executor */
    double device_end_ns;
    double load_ns; /* by the device's clock */
    enum device_clock device_clock;
    uint32_t round; /* from 0; the parent sets it */
    uint64_t source_address;
    uint64_t destination_address;
    /* Of the same copy made again without timestamps; all 0 if it was not. */
    struct host_times {
        uint64_t start_ns;
        double built_ns;
        double posted_ns;
        double done_ns;
    } bare;
};

/* The sample with the host times that its method is ranked by. */
static inline struct sample sample_as_ranked(struct sample sample)
{
    if (sample.bare.done_ns > 0) {
        sample.start_ns = sample.bare.start_ns;
        sample.built_ns = sample.bare.built_ns;
        sample.posted_ns = sample.bare.posted_ns;
        sample.done_ns = sample.bare.done_ns;
        sample.bare.done_ns = 0;
    }
    return sample;
}

#endif
