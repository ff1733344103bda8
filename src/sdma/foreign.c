#include "sdma/foreign.h"

#include <errno.h>
#include <hsakmt/hsakmt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sdma/rocr.h"

struct range {
    uint64_t pointer;
    uint64_t bytes;
    const struct sdma_gpu *const *gpus;
    size_t gpu_count;
    bool is_new; /* or else it was adopted before, and a look at its ends will do */
};

/* Node numbers and ordinals both depend on who is counting. A CPU has 0. */
static uint32_t gpu_id_of(hsa_agent_t agent)
{
    uint32_t gpu_id = 0;
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): AMD extends the enum so
    rocr.agent_info(agent, (hsa_agent_info_t)HSA_AMD_AGENT_INFO_DRIVER_UID, &gpu_id);
    return gpu_id;
}

/* ROCr names no owner for the memory of a GPU that ROCR_VISIBLE_DEVICES hides (PtrInfo). */
static uint32_t owner_of(hsa_agent_t agent)
{
    uint32_t gpu_id = agent.handle ? gpu_id_of(agent) : SDMA_OWNER_HIDDEN_GPU;
    return gpu_id ? gpu_id : SDMA_OWNER_HOST;
}

/* hipMalloc and its kin, IPC handles, imported dma-bufs, and hipHostRegister without SVM. */
static bool adopt_allocation(struct range range, const hsa_amd_pointer_info_t *info,
                             struct sdma_buffer *buffer, struct error *error)
{
    /* Locked host memory can have another address on the GPUs. */
    uint64_t offset_bytes = range.pointer - (uint64_t)info->agentBaseAddress;
    if (offset_bytes >= info->sizeInBytes)
        offset_bytes = range.pointer - (uint64_t)info->hostBaseAddress;
    if (!range_fits(offset_bytes, range.bytes, info->sizeInBytes))
        return FAIL(error, ERROR_INPUT,
                    "the %" PRIu64 "-byte range at %#" PRIx64
                    " would overrun HIP's allocation, which has %zu",
                    range.bytes, range.pointer, info->sizeInBytes);
    if (!buffer->is_mapped_on[range.gpus[0]->node])
        return FAIL(error, ERROR_INPUT,
                    "HIP has not mapped %#" PRIx64 " on gpu%d, which would copy it: %s with that "
                    "GPU current",
                    range.pointer, range.gpus[0]->model.visible_index,
                    info->type == HSA_EXT_POINTER_TYPE_HSA      ? "call hipDeviceEnablePeerAccess"
                    : info->type == HSA_EXT_POINTER_TYPE_LOCKED ? "call hipHostRegister"
                                                                : "import it");
    buffer->address = (uint64_t)info->agentBaseAddress + offset_bytes;
    buffer->owner = owner_of(info->agentOwner);
    if (buffer->owner == SDMA_OWNER_HOST && info->hostBaseAddress)
        buffer->host_address = (uint64_t)info->hostBaseAddress + offset_bytes;
    return true;
}

struct agent_search {
    uint32_t gpu_id;
    hsa_agent_t agent;
};

static hsa_status_t take_agent(hsa_agent_t agent, void *context)
{
    struct agent_search *search = context;
    search->agent = agent;
    return gpu_id_of(agent) == search->gpu_id ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
}

static uint64_t page_bytes(void)
{
    return (uint64_t)sysconf(_SC_PAGESIZE);
}

/* By its last byte, since ROCr takes the first byte after a mapping for part of it. */
static bool is_page_mapped(uint64_t address, hsa_agent_t agent, hsa_access_permission_t *access)
{
    return rocr.mapped_access((void *)(address | (page_bytes() - 1)), access, agent) ==
           HSA_STATUS_SUCCESS;
}

static bool is_mapped_range(struct range range, hsa_agent_t *agent)
{
    struct agent_search search = {.gpu_id = range.gpus[0]->model.gpu_id};
    hsa_access_permission_t access;
    if (!rocr.mapped_access || rocr.iterate_agents(take_agent, &search) != HSA_STATUS_INFO_BREAK)
        return false;
    *agent = search.agent;
    return is_page_mapped(range.pointer, *agent, &access);
}

/* hipMemMap. ROCr does not say where one piece ends, so every page is asked about, for one GPU. */
static bool adopt_mapped_range(struct range range, hsa_agent_t agent, struct sdma_buffer *buffer,
                               struct error *error)
{
    uint64_t last = range.pointer + range.bytes - 1;
    uint64_t step_bytes = range.is_new ? page_bytes() : range.bytes;
    for (uint64_t at = range.pointer;; at += min_u64(step_bytes, last - at)) {
        hsa_access_permission_t access;
        if (!is_page_mapped(at, agent, &access))
            return FAIL(error, ERROR_INPUT, "hipMemMap has mapped nothing at %#" PRIx64, at);
        if (access != HSA_ACCESS_PERMISSION_RW)
            return FAIL(error, ERROR_INPUT,
                        "gpu%d, which would copy it, may not read and write %#" PRIx64
                        ": call hipMemSetAccess for that GPU",
                        range.gpus[0]->model.visible_index, at);
        if (at == last)
            break;
    }
    buffer->address = range.pointer;
    buffer->is_mapped_on[range.gpus[0]->node] = true;
    return true;
}

static bool is_page_registered(uint64_t page, const struct sdma_gpu *gpu)
{
    HSA_SVM_ATTRIBUTE access = {HSA_SVM_ATTR_ACCESS, gpu->node};
    return hsaKmtSVMGetAttr((void *)page, page_bytes(), 1, &access) == HSAKMT_STATUS_SUCCESS &&
           access.type == HSA_SVM_ATTR_ACCESS_IN_PLACE;
}

