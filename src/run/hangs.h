/* The hangs of a run so far, and what may still be copied after them. */
#ifndef SDMABENCH_RUN_HANGS_H
#define SDMABENCH_RUN_HANGS_H

#include "worker/protocol.h"

/* By the GPU's visible index. */
struct hangs {
    uint64_t engines[GPU_LIMIT];
    bool has_unknown_engine[GPU_LIMIT]; /* the driver or a runtime had chosen it */
};

/* Records a transfer's hang. False if that rules nothing more out, so that it could come again. */
bool hangs_record(struct hangs *hangs, enum method_id method, const struct transfer_spec *spec,
                  const struct culprit *culprit);

/* Whether the copy, and the fills and read-backs for it, surely keep off every engine that hung. */
bool hangs_allow(const struct hangs *hangs, enum method_id method,
                 const struct resolved_route *route, const struct copy_settings *settings,
                 struct error *error);

#endif
