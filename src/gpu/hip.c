/* HIP's side of the table. The signatures and numbers are those of its public API. */
#include <limits.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"
#include "gpu/table.h"

enum {
    COPY_KIND_FROM_ADDRESSES = 4,
    COPY_KIND_NO_COMPUTE_UNITS = 1024,
    MANAGED_FOR_EVERY_STREAM = 1,
    DEVICE_FINE_GRAINED = 1,
    DEVICE_UNCACHED = 3
};
#define HOST_FOLLOW_NUMA_POLICY 0x20000000U
#define HOST_COHERENT 0x40000000U
#define HOST_NONCOHERENT 0x80000000U
#define HOST_UNCACHED 0x10000000U /* from HIP 7; earlier ones ignore it */

static struct {
    int (*initialise)(unsigned flags);
    int (*version)(int *version);
    int (*set_device)(int device);
    int (*enable_peer)(int peer, unsigned flags);
    int (*allocate)(uint64_t *address, size_t bytes);
    int (*allocate_with_flags)(uint64_t *address, size_t bytes, unsigned flags);
    int (*allocate_managed)(uint64_t *address, size_t bytes, unsigned flags);
    int (*copy)(uint64_t destination, uint64_t source, size_t bytes, int kind, void *stream);
    int (*copy_2d)(uint64_t destination, size_t destination_pitch, uint64_t source,
                   size_t source_pitch, size_t width, size_t height, int kind, void *stream);
    int (*copy_batch)(uint64_t *destinations, uint64_t *sources, size_t *sizes, size_t count,
                      void *attributes, size_t *attribute_starts, size_t attribute_count,
                      size_t *failed_index, void *stream);
} hip;

static int select_device(struct gpu *gpu)
{
    return hip.set_device(gpu->ordinal);
}

static int enable_peer(const struct gpu *peer)
{
    return hip.enable_peer(peer->ordinal, 0);
}

static int allocate_device(uint64_t *address, size_t bytes, enum memory_kind memory)
{
    if (memory == MEMORY_COARSE)
        return hip.allocate(address, bytes);
    if (memory == MEMORY_MANAGED)
        return hip.allocate_managed ? hip.allocate_managed(address, bytes, MANAGED_FOR_EVERY_STREAM)
                                    : GPU_NOT_SUPPORTED;
    return hip.allocate_with_flags(address, bytes,
                                   memory == MEMORY_FINE ? DEVICE_FINE_GRAINED : DEVICE_UNCACHED);
}

static int copy(uint64_t destination, uint64_t source, size_t bytes, void *stream)
{
    return hip.copy(destination, source, bytes, COPY_KIND_FROM_ADDRESSES, stream);
}

static int copy_by_engine(uint64_t destination, uint64_t source, size_t bytes, void *stream)
{
    return hip.copy(destination, source, bytes, COPY_KIND_NO_COMPUTE_UNITS, stream);
}

static int copy_rows(uint64_t destination, uint64_t source, size_t row_bytes, size_t row_count,
                     size_t pitch_bytes, void *stream)
{
    return hip.copy_2d(destination, pitch_bytes, source, pitch_bytes, row_bytes, row_count,
                       COPY_KIND_FROM_ADDRESSES, stream);
}

static int copy_batch(uint64_t *destinations, uint64_t *sources, size_t *sizes, size_t count,
                      void *stream)
{
    size_t failed_index;
    return hip.copy_batch(destinations, sources, sizes, count, NULL, NULL, 0, &failed_index,
                          stream);
}

