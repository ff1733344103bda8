/*
 * UCP between two worker processes, since rocm_ipc refuses a peer in its own; or from one to
 * itself, where it holds both buffers. This file has the context and the buffers.
 */
#include "method/ucx.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/placement.h"
#include "base/text.h"

struct ucx_state ucx;
static struct error no_gpu_memory;

/* UCX_TLS is to blame only if the library has the memory type without it. */
static bool has_memory_type_without_tls(ucs_memory_type_t type)
{
    ucp_context_h context;
    if (!getenv("UCX_TLS") || !ucx_start(UCP_FEATURE_RMA, (const char *const[]){"TLS", "all", NULL},
                                         &context, &(struct error){0}))
        return false;
    ucp_context_attr_t attributes = {.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES};
    bool has_type =
        ucp_context_query(context, &attributes) == UCS_OK && (attributes.memory_types >> type & 1);
    ucp_cleanup(context);
    return has_type;
}

/* A UCX without the GPU's memory type would take a GPU pointer for host memory, and crash. */
static bool open_gpu_memory(struct method_info *info, struct error *error)
{
    const struct method_config *config = ucx.config;
    ucp_context_attr_t attributes = {.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES};
    if (config->gpu_count == 0)
        return FAIL(error, ERROR_UNAVAILABLE, "there is no GPU");
    if (!ucx_check(ucp_context_query(ucx.context, &attributes), ERROR_UNAVAILABLE,
                   "list its memory types", error))
        return false;
    const char *platform = config->vendor == VENDOR_AMD ? "ROCm" : "CUDA";
    if (!(attributes.memory_types >> ucx_memory_type(0) & 1))
        return has_memory_type_without_tls(ucx_memory_type(0))
                   ? FAIL(error, ERROR_UNAVAILABLE,
                          "UCX can't handle %s memory: " UCX_TLS_DROPS_GPU, platform)
                   : FAIL(error, ERROR_UNAVAILABLE,
                          "UCX %s can't handle %s memory: it was built without %s, or that module "
                          "does not load",
                          info->version, platform, platform);
    struct gpu *gpu; /* UCX looks for a current GPU as it creates its worker */
    return RUNTIME_METHOD.open(config, &(struct method_info){0}, error) &&
           gpu_find(&config->gpus[config->home_gpu], &gpu, error);
}

/* By default UCX spreads a put or get over one NIC, and a send over two. */
static bool start_context(const struct method_config *config, struct error *error)
{
    char rails[16] = "";
    if (config->rail_count > 1)
        TEXT_FORMAT(rails, "%u", config->rail_count);
    bool has_rma_rails = getenv("UCX_MAX_RMA_RAILS") || getenv("UCX_MAX_RMA_LANES");
    bool has_send_rails = getenv("UCX_MAX_RNDV_RAILS") || getenv("UCX_MAX_RNDV_LANES");
    const char *const settings[] = {"NET_DEVICES",
                                    config->net_devices,
                                    "MAX_RMA_RAILS",
                                    has_rma_rails ? "" : rails,
                                    "MAX_RNDV_RAILS",
                                    has_send_rails ? "" : rails,
                                    NULL};
    return ucx_start(UCP_FEATURE_RMA | UCP_FEATURE_TAG, settings, &ucx.context, error);
}

static bool open_ucx(const struct method_config *config, struct method_info *info,
                     struct error *error)
{
    ucx.config = config;
    TEXT_FORMAT(info->component, "ucx");
    TEXT_FORMAT(info->version, "%s", ucp_get_version_string());
    if (config->vendor == VENDOR_AMD && config->gpu_count > 0)
        gpu_preload_hip();
    if (!start_context(config, error))
        return false;
    if (open_gpu_memory(info, &no_gpu_memory))
        no_gpu_memory = (struct error){0};
    info->no_gpu_memory = no_gpu_memory;
    if (ucx_create_worker(ucx.context, &ucx.worker, error))
        return true;
    ucp_cleanup(ucx.context);
    return false;
}

