/* One line on stderr that says how far a run is. It appears only on a terminal. */
#ifndef SDMABENCH_CLI_PROGRESS_H
#define SDMABENCH_CLI_PROGRESS_H

#include "measure/runner.h"

/* Where the next plans lie in a run that has many. All zeros: a plan is the whole run. */
struct course {
    uint64_t start_ns;
    uint64_t part; /* of part_count equal ones, each of which is a plan; 0 of 0 if unknown */
    uint64_t part_count;
    uint64_t limit_ns; /* from start_ns; 0 is none */
    bool may_end_early;
};

void progress_follow(struct course course);
void progress_show(const struct progress *progress);

/* Call before anything else is written to the terminal. */
void progress_clear(void);

#endif
