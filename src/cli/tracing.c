#include "cli/tracing.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "report/output_file.h"
#include "report/trace.h"

/* It is kept in memory, and a soak would otherwise fill that. */
#define MOST_TRACE_BYTES (128 * MIB)

static struct {
    struct trace trace;
    char *data;
    size_t data_bytes;
} kept;

bool tracing_start(const struct options *options, struct error *error)
{
    if (!options->trace_path)
        return true;
    if (options->dry_run)
        return FAIL(error, ERROR_INPUT, "--dry-run makes no copies for --trace to show");
    if (options->output_path && strcmp(options->output_path, options->trace_path) == 0)
        return FAIL(error, ERROR_INPUT, "--trace and -o name the same file");
    if (!output_file_check(options->trace_path, error))
        return false;
    FILE *out = open_memstream(&kept.data, &kept.data_bytes);
    if (!out)
        return FAIL_NO_MEMORY(error);
    trace_begin(&kept.trace, COMMANDS[options->command].name, MOST_TRACE_BYTES, out);
    return true;
}

void tracing_add(const struct machine *machine, const struct result *rows, size_t count)
{
    if (kept.trace.out)
        trace_add(&kept.trace, machine, rows, count);
}

enum exit_code tracing_finish(const struct options *options)
{
    if (!kept.trace.out)
        return EXIT_FINE;
    /* A command that never reached a copy must not replace an earlier trace. */
    bool has_rows = kept.trace.about != NULL;
    trace_end(&kept.trace);
    struct error error;
    bool went_well =
        ((fclose(kept.trace.out) == 0 && kept.data) || FAIL_NO_MEMORY(&error)) &&
        (!has_rows || output_file_write(options->trace_path, kept.data, kept.data_bytes, &error));
    free(kept.data);
    if (!has_rows)
        warn("nothing was copied, so no trace is written");
    if (kept.trace.left_out_count > 0)
        warn("the trace is full, and lacks the last %" PRIu64 " submissions; lower -n",
             kept.trace.left_out_count);
    return went_well ? EXIT_FINE : complain(&error);
}
