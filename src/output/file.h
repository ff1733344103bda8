/* Files that appear whole or not at all. */
#ifndef SDMABENCH_OUTPUT_FILE_H
#define SDMABENCH_OUTPUT_FILE_H

#include <stdio.h>

#include "base/error.h"

/* In each of these, %h in `name` is the host's name and %% is a percent sign. */
bool output_path_expand(const char *name, char *path, size_t path_bytes, struct error *error);

/* Finds out before a long run whether its result can be written. Leaves nothing behind. */
bool output_file_check(const char *name, struct error *error);

bool output_file_write(const char *name, const char *content, size_t content_bytes,
                       struct error *error);

/* Whether writing the file `name` would replace `other_path`, which need not exist yet. */
bool output_replaces(const char *name, const char *other_path);

bool output_stdout_write(const char *content, size_t content_bytes, struct error *error);

/* Output that is gathered in memory, to be delivered whole. The caller frees `data`. */
struct output_buffer {
    FILE *out;
    char *data;
    size_t bytes;
    size_t capacity_bytes;
};

void output_buffer_open(struct output_buffer *buffer);

void output_buffer_close(struct output_buffer *buffer);

#endif
