/* Workers that the runner does not start itself, because they are on several nodes. */
#ifndef SDMABENCH_RUN_REMOTE_H
#define SDMABENCH_RUN_REMOTE_H

#include "result/result.h"

/* They stand in for the workers of every method of the plan, whose one stage they know already. */
struct remote_workers {
    void *context;
    /*
     * REQUEST_SETUP, which has no body, REQUEST_LANES, REQUEST_COPY or REQUEST_VERIFY. It adds to
     * `reports`, and for a copy fills `samples`.
     */
    bool (*call)(void *context, enum message_type type, const void *body,
                 struct transfer_report *reports, struct sample *samples, struct error *error);
    /* Puts in a new row what only they know of the route. */
    void (*label)(void *context, size_t route, struct result *row);
};

#endif
