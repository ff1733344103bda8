/* The name that a mistyped word was probably meant to be. */
#ifndef SDMABENCH_BASE_SUGGESTION_H
#define SDMABENCH_BASE_SUGGESTION_H

#include <stddef.h>

/* Starts zeroed. `name` stays NULL until one is near enough; of equally near ones, the first wins.
 */
struct suggestion {
    const char *name;
    size_t error_count;
};

void suggestion_consider(struct suggestion *best, const char *typed, const char *name);

#endif
