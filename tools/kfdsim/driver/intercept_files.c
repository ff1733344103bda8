/*
 * The C library's path functions, pointed at the launcher's folder. Only absolute paths are
 * redirected; a relative one follows the folder that it starts from. The ...64 names are the same
 * functions on a 64-bit host.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"
#include "driver/next.h"
#include "driver/process.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved

enum {
    DRM_MAJOR = 226
};

/* Whatever starts so comes from the simulated machine or does not exist: no real GPU shows. */
static const char *const owned_prefixes[] = {"/dev/kfd",
                                             "/dev/dri",
                                             "/dev/accel",
                                             "/dev/nvidia",
                                             "/dev/dxg",
                                             "/sys/devices/virtual/kfd",
                                             "/sys/class/kfd",
                                             "/sys/class/drm",
                                             "/sys/dev/char/226:",
                                             PCI_SYSFS,
                                             "/sys/module/amdgpu",
                                             "/sys/module/nvidia",
                                             "/proc/driver/nvidia",
                                             SLOTS_SYSFS,
                                             KERNEL_LOG_FILE};

/* Here the machine's files hide the host's one by one. */
static const char *const overlaid_prefixes[] = {"/sys/",  "/proc/", "/etc/",
                                                "/boot/", "/opt/",  "/."};

/* These must describe the host that the process really runs on. */
static const char *const host_prefixes[] = {"/proc/cpuinfo", "/sys/devices/system/"};

