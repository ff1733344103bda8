/* --trace: gathers the rows of the whole command, and writes them at its end. */
#ifndef SDMABENCH_COMMANDS_TRACING_H
#define SDMABENCH_COMMANDS_TRACING_H

#include "commands/run.h"
#include "result/result.h"

/* These do nothing without the option. */
bool tracing_start(const struct options *options, struct error *error);
void tracing_add(const struct machine *machine, const struct result *rows, size_t count);
enum exit_code tracing_finish(const struct options *options);

#endif
