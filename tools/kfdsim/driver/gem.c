/* The rules are those of drm_prime.c, amdgpu_gem.c and amdgpu_vm.c in Linux. */
#include "driver/gem.h"

#include <amdgpu_drm.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/numbers.h"
#include "driver/process.h"

/* Above the offsets of KFD's buffers. */
#define MMAP_OFFSET_SHIFT 44

struct gem_object {
    struct gem_object *next;
    uint32_t handle;
    int gpu; /* whose render node has the handle */
    int place;
    ino_t inode;
    struct backing backing;
};

struct gem_mapping {
    struct gem_mapping *next;
    const struct gem_object *object;
    struct span span;
};

static struct gem_object **link_to_object(int gpu, uint32_t handle)
{
    struct gem_object **link = &process->gem.objects;
    while (*link && ((*link)->gpu != gpu || (*link)->handle != handle))
        link = &(*link)->next;
    return link;
}

/* A buffer that is imported twice keeps its handle. */
static int import(int gpu, struct drm_prime_handle *request)
{
    struct buffer model;
    struct stat status;
    if (!buffer_describe_file(request->fd, &model) || fstat(request->fd, &status) != 0)
        return EINVAL;
    struct gem_object *object = process->gem.objects;
    while (object && (object->gpu != gpu || object->inode != status.st_ino))
        object = object->next;
    if (!object) {
        struct backing backing;
        int copy = private_descriptor(fcntl(request->fd, F_DUPFD_CLOEXEC, 0));
        if (copy < 0 || !backing_map(copy, model.bytes, &backing))
            return ENOMEM;
        object = malloc(sizeof *object);
        if (!object) {
            backing_destroy(&backing);
            return ENOMEM;
        }
        int place = model.flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM ? model.gpu : PLACE_HOST;
        *object = (struct gem_object){
            process->gem.objects, ++process->gem.last_handle, gpu, place, status.st_ino, backing};
        process->gem.objects = object;
    }
    request->handle = object->handle;
    return 0;
}

/* Removes the object's mapping at `start`, or with 0 all of them. False if there was none. */
static bool unmap(const struct gem_object *object, uint64_t start)
{
    bool is_found = false;
    for (struct gem_mapping **link = &process->gem.mappings, *mapping; (mapping = *link);) {
        if (mapping->object == object && (start == 0 || mapping->span.start == start)) {
            *link = mapping->next;
            free(mapping);
            is_found = true;
        } else {
            link = &mapping->next;
        }
    }
    return is_found;
}

static int close_object(int gpu, const struct drm_gem_close *request)
{
    struct gem_object **link = link_to_object(gpu, request->handle), *object = *link;
    if (!object)
        return EINVAL;
    unmap(object, 0);
    *link = object->next;
    backing_destroy(&object->backing);
    free(object);
    return 0;
}

static const struct gem_mapping *mapping_overlapping(int gpu, uint64_t address, uint64_t bytes)
{
    const struct gem_mapping *mapping = process->gem.mappings;
    while (mapping && (mapping->object->gpu != gpu || mapping->span.end <= address ||
                       mapping->span.start >= address + bytes))
        mapping = mapping->next;
    return mapping;
}

static int map(const struct gem_object *object, const struct drm_amdgpu_gem_va *request)
{
    uint64_t start = request->va_address, bytes = request->map_size;
    if (bytes == 0 || (start | bytes | request->offset_in_bo) % ABI_PAGE_BYTES ||
        !range_fits(start, bytes, ADDRESS_LIMIT) ||
        !range_fits(request->offset_in_bo, bytes, object->backing.bytes) ||
        mapping_overlapping(object->gpu, start, bytes) ||
        memory_is_mapped_within(object->gpu, start, bytes))
        return EINVAL;
    /* Neither pages that can't be read, nor VRAM that would move to the host, are simulated. */
    if (!(request->flags & AMDGPU_VM_PAGE_READABLE) ||
        (object->place != PLACE_HOST && !(sim->gpus[object->gpu].peers & gpu_bit(object->place))))
        return EINVAL;
    struct gem_mapping *mapping = malloc(sizeof *mapping);
    if (!mapping)
        return ENOMEM;
    *mapping = (struct gem_mapping){process->gem.mappings,
                                    object,
                                    {.start = start,
                                     .end = start + bytes,
                                     .data = object->backing.view + request->offset_in_bo,
                                     .place = object->place,
                                     .writable = request->flags & AMDGPU_VM_PAGE_WRITEABLE,
                                     .executable = request->flags & AMDGPU_VM_PAGE_EXECUTABLE}};
    process->gem.mappings = mapping;
    return 0;
}

static int change_mapping(int gpu, const struct drm_amdgpu_gem_va *request)
{
    const struct gem_object *object = *link_to_object(gpu, request->handle);
    if (request->va_address < 64 * KIB)
        return EINVAL;
    if (!object)
        return ENOENT;
    if (request->operation == AMDGPU_VA_OP_UNMAP)
        return unmap(object, request->va_address) ? 0 : ENOENT;
    return request->operation == AMDGPU_VA_OP_MAP ? map(object, request) : EINVAL;
}

static int give_mmap_offset(int gpu, union drm_amdgpu_gem_mmap *request)
{
    const struct gem_object *object = *link_to_object(gpu, request->in.handle);
    if (object)
        request->out.addr_ptr = (uint64_t)object->handle << MMAP_OFFSET_SHIFT;
    return object ? 0 : ENOENT;
}

int gem_ioctl(int gpu, unsigned number, void *arguments)
{
    switch (number) {
    case _IOC_NR(DRM_IOCTL_PRIME_FD_TO_HANDLE):
        return import(gpu, arguments);
    case _IOC_NR(DRM_IOCTL_GEM_CLOSE):
        return close_object(gpu, arguments);
    case _IOC_NR(DRM_IOCTL_AMDGPU_GEM_VA):
        return change_mapping(gpu, arguments);
    case _IOC_NR(DRM_IOCTL_AMDGPU_GEM_MMAP):
        return give_mmap_offset(gpu, arguments);
    default:
        return EINVAL;
    }
}

bool gem_is_mapped_within(int gpu, uint64_t address, uint64_t bytes)
{
    return mapping_overlapping(gpu, address, bytes);
}

bool gem_translate(int gpu, uint64_t address, struct span *span)
{
    const struct gem_mapping *mapping = mapping_overlapping(gpu, address, 1);
    if (mapping)
        *span = mapping->span;
    return mapping;
}

int gem_file_for_mmap(uint64_t offset, uint64_t bytes)
{
    for (const struct gem_object *object = process->gem.objects; object; object = object->next)
        if ((uint64_t)object->handle << MMAP_OFFSET_SHIFT == offset)
            return bytes <= object->backing.bytes ? object->backing.descriptor : -1;
    return -1;
}
