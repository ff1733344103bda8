#include "gpu/submit.h"

#include "gpu/images.h"
#include "gpu/table.h"

static void *kernels[GPU_LIMIT][SUBMIT_KERNEL_COUNT];

bool gpu_load_submit_kernels(struct gpu *gpu, struct error *error)
{
    static const char *const NAMES[SUBMIT_KERNEL_COUNT] = {"submit_one", "submit_blocks",
                                                           "ping_pong"};
    void *module;
    return kernels[gpu->ordinal][SUBMIT_KERNEL_COUNT - 1] ||
           gpu_load_image(gpu, SUBMIT_IMAGES, NAMES, SUBMIT_KERNEL_COUNT, kernels[gpu->ordinal],
                          &module, error);
}

bool gpu_launch_submit(struct gpu_stream *stream, enum submit_kernel kernel,
                       struct submit_arguments *arguments, struct error *error)
{
    return gpu_select(stream->gpu, error) &&
           gpu_check(gpu_calls.launch(kernels[stream->gpu->ordinal][kernel], 1, 1, 1,
                                      KERNEL_GROUP_THREADS, 1, 1, 0, stream->handle,
                                      (void *[]){arguments}, NULL),
                     "launch a kernel", error);
}
