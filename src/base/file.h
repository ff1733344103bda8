/* Reading small files, safely when their content comes from someone else. */
#ifndef SDMABENCH_BASE_FILE_H
#define SDMABENCH_BASE_FILE_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/*
 * Reads a regular file (sysfs and /proc files count) into `buffer` and ends it with a NUL. Never
 * blocks on a FIFO. Returns 0 or an errno: that of open() or read(), EFBIG if the file does not
 * fit, or EINVAL if it is not regular. `length_bytes` may be NULL.
 */
int file_read(const char *path, char *buffer, size_t buffer_bytes, size_t *length_bytes);

/*
 * Reads a user's text file or pipe of at most `most_bytes`, through text_decode(). Fails with
 * ERROR_INPUT. The caller frees the text, which ends with a NUL, even then.
 */
bool file_read_text(const char *path, uint64_t most_bytes, char **text, size_t *bytes,
                    struct error *error);

/* The path of `relative` in this installation, whose root is found from the running program. */
bool installed_path(const char *relative, char *path, size_t path_bytes, struct error *error);

/*
 * The folder of libraries that the build wrote into the file `note` beside the workers. Empty if
 * there is none, or if someone other than root, this user or the note's owner has that path now.
 */
void noted_folder(const char *note, char *folder, size_t folder_bytes);

#endif