static bool starts_with_any(const char *path, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strncmp(path, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static bool raw_stat(int folder, const char *path, struct stat *status, int flags)
{
    return syscall(SYS_newfstatat, folder, path, status, flags) == 0;
}

static bool is_overlaid(const char *path, const char *inside)
{
    struct stat status;
    return starts_with_any(path, overlaid_prefixes, COUNT_OF(overlaid_prefixes)) &&
           !starts_with_any(path, host_prefixes, COUNT_OF(host_prefixes)) &&
           raw_stat(AT_FDCWD, inside, &status, 0) &&
           (!S_ISDIR(status.st_mode) || !raw_stat(AT_FDCWD, path, &status, 0));
}

static const char *redirect(const char *volatile path, char *inside)
{
    /* Volatile, since the headers promise that a path is never NULL and callers don't. */
    const char *root = root_path();
    if (!path || path[0] != '/' || !root[0] || !text_format(inside, PATH_MAX, "%s%s", root, path))
        return path;
    int saved_errno = errno;
    bool simulated = starts_with_any(path, owned_prefixes, COUNT_OF(owned_prefixes)) ||
                     is_overlaid(path, inside);
    /* A process that has died must be gone from the list by the time anyone looks. */
    if (simulated && strstr(path, "/kfd/proc") && !inside_driver && attach_once())
        accounts_reap();
    errno = saved_errno;
    return simulated ? inside : path;
}

#define REDIRECT(path) redirect(path, (char[PATH_MAX]){0})

static struct mark mark_at(int folder, const char *path, int flags)
{
    struct stat status;
    int saved_errno = errno;
    bool found = raw_stat(folder, path, &status, flags);
    errno = saved_errno;
    return found ? mark_from(status.st_mode, status.st_mtime) : (struct mark){MARK_NONE, 0};
}

struct mark descriptor_mark(int descriptor)
{
    return mark_at(descriptor, "", AT_EMPTY_PATH);
}

static int fail_with(unsigned cause)
{
    errno = (int)cause;
    return -1;
}

static int open_marked(int folder, const char *path, int flags, struct mark mark)
{
    static _Atomic off_t render_files;
    unsigned cause = mark.kind == MARK_OPEN_FAILS ? mark.value
                     : mark.kind == MARK_KFD      ? (unsigned)process_open()
                                                  : 0;
    if (cause)
        return fail_with(cause);
    /* Reading a write-only file fails with EBADF, which read() below turns into the mark's. */
    int mode = mark.kind == MARK_READ_FAILS ? O_WRONLY : O_RDONLY;
    int descriptor = NEXT(openat)(folder, path, (flags & ~(O_ACCMODE | O_TRUNC)) | mode);
    /* The offset belongs to the open file and not the descriptor, so it can name the former. */
    if (descriptor >= 0 && mark.kind == MARK_RENDER)
        lseek(descriptor, ++render_files, SEEK_SET);
    return descriptor;
}

static int open_at(int folder, const char *path, int flags, mode_t mode)
{
    const char *real = REDIRECT(path);
    struct mark mark = flags & O_PATH ? (struct mark){MARK_NONE, 0} : mark_at(folder, real, 0);
    return mark.kind == MARK_NONE ? NEXT(openat)(folder, real, flags, mode)
                                  : open_marked(folder, real, flags, mark);
}

static mode_t creation_mode(int flags, va_list arguments)
{
    return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
}

EXPORTED int openat(int folder, const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = creation_mode(flags, arguments);
    va_end(arguments);
    return open_at(folder, path, flags, mode);
}

EXPORTED int open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = creation_mode(flags, arguments);
    va_end(arguments);
    return open_at(AT_FDCWD, path, flags, mode);
}

ALIAS(openat64, openat);
ALIAS(__openat_2, openat);
ALIAS(__openat64_2, openat);
ALIAS(open64, open);
ALIAS(__open_2, open);
ALIAS(__open64_2, open);

EXPORTED ssize_t read(int descriptor, void *buffer, size_t bytes)
{
    ssize_t got_bytes = NEXT(read)(descriptor, buffer, bytes);
    if (got_bytes < 0 && errno == EBADF && descriptor_mark(descriptor).kind == MARK_READ_FAILS)
        return fail_with(descriptor_mark(descriptor).value);
    return got_bytes;
}

static ssize_t fail_to_read(void *cause, char *buffer, size_t bytes)
{
    (void)buffer, (void)bytes;
    return fail_with((unsigned)(uintptr_t)cause);
}

EXPORTED FILE *fopen(const char *path, const char *mode)
{
    const char *real = REDIRECT(path);
    struct mark mark = mark_at(AT_FDCWD, real, 0);
    if (mark.kind == MARK_READ_FAILS)
        return fopencookie((void *)(uintptr_t)mark.value, "r",
                           (cookie_io_functions_t){.read = fail_to_read});
    if (mark.kind == MARK_NONE)
        return NEXT(fopen)(real, mode);
    int descriptor = open_marked(AT_FDCWD, real, 0, mark);
    return descriptor < 0 ? NULL : fdopen(descriptor, "r");
}

ALIAS(fopen64, fopen);

/* Render nodes pass for devices, as libdrm requires. /dev/kfd does not, so programs can tell. */
static int stat_at(int folder, const char *path, struct stat *status, int flags)
{
    if (!raw_stat(folder, REDIRECT(path), status, flags))
        return -1;
    struct mark mark = mark_from(status->st_mode, status->st_mtime);
    if (mark.kind == MARK_RENDER) {
        status->st_mode = S_IFCHR | 0666;
        status->st_rdev = makedev(DRM_MAJOR, mark.value);
    }
    return 0;
}

static int stat_path(const char *path, struct stat *status)
{
    return stat_at(AT_FDCWD, path, status, 0);
}

static int stat_link(const char *path, struct stat *status)
{
    return stat_at(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

static int stat_descriptor(int descriptor, struct stat *status)
{
    return descriptor < 0 ? fail_with(EBADF) : stat_at(descriptor, "", status, AT_EMPTY_PATH);
}

/* Programs built against glibc before 2.33 call these, with a version number first. */
static int old_stat_path(int version, const char *path, struct stat *status)
{
    (void)version;
    return stat_path(path, status);
}

static int old_stat_link(int version, const char *path, struct stat *status)
{
    (void)version;
    return stat_link(path, status);
}

static int old_stat_descriptor(int version, int descriptor, struct stat *status)
{
    (void)version;
    return stat_descriptor(descriptor, status);
}

static int old_stat_at(int version, int folder, const char *path, struct stat *status, int flags)
{
    (void)version;
    return stat_at(folder, path, status, flags);
}

#define ALIAS_WITH_64(name, target) \
    ALIAS(name, target); \
    ALIAS(name##64, target)

ALIAS_WITH_64(fstatat, stat_at);
ALIAS_WITH_64(stat, stat_path);
ALIAS_WITH_64(lstat, stat_link);
ALIAS_WITH_64(fstat, stat_descriptor);
ALIAS_WITH_64(__fxstatat, old_stat_at);
ALIAS_WITH_64(__xstat, old_stat_path);
ALIAS_WITH_64(__lxstat, old_stat_link);
ALIAS_WITH_64(__fxstat, old_stat_descriptor);

EXPORTED int statx(int folder, const char *path, int flags, unsigned mask, struct statx *status)
{
    if (syscall(SYS_statx, folder, REDIRECT(path), flags, mask | STATX_MTIME | STATX_MODE, status))
        return -1;
    struct mark mark = mark_from(status->stx_mode, status->stx_mtime.tv_sec);
    if (mark.kind == MARK_RENDER) {
        status->stx_mode = S_IFCHR | 0666;
        status->stx_rdev_major = DRM_MAJOR;
        status->stx_rdev_minor = mark.value;
    }
    return 0;
}

EXPORTED int faccessat(int folder, const char *path, int mode, int flags)
{
    const char *real = REDIRECT(path);
    struct mark mark = mode == F_OK ? (struct mark){MARK_NONE, 0} : mark_at(folder, real, 0);
    return mark.kind == MARK_OPEN_FAILS ? fail_with(mark.value)
                                        : NEXT(faccessat)(folder, real, mode, flags);
}

EXPORTED int access(const char *path, int mode)
{
    return faccessat(AT_FDCWD, path, mode, 0);
}

EXPORTED int eaccess(const char *path, int mode)
{
    return faccessat(AT_FDCWD, path, mode, AT_EACCESS);
}

EXPORTED int euidaccess(const char *path, int mode)
{
    return eaccess(path, mode);
}

EXPORTED DIR *opendir(const char *path)
{
    return NEXT(opendir)(REDIRECT(path));
}

static int scan_folder(const char *path, struct dirent ***entries,
                       int (*filter)(const struct dirent *),
                       int (*compare)(const struct dirent **, const struct dirent **))
{
    return NEXT(scandir)(REDIRECT(path), entries, filter, compare);
}

ALIAS_WITH_64(scandir, scan_folder);

EXPORTED int chdir(const char *path)
{
    return NEXT(chdir)(REDIRECT(path));
}

EXPORTED ssize_t readlinkat(int folder, const char *path, char *target, size_t target_bytes)
{
    return NEXT(readlinkat)(folder, REDIRECT(path), target, target_bytes);
}

EXPORTED ssize_t readlink(const char *path, char *target, size_t target_bytes)
{
    return readlinkat(AT_FDCWD, path, target, target_bytes);
}

EXPORTED char *realpath(const char *path, char *resolved)
{
    const char *real = REDIRECT(path);
    char *result = NEXT(realpath)(real, resolved);
    size_t length = strlen(root_path());
    if (result && real != path && strncmp(result, root_path(), length) == 0 && result[length])
        memmove(result, result + length, strlen(result + length) + 1);
    return result;
}

EXPORTED int gethostname(char *name, size_t name_bytes)
{
    char inside[PATH_MAX];
    bool is_named = redirect(HOST_NAME_FILE, inside) == inside;
    return is_named ? (file_read(inside, name, name_bytes, NULL) ? fail_with(ENAMETOOLONG) : 0)
                    : NEXT(gethostname)(name, name_bytes);
}

/* ls -l asks for these, and complains if the file is missing. */
EXPORTED ssize_t getxattr(const char *path, const char *name, void *value, size_t bytes)
{
    return NEXT(getxattr)(REDIRECT(path), name, value, bytes);
}

EXPORTED ssize_t lgetxattr(const char *path, const char *name, void *value, size_t bytes)
{
    return NEXT(lgetxattr)(REDIRECT(path), name, value, bytes);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
