#include "base/file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/numbers.h"
#include "base/text.h"

static int read_to_end(int descriptor, char *buffer, size_t buffer_bytes, size_t *length_bytes)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return errno;
    if (!S_ISREG(status.st_mode))
        return EINVAL;
    for (*length_bytes = 0; *length_bytes < buffer_bytes;) {
        ssize_t got_bytes = read(descriptor, buffer + *length_bytes, buffer_bytes - *length_bytes);
        if (got_bytes == 0)
            return 0;
        if (got_bytes > 0)
            *length_bytes += (size_t)got_bytes;
        else if (errno != EINTR)
            return errno;
    }
    return EFBIG;
}

int file_read(const char *path, char *buffer, size_t buffer_bytes, size_t *length_bytes)
{
    size_t read_bytes = 0;
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    int cause = descriptor < 0 ? errno : read_to_end(descriptor, buffer, buffer_bytes, &read_bytes);
    if (descriptor >= 0)
        close(descriptor);
    if (cause != 0)
        read_bytes = 0;
    buffer[read_bytes] = '\0';
    if (length_bytes)
        *length_bytes = read_bytes;
    return cause;
}

bool file_read_text(const char *path, uint64_t most_bytes, char **text, size_t *bytes,
                    struct error *error)
{
    const size_t step_bytes = 128 * KIB;
    size_t capacity_bytes = 0;
    *text = NULL;
    *bytes = 0;
    FILE *file = fopen(path, "re");
    struct stat status;
    int cause = !file                                                                        ? errno
                : fstat(fileno(file), &status) == 0 && (uint64_t)status.st_size > most_bytes ? EFBIG
                                                                                             : 0;
    while (!cause && !feof(file)) {
        if (*bytes > most_bytes) {
            cause = EFBIG;
        } else if (!ARRAY_RESERVE(*text, *bytes + step_bytes + 1, capacity_bytes)) {
            cause = ENOMEM;
        } else {
            *bytes += fread(*text + *bytes, 1, step_bytes, file);
            cause = ferror(file) ? errno : 0;
        }
    }
    if (file)
        fclose(file);
    if (cause == EFBIG)
        return FAIL(error, ERROR_INPUT, "it is larger than the limit of %u MiB",
                    (unsigned)(most_bytes / MIB));
    if (cause == ENOMEM)
        return FAIL_NO_MEMORY(error); /* and not the file's fault */
    if (cause || !*text)
        return FAIL(error, ERROR_INPUT, "can't read it: %s", strerror(cause));
    *bytes = text_decode(*text, *bytes);
    (*text)[*bytes] = '\0';
    return true;
}

bool installed_path(const char *relative, char *path, size_t path_bytes, struct error *error)
{
    char root[PATH_MAX];
    if (!realpath("/proc/self/exe", root))
        return FAIL(error, ERROR_UNAVAILABLE, "can't find this program's own path: %s",
                    strerror(errno));
    for (char *slash; (slash = strrchr(root, '/'));) {
        *slash = '\0';
        if (text_format(path, path_bytes, "%s/libexec/sdmabench", root) && access(path, F_OK) == 0)
            return text_format(path, path_bytes, "%s/%s", root, relative) ||
                   FAIL(error, ERROR_UNAVAILABLE, "the path of %s is too long", relative);
    }
    return FAIL(
        error, ERROR_UNAVAILABLE,
        "the installation is incomplete: no libexec/sdmabench beside this program's folder");
}

void noted_folder(const char *note, char *folder, size_t folder_bytes)
{
    char path[PATH_MAX];
    struct stat of_note;
    struct stat of_folder;
    bool exists = installed_path("libexec/sdmabench/", path, sizeof path, &(struct error){0}) &&
                  TEXT_APPEND(path, "%s", note) && stat(path, &of_note) == 0 &&
                  file_read(path, folder, folder_bytes, NULL) == 0 &&
                  stat(strsep(&(char *){folder}, "\n"), &of_folder) == 0;
    if (!exists || (of_folder.st_uid != 0 && of_folder.st_uid != geteuid() &&
                    of_folder.st_uid != of_note.st_uid))
        folder[0] = '\0';
}
