/* The rules are those of kfd_chardev.c and amdgpu_amdkfd_gpuvm.c in the Linux amdgpu driver. */
#include "driver/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/text.h"
#include "driver/process.h"

static const char *const kind_names[] = {"vram", "gtt", "userptr", "doorbell", "mmio"};

/* Raw system calls: UCX patches the C library's, and its hooks must not run under our lock. */
bool backing_map(int descriptor, uint64_t bytes, struct backing *backing)
{
    /* The offset goes on the stack, where an int would leave its upper half unset. */
    long view = syscall(SYS_mmap, NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0L);
    if (view == -1) {
        close(descriptor);
        return false;
    }
    syscall(SYS_madvise, view, bytes, MADV_DONTFORK);
    *backing = (struct backing){descriptor, (uint8_t *)view, bytes};
    return true;
}

static bool backing_create(int gpu, uint32_t flags, uint64_t bytes, struct backing *backing)
{
    char name[64];
    TEXT_FORMAT(name, BACKING_NAME_PREFIX "%d:%u", gpu, flags);
    int descriptor = private_descriptor(memfd_create(name, MFD_CLOEXEC));
    if (descriptor < 0)
        return false;
    if (ftruncate(descriptor, (off_t)bytes) == 0)
        return backing_map(descriptor, bytes, backing);
    close(descriptor);
    return false;
}

void backing_destroy(struct backing *backing)
{
    if (backing->view) {
        syscall(SYS_munmap, backing->view, backing->bytes);
        close(backing->descriptor);
    }
}

struct backing *memory_doorbells(int gpu)
{
    struct backing *doorbells = &process->gpus[gpu].doorbells;
    if (!doorbells->view && !backing_create(gpu, 0, ABI_DOORBELL_AREA_BYTES, doorbells))
        return NULL;
    return doorbells;
}

