/* The parent's handle on a worker process. */
#ifndef SDMABENCH_RUN_WORKER_PROCESS_H
#define SDMABENCH_RUN_WORKER_PROCESS_H

#include <sys/types.h>

#include "worker/protocol.h"

struct worker_process {
    pid_t pid; /* 0 if it is not running */
    bool owns_queues;
    char name[32]; /* as messages give it */
    int socket;
    int output; /* an anonymous file with all that it has printed; -1 if that is passed on */
    struct message reply;
    uint64_t suspended_since_ns; /* 0 unless it was suspended when last looked at */
};

/* Starts libexec/sdmabench/worker-NAME. */
bool process_start(const char *name, bool pass_output_on, struct worker_process *process,
                   struct error *error);

/* Whether the error of a worker's end says that the loader missed a library, or a version of one.
 */
bool process_lacked_library(const struct error *error);

/* A worker that has died shows in the next process_await(). */
void process_send(struct worker_process *process, enum message_type type,
                  const struct message_part *parts, size_t part_count);

/*
 * Whether someone has suspended the worker, so that its silence is no hang. It is resumed instead
 * if this process has been told to stop, or has waited an hour for it.
 */
bool process_is_suspended(struct worker_process *process);

/*
 * Waits for the reply, for as long as the worker is never silent for `patience_ns` while it runs.
 * It also fails if `partner`, which may be NULL, dies meanwhile. A worker that died or fell silent
 * is ended, and the error has its last output.
 */
bool process_await(struct worker_process *process, struct worker_process *partner,
                   uint64_t patience_ns, struct error *error);

/* Tells the worker to drain, destroy its queues and exit, without waiting for it. */
void process_dismiss(struct worker_process *process);

/* Dismisses it and waits. Fails if it had to be killed or did not exit cleanly. */
bool process_end(struct worker_process *process, struct error *error);

#endif
