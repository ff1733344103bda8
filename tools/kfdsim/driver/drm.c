/* As much of a render node as libdrm_amdgpu needs to open a device, describe it and map buffers. */
#include <amdgpu_drm.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "driver/process.h"

enum {
    FAMILY_GFX9 = 141,
    FAMILY_GFX10 = 143,
    FAMILY_GFX11 = 145,
    FAMILY_GFX12 = 152,
};

static void give_text(char *buffer, __kernel_size_t *length, const char *text)
{
    size_t text_length = strlen(text);
    for (size_t i = 0; buffer && i < min_u64(*length, text_length); i++)
        buffer[i] = text[i];
    *length = text_length;
}

static int give_version(struct drm_version *version)
{
    version->version_major = 3;
    version->version_minor = 59;
    version->version_patchlevel = 0;
    give_text(version->name, &version->name_len, "amdgpu");
    give_text(version->date, &version->date_len, "20150101");
    give_text(version->desc, &version->desc_len, "simulated AMD GPU");
    return 0;
}

static uint32_t stated_clock_khz(const struct gpu *gpu)
{
    for (const struct fault *fault = sim->faults; fault < sim->faults + sim->fault_count; fault++)
        if (fault->kind == FAULT_NO_CLOCK_RATE && key_matches(fault->gpu, (int)(gpu - sim->gpus)))
            return 0;
    return NS_PER_MS / TICK_NS;
}

static struct drm_amdgpu_info_device describe(const struct gpu *gpu)
{
    uint32_t major = gpu->gfx_version / 10000;
    return (struct drm_amdgpu_info_device){
        .device_id = gpu->device_id,
        .family = major >= 12   ? FAMILY_GFX12
                  : major == 11 ? FAMILY_GFX11
                  : major == 10 ? FAMILY_GFX10
                                : FAMILY_GFX9,
        .num_shader_engines = 4,
        .num_shader_arrays_per_engine = 1,
        .gpu_counter_freq = stated_clock_khz(gpu),
        .cu_active_number = gpu->compute_units,
        .ids_flags = gpu->is_apu ? AMDGPU_IDS_FLAGS_FUSION : 0,
        .virtual_address_offset = 2 * MIB,
        .virtual_address_max = UINT64_C(1) << 47,
        .virtual_address_alignment = ABI_PAGE_BYTES,
        .pte_fragment_size = 2 * MIB,
        .gart_page_size = ABI_PAGE_BYTES,
    };
}

static int give_info(const struct gpu *gpu, const struct drm_amdgpu_info *request)
{
    union {
        struct drm_amdgpu_info_device device;
        uint32_t flag;
    } answer;
    memset(&answer, 0, sizeof answer);
    if (request->query == AMDGPU_INFO_ACCEL_WORKING)
        answer.flag = 1;
    else if (request->query == AMDGPU_INFO_DEV_INFO)
        answer.device = describe(gpu);
    else if (request->query != AMDGPU_INFO_READ_MMR_REG)
        return EINVAL;
    memcpy((void *)request->return_pointer, &answer, min_u64(request->return_size, sizeof answer));
    return 0;
}

/* Each open file has an address space. Only the one that KFD has acquired is simulated. */
static int change_address_space(int descriptor, int gpu, unsigned number, void *arguments)
{
    if (!process || inside_driver)
        return EINVAL;
    process_lock();
    int cause = process->gpus[gpu].render_file == lseek(descriptor, 0, SEEK_CUR)
                    ? gem_ioctl(gpu, number, arguments)
                    : EINVAL;
    process_unlock();
    return cause;
}

int drm_ioctl(int descriptor, unsigned minor, unsigned number, void *arguments)
{
    if (number == _IOC_NR(DRM_IOCTL_VERSION))
        return give_version(arguments);
    for (int gpu = 0; gpu < sim->gpu_count; gpu++)
        if (sim->gpus[gpu].render_minor == minor)
            return number == _IOC_NR(DRM_IOCTL_AMDGPU_INFO)
                       ? give_info(&sim->gpus[gpu], arguments)
                       : change_address_space(descriptor, gpu, number, arguments);
    return EINVAL;
}
