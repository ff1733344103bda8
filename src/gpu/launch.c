#include "gpu/launch.h"

#include <string.h>
#include <sys/mman.h>

#include "base/numbers.h"
#include "gpu/kernels/arguments.h"
#include "gpu/table.h"

/* The copy kernels are in the order: contiguous or blocks, then cached or streaming, then unroll.
 */
static const char *const KERNEL_NAMES[] = {
    "copy_1_cached",
    "copy_2_cached",
    "copy_4_cached",
    "copy_8_cached",
    "copy_1_streaming",
    "copy_2_streaming",
    "copy_4_streaming",
    "copy_8_streaming",
    "blocks_1_cached",
    "blocks_2_cached",
    "blocks_4_cached",
    "blocks_8_cached",
    "blocks_1_streaming",
    "blocks_2_streaming",
    "blocks_4_streaming",
    "blocks_8_streaming",
    "fill_content",
    "check_content",
    "compute_load",
    "memory_load",
    "spread",
    "gate",
};
enum {
    FIRST_STREAMING = 4,
    FIRST_BLOCKS = 8,
    FILL = 16,
    CHECK,
    COMPUTE_LOAD,
    MEMORY_LOAD,
    SPREAD,
    GATE
};
_Static_assert(COUNT_OF(KERNEL_NAMES) <= GPU_KERNEL_LIMIT, "raise GPU_KERNEL_LIMIT");

/* HIP counts a grid's threads in 32 bits, and CUDA its second dimension in 16. */
enum {
    MAX_GROUPS_X = UINT32_MAX / KERNEL_GROUP_THREADS,
    MAX_GROUPS_Y = 65535
};
enum {
    SWEEP_GROUPS_PER_COMPUTE_UNIT = 8
};

bool gpu_load_image(struct gpu *gpu, const struct kernel_image *images, const char *const *names,
                    size_t count, void **kernels, struct error *error)
{
    if (kernels[count - 1])
        return true;
    const char *target = gpu->vendor == VENDOR_NVIDIA ? "ptx" : gpu->model.gfx;
    const struct kernel_image *image = images;
    while (image->target && strcmp(image->target, target) != 0)
        image++;
    if (!image->target)
        return FAIL(error, ERROR_UNAVAILABLE, "this build has no kernels for %s", target);

    /*
     * Given an image inside a mapped file, HIP reopens the file by its name in /proc/self/maps, and
     * cuts that name at the first space (clr's Os::FindFileNameFromAddress). The copy stays, since
     * the module is never unloaded and HIP may read it later.
     */
    void *code =
        mmap(NULL, image->code_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code == MAP_FAILED)
        return FAIL_NO_MEMORY(error);
    memcpy(code, image->code, image->code_bytes);
    void *module = NULL;
    gpu_let_streams_go();
    if (!gpu_select(gpu, error) ||
        !gpu_check(gpu_calls.module_load(&module, code), "load the kernels", error)) {
        error->kind = ERROR_UNAVAILABLE;
        return false;
    }
    for (size_t i = 0; i < count; i++)
        if (!gpu_check(gpu_calls.module_function(&kernels[i], module, names[i]), "find a kernel",
                       error))
            return false;

    return true;
}

bool gpu_load_kernels(struct gpu *gpu, struct error *error)
{
    return gpu_load_image(gpu, KERNEL_IMAGES, KERNEL_NAMES, COUNT_OF(KERNEL_NAMES), gpu->kernels,
                          error);
}

bool gpu_launch(struct gpu_stream *stream, void *kernel, uint32_t groups_x, uint32_t groups_y,
                void **arguments, struct error *error)
{
    return gpu_select(stream->gpu, error) &&
           gpu_check(gpu_calls.launch(kernel, groups_x, groups_y, 1, KERNEL_GROUP_THREADS, 1, 1, 0,
                                      stream->handle, arguments, NULL),
                     "launch a kernel", error);
}

static bool launch(struct gpu_stream *stream, size_t kernel, uint32_t groups_x, uint32_t groups_y,
                   void **arguments, struct error *error)
{
    return gpu_load_kernels(stream->gpu, error) &&
           gpu_launch(stream, stream->gpu->kernels[kernel], groups_x, groups_y, arguments, error);
}

static void copy_grid(const struct kernel_copy *copy, uint32_t *groups_x, uint32_t *groups_y)
{
    uint64_t tile_bytes = (uint64_t)copy->unroll * KERNEL_GROUP_THREADS * KERNEL_ELEMENT_BYTES;
    uint64_t limit = min_u64(copy->max_group_count, MAX_GROUPS_X);
    *groups_x = (uint32_t)max_u64(1, min_u64(divide_up(copy->block_bytes, tile_bytes), limit));
    *groups_y = (uint32_t)min_u64(min_u64(copy->block_count, MAX_GROUPS_Y), limit / *groups_x);
}

