/* The CUDA driver's side of the table. The signatures and numbers are those of its public API. */
#include "base/text.h"
#include "gpu/table.h"

enum {
    HOST_PORTABLE_AND_MAPPED = 3,
    MANAGED_FOR_EVERY_STREAM = 1,
    MEMORY_TYPE_UNIFIED = 4,
    SOURCE_READ_IN_STREAM_ORDER = 1
};
enum {
    ATTRIBUTE_MULTIPROCESSORS = 16,
    ATTRIBUTE_L2_BYTES = 38,
    ATTRIBUTE_CAPABILITY_MAJOR = 75,
    ATTRIBUTE_CAPABILITY_MINOR = 76,
};

struct copy_2d_end {
    size_t x_bytes;
    size_t y;
    int memory_type;
    void *host;
    uint64_t address;
    void *array;
    size_t pitch_bytes;
};

struct copy_2d {
    struct copy_2d_end source;
    struct copy_2d_end destination;
    size_t row_bytes;
    size_t row_count;
};

struct batch_attributes {
    int source_access_order;
    int location_hints[4];
    unsigned flags;
};

static struct {
    int (*initialise)(unsigned flags);
    int (*version)(int *version);
    int (*error_name)(int status, const char **name);
    int (*device_name)(char *text, int text_bytes, int device);
    int (*attribute)(int *value, int attribute, int device);
    int (*total_memory)(size_t *bytes, int device);
    int (*retain_context)(void **context, int device);
    int (*set_context)(void *context);
    int (*enable_peer)(void *context, unsigned flags);
    int (*allocate)(uint64_t *address, size_t bytes);
    int (*allocate_managed)(uint64_t *address, size_t bytes, unsigned flags);
    int (*copy_2d)(const struct copy_2d *copy, void *stream);
    int (*batch_12_8)(uint64_t *destinations, uint64_t *sources, size_t *sizes, size_t count,
                      struct batch_attributes *attributes, size_t *attribute_starts,
                      size_t attribute_count, size_t *failed_index, void *stream);
} cuda;

static const char *error_name(int status)
{
    const char *name = NULL;
    return cuda.error_name(status, &name) == 0 ? name : "an unknown error";
}

static int select_device(struct gpu *gpu)
{
    int status = gpu->context ? 0 : cuda.retain_context(&gpu->context, gpu->ordinal);
    return status ? status : cuda.set_context(gpu->context);
}

static int enable_peer(const struct gpu *peer)
{
    return cuda.enable_peer(peer->context, 0);
}

static int allocate_device(uint64_t *address, size_t bytes, enum memory_kind memory)
{
    if (memory == MEMORY_MANAGED && cuda.allocate_managed)
        return cuda.allocate_managed(address, bytes, MANAGED_FOR_EVERY_STREAM);
    return memory == MEMORY_COARSE ? cuda.allocate(address, bytes) : GPU_NOT_SUPPORTED;
}

static int copy_rows(uint64_t destination, uint64_t source, size_t row_bytes, size_t row_count,
                     size_t pitch_bytes, void *stream)
{
    struct copy_2d_end end = {.memory_type = MEMORY_TYPE_UNIFIED, .pitch_bytes = pitch_bytes};
    struct copy_2d copy = {end, end, row_bytes, row_count};
    copy.source.address = source;
    copy.destination.address = destination;
    return cuda.copy_2d(&copy, stream);
}

static int copy_batch(uint64_t *destinations, uint64_t *sources, size_t *sizes, size_t count,
                      void *stream)
{
    struct batch_attributes attributes = {.source_access_order = SOURCE_READ_IN_STREAM_ORDER};
    size_t start = 0;
    size_t failed_index;
    return cuda.batch_12_8(destinations, sources, sizes, count, &attributes, &start, 1,
                           &failed_index, stream);
}

static int attribute_of(int device, int attribute)
{
    int value = 0;
    return cuda.attribute(&value, attribute, device) == 0 ? value : 0;
}

