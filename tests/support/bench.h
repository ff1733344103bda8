/* Running sdmabench on the simulator. */
#ifndef SDMABENCH_TESTS_BENCH_H
#define SDMABENCH_TESTS_BENCH_H

#include "support/support.h"

struct simulated_run {
    struct outcome outcome;
    json_t *document;
    json_t *rows;   /* its "results" */
    json_t *events; /* the simulator's log */
};

/*
 * Runs `kfdsim <simulator> -- sdmabench <arguments> --format json`, failing the test unless it
 * exits as expected. `simulator` may start with variables: "HIP_VISIBLE_DEVICES=1 kfdsim --gpus 2".
 */
struct simulated_run run_simulated(int exit_code, const char *simulator, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Fails the test unless there are rows, and each is ok with every copy checked. */
void assert_all_checked(const json_t *rows);

/* The row's only engine. */
long long engine_of(const json_t *row);

/* Fails the test if a process left a queue to the driver. */
void assert_no_queue_left(const json_t *events);

size_t most_queues_at_once(const json_t *events);

void assert_fits_80_columns(const char *text);

#endif
