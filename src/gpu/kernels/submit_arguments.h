/* What the host passes to the kernels that submit SDMA copies. Freestanding. */
#ifndef SDMABENCH_GPU_KERNELS_SUBMIT_ARGUMENTS_H
#define SDMABENCH_GPU_KERNELS_SUBMIT_ARGUMENTS_H

#include <sdmabench/device.h>

#include "gpu/kernels/arguments.h"

/* In host memory, zeroed before each launch. The ticks are those of the SDMA timestamps. */
struct submit_outcome {
    uint64_t start_ticks;
    uint64_t end_ticks;
    uint32_t status;    /* an sdmabench_device_status */
    uint32_t was_alone; /* in a ping-pong: it gave up on the other side before it put anything */
    uint32_t is_done;   /* stops the host's clock; the ticks are there once the kernel has ended */
};

struct submit_arguments {
    sdmabench_device_queue queue;
    sdmabench_device_buffer destination;
    sdmabench_device_buffer source;
    sdmabench_device_buffer signal;      /* one word, which this kernel waits on */
    sdmabench_device_buffer peer_signal; /* the partner's, in a ping-pong */
    uint64_t destination_offset_bytes;   /* of the first block, where there is no list */
    uint64_t source_offset_bytes;
    uint64_t pitch_bytes;
    uint64_t list; /* the address of an array of struct block, or 0 */
    uint64_t block_count;
    uint64_t block_bytes;
    uint64_t outcome;
    uint32_t value; /* it and the next are above all that the signals have held */
    uint32_t is_server;
};

#endif
