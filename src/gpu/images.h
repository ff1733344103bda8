/* The kernels, compiled for each target and embedded by the build. */
#ifndef SDMABENCH_GPU_IMAGES_H
#define SDMABENCH_GPU_IMAGES_H

#include "gpu/gpu.h"

struct kernel_image {
    const char *target; /* "gfx942" or "ptx"; NULL ends the table */
    const unsigned char *code;
    size_t code_bytes;
};

extern const struct kernel_image KERNEL_IMAGES[];
extern const struct kernel_image SUBMIT_IMAGES[];

/* Loads the GPU's image, and finds the named kernels in it. */
bool gpu_load_image(struct gpu *gpu, const struct kernel_image *images, const char *const *names,
                    size_t count, void **kernels, void **loaded, struct error *error);

#endif
