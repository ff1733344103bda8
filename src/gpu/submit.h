/* Launching the kernels that submit SDMA copies. */
#ifndef SDMABENCH_GPU_SUBMIT_H
#define SDMABENCH_GPU_SUBMIT_H

#include "gpu/gpu.h"
#include "gpu/kernels/submit_arguments.h"

enum submit_kernel {
    SUBMIT_ONE,
    SUBMIT_BLOCKS,
    SUBMIT_PING_PONG,
    SUBMIT_KERNEL_COUNT,
};

bool gpu_load_submit_kernels(struct gpu *gpu, struct error *error);

/* Once they are loaded. Only queues the kernel on the stream. */
bool gpu_launch_submit(struct gpu_stream *stream, enum submit_kernel kernel,
                       struct submit_arguments *arguments, struct error *error);

#endif
