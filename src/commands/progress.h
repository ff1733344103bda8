/* One line on stderr that says how far a run is. It appears only on a terminal. */
#ifndef SDMABENCH_COMMANDS_PROGRESS_H
#define SDMABENCH_COMMANDS_PROGRESS_H

#include "run/runner.h"

/* Where the next plans lie in a run that has many. All zeros: a plan is the whole run. */
struct progress_span {
    uint64_t start_ns;
    uint64_t part; /* of part_count equal ones, each of which is a plan; 0 of 0 if unknown */
    uint64_t part_count;
    uint64_t limit_ns; /* from start_ns; 0 is none */
    bool may_end_early;
};

void progress_follow(struct progress_span span);
void progress_show(const struct progress *progress);

/* Call before anything else is written to the terminal. */
void progress_clear(void);

#endif
