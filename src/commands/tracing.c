#include "commands/tracing.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "output/trace.h"

/* It is kept in memory, and a soak would otherwise fill that. */
#define MOST_TRACE_BYTES (128 * MIB)

static struct trace trace;

bool tracing_start(const struct options *options, struct error *error)
{
    if (!options->trace_path)
        return true;
    if (options->dry_run)
        return FAIL(error, ERROR_INPUT, "--dry-run makes no copies for --trace to show");
    if (options->output_path && strcmp(options->output_path, options->trace_path) == 0)
        return FAIL(error, ERROR_INPUT, "--trace and -o name the same file");
    return output_file_check(options->trace_path, error) &&
           trace_begin(&trace, COMMANDS[options->command].name, MOST_TRACE_BYTES, error);
}

void tracing_add(const struct machine *machine, const struct result *rows, size_t count)
{
    if (trace.buffer.out)
        trace_add(&trace, machine, rows, count);
}

enum exit_code tracing_finish(const struct options *options)
{
    if (!trace.buffer.out)
        return EXIT_FINE;
    /* A command that never reached a copy must not replace an earlier trace. */
    bool is_empty = trace_is_empty(&trace);
    struct error error;
    bool went_well = trace_end(&trace, &error) &&
                     (is_empty || output_file_write(options->trace_path, trace.buffer.data,
                                                    trace.buffer.bytes, &error));
    free(trace.buffer.data);
    if (is_empty)
        warn("nothing was copied, so no trace is written");
    if (trace.left_out_count > 0)
        warn("the trace is full, and lacks the last %" PRIu64 " submissions; lower -n",
             trace.left_out_count);
    return went_well ? EXIT_FINE : complain(&error);
}
