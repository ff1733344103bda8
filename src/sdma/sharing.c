#include "sdma/sharing.h"

#include <errno.h>
#include <hsakmt/hsakmt.h>
#include <string.h>

_Static_assert(sizeof(HsaSharedMemoryHandle) == SDMA_IPC_HANDLE_BYTES, "it is copied whole");

static bool check_call(HSAKMT_STATUS status, const char *call, struct error *error)
{
    return status == HSAKMT_STATUS_SUCCESS || FAIL_CALL(error, ERROR_UNAVAILABLE, call, status);
}

bool sdma_buffer_export_ipc(const struct sdma_buffer *buffer, void *handle, struct error *error)
{
    HsaSharedMemoryHandle made = {0};
    errno = 0;
    HSAKMT_STATUS status = hsaKmtShareMemory((void *)buffer->address, buffer->bytes, &made);
    memcpy(handle, made, sizeof made);
    return check_call(status, "hsaKmtShareMemory", error);
}

bool sdma_buffer_export_dmabuf(const struct sdma_buffer *buffer, int *descriptor,
                               struct error *error)
{
    HSAuint64 offset_bytes; /* always 0, since a buffer is a whole allocation */
    errno = 0;
    return check_call(
        hsaKmtExportDMABufHandle((void *)buffer->address, buffer->bytes, descriptor, &offset_bytes),
        "hsaKmtExportDMABufHandle", error);
}

static bool map_import(void *address, uint64_t bytes, uint32_t node, struct sdma_buffer *buffer,
                       struct error *error)
{
    HSAuint64 gpu_address = 0;
    *buffer = (struct sdma_buffer){.address = (uint64_t)address, .bytes = bytes};
    buffer->is_mapped_on[node] = true;
    errno = 0;
    if (check_call(hsaKmtMapMemoryToGPUNodes(address, bytes, &gpu_address, (HSAKMT_MAP_FLAGS){0}, 1,
                                             &node),
                   "hsaKmtMapMemoryToGPUNodes", error))
        return true;
    sdma_buffer_drop_import(buffer);
    return false;
}

bool sdma_buffer_import_ipc(const void *handle, const struct sdma_gpu *gpu,
                            struct sdma_buffer *buffer, struct error *error)
{
    HsaSharedMemoryHandle given;
    memcpy(given, handle, sizeof given);
    uint32_t node = gpu->node;
    void *address = NULL;
    HSAuint64 bytes = 0;
    errno = 0;
    return check_call(hsaKmtRegisterSharedHandleToNodes((const HsaSharedMemoryHandle *)&given,
                                                        &address, &bytes, 1, &node),
                      "hsaKmtRegisterSharedHandleToNodes", error) &&
           map_import(address, bytes, node, buffer, error);
}

bool sdma_buffer_import_dmabuf(int descriptor, const struct sdma_gpu *gpu,
                               struct sdma_buffer *buffer, struct error *error)
{
    uint32_t node = gpu->node;
    HsaGraphicsResourceInfo info = {0};
    errno = 0;
    return check_call(hsaKmtRegisterGraphicsHandleToNodes((HSAuint64)descriptor, &info, 1, &node),
                      "hsaKmtRegisterGraphicsHandleToNodes", error) &&
           map_import(info.MemoryAddress, info.SizeInBytes, node, buffer, error);
}

void sdma_buffer_drop_import(struct sdma_buffer *buffer)
{
    hsaKmtUnmapMemoryToGPU((void *)buffer->address);
    hsaKmtDeregisterMemory((void *)buffer->address);
    *buffer = (struct sdma_buffer){0};
}
