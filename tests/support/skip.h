/*
 * Skipping with a reason, which tests/run-ctest finds in CTest's log. Decide from the machine or
 * the build, never from the result under test: a test must not skip on the fault that it guards.
 */
#ifndef SDMABENCH_TESTS_SKIP_H
#define SDMABENCH_TESTS_SKIP_H

#include <stdbool.h>

/* These end the running case. */
_Noreturn void skip_because(const char *reason);
void skip_if(bool condition, const char *reason);

/* The case goes on without one of its checks, and is listed as skipped in part. */
void note_skip(const char *reason);

/* Returns the exit code with which main() skips the whole program. */
int skip_program(const char *reason);

bool has_program(const char *name);

/* Each skips the case if the machine or the build lacks what it names. */
void require_program(const char *name);
void require_hip(void); /* with kernels for the simulator's usual GPU */
void require_ucx(void);
void require_captures(void);
void require_network_namespace(void);

#endif
