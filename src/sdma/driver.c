#include "sdma/driver.h"

#include <amdgpu.h>
#include <errno.h>
#include <hsakmt/hsakmt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/text.h"

static struct {
    bool is_open;
    HsaVersionInfo version;
    uint32_t node_count;
    HsaEvent *memory_fault;
    HsaEvent *hardware_exception;
} driver;

/* The driver and libhsakmt report a reached limit as a lack of memory, or not at all. */
static void name_low_limits(struct error *error)
{
    const rlim_t usual_file_count = 1024;
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < usual_file_count)
        TEXT_APPEND(error->message, "; `ulimit -n` is only %ju", (uintmax_t)limit.rlim_cur);
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        TEXT_APPEND(error->message, "; `ulimit -v` is %ju KiB", (uintmax_t)limit.rlim_cur / 1024);
}

void sdma_set_call_error(struct error *error, enum error_kind kind, const char *call,
                         unsigned status)
{
    /* libhsakmt reports nearly every failure as status 1, so errno is the better clue. */
    if (errno != 0)
        error_set(error, kind, "%s failed with status %u (%s)", call, status, strerror(errno));
    else
        error_set(error, kind, "%s failed with status %u", call, status);
    if (kind == ERROR_UNAVAILABLE)
        name_low_limits(error);
}

/* Without an event, a fault shows only as a fence that never comes. They are a diagnostic aid, so
 * failing to get one is no error. */
static HsaEvent *create_event(HSA_EVENTTYPE type)
{
    HsaEvent *event = NULL;
    HsaEventDescriptor descriptor = {.EventType = type};
    return hsaKmtCreateEvent(&descriptor, true, false, &event) == HSAKMT_STATUS_SUCCESS ? event
                                                                                        : NULL;
}

/*
 * Under HSA_RESERVE_SVM a copy of libhsakmt reserves the whole first terabyte of addresses. A
 * second copy then searches for room with millions of mmap() calls, and fails (fmm.c,
 * init_svm_apertures). Ours needs no reservation, so it is left to HIP's. Replacing a variable that
 * exists moves nothing that another thread may be reading.
 */
static HSAKMT_STATUS acquire_address_spaces(HsaSystemProperties *system)
{
    static const char VARIABLE[] = "HSA_RESERVE_SVM";
    const char *value = getenv(VARIABLE);
    char *saved = value ? strdup(value) : NULL;
    if (saved)
        setenv(VARIABLE, "0", true);
    HSAKMT_STATUS status = hsaKmtAcquireSystemProperties(system);
    int cause = errno;
    if (saved)
        setenv(VARIABLE, saved, true);
    free(saved);
    errno = cause;
    return status;
}

bool sdma_open(bool leave_events_to_hip, struct error *error)
{
    errno = 0;
    HSAKMT_STATUS status = hsaKmtOpenKFD();
    if (status != HSAKMT_STATUS_SUCCESS && status != HSAKMT_STATUS_KERNEL_ALREADY_OPENED) {
        sdma_set_call_error(error, ERROR_UNAVAILABLE, "hsaKmtOpenKFD", status);
        TEXT_APPEND(error->message, "; /dev/kfd and every GPU's render node must be accessible, "
                                    "and 'sdmabench doctor' says which is not");
        return false;
    }
    HsaSystemProperties system = {0};
    const char *call = "hsaKmtGetVersion";
    errno = 0;
    status = hsaKmtGetVersion(&driver.version);
    if (status == HSAKMT_STATUS_SUCCESS) {
        call = "hsaKmtAcquireSystemProperties";
        status = acquire_address_spaces(&system);
    }
    if (status != HSAKMT_STATUS_SUCCESS) {
        sdma_set_call_error(error, ERROR_UNAVAILABLE, call, status);
        hsaKmtCloseKFD();
        return false;
    }
    driver.is_open = true;
    driver.node_count = (uint32_t)min_u64(system.NumNodes, SDMA_NODE_LIMIT);
    if (!leave_events_to_hip) {
        driver.memory_fault = create_event(HSA_EVENTTYPE_MEMORY);
        driver.hardware_exception = create_event(HSA_EVENTTYPE_HW_EXCEPTION);
    }
    return true;
}

