/* The kernels, compiled for each target and embedded by the build. */
#ifndef SDMABENCH_GPU_IMAGES_H
#define SDMABENCH_GPU_IMAGES_H

struct kernel_image {
    const char *target; /* "gfx942" or "ptx"; NULL ends the table */
    const unsigned char *code;
};

extern const struct kernel_image KERNEL_IMAGES[];

#endif
