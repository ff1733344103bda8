/* The ioctl table, and the calls that concern the process as a whole (kfd_chardev.c). */
#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "device/faults.h"
#include "driver/process.h"
#include "shader/dispatch.h"

int kfd_get_version(void *arguments)
{
    struct kfd_ioctl_get_version_args *version = arguments;
    version->major_version = 1;
    version->minor_version = sim->kfd_minor;
    return 0;
}

int kfd_get_apertures(void *arguments)
{
    struct kfd_ioctl_get_process_apertures_new_args *request = arguments;
    struct kfd_process_device_apertures *list = (void *)request->kfd_process_device_apertures_ptr;
    uint32_t count = 0;
    for (const struct gpu *gpu = sim->gpus; gpu < sim->gpus + sim->gpu_count; gpu++) {
        if (gpu->hidden || (request->num_of_nodes && count == request->num_of_nodes))
            continue;
        if (request->num_of_nodes)
            list[count] = (struct kfd_process_device_apertures){
                .lds_base = UINT64_C(1) << 48,
                .lds_limit = (UINT64_C(1) << 48) + UINT32_MAX,
                .scratch_base = UINT64_C(2) << 48,
                .scratch_limit = (UINT64_C(2) << 48) + UINT32_MAX,
                .gpuvm_base = 64 * KIB,
                .gpuvm_limit = (UINT64_C(1) << 47) - 1,
                .gpu_id = gpu->gpu_id,
            };
        count++;
    }
    request->num_of_nodes = count;
    return 0;
}

/* A second call succeeds only with the same open file. */
int kfd_acquire_vm(void *arguments)
{
    const struct kfd_ioctl_acquire_vm_args *request = arguments;
    struct mark mark = descriptor_mark((int)request->drm_fd);
    int gpu = gpu_from_id(request->gpu_id);
    if (gpu < 0 || mark.kind != MARK_RENDER || mark.value != sim->gpus[gpu].render_minor)
        return EINVAL;
    off_t file = lseek((int)request->drm_fd, 0, SEEK_CUR);
    if (process->gpus[gpu].render_file && process->gpus[gpu].render_file != file)
        return EBUSY;
    process->gpus[gpu].render_file = file;
    return 0;
}

static int require_gpu(uint32_t gpu_id)
{
    return gpu_from_id(gpu_id) < 0 ? EINVAL : 0;
}

int kfd_set_memory_policy(void *arguments)
{
    return require_gpu(((struct kfd_ioctl_set_memory_policy_args *)arguments)->gpu_id);
}

int kfd_set_scratch_backing(void *arguments)
{
    return require_gpu(((struct kfd_ioctl_set_scratch_backing_va_args *)arguments)->gpu_id);
}

int kfd_set_trap_handler(void *arguments)
{
    return require_gpu(((struct kfd_ioctl_set_trap_handler_args *)arguments)->gpu_id);
}

/* A negative mode is a query. Retrying faults is not simulated, so it stays off. */
int kfd_set_xnack_mode(void *arguments)
{
    int32_t *enabled = arguments;
    if (*enabled > 0)
        return EPERM;
    *enabled = 0;
    return 0;
}

int kfd_get_clock_counters(void *arguments)
{
    struct kfd_ioctl_get_clock_counters_args *counters = arguments;
    int gpu = gpu_from_id(counters->gpu_id);
    device_sync_clock();
    counters->gpu_clock_counter = gpu < 0 ? 0 : device_ticks(gpu);
    counters->cpu_clock_counter = counters->system_clock_counter = device_time_ns();
    counters->system_clock_freq = NS_PER_SECOND;
    return 0;
}

int kfd_available_memory(void *arguments)
{
    struct abi_available_memory *request = arguments;
    int gpu = gpu_from_id(request->gpu_id);
    if (gpu < 0)
        return EINVAL;
    request->bytes = sim->gpus[gpu].vram_bytes - sim->gpus[gpu].vram_used_bytes;
    return 0;
}

int kfd_runtime_enable(void *arguments)
{
    struct abi_runtime_enable *request = arguments;
    if (!(request->mode & ABI_RUNTIME_ENABLE)) {
        process->runtime_enabled = false;
        return 0;
    }
    if (process->runtime_enabled)
        return EBUSY;
    if (process->account->queues)
        return EEXIST;
    /* ROCr runs kernels of its own, so it must not start on GPUs whose code we can't run. */
    for (int gpu = 0; gpu < sim->gpu_count; gpu++)
        if (!sim->gpus[gpu].hidden && !shader_can_run(&sim->gpus[gpu]))
            return ENODEV;
    process->runtime_enabled = true;
    request->capabilities = 0;
    return 0;
}

int kfd_ioctl(unsigned number, void *arguments)
{
#define CALL_ROW(name, number, handler, releases) [number] = {#name, kfd_##handler, releases},
    static const struct {
        const char *name;
        int (*handler)(void *arguments);
        bool releases;
    } calls[] = {KFD_CALLS(CALL_ROW)};
    const unsigned first_packaged_number = 0x80; /* AMD's own calls are numbered from here */
    if (number >= COUNT_OF(calls) || !calls[number].handler ||
        (sim->is_mainline && number >= first_packaged_number))
        return EINVAL;
    if (!arguments)
        return EFAULT;
    process_lock();
    int cause = fault_hits_ioctl((int)number, calls[number].name, calls[number].releases)
                    ? EIO
                    : calls[number].handler(arguments);
    if (cause)
        log_event(process->pid, "refused", "\"ioctl\": \"%s\", \"errno\": %d", calls[number].name,
                  cause);
    process_unlock();
    return cause;
}
