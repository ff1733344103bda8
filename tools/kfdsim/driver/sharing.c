/* Buffers shared between processes. A buffer's memory file serves as its dma-buf. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "driver/process.h"

/* An IPC handle tells the importer where in /proc to find the file, and how to know it. */
enum token_word {
    TOKEN_PID,
    TOKEN_DESCRIPTOR,
    TOKEN_INODE,
    TOKEN_FLAGS,
};

bool buffer_describe_file(int descriptor, struct buffer *model)
{
    static const char prefix[] = "/memfd:" BACKING_NAME_PREFIX;
    char path[64], name[128] = "", *rest;
    struct stat status;
    TEXT_FORMAT(path, "/proc/self/fd/%d", descriptor);
    if (readlink(path, name, sizeof name - 1) < 0 || fstat(descriptor, &status) != 0 ||
        strncmp(name, prefix, strlen(prefix)) != 0)
        return false;
    unsigned long gpu = strtoul(name + strlen(prefix), &rest, 10);
    if (*rest != ':' || gpu >= (unsigned long)sim->gpu_count)
        return false;
    *model = (struct buffer){.gpu = (int)gpu,
                             .flags = (uint32_t)strtoul(rest + 1, NULL, 10),
                             .bytes = (uint64_t)status.st_size};
    return true;
}

/* Takes over the descriptor. */
static int import_file(int descriptor, uint64_t address, struct buffer **imported)
{
    struct buffer model;
    struct backing backing;
    descriptor = private_descriptor(descriptor);
    if (!buffer_describe_file(descriptor, &model)) {
        close(descriptor);
        return EINVAL;
    }
    model.address = address;
    return backing_map(descriptor, model.bytes, &backing) ? buffer_import(model, backing, imported)
                                                          : ENOMEM;
}

static const struct buffer *exportable(uint64_t handle)
{
    const struct buffer *buffer = buffer_from_handle(handle);
    return buffer && buffer->kind <= BUFFER_GTT ? buffer : NULL;
}

int kfd_export_dmabuf(void *arguments)
{
    struct abi_export_dmabuf *request = arguments;
    const struct buffer *buffer = exportable(request->handle);
    if (!buffer)
        return EINVAL;
    int copy = fcntl(buffer->backing.descriptor,
                     request->flags & O_CLOEXEC ? F_DUPFD_CLOEXEC : F_DUPFD, 0);
    request->descriptor = (uint32_t)copy;
    return copy < 0 ? errno : 0;
}

int kfd_get_dmabuf_info(void *arguments)
{
    struct kfd_ioctl_get_dmabuf_info_args *request = arguments;
    struct buffer model;
    if (!buffer_describe_file((int)request->dmabuf_fd, &model))
        return EINVAL;
    request->size = model.bytes;
    request->metadata_size = 0;
    request->gpu_id = sim->gpus[model.gpu].gpu_id;
    request->flags = model.flags & (KFD_IOC_ALLOC_MEM_FLAGS_VRAM | KFD_IOC_ALLOC_MEM_FLAGS_GTT |
                                    KFD_IOC_ALLOC_MEM_FLAGS_PUBLIC);
    return 0;
}

/* An import goes into the GPU's address space, which the process must have acquired. */
static bool can_import_on(uint32_t gpu_id)
{
    int gpu = gpu_from_id(gpu_id);
    return gpu >= 0 && process->gpus[gpu].render_file;
}

int kfd_import_dmabuf(void *arguments)
{
    struct kfd_ioctl_import_dmabuf_args *request = arguments;
    struct buffer *buffer;
    int copy =
        can_import_on(request->gpu_id) ? fcntl((int)request->dmabuf_fd, F_DUPFD_CLOEXEC, 0) : -1;
    int cause = copy < 0 ? EINVAL : import_file(copy, request->va_addr, &buffer);
    if (!cause)
        request->handle = buffer_handle(buffer);
    return cause;
}

int kfd_ipc_export(void *arguments)
{
    struct abi_ipc_export *request = arguments;
    const struct buffer *buffer = exportable(request->handle);
    struct stat status;
    if (!buffer || fstat(buffer->backing.descriptor, &status) != 0)
        return EINVAL;
    request->token[TOKEN_PID] = (uint32_t)process->pid;
    request->token[TOKEN_DESCRIPTOR] = (uint32_t)buffer->backing.descriptor;
    request->token[TOKEN_INODE] = (uint32_t)status.st_ino;
    request->token[TOKEN_FLAGS] = request->flags;
    return 0;
}

int kfd_ipc_import(void *arguments)
{
    struct abi_ipc_import *request = arguments;
    struct buffer *buffer;
    struct stat status;
    char path[64];
    TEXT_FORMAT(path, "/proc/%u/fd/%u", request->token[TOKEN_PID],
                request->token[TOKEN_DESCRIPTOR]);
    if (!can_import_on(request->gpu_id) || stat(path, &status) != 0 ||
        (uint32_t)status.st_ino != request->token[TOKEN_INODE])
        return EINVAL;
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    int cause = descriptor < 0 ? EINVAL : import_file(descriptor, request->address, &buffer);
    if (cause)
        return cause;
    request->handle = buffer_handle(buffer);
    request->mmap_offset = buffer_mmap_offset(buffer);
    request->flags = request->token[TOKEN_FLAGS];
    return 0;
}