static void close_ucx(void)
{
    ucp_worker_destroy(ucx.worker);
    ucp_cleanup(ucx.context);
    ucx_forget_peers();
}

static void release(struct buffer *buffer)
{
    struct memory *memory = buffer->state;
    if (memory->handle)
        ucp_mem_unmap(ucx.context, memory->handle);
    if (memory->runtime_buffer.address)
        RUNTIME_METHOD.release(&memory->runtime_buffer);
    free(memory);
}

/*
 * UCX allocates host memory, as in ucx_perftest, so that a local peer can map it directly. Where
 * this process holds both ends HIP does, because rocm_copy would lock each block of other memory
 * during its first copy, and unlock it by address when the worker ends, whatever lies there by
 * then (rocm_copy_cache.c).
 */
static bool is_allocated_by_ucx(const struct buffer_spec *spec)
{
    bool is_for_rocm_copy =
        spec->executor != NO_GPU && ucx.config->vendor == VENDOR_AMD && !ucx.config->is_rank;
    return spec->gpu == NO_GPU && !is_for_rocm_copy;
}

static bool allocate_from_runtime(struct buffer_spec spec, struct buffer *buffer,
                                  struct error *error)
{
    if (no_gpu_memory.kind != ERROR_NONE) {
        *error = no_gpu_memory;
        return false;
    }
    buffer->spec = spec;
    if (spec.gpu != NO_GPU)
        buffer->spec.executor = spec.gpu; /* peer access is UCX's to arrange */
    return RUNTIME_METHOD.allocate(buffer, error);
}

static bool allocate_and_register(struct buffer *buffer, struct memory *memory, struct error *error)
{
    bool by_ucx = is_allocated_by_ucx(&buffer->spec);
    if (!by_ucx && !allocate_from_runtime(buffer->spec, &memory->runtime_buffer, error))
        return false;
    ucp_mem_map_params_t parameters = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                      UCP_MEM_MAP_PARAM_FIELD_FLAGS | UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE,
        .address = (void *)memory->runtime_buffer.address,
        .length = buffer->spec.bytes,
        .flags = by_ucx ? UCP_MEM_MAP_ALLOCATE : 0,
        .memory_type = ucx_memory_type(buffer->spec.gpu)};
    ucp_mem_attr_t attributes = {.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS};
    placement_prefer(buffer->spec.numa_node);
    bool mapped = ucx_check(ucp_mem_map(ucx.context, &parameters, &memory->handle),
                            ERROR_UNAVAILABLE, "register a buffer", error) &&
                  ucx_check(ucp_mem_query(memory->handle, &attributes), ERROR_FAULT,
                            "describe a buffer", error);
    if (mapped && by_ucx)
        memset(attributes.address, 0, buffer->spec.bytes); /* pages are placed when first touched */
    placement_restore();
    buffer->address = by_ucx ? (uint64_t)attributes.address : memory->runtime_buffer.address;
    return mapped;
}

static bool allocate(struct buffer *buffer, struct error *error)
{
    struct memory *memory = calloc(1, sizeof *memory);
    if (!memory)
        return FAIL_NO_MEMORY(error);
    buffer->state = memory;
    if (allocate_and_register(buffer, memory, error))
        return true;
    release(buffer);
    return false;
}

static void explain_hang(struct lane *lane, struct error *error)
{
    (void)lane;
    error_set(error, ERROR_HANG, "UCX did not finish within %g s",
              seconds_from_ns(ucx.config->timeout_ns));
    ucx_add_last_error(error);
}

const struct method UCX_METHOD = {
    .open = open_ucx,
    .close = close_ucx,
    .allocate = allocate,
    .release = release,
    .open_lane = ucx_open_lane,
    .close_lane = ucx_close_lane,
    .arm = ucx_arm,

    .post = ucx_post,
    .poll = ucx_poll,
    .explain_hang = explain_hang,

    .describe_path = ucx_describe_path,
    .staging = {&RUNTIME_METHOD, &KERNEL_METHOD},
    .peer = &UCX_PEER_CALLS,
};
