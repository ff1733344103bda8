#include "shared/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "shared/state.h"

/* The time of a marked file is MARK_EPOCH + kind * MARK_VALUES + value. */
enum {
    MARK_EPOCH = 0x4b000000,
    MARK_VALUES = 0x10000,
};

/* Declares `name`, the real path of the printf-style `format`, the last named parameter. */
#define REAL_PATH(name, format) \
    char name[PATH_MAX]; \
    va_list arguments; \
    va_start(arguments, format); \
    TEXT_FORMAT(name, "%s", state_root()); \
    text_append_list(name, sizeof(name), format, arguments); \
    va_end(arguments)

struct mark mark_from(mode_t mode, long long modified_seconds)
{
    long long code = modified_seconds - MARK_EPOCH;
    if (!S_ISREG(mode) || !(mode & S_ISVTX) || code < 0 || code / MARK_VALUES > MARK_READ_FAILS)
        return (struct mark){MARK_NONE, 0};
    return (struct mark){(enum mark_kind)(code / MARK_VALUES), (unsigned)(code % MARK_VALUES)};
}

static bool make_parent(char *path)
{
    char *slash = strrchr(path, '/');
    if (!slash || slash == path)
        return false;
    *slash = '\0';
    bool made = mkdir(path, 0755) == 0 || errno == EEXIST ||
                (errno == ENOENT && make_parent(path) && mkdir(path, 0755) == 0);
    *slash = '/';
    return made;
}

static bool write_new(char *path, const char *content, size_t bytes)
{
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    int descriptor = open(path, flags, 0644);
    if (descriptor < 0 && errno == ENOENT && make_parent(path))
        descriptor = open(path, flags, 0644);
    if (descriptor < 0)
        return false;
    ssize_t written_bytes = write(descriptor, content, bytes);
    int cause = written_bytes < 0 ? errno : ENOSPC;
    close(descriptor);
    errno = cause;
    return written_bytes == (ssize_t)bytes;
}

/* A file that exists is replaced whole, so that a reader never sees half a value. */
static bool write_file(char *path, const char *content, size_t bytes)
{
    if (write_new(path, content, bytes))
        return true;
    if (errno != EEXIST)
        return false;
    char draft[PATH_MAX];
    TEXT_FORMAT(draft, "%s/draft-%d", state_root(), (int)syscall(SYS_gettid));
    return write_new(draft, content, bytes) && rename(draft, path) == 0;
}

bool tree_write(const char *content, const char *path, ...)
{
    REAL_PATH(real, path);
    return write_file(real, content, strlen(content));
}

bool tree_write_number(unsigned long long number, const char *path, ...)
{
    REAL_PATH(real, path);
    char content[32];
    TEXT_FORMAT(content, "%llu\n", number);
    return write_file(real, content, strlen(content));
}

bool tree_make_folder(const char *path, ...)
{
    REAL_PATH(real, path);
    TEXT_APPEND(real, "/");
    return make_parent(real);
}

bool tree_link(const char *target, const char *path)
{
    char real[PATH_MAX];
    TEXT_FORMAT(real, "%s%s", state_root(), path);
    return make_parent(real) && symlink(target, real) == 0;
}

bool tree_mark(struct mark mark, const char *path, ...)
{
    REAL_PATH(real, path);
    struct timespec time = {.tv_sec = MARK_EPOCH + (long)mark.kind * MARK_VALUES +
                                      (long)(mark.value % MARK_VALUES)};
    return write_file(real, "", 0) && chmod(real, S_ISVTX | 0666) == 0 &&
           utimensat(AT_FDCWD, real, (struct timespec[]){time, time}, 0) == 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    (void)remove(path);
    return 0;
}

static void remove_all(const char *real)
{
    nftw(real, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void tree_remove(const char *path, ...)
{
    REAL_PATH(real, path);
    if (state_root()[0]) /* without it, the path would be the host's own */
        remove_all(real);
}

void tree_empty_folder(int folder)
{
    if (fchdir(folder) == 0)
        remove_all(".");
}