uint64_t gpu_copy_group_count(const struct kernel_copy *copy)
{
    uint32_t groups_x;
    uint32_t groups_y;
    copy_grid(copy, &groups_x, &groups_y);
    return (uint64_t)groups_x * groups_y;
}

bool gpu_launch_copy(struct gpu_stream *stream, const struct kernel_copy *copy, struct error *error)
{
    if (!is_power_of_two(copy->unroll) || copy->unroll > 8)
        return FAIL(error, ERROR_INPUT, "the kernel's unroll must be 1, 2, 4 or 8");
    struct kernel_copy values = *copy;
    uint32_t groups_x;
    uint32_t groups_y;
    copy_grid(copy, &groups_x, &groups_y);
    bool is_contiguous = copy->block_count == 1 && !copy->list;
    size_t kernel = (size_t)__builtin_ctz(copy->unroll) +
                    (copy->is_streaming ? FIRST_STREAMING : 0) + (is_contiguous ? 0 : FIRST_BLOCKS);
    if (copy->signals.words && (uint64_t)groups_x * groups_y > MOST_SIGNALLING_GROUPS)
        return FAIL(error, ERROR_INPUT, "a kernel that signals can have at most %d workgroups",
                    MOST_SIGNALLING_GROUPS);
    /* The contiguous kernels take those up to groups_x. */
    void *arguments[] = {&values.destination,
                         &values.source,
                         &values.block_bytes,
                         (void *)&values.signals.words,
                         &values.signals.number,
                         &values.signals.waits,
                         &groups_x,
                         &groups_y,
                         &values.list,
                         &values.block_count,
                         &values.pitch_bytes};
    return launch(stream, kernel, groups_x, groups_y, arguments, error);
}

bool gpu_launch_gate(struct gpu_stream *stream, struct kernel_signals signals, struct error *error)
{
    return launch(stream, GATE, 1, 1, (void *[]){(void *)&signals.words, &signals.number}, error);
}

bool gpu_launch_spread(struct gpu_stream *stream, struct spread_arguments work, struct error *error)
{
    return launch(stream, SPREAD, work.group_count, 1, (void *[]){&work}, error);
}

static bool launch_over_content(struct gpu_stream *stream, size_t kernel, uint64_t address,
                                uint64_t bytes, struct content content, uint64_t verdict_address,
                                struct error *error)
{
    uint64_t count = bytes / KERNEL_ELEMENT_BYTES;
    uint64_t first_counter = content.seed + content.position / sizeof(uint64_t) * TEST_DATA_STEP;
    uint32_t is_poison = content.is_poison;
    uint64_t filling_groups =
        (uint64_t)stream->gpu->model.compute_units * SWEEP_GROUPS_PER_COMPUTE_UNIT;
    uint32_t groups =
        (uint32_t)max_u64(1, min_u64(divide_up(count, KERNEL_GROUP_THREADS), filling_groups));
    void *arguments[] = {&address, &count, &first_counter, &is_poison, &groups, &verdict_address};
    return launch(stream, kernel, groups, 1, arguments, error);
}

bool gpu_launch_fill(struct gpu_stream *stream, uint64_t address, uint64_t bytes,
                     struct content content, struct error *error)
{
    return launch_over_content(stream, FILL, address, bytes, content, 0, error);
}

bool gpu_launch_check(struct gpu_stream *stream, uint64_t address, uint64_t bytes,
                      struct content content, uint64_t verdict_address, struct error *error)
{
    return launch_over_content(stream, CHECK, address, bytes, content, verdict_address, error);
}

bool gpu_launch_compute_load(struct gpu_stream *stream, uint64_t scratch, uint32_t group_count,
                             uint32_t step_count, struct error *error)
{
    void *arguments[] = {&scratch, &step_count};
    return launch(stream, COMPUTE_LOAD, group_count, 1, arguments, error);
}

bool gpu_launch_memory_load(struct gpu_stream *stream, uint64_t scratch, uint64_t scratch_bytes,
                            uint32_t group_count, struct error *error)
{
    uint64_t count = scratch_bytes / KERNEL_ELEMENT_BYTES;
    void *arguments[] = {&scratch, &count, &group_count};
    return launch(stream, MEMORY_LOAD, group_count, 1, arguments, error);
}
