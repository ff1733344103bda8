#include "output/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "result/document.h"

struct destination {
    char path[PATH_MAX];
    char temporary_path[PATH_MAX + 16]; /* empty for a device or pipe, which is written in place */
    mode_t mode;
};

bool output_path_expand(const char *name, char *path, size_t path_bytes, struct error *error)
{
    bool whole = true;
    path[0] = '\0';
    for (const char *at = name; *at && whole; at++) {
        bool is_host = at[0] == '%' && at[1] == 'h';
        whole = is_host ? text_append(path, path_bytes, "%s", host_name())
                        : text_append(path, path_bytes, "%c", *at);
        at += is_host || (at[0] == '%' && at[1] == '%');
    }
    return whole || FAIL(error, ERROR_INPUT, "the file name '%.60s...' is too long", name);
}

static bool refuse(const char *path, int cause, struct error *error)
{
    return FAIL(error, ERROR_INPUT, "can't write %s: %s", path, strerror(cause));
}

static bool find_destination(const char *name, struct destination *destination, struct error *error)
{
    *destination = (struct destination){0};
    if (!output_path_expand(name, destination->path, sizeof destination->path, error))
        return false;
    struct stat status;
    if (stat(destination->path, &status) == 0) {
        if (S_ISDIR(status.st_mode))
            return refuse(destination->path, EISDIR, error);
        if (access(destination->path, W_OK) != 0)
            return refuse(destination->path, errno, error);
        /* /dev/stdout may lead to a job's log, which must be added to and not replaced. */
        if (!S_ISREG(status.st_mode) || strncmp(destination->path, "/dev/std", 8) == 0 ||
            strncmp(destination->path, "/dev/fd/", 8) == 0)
            return true;
        char target[PATH_MAX]; /* so that a symbolic link stays one */
        if (realpath(destination->path, target))
            TEXT_FORMAT(destination->path, "%s", target);
        destination->mode = status.st_mode & 0777;
    } else {
        mode_t mask = umask(0);
        umask(mask);
        destination->mode = 0666 & ~mask;
    }
    TEXT_FORMAT(destination->temporary_path, "%s.XXXXXX", destination->path);
    return true;
}

bool output_file_check(const char *name, struct error *error)
{
    struct destination destination;
    if (!find_destination(name, &destination, error))
        return false;
    if (!destination.temporary_path[0])
        return true;
    int descriptor = mkostemp(destination.temporary_path, O_CLOEXEC);
    if (descriptor < 0)
        return refuse(destination.path, errno, error);
    close(descriptor);
    unlink(destination.temporary_path);
    return true;
}

/* With the links in its folder resolved; empty if that folder does not exist. */
static struct text full_path(const char *path)
{
    struct text folder = text_of("%s", path);
    struct text name = folder;
    char resolved[PATH_MAX];
    return realpath(dirname(folder.text), resolved)
               ? text_of("%s/%s", resolved, basename(name.text))
               : (struct text){""};
}

bool output_replaces(const char *name, const char *other_path)
{
    struct destination destination;
    struct stat own;
    struct stat other;
    if (!find_destination(name, &destination, &(struct error){0}) || !destination.temporary_path[0])
        return false;
    if (stat(destination.path, &own) == 0 && stat(other_path, &other) == 0)
        return own.st_dev == other.st_dev && own.st_ino == other.st_ino;
    return full_path(other_path).text[0] &&
           strcmp(full_path(destination.path).text, full_path(other_path).text) == 0;
}

/* Returns 0 or an errno. */
static int write_all(int descriptor, const char *content, size_t content_bytes)
{
    while (content_bytes > 0) {
        ssize_t written_bytes = write(descriptor, content, content_bytes);
        if (written_bytes < 0 && errno != EINTR)
            return errno;
        if (written_bytes > 0) {
            content += written_bytes;
            content_bytes -= (size_t)written_bytes;
        }
    }
    return 0;
}

bool output_file_write(const char *name, const char *content, size_t content_bytes,
                       struct error *error)
{
    struct destination destination;
    if (!find_destination(name, &destination, error))
        return false;
    bool in_place = !destination.temporary_path[0];
    int descriptor = in_place ? open(destination.path, O_WRONLY | O_APPEND | O_CLOEXEC)
                              : mkostemp(destination.temporary_path, O_CLOEXEC);
    if (descriptor < 0)
        return refuse(destination.path, errno, error);
    int cause = write_all(descriptor, content, content_bytes);
    if (!cause && !in_place && fsync(descriptor) != 0)
        cause = errno;
    if (!in_place)
        fchmod(descriptor, destination.mode); /* some file systems have no modes */
    if (close(descriptor) != 0 && !cause)
        cause = errno;
    if (!cause && !in_place && rename(destination.temporary_path, destination.path) != 0)
        cause = errno;
    if (cause && !in_place)
        unlink(destination.temporary_path);
    return !cause || refuse(destination.path, cause, error);
}

bool output_stdout_write(const char *content, size_t content_bytes, struct error *error)
{
    int cause = write_all(STDOUT_FILENO, content, content_bytes);
    return !cause || refuse("to standard output", cause, error);
}

static ssize_t add_to_buffer(void *cookie, const char *data, size_t bytes)
{
    struct output_buffer *buffer = cookie;
    RESERVE(buffer->data, buffer->bytes + bytes, buffer->capacity_bytes);
    memcpy(buffer->data + buffer->bytes, data, bytes);
    buffer->bytes += bytes;
    return (ssize_t)bytes;
}

/* Not open_memstream(), which in glibc can lose text for want of memory and report no error. */
void output_buffer_open(struct output_buffer *buffer)
{
    *buffer = (struct output_buffer){0};
    buffer->out = fopencookie(buffer, "w", (cookie_io_functions_t){.write = add_to_buffer});
    if (!buffer->out)
        exit_for_lack_of_memory();
}

void output_buffer_close(struct output_buffer *buffer)
{
    fclose(buffer->out);
}
