/* The C library's calls that reach the driver, and those that show that the host is waiting. */
#include <errno.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "device/doorbells.h"
#include "driver/next.h"
#include "driver/process.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved

static bool is_host_thread(void)
{
    return __atomic_load_n(&process, __ATOMIC_ACQUIRE) && !inside_driver;
}

EXPORTED int ioctl(int descriptor, unsigned long request, ...)
{
    va_list list;
    va_start(list, request);
    void *arguments = va_arg(list, void *);
    va_end(list);
    struct mark mark = {MARK_NONE, 0};
    if (_IOC_TYPE(request) == AMDKFD_IOCTL_BASE || _IOC_TYPE(request) == 'd')
        mark = descriptor_mark(descriptor);
    /* Sizes are left out of the match: they vary with the release, and SVM's with the call. */
    int cause, errno_before = errno;
    if (mark.kind == MARK_KFD)
        cause = is_host_thread() ? kfd_ioctl(_IOC_NR(request), arguments) : EBADF;
    else if (mark.kind == MARK_RENDER)
        cause =
            attach_once() ? drm_ioctl(descriptor, mark.value, _IOC_NR(request), arguments) : ENODEV;
    else
        return NEXT(ioctl)(descriptor, request, arguments);
    /* A call that succeeds leaves errno alone: libhsakmt frees memory after a failure. */
    errno = cause ? cause : errno_before;
    return cause ? -1 : 0;
}

static void *map(void *address, size_t bytes, int protection, int flags, int descriptor,
                 off_t offset)
{
    struct mark mark = {MARK_NONE, 0};
    if (!(flags & MAP_ANONYMOUS) && is_host_thread())
        mark = descriptor_mark(descriptor);
    if (mark.kind != MARK_KFD && mark.kind != MARK_RENDER)
        return NEXT(mmap)(address, bytes, protection, flags, descriptor, offset);
    process_lock();
    descriptor = memory_file_for_mmap(mark.kind == MARK_KFD, (uint64_t)offset, bytes);
    process_unlock();
    if (descriptor >= 0)
        return NEXT(mmap)(address, bytes, protection, flags, descriptor, 0);
    errno = EINVAL;
    return MAP_FAILED;
}

ALIAS(mmap, map);
ALIAS(mmap64, map);

/* The driver's MMU notifiers take host memory away from the GPUs before it goes. */
EXPORTED int munmap(void *address, size_t bytes)
{
    if (is_host_thread()) {
        process_lock();
        memory_revoke_host_range((uintptr_t)address, bytes);
        svm_forget((uintptr_t)address, bytes);
        process_unlock();
    }
    return NEXT(munmap)(address, bytes);
}

EXPORTED int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (is_host_thread())
        doorbells_note_clock_read();
    return NEXT(clock_gettime)(clock, time);
}

static void note_wait(void)
{
    if (is_host_thread())
        doorbells_note_wait();
}

EXPORTED int sched_yield(void)
{
    note_wait();
    return NEXT(sched_yield)();
}

EXPORTED int nanosleep(const struct timespec *duration, struct timespec *left)
{
    note_wait();
    return NEXT(nanosleep)(duration, left);
}

EXPORTED int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                             struct timespec *left)
{
    note_wait();
    return NEXT(clock_nanosleep)(clock, flags, time, left);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
