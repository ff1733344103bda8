/*
 * The timed copies as Chrome's trace event JSON, which Perfetto opens: a process for each worker
 * and for each GPU, and in a GPU a track for each engine.
 */
#ifndef SDMABENCH_OUTPUT_TRACE_H
#define SDMABENCH_OUTPUT_TRACE_H

#include <jansson.h>

#include "output/file.h"
#include "result/result.h"

struct trace {
    struct output_buffer buffer; /* the caller frees its data */
    uint64_t origin_ns;
    uint64_t most_bytes;
    json_t *named_tracks;
    json_t *about; /* the start of a document; NULL until there are rows */
    const char *command;
    uint64_t left_out_count; /* submissions that came after most_bytes */
};

void trace_begin(struct trace *trace, const char *command, uint64_t most_bytes);

/* Rows of one trial, whose routes were copied together. */
void trace_add(struct trace *trace, const struct machine *machine, const struct result *rows,
               size_t count);

/* No copy was made or tried. Ask before trace_end(). */
bool trace_is_empty(const struct trace *trace);

void trace_end(struct trace *trace);

#endif