static int describe(int device, struct node *node)
{
    node->compute_units = (uint32_t)attribute_of(device, ATTRIBUTE_MULTIPROCESSORS);
    node->last_level_cache_bytes = (uint64_t)attribute_of(device, ATTRIBUTE_L2_BYTES);
    TEXT_FORMAT(node->gfx, "sm_%d%d", attribute_of(device, ATTRIBUTE_CAPABILITY_MAJOR),
                attribute_of(device, ATTRIBUTE_CAPABILITY_MINOR));
    int status = cuda.total_memory(&node->memory_bytes, device);
    return status ? status : cuda.device_name(node->product, sizeof node->product, device);
}

bool cuda_load(struct gpu_table *table, struct error *error)
{
    *table = (struct gpu_table){.name = "CUDA",
                                .host_flags = HOST_PORTABLE_AND_MAPPED,
                                .error_name = error_name,
                                .select = select_device,
                                .enable_peer = enable_peer,
                                .allocate_device = allocate_device,
                                .copy_rows = copy_rows,
                                .describe = describe};
    const struct symbol symbols[] = {
        {"cuInit", &cuda.initialise, false},
        {"cuDriverGetVersion", &cuda.version, false},
        {"cuGetErrorName", &cuda.error_name, false},
        {"cuDeviceGetName", &cuda.device_name, false},
        {"cuDeviceGetAttribute", &cuda.attribute, false},
        {"cuDeviceTotalMem_v2", &cuda.total_memory, false},
        {"cuDevicePrimaryCtxRetain", &cuda.retain_context, false},
        {"cuCtxSetCurrent", &cuda.set_context, false},
        {"cuCtxEnablePeerAccess", &cuda.enable_peer, false},
        {"cuMemAlloc_v2", &cuda.allocate, false},
        {"cuMemAllocManaged", &cuda.allocate_managed, true},
        {"cuMemcpy2DAsync_v2", &cuda.copy_2d, false},
        {"cuMemcpyBatchAsync", &cuda.batch_12_8, true},
        {"cuStreamWaitValue32_v2", &table->wait_for_count, true},
        {"cuMemcpyAsync", &table->copy, false},
        {"cuDeviceGetCount", &table->device_count, false},
        {"cuDeviceGetPCIBusId", &table->pci_address, false},
        {"cuDeviceCanAccessPeer", &table->can_access_peer, false},
        {"cuMemHostAlloc", &table->allocate_host, false},
        {"cuMemFreeHost", &table->free_host, false},
        {"cuMemFree_v2", &table->free_device, false},
        {"cuStreamCreate", &table->stream_create, false},
        {"cuStreamDestroy_v2", &table->stream_destroy, false},
        {"cuStreamQuery", &table->stream_query, false},
        {"cuEventCreate", &table->event_create, false},
        {"cuEventDestroy_v2", &table->event_destroy, false},
        {"cuEventRecord", &table->event_record, false},
        {"cuEventQuery", &table->event_query, false},
        {"cuEventElapsedTime", &table->event_elapsed_ms, false},
        {"cuModuleLoadData", &table->module_load, false},
        {"cuModuleGetFunction", &table->module_function, false},
        {"cuLaunchKernel", &table->launch, false},
        {0},
    };
    if (!library_load((const char *const[]){"libcuda.so.1", NULL}, symbols, error))
        return FAIL_WITHIN(error, "can't load NVIDIA's driver");
    table->copy_batch = cuda.batch_12_8 ? copy_batch : NULL;
    int version = 0;
    if (cuda.version(&version) == 0)
        TEXT_FORMAT(table->version, "%d.%d", version / 1000, version % 1000 / 10);
    int status = cuda.initialise(0);
    if (status != 0)
        return FAIL(error, ERROR_UNAVAILABLE, "CUDA %s finds no GPU (%s)", table->version,
                    error_name(status));
    return true;
}