/* How many buffers start below the address. */
static size_t count_below(uint64_t address)
{
    size_t low = 0, high = process->memory.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (process->memory.buffers[middle]->address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct buffer *buffer_overlapping(uint64_t address, uint64_t bytes)
{
    size_t below = count_below(address + bytes);
    struct buffer *last = below ? process->memory.buffers[below - 1] : NULL;
    return last && last->address && last->address + last->bytes > address ? last : NULL;
}

bool memory_is_mapped_within(int gpu, uint64_t address, uint64_t bytes)
{
    for (const struct buffer *buffer; bytes && (buffer = buffer_overlapping(address, bytes));) {
        if (buffer->mapped_gpus & gpu_bit(gpu))
            return true;
        bytes = buffer->address > address ? buffer->address - address : 0;
    }
    return false;
}

static struct buffer *buffer_from_id(uint64_t id)
{
    for (size_t i = 0; i < process->memory.count; i++)
        if (process->memory.buffers[i]->id == id)
            return process->memory.buffers[i];
    return NULL;
}

uint64_t buffer_handle(const struct buffer *buffer)
{
    return (uint64_t)sim->gpus[buffer->gpu].gpu_id << 32 | buffer->id;
}

struct buffer *buffer_from_handle(uint64_t handle)
{
    struct buffer *buffer = buffer_from_id(handle & UINT32_MAX);
    return buffer && buffer_handle(buffer) == handle ? buffer : NULL;
}

uint64_t buffer_mmap_offset(const struct buffer *buffer)
{
    return (uint64_t)buffer->id * ABI_PAGE_BYTES;
}

bool memory_translate(int gpu, uint64_t address, struct span *span)
{
    const struct buffer *buffer = buffer_overlapping(address, 1);
    if (!(buffer && buffer->mapped_gpus & gpu_bit(gpu)) && gem_translate(gpu, address, span))
        return true;
    if (!buffer)
        return svm_translate(gpu, address, span);
    *span = (struct span){
        .start = buffer->address,
        .end = buffer->address + buffer->bytes,
        .data = buffer->data,
        .place = buffer->kind == BUFFER_VRAM ? buffer->gpu : PLACE_HOST,
        .writable = buffer->flags & ABI_ALLOC_WRITABLE,
        .executable = buffer->flags & KFD_IOC_ALLOC_MEM_FLAGS_EXECUTABLE,
        .is_doorbell = buffer->kind == BUFFER_DOORBELL,
    };
    return buffer->data && buffer->mapped_gpus & gpu_bit(gpu);
}

int memory_file_for_mmap(bool of_kfd, uint64_t offset, uint64_t bytes)
{
    if (of_kfd && offset >> ABI_MMAP_TYPE_SHIFT == ABI_MMAP_DOORBELL) {
        int gpu = gpu_from_id(offset >> ABI_MMAP_GPU_SHIFT & UINT16_MAX);
        const struct backing *doorbells = gpu < 0 ? NULL : memory_doorbells(gpu);
        return doorbells && bytes == doorbells->bytes ? doorbells->descriptor : -1;
    }
    const struct buffer *buffer = buffer_from_id(offset / ABI_PAGE_BYTES);
    if (!buffer)
        return of_kfd ? -1 : gem_file_for_mmap(offset, bytes);
    if (!buffer->backing.view || bytes > buffer->bytes || of_kfd != (buffer->kind == BUFFER_MMIO))
        return -1;
    return buffer->backing.descriptor;
}

bool host_range_exists(uint64_t address, uint64_t bytes)
{
    return syscall(SYS_msync, address, bytes, MS_ASYNC) == 0;
}

void memory_revoke_host_range(uint64_t address, uint64_t bytes)
{
    for (size_t i = 0; i < process->memory.count; i++) {
        struct buffer *buffer = process->memory.buffers[i];
        uint64_t start = (uintptr_t)buffer->data;
        if (buffer->kind == BUFFER_USERPTR && start < address + bytes &&
            address < start + buffer->bytes)
            buffer->data = NULL;
    }
}

static void log_buffer(const char *event, int gpu, const struct buffer *buffer)
{
    /* The driver takes GTT pages from the NUMA node of the GPU named in the call (ttm_device.c). */
    char place[32] = "";
    if (buffer->kind == BUFFER_GTT)
        TEXT_FORMAT(place, ", \"cpu_node\": %u", sim->gpus[buffer->gpu].cpu_node);
    log_event(process->pid, event,
              "\"gpu\": %d, \"kind\": \"%s\", \"bytes\": %" PRIu64 ", \"address\": %" PRIu64
              ", \"owner\": %d%s",
              gpu, kind_names[buffer->kind], buffer->bytes, buffer->address, buffer->gpu, place);
}

/* `sign` is 1 to take the memory and -1 to give it back. */
static bool charge(const struct buffer *buffer, int sign)
{
    int64_t bytes = sign * (int64_t)buffer->bytes;
    if (buffer->imported || buffer->kind >= BUFFER_DOORBELL)
        return true;
    return buffer->kind == BUFFER_VRAM ? account_charge_vram(process->account, buffer->gpu, bytes)
                                       : account_charge_host(process->account, bytes);
}

/* libhsakmt keeps its doorbell and register pages to the end, so those are not counted as left. */
static void count_buffer(const struct buffer *buffer, int change)
{
    if (buffer->kind < BUFFER_DOORBELL)
        process->account->buffers += (uint32_t)change;
}

static int check_address(const struct buffer *model)
{
    if (model->bytes == 0 || model->address % ABI_PAGE_BYTES ||
        !range_fits(model->address, model->bytes, ADDRESS_LIMIT))
        return EINVAL;
    return model->address && buffer_overlapping(model->address, model->bytes) ? EADDRINUSE : 0;
}

static int add_buffer(const struct buffer *model, struct buffer **added)
{
    struct memory *memory = &process->memory;
    if (memory->count == memory->capacity) {
        struct buffer **grown =
            reallocarray(memory->buffers, memory->capacity + 256, sizeof(struct buffer *));
        if (!grown)
            return ENOMEM;
        memory->buffers = grown;
        memory->capacity += 256;
    }
    struct buffer *buffer = malloc(sizeof *buffer);
    if (!buffer || !charge(model, 1)) {
        free(buffer);
        return ENOMEM;
    }
    *buffer = *model;
    buffer->id = ++memory->last_id;
    size_t at = count_below(buffer->address);
    memmove(memory->buffers + at + 1, memory->buffers + at,
            (memory->count++ - at) * sizeof(struct buffer *));
    memory->buffers[at] = *added = buffer;
    /* The C library unmaps memory without our seeing it, so a range here would be a stale one. */
    svm_forget(buffer->address, buffer->address ? buffer->bytes : 0);
    count_buffer(buffer, 1);
    log_buffer(buffer->imported ? "import" : "alloc", buffer->gpu, buffer);
    return 0;
}

int buffer_import(struct buffer model, struct backing backing, struct buffer **imported)
{
    model.imported = true;
    model.kind = model.flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM ? BUFFER_VRAM : BUFFER_GTT;
    model.backing = backing;
    model.data = backing.view;
    model.bytes = backing.bytes;
    int cause = check_address(&model);
    if (!cause)
        cause = add_buffer(&model, imported);
    if (cause)
        backing_destroy(&backing);
    return cause;
}

static int provide_pages(struct buffer *model, uint64_t host_address)
{
    const struct backing *doorbells;
    switch (model->kind) {
    case BUFFER_USERPTR:
        model->data = (uint8_t *)host_address;
        if (host_address % ABI_PAGE_BYTES)
            return EINVAL;
        return host_range_exists(host_address, model->bytes) ? 0 : EFAULT;
    case BUFFER_DOORBELL:
        doorbells = memory_doorbells(model->gpu);
        model->data = doorbells ? doorbells->view : NULL;
        return doorbells && model->bytes == doorbells->bytes ? 0 : EINVAL;
    default:
        if (!backing_create(model->gpu, model->flags, model->bytes, &model->backing))
            return ENOMEM;
        model->data = model->backing.view;
        return 0;
    }
}

int kfd_alloc_memory(void *arguments)
{
    struct kfd_ioctl_alloc_memory_of_gpu_args *request = arguments;
    /* The five kinds are the five lowest flag bits, in the order of buffer_kind. */
    int kind = __builtin_ffs((int)(request->flags & 0x1f)) - 1, gpu = gpu_from_id(request->gpu_id);
    if (gpu < 0 || kind < 0 || request->size > ADDRESS_LIMIT)
        return EINVAL;
    if (!process->gpus[gpu].render_file)
        return ENODEV;
    if (kind == BUFFER_VRAM && request->flags & KFD_IOC_ALLOC_MEM_FLAGS_PUBLIC &&
        !sim->gpus[gpu].large_bar)
        return EINVAL;
    struct buffer *buffer, model = {.kind = (enum buffer_kind)kind,
                                    .gpu = gpu,
                                    .flags = request->flags,
                                    .address = request->va_addr,
                                    .bytes = round_up(request->size, ABI_PAGE_BYTES)};
    int cause = check_address(&model);
    if (!cause)
        cause = provide_pages(&model, request->mmap_offset);
    if (!cause)
        cause = add_buffer(&model, &buffer);
    if (cause) {
        backing_destroy(&model.backing);
        return cause;
    }
    request->handle = buffer_handle(buffer);
    request->mmap_offset = buffer_mmap_offset(buffer);
    return 0;
}

int kfd_free_memory(void *arguments)
{
    struct memory *memory = &process->memory;
    struct buffer *buffer =
        buffer_from_handle(((struct kfd_ioctl_free_memory_of_gpu_args *)arguments)->handle);
    if (!buffer)
        return EINVAL;
    if (buffer == process->events.page)
        return EPERM;
    if (buffer->mapped_gpus)
        return EBUSY;
    size_t at = count_below(buffer->address);
    while (memory->buffers[at] != buffer)
        at++;
    memmove(memory->buffers + at, memory->buffers + at + 1,
            (--memory->count - at) * sizeof(struct buffer *));
    log_buffer("free", buffer->gpu, buffer);
    charge(buffer, -1);
    count_buffer(buffer, -1);
    backing_destroy(&buffer->backing);
    free(buffer);
    return 0;
}

static int map_on(struct buffer *buffer, int gpu)
{
    if (!buffer->address || !process->gpus[gpu].render_file ||
        gem_is_mapped_within(gpu, buffer->address, buffer->bytes) ||
        (buffer->kind == BUFFER_VRAM && !(sim->gpus[gpu].peers & gpu_bit(buffer->gpu))))
        return EINVAL;
    if (!(buffer->mapped_gpus & gpu_bit(gpu)))
        log_buffer("map", gpu, buffer);
    buffer->mapped_gpus |= gpu_bit(gpu);
    return 0;
}

static int unmap_from(struct buffer *buffer, int gpu)
{
    if (!(buffer->mapped_gpus & gpu_bit(gpu)))
        return EINVAL;
    if (device_uses_buffer(gpu, buffer))
        return EBUSY;
    buffer->mapped_gpus &= ~gpu_bit(gpu);
    log_buffer("unmap", gpu, buffer);
    return 0;
}

/* The two calls have arguments of the same layout. */
static int change_mappings(struct kfd_ioctl_map_memory_to_gpu_args *request,
                           int (*change)(struct buffer *buffer, int gpu))
{
    const uint32_t *gpu_ids = (const uint32_t *)request->device_ids_array_ptr;
    struct buffer *buffer = buffer_from_handle(request->handle);
    if (!request->n_devices || request->n_success > request->n_devices)
        return EINVAL;
    if (!buffer)
        return ENOMEM;
    for (; request->n_success < request->n_devices; request->n_success++) {
        int gpu = gpu_from_id(gpu_ids[request->n_success]);
        int cause = gpu < 0 ? EINVAL : change(buffer, gpu);
        if (cause)
            return cause;
    }
    return 0;
}

int kfd_map_memory(void *arguments)
{
    return change_mappings(arguments, map_on);
}

int kfd_unmap_memory(void *arguments)
{
    return change_mappings(arguments, unmap_from);
}
