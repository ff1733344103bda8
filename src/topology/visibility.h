/* Which GPUs this process may use, numbered as HIP numbers them. libhsakmt applies no variable. */
#ifndef SDMABENCH_TOPOLOGY_VISIBILITY_H
#define SDMABENCH_TOPOLOGY_VISIBILITY_H

#include "topology/machine.h"

/* NULL is unset, which differs from empty. */
struct visibility {
    const char *rocr;
    const char *hip;
    const char *cuda;
};

struct visibility visibility_from_environment(void);

/* Numbers the GPUs that the process can reach and hides the others. May be called again. */
bool visibility_apply(struct machine *machine, struct visibility visibility, struct error *error);

#endif
