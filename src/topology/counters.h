/* The errors that the driver and the PCI core have counted for each GPU since they started. */
#ifndef SDMABENCH_TOPOLOGY_COUNTERS_H
#define SDMABENCH_TOPOLOGY_COUNTERS_H

#include "topology/files.h"
#include "topology/machine.h"

struct error_counter {
    const struct node *gpu;
    char file[FILE_NAME_BYTES];
    char what[64]; /* "uncorrectable xGMI errors" */
    bool is_uncorrectable;
    bool is_of_host_link;
    bool is_of_bridge;            /* which other devices may share */
    char address[PCI_TEXT_BYTES]; /* the GPU's, or a bridge's above it */
    uint64_t count;
};

struct error_counters {
    struct error_counter *items; /* from malloc() */
    size_t count;
    size_t capacity;
};

/* Reads each counter once, though GPUs share bridges. What can't be read is left out. */
void error_counters_read(const struct machine *machine, bool only_visible,
                         struct error_counters *counters);

/* The same counter in another reading, or NULL. */
const struct error_counter *error_counter_in(const struct error_counters *counters,
                                             const struct error_counter *counter);

/* "gpu1", or "a bridge above gpu1". */
static inline struct text error_counter_owner(const struct error_counter *counter)
{
    return text_of("%sgpu%d", counter->is_of_bridge ? "a bridge above " : "",
                   counter->gpu->visible_index);
}

#endif