/* The site's own HIP comes first, since it matches the site's driver. */
static bool load_library(const struct symbol *symbols, struct error *error)
{
    static const char *const NAMES[] = {"libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6"};
    const char *rocm_path = getenv("ROCM_PATH");
    char folders[4][PATH_MAX] = {0};
    TEXT_FORMAT(folders[0], "%s/lib", rocm_path && *rocm_path ? rocm_path : "/opt/rocm");
    /* A build tree has the first note and an installation the second. No folder means the loader's
     * own path. */
    noted_folder("hip-folder", folders[1], PATH_MAX);
    noted_folder("spare-hip-folder", folders[3], PATH_MAX);
    static char storage[COUNT_OF(folders) * COUNT_OF(NAMES)][PATH_MAX];
    const char *paths[COUNT_OF(storage) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(storage); i++) {
        const char *folder = folders[i / COUNT_OF(NAMES)];
        TEXT_FORMAT(storage[i], "%s%s%s", folder, folder[0] ? "/" : "", NAMES[i % COUNT_OF(NAMES)]);
        paths[i] = storage[i];
    }
    return library_load(paths, symbols, error) ||
           FAIL_WITHIN(error, "can't load HIP (set ROCM_PATH if ROCm is not in /opt/rocm)");
}

void gpu_preload_hip(void)
{
    load_library((const struct symbol[]){{0}}, &(struct error){0});
}

bool hip_load(struct gpu_table *table, struct error *error)
{
    *table = (struct gpu_table){.name = "HIP",
                                .host_flags = HOST_COHERENT,
                                .noncoherent_host_flags = HOST_NONCOHERENT,
                                .host_placement_flags = HOST_FOLLOW_NUMA_POLICY,
                                .select = select_device,
                                .enable_peer = enable_peer,
                                .allocate_device = allocate_device,
                                .copy = copy,
                                .copy_by_engine = copy_by_engine,
                                .copy_rows = copy_rows};
    const struct symbol symbols[] = {
        {"hipInit", &hip.initialise, false},
        {"hipRuntimeGetVersion", &hip.version, false},
        {"hipSetDevice", &hip.set_device, false},
        {"hipDeviceEnablePeerAccess", &hip.enable_peer, false},
        {"hipMalloc", &hip.allocate, false},
        {"hipExtMallocWithFlags", &hip.allocate_with_flags, false},
        {"hipMallocManaged", &hip.allocate_managed, true},
        {"hipMemcpyAsync", &hip.copy, false},
        {"hipMemcpy2DAsync", &hip.copy_2d, false},
        {"hipMemcpyBatchAsync", &hip.copy_batch, true},
        {"hipGetErrorName", &table->error_name, false},
        {"hipGetDeviceCount", &table->device_count, false},
        {"hipDeviceGetPCIBusId", &table->pci_address, false},
        {"hipDeviceCanAccessPeer", &table->can_access_peer, false},
        {"hipHostMalloc", &table->allocate_host, false},
        {"hipHostFree", &table->free_host, false},
        {"hipFree", &table->free_device, false},
        {"hipIpcGetMemHandle", &table->ipc_export, false},
        {"hipIpcOpenMemHandle", &table->ipc_import, false},
        {"hipIpcCloseMemHandle", &table->ipc_close, false},
        {"hipStreamCreateWithFlags", &table->stream_create, false},
        {"hipStreamDestroy", &table->stream_destroy, false},
        {"hipStreamQuery", &table->stream_query, false},
        {"hipEventCreateWithFlags", &table->event_create, false},
        {"hipEventDestroy", &table->event_destroy, false},
        {"hipEventRecord", &table->event_record, false},
        {"hipEventQuery", &table->event_query, false},
        {"hipEventElapsedTime", &table->event_elapsed_ms, false},
        {"hipModuleLoadData", &table->module_load, false},
        {"hipModuleGetFunction", &table->module_function, false},
        {"hipModuleLaunchKernel", &table->launch, false},
        {0},
    };
    if (!load_library(symbols, error))
        return false;
    table->copy_batch = hip.copy_batch ? copy_batch : NULL;
    int version = 0;
    if (hip.version(&version) == 0)
        TEXT_FORMAT(table->version, "%d.%d.%d", version / 10000000, version / 100000 % 100,
                    version % 100000);
    table->uncached_host_flags = version / 10000000 >= 7 ? HOST_UNCACHED : 0;
    int status = hip.initialise(0);
    int count = 0;
    if (status == 0)
        status = table->device_count(&count);
    if (status != 0)
        return FAIL(error, ERROR_UNAVAILABLE, "HIP%s%s finds no GPU that it supports (%s)",
                    table->version[0] ? " " : "", table->version, table->error_name(status));
    return true;
}
