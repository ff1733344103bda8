/* Launching our kernels. Each call only queues work on the stream. */
#ifndef SDMABENCH_GPU_LAUNCH_H
#define SDMABENCH_GPU_LAUNCH_H

#include "base/data_pattern.h"
#include "gpu/gpu.h"
#include "gpu/kernels/arguments.h"

/* The launches do this themselves; calling it first keeps it out of a timed span. */
bool gpu_load_kernels(struct gpu *gpu, struct error *error);

struct kernel_signals {
    struct signal_words *words; /* NULL is none */
    uint32_t number;            /* another for each launch */
    uint32_t waits;
};

struct kernel_copy {
    uint64_t destination;
    uint64_t source;
    uint64_t block_bytes;
    uint64_t block_count;
    uint64_t list;        /* the address of an array of struct block, or 0 */
    uint64_t pitch_bytes; /* between the blocks, where there is no list */

    uint32_t max_group_count;
    uint32_t unroll; /* 1, 2, 4 or 8 */
    bool is_streaming;
    struct kernel_signals signals; /* for at most MOST_SIGNALLING_GROUPS */
};

/* How many workgroups the copy would be launched with. */
uint64_t gpu_copy_group_count(const struct kernel_copy *copy);

bool gpu_launch_copy(struct gpu_stream *stream, const struct kernel_copy *copy,
                     struct error *error);

/* Holds back the stream until `go` is set, or a deadline passes. */
bool gpu_launch_gate(struct gpu_stream *stream, struct kernel_signals signals, struct error *error);

bool gpu_launch_spread(struct gpu_stream *stream, struct spread_arguments work,
                       struct error *error);

/* The address, the size and the content's position are multiples of KERNEL_ELEMENT_BYTES. */
bool gpu_launch_fill(struct gpu_stream *stream, uint64_t address, uint64_t bytes,
                     struct content content, struct error *error);

/* If something is wrong, stores at `verdict_address` one more than a wrong element's index. */
bool gpu_launch_check(struct gpu_stream *stream, uint64_t address, uint64_t bytes,
                      struct content content, uint64_t verdict_address, struct error *error);

/* Stand-ins for an application's kernels. `scratch` is GPU memory that they may overwrite. */
bool gpu_launch_compute_load(struct gpu_stream *stream, uint64_t scratch, uint32_t group_count,
                             uint32_t step_count, struct error *error);
bool gpu_launch_memory_load(struct gpu_stream *stream, uint64_t scratch, uint64_t scratch_bytes,
                            uint32_t group_count, struct error *error);

/* The kernels, compiled for each target and embedded by the build. */
struct kernel_image {
    const char *target; /* "gfx942" or "ptx"; NULL ends the table */
    const unsigned char *code;
    size_t code_bytes;
};

extern const struct kernel_image KERNEL_IMAGES[];
extern const struct kernel_image SUBMIT_IMAGES[];

/* Loads the GPU's image and finds the named kernels in it, unless `kernels` has them already. */
bool gpu_load_image(struct gpu *gpu, const struct kernel_image *images, const char *const *names,
                    size_t count, void **kernels, struct error *error);

/* Queues a kernel that gpu_load_image() found. */
bool gpu_launch(struct gpu_stream *stream, void *kernel, uint32_t groups_x, uint32_t groups_y,
                void **arguments, struct error *error);

#endif
