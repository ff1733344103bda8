#include "driver/svm.h"

#include <errno.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "driver/process.h"

#define DEFAULT_FLAGS (KFD_IOCTL_SVM_FLAG_HOST_ACCESS | KFD_IOCTL_SVM_FLAG_COHERENT)

static struct svm_range *range_at(uint64_t address)
{
    for (size_t i = 0; i < process->svm.count; i++)
        if (process->svm.ranges[i].start <= address && address < process->svm.ranges[i].end)
            return &process->svm.ranges[i];
    return NULL;
}

bool svm_translate(int gpu, uint64_t address, struct span *span)
{
    const struct svm_range *range = range_at(address);
    if (!range)
        return false;
    *span = (struct span){.start = range->start,
                          .end = range->end,
                          .data = (uint8_t *)range->start,
                          .place = PLACE_HOST,
                          .writable = !(range->flags & KFD_IOCTL_SVM_FLAG_GPU_RO),
                          .executable = range->flags & KFD_IOCTL_SVM_FLAG_GPU_EXEC};
    return range->gpus & gpu_bit(gpu);
}

static bool add_range(struct svm_range range)
{
    struct svm *svm = &process->svm;
    if (svm->count == svm->capacity) {
        struct svm_range *grown = reallocarray(svm->ranges, svm->capacity + 64, sizeof *grown);
        if (!grown)
            return false;
        svm->ranges = grown;
        svm->capacity += 64;
    }
    svm->ranges[svm->count++] = range;
    return true;
}

static bool split_at(uint64_t address)
{
    const struct svm_range *range = range_at(address);
    if (!range || range->start == address)
        return true;
    size_t lower = (size_t)(range - process->svm.ranges);
    struct svm_range upper = *range;
    upper.start = address;
    if (!add_range(upper))
        return false;
    process->svm.ranges[lower].end = address;
    return true;
}

static int64_t charged_bytes(const struct svm_range *range)
{
    return range->flags & ABI_SVM_ALWAYS_MAPPED ? (int64_t)(range->end - range->start) : 0;
}

void svm_forget(uint64_t address, uint64_t bytes)
{
    struct svm *svm = &process->svm;
    uint64_t end = address + round_up(bytes, ABI_PAGE_BYTES);
    split_at(address);
    split_at(end);
    for (size_t i = svm->count; i-- > 0;) {
        if (svm->ranges[i].start < end && address < svm->ranges[i].end) {
            if (charged_bytes(&svm->ranges[i]))
                account_charge_host(process->account, -charged_bytes(&svm->ranges[i]));
            svm->ranges[i] = svm->ranges[--svm->count];
        }
    }
}

static int apply(struct svm_range *range, const struct kfd_ioctl_svm_args *request)
{
    struct svm_range changed = *range;
    for (uint32_t i = 0; i < request->nattr; i++) {
        uint32_t type = request->attrs[i].type, value = request->attrs[i].value;
        if (type == KFD_IOCTL_SVM_ATTR_SET_FLAGS) {
            changed.flags |= value;
        } else if (type == KFD_IOCTL_SVM_ATTR_CLR_FLAGS) {
            changed.flags &= ~value;
        } else if (type >= KFD_IOCTL_SVM_ATTR_ACCESS && type <= KFD_IOCTL_SVM_ATTR_NO_ACCESS) {
            int gpu = gpu_from_id(value);
            if (gpu < 0)
                return EINVAL;
            changed.gpus &= ~gpu_bit(gpu);
            changed.gpus |= type == KFD_IOCTL_SVM_ATTR_NO_ACCESS ? 0 : gpu_bit(gpu);
            changed.in_place_gpus &= ~gpu_bit(gpu);
            changed.in_place_gpus |= type == KFD_IOCTL_SVM_ATTR_ACCESS_IN_PLACE ? gpu_bit(gpu) : 0;
        }
    }
    int64_t more_bytes = charged_bytes(&changed) - charged_bytes(range);
    if (more_bytes && !account_charge_host(process->account, more_bytes))
        return ENOMEM;
    *range = changed;
    return 0;
}

/* The range that starts at `address`, made to fill the gap if there is none. */
static struct svm_range *range_from(uint64_t address, uint64_t limit)
{
    if (range_at(address))
        return range_at(address);
    for (size_t i = 0; i < process->svm.count; i++)
        if (process->svm.ranges[i].start > address)
            limit = min_u64(limit, process->svm.ranges[i].start);
    return add_range((struct svm_range){address, limit, 0, DEFAULT_FLAGS, 0}) ? range_at(address)
                                                                              : NULL;
}

/* As in svm_range_get_attr(), a gap between two ranges does not count. Only access is simulated. */
static int give_access(struct kfd_ioctl_svm_args *request, uint64_t start, uint64_t end)
{
    uint64_t migrating_gpus = UINT64_MAX, in_place_gpus = UINT64_MAX;
    bool has_range = false;
    for (size_t i = 0; i < process->svm.count; i++) {
        const struct svm_range *range = &process->svm.ranges[i];
        if (range->start < end && start < range->end) {
            has_range = true;
            migrating_gpus &= range->gpus & ~range->in_place_gpus;
            in_place_gpus &= range->in_place_gpus;
        }
    }
    for (uint32_t i = 0; i < request->nattr; i++) {
        int gpu = gpu_from_id(request->attrs[i].value);
        if (request->attrs[i].type != KFD_IOCTL_SVM_ATTR_ACCESS || gpu < 0)
            return EINVAL;
        if (!has_range || !((migrating_gpus | in_place_gpus) & gpu_bit(gpu)))
            request->attrs[i].type = KFD_IOCTL_SVM_ATTR_NO_ACCESS;
        else if (in_place_gpus & gpu_bit(gpu))
            request->attrs[i].type = KFD_IOCTL_SVM_ATTR_ACCESS_IN_PLACE;
    }
    return 0;
}

int kfd_svm(void *arguments)
{
    struct kfd_ioctl_svm_args *request = arguments;
    uint64_t start = request->start_addr, end = start + request->size;
    if (request->op > KFD_IOCTL_SVM_OP_GET_ATTR || end <= start || (start | end) % ABI_PAGE_BYTES)
        return EINVAL;
    if (!host_range_exists(start, request->size))
        return EFAULT;
    if (buffer_overlapping(start, request->size))
        return EADDRINUSE;
    if (request->op == KFD_IOCTL_SVM_OP_GET_ATTR)
        return give_access(request, start, end);
    if (!split_at(start) || !split_at(end))
        return ENOMEM;
    while (start < end) {
        struct svm_range *range = range_from(start, end);
        int cause = range ? apply(range, request) : ENOMEM;
        if (cause)
            return cause;
        start = range->end;
    }
    return 0;
}
