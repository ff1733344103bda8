/* What main() calls for each command, and what the commands share. */
#ifndef SDMABENCH_COMMANDS_RUN_H
#define SDMABENCH_COMMANDS_RUN_H

#include <stdio.h>

#include "cli/options.h"
#include "route/tuning.h"

/* Each writes its data to `out`, which main() then delivers to stdout or to the file of -o. */
enum exit_code run_bench(const struct options *options, FILE *out);
enum exit_code run_topo(const struct options *options, FILE *out);
enum exit_code run_net(const struct options *options, FILE *out);
enum exit_code run_doctor(const struct options *options, FILE *out);
enum exit_code run_engines(const struct options *given, FILE *out);
enum exit_code run_latency(const struct options *options, FILE *out);
enum exit_code run_overlap(const struct options *options, FILE *out);
enum exit_code run_tune(const struct options *given, FILE *out);
enum exit_code run_check(const struct options *options, FILE *out);
enum exit_code run_report(const struct options *options, FILE *out);
enum exit_code run_compare(const struct options *options, FILE *out);

/* Ends net's workers. It comes after the delivery, since a launcher that has lost a rank leaves
 * rank 0 about a second to write its file. */
void end_net(enum exit_code code);

/* Prints the error on stderr, and returns the exit code for its kind. */
enum exit_code complain(const struct error *error);

/* One line on stderr. */
void tell(const char *format, ...) __attribute__((format(printf, 1, 2)));
void warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The one that matters more: 4, 3, 1, 2, 5, 0. */
enum exit_code worse_exit_code(enum exit_code a, enum exit_code b);

/*
 * The machine of --topology, or else this one: from KFD, or from a worker where the GPUs are
 * NVIDIA's. Fails with ERROR_UNAVAILABLE, saying what is missing, where there is neither.
 */
bool load_machine(const struct options *options, struct machine *machine, struct error *error);

/* The file of --tuning, or NULL without that option. */
bool load_tuning(const struct options *options, const struct machine *machine,
                 struct tuning **tuning, struct error *error);

#endif