void sdma_close(void)
{
    if (!driver.is_open)
        return;
    if (driver.memory_fault)
        hsaKmtDestroyEvent(driver.memory_fault);
    if (driver.hardware_exception)
        hsaKmtDestroyEvent(driver.hardware_exception);
    hsaKmtReleaseSystemProperties();
    hsaKmtCloseKFD();
    memset(&driver, 0, sizeof driver);
}

bool sdma_can_pin_engines(void)
{
    /* libhsakmt sends a by-engine request to any driver, so the check is ours to make. */
    return machine_can_pin_engines(
        &(struct machine){.kfd_major = driver.version.KernelInterfaceMajorVersion,
                          .kfd_minor = driver.version.KernelInterfaceMinorVersion});
}

/* The rate is libdrm's: SystemClockFrequencyHz, which looks right, describes the host's counter. */
static double timestamp_ns_per_tick(uint32_t node)
{
    HsaAMDGPUDeviceHandle device = NULL;
    struct amdgpu_gpu_info info;
    if (hsaKmtGetAMDGPUDeviceHandle(node, &device) != HSAKMT_STATUS_SUCCESS || !device ||
        amdgpu_query_gpu_info(device, &info) != 0 || info.gpu_counter_freq == 0)
        return 0;
    const double ns_per_khz_tick = 1e6;
    return ns_per_khz_tick / info.gpu_counter_freq;
}

bool sdma_gpu_find(const struct node *model, struct sdma_gpu *gpu, struct error *error)
{
    for (uint32_t node = 0; node < driver.node_count; node++) {
        HsaNodeProperties properties;
        if (hsaKmtGetNodeProperties(node, &properties) != HSAKMT_STATUS_SUCCESS ||
            properties.KFDGpuID == 0 || properties.KFDGpuID != model->gpu_id)
            continue;
        if (properties.NumSdmaEngines != model->host_engine_count ||
            properties.NumSdmaXgmiEngines != model->xgmi_engine_count)
            return FAIL(error, ERROR_UNAVAILABLE,
                        "the engines of the GPU at %s have changed since the topology was read",
                        model->pci);
        *gpu = (struct sdma_gpu){
            .model = *model, .node = node, .ns_per_tick = timestamp_ns_per_tick(node)};
        gpu->model.links = NULL;
        gpu->model.link_count = 0;
        return packet_format_for(model->gfx_target_version, &gpu->format, error);
    }
    return FAIL(error, ERROR_UNAVAILABLE,
                "libhsakmt does not list the GPU at %s (gpu_id %u): is /dev/dri/renderD%u "
                "accessible?",
                model->pci, model->gpu_id, model->render_minor);
}

void sdma_gpu_note_atomics(const struct machine *machine, const struct node *model,
                           struct sdma_gpu *gpu)
{
    gpu->has_host_atomics = gpu->has_peer_atomics = true;
    for (size_t i = 0; i < model->link_count; i++) {
        bool is_to_host = machine_node(machine, model->links[i].to_node)->kind == NODE_CPU;
        if (model->links[i].flags & LINK_FLAG_NO_64_BIT_ATOMICS)
            *(is_to_host ? &gpu->has_host_atomics : &gpu->has_peer_atomics) = false;
    }
}

bool sdma_gpu_read_clocks(const struct sdma_gpu *gpu, uint64_t *gpu_ticks, uint64_t *host_ns,
                          struct error *error)
{
    HsaClockCounters counters;
    errno = 0;
    HSAKMT_STATUS status = hsaKmtGetClockCounters(gpu->node, &counters);
    if (status != HSAKMT_STATUS_SUCCESS)
        return FAIL_CALL(error, ERROR_FAULT, "hsaKmtGetClockCounters", status);
    *gpu_ticks = counters.GPUClockCounter;
    *host_ns = counters.CPUClockCounter;
    return true;
}

static bool is_signalled(HsaEvent *event)
{
    return event && hsaKmtWaitOnEvent(event, 0) == HSAKMT_STATUS_SUCCESS;
}

bool sdma_describe_fault(char *text, size_t text_bytes)
{
    if (is_signalled(driver.memory_fault)) {
        const HsaEventData *data = &driver.memory_fault->EventData;
        text_format(text, text_bytes, "the driver reports a GPU memory fault at %#" PRIx64,
                    (uint64_t)data->EventData.MemoryAccessFault.VirtualAddress);
        return true;
    }
    if (is_signalled(driver.hardware_exception)) {
        text_format(text, text_bytes, "the driver reports a hardware exception or a GPU reset");
        return true;
    }
    return false;
}
