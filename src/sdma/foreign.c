#include "sdma/foreign.h"

#include <dlfcn.h>
#include <hsa/hsa_ext_amd.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static struct {
    pthread_mutex_t lock;
    atomic_bool is_found;
    __typeof__(hsa_system_get_info) *system_info;
    __typeof__(hsa_agent_get_info) *agent_info;
    __typeof__(hsa_amd_pointer_info) *pointer_info;
} rocr = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* By part of its name, since Python wheels bundle it under others and load it privately. */
static int note_rocr_path(struct dl_phdr_info *object, size_t object_bytes, void *path)
{
    (void)object_bytes;
    return strstr(object->dlpi_name, "libhsa-runtime64") &&
           text_format(path, PATH_MAX, "%s", object->dlpi_name);
}

static bool resolve(void *library, const char *name, void *function)
{
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

static bool find_rocr(void)
{
    if (rocr.is_found)
        return true;
    char path[PATH_MAX];
    void *library =
        dl_iterate_phdr(note_rocr_path, path) ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    pthread_mutex_lock(&rocr.lock);
    if (library && !rocr.is_found)
        rocr.is_found = resolve(library, "hsa_system_get_info", &rocr.system_info) &&
                        resolve(library, "hsa_agent_get_info", &rocr.agent_info) &&
                        resolve(library, "hsa_amd_pointer_info", &rocr.pointer_info);
    pthread_mutex_unlock(&rocr.lock);
    return rocr.is_found;
}

enum rocr_state rocr_state(void)
{
    uint16_t version;
    if (!find_rocr())
        return ROCR_ABSENT;
    return rocr.system_info(HSA_SYSTEM_INFO_VERSION_MAJOR, &version) == HSA_STATUS_SUCCESS
               ? ROCR_STARTED
               : ROCR_LOADED;
}

/* By gpu_id: node numbers and ordinals both depend on who is counting. */
static void note_mappings(const hsa_agent_t *agents, uint32_t agent_count,
                          const struct sdma_gpu *const *gpus, size_t gpu_count,
                          struct sdma_buffer *buffer)
{
    for (uint32_t i = 0; i < agent_count; i++) {
        uint32_t gpu_id = 0;
        // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): AMD extends the enum so
        if (rocr.agent_info(agents[i], (hsa_agent_info_t)HSA_AMD_AGENT_INFO_DRIVER_UID, &gpu_id) !=
            HSA_STATUS_SUCCESS)
            continue;
        for (size_t j = 0; j < gpu_count; j++)
            buffer->is_mapped_on[gpus[j]->node] |= gpus[j]->model.gpu_id == gpu_id;
    }
}

bool sdma_buffer_adopt(uint64_t pointer, uint64_t bytes, const struct sdma_gpu *const *gpus,
                       size_t gpu_count, struct sdma_buffer *buffer, struct error *error)
{
    *buffer = (struct sdma_buffer){0};
    if (rocr_state() != ROCR_STARTED)
        return FAIL(error, ERROR_INPUT,
                    "%#" PRIx64 " is not HIP's memory: HIP has not started in this process, and "
                    "must start before any queue is opened",
                    pointer);
    hsa_amd_pointer_info_t info = {.size = sizeof info};
    hsa_agent_t *agents = NULL;
    uint32_t agent_count = 0;
    if (rocr.pointer_info((void *)pointer, &info, malloc, &agent_count, &agents) !=
        HSA_STATUS_SUCCESS)
        info.type = HSA_EXT_POINTER_TYPE_UNKNOWN;
    note_mappings(agents, agent_count, gpus, gpu_count, buffer);
    free(agents);
    /* Later kinds are address ranges, in which memory can be mapped piece by piece. */
    if (info.type == HSA_EXT_POINTER_TYPE_UNKNOWN || info.type > HSA_EXT_POINTER_TYPE_IPC)
        return FAIL(error, ERROR_INPUT,
                    "%#" PRIx64 " is not memory from hipMalloc or hipHostMalloc, or HIP has freed "
                    "it: free a buffer here before HIP frees its memory",
                    pointer);

    /* Locked host memory can have another address on the GPUs. */
    uint64_t offset_bytes = pointer - (uint64_t)info.agentBaseAddress;
    if (offset_bytes >= info.sizeInBytes)
        offset_bytes = pointer - (uint64_t)info.hostBaseAddress;
    if (!range_fits(offset_bytes, bytes, info.sizeInBytes))
        return FAIL(error, ERROR_INPUT,
                    "%" PRIu64 " bytes at %#" PRIx64 " overrun HIP's allocation, which has %zu",
                    bytes, pointer, info.sizeInBytes);
    if (!buffer->is_mapped_on[gpus[0]->node])
        return FAIL(error, ERROR_INPUT,
                    "HIP has not mapped %#" PRIx64 " on gpu%d, which would copy it: call "
                    "hipDeviceEnablePeerAccess with that GPU current",
                    pointer, gpus[0]->model.visible_index);
    buffer->address = (uint64_t)info.agentBaseAddress + offset_bytes;
    buffer->bytes = bytes;
    return true;
}
