#include "shader/dispatch.h"

struct dispatch *dispatch_create(struct queue *queue, uint64_t packet_address)
{
    (void)packet_address;
    queue_violation(queue, "kernels can't run yet");
    return NULL;
}

bool dispatch_run_slice(struct dispatch *dispatch)
{
    return dispatch;
}

void dispatch_destroy(struct dispatch *dispatch)
{
    (void)dispatch;
}