/*
 * The driver gives the GPU the CPU's rights to each page, and no attribute shows them
 * (svm_range_validate_and_map). So an engine would fault on a read-only page or a guard page.
 */
static bool check_protection(struct range range, struct error *error)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return FAIL(error, ERROR_UNAVAILABLE, "can't read /proc/self/maps: %s", strerror(errno));
    uint64_t at = range.pointer;
    uint64_t start, end;
    char rights[5];
    /* The mappings come in the order of their addresses. */
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the kernel wrote them
    while (fscanf(maps, "%" SCNx64 "-%" SCNx64 " %4s%*[^\n]", &start, &end, rights) == 3)
        if (start <= at && at < end && strncmp(rights, "rw", 2) == 0)
            at = end;
    fclose(maps);
    return at - range.pointer >= range.bytes ||
           FAIL(error, ERROR_INPUT,
                "this process may not read and write %#" PRIx64
                ", and so neither may an engine: map it with PROT_READ | PROT_WRITE",
                at);
}

/*
 * Where the driver has SVM, hipHostRegister leaves no record but the driver's (fmm.c,
 * fmm_map_mem_svm_api). Asked about a range, the driver overlooks gaps in it (svm_range_get_attr).
 * So the ends are checked, and HIP's own call is then repeated to fill any gap.
 */
static bool adopt_registered_range(struct range range, struct sdma_buffer *buffer)
{
    uint64_t first_page = range.pointer & ~(page_bytes() - 1);
    uint64_t last_page = (range.pointer + range.bytes - 1) & ~(page_bytes() - 1);
    for (size_t i = 0; i < range.gpu_count; i++) {
        const struct sdma_gpu *gpu = range.gpus[i];
        HSA_SVM_ATTRIBUTE access = {HSA_SVM_ATTR_ACCESS_IN_PLACE, gpu->node};
        buffer->is_mapped_on[gpu->node] =
            is_page_registered(first_page, gpu) && is_page_registered(last_page, gpu) &&
            (!range.is_new ||
             hsaKmtSVMSetAttr((void *)first_page, last_page - first_page + page_bytes(), 1,
                              &access) == HSAKMT_STATUS_SUCCESS);
    }
    buffer->address = buffer->host_address = range.pointer;
    buffer->owner = SDMA_OWNER_HOST;
    return buffer->is_mapped_on[range.gpus[0]->node];
}

/* False unless ROCr has the pointer in one allocation. Later kinds are reserved addresses. */
static bool find_allocation(struct range range, hsa_amd_pointer_info_t *info,
                            struct sdma_buffer *buffer)
{
    hsa_agent_t *agents = NULL;
    uint32_t agent_count = 0;
    bool is_found = rocr.pointer_info((void *)range.pointer, info, malloc, &agent_count, &agents) ==
                        HSA_STATUS_SUCCESS &&
                    info->type != HSA_EXT_POINTER_TYPE_UNKNOWN &&
                    info->type <= HSA_EXT_POINTER_TYPE_IPC;
    for (uint32_t i = 0; is_found && i < agent_count; i++) {
        uint32_t gpu_id = gpu_id_of(agents[i]);
        for (size_t j = 0; j < range.gpu_count; j++)
            buffer->is_mapped_on[range.gpus[j]->node] |= range.gpus[j]->model.gpu_id == gpu_id;
    }
    free(agents);
    return is_found;
}

static bool adopt(struct range range, struct sdma_buffer *buffer, struct error *error)
{
    *buffer = (struct sdma_buffer){.bytes = range.bytes};
    if (rocr_state() != ROCR_STARTED)
        return FAIL(error, ERROR_INPUT,
                    "%#" PRIx64 " is not HIP's memory: HIP has not started in this process, and "
                    "must start before any queue is opened",
                    range.pointer);
    hsa_amd_pointer_info_t info = {.size = sizeof info};
    hsa_agent_t agent;
    if (find_allocation(range, &info, buffer))
        return adopt_allocation(range, &info, buffer, error);
    if (range.bytes == 0 || !range_fits(range.pointer, range.bytes, UINT64_MAX))
        return FAIL(error, ERROR_INPUT, "%" PRIu64 " bytes at %#" PRIx64 " are no range of memory",
                    range.bytes, range.pointer);
    if (is_mapped_range(range, &agent))
        return adopt_mapped_range(range, agent, buffer, error);
    if (adopt_registered_range(range, buffer))
        return !range.is_new || check_protection(range, error);
    return FAIL(error, ERROR_INPUT,
                "the %" PRIu64 "-byte range at %#" PRIx64 " is not memory from hipMalloc, "
                "hipHostMalloc, hipHostRegister, hipMemMap or an imported handle, or HIP has freed "
                "it: free a buffer here before HIP frees its memory",
                range.bytes, range.pointer);
}

bool sdma_buffer_adopt(uint64_t pointer, uint64_t bytes, const struct sdma_gpu *const *gpus,
                       size_t gpu_count, struct sdma_buffer *buffer, struct error *error)
{
    return adopt((struct range){pointer, bytes, gpus, gpu_count, true}, buffer, error);
}

bool sdma_buffer_check_adopted(uint64_t pointer, const struct sdma_buffer *buffer,
                               const struct sdma_gpu *gpu, struct error *error)
{
    struct sdma_buffer now;
    if (!adopt((struct range){pointer, buffer->bytes, &gpu, 1, false}, &now, error))
        return false;
    return (now.address == buffer->address && now.host_address == buffer->host_address &&
            buffer->is_mapped_on[gpu->node]) ||
           FAIL(error, ERROR_INPUT,
                "%#" PRIx64 " was registered for another GPU, or before HIP mapped it on gpu%d: "
                "register it again",
                pointer, gpu->model.visible_index);
}
