/* Where each GPU has a worker, passes buffers from those that hold them to those that copy. */
#include <stdlib.h>
#include <string.h>

#include "run/worker_group.h"

/* The order is ROCr's own, so that the run shares memory as a job here would. */
enum sharing sharing_choose(enum sharing failed)
{
    const char *users_mode = getenv(IPC_MODE_VARIABLE);
    if (failed == SHARING_NONE)
        return users_mode && strcmp(users_mode, "0") == 0 ? SHARING_DMABUF : SHARING_IPC;
    return failed == SHARING_IPC && !users_mode ? SHARING_DMABUF : SHARING_NONE;
}

static bool ask_about(struct worker_group *group, uint32_t worker, enum message_type type,
                      struct shared_buffer *shared, struct error *error)
{
    struct worker_process *process = &group->processes[worker];
    message_send_shared(process->socket, type, shared);
    if (!process_await(process, NULL, group->settings->timeout_ns + SETUP_ALLOWANCE_NS, error))
        return false;
    memcpy(shared, process->reply.body, sizeof *shared);
    shared->handle.descriptor = process->reply.descriptor;
    return true;
}

static bool pass_buffer(struct worker_group *group, size_t transfer, bool is_source,
                        struct error *error)
{
    struct holders holders = group->routes[transfer].holders;
    uint32_t holder = is_source ? holders.source : holders.destination;
    struct transfer_report *report = &group->reports[transfer];
    struct shared_buffer shared = {transfer, is_source, .handle.descriptor = -1};
    if (holder == holders.starter || group->routes[transfer].spec.is_left_out ||
        report->error.kind != ERROR_NONE)
        return true;
    if (!ask_about(group, holder, REQUEST_SHARE, &shared, error) ||
        (shared.error.kind == ERROR_NONE &&
         !ask_about(group, holders.starter, REQUEST_ATTACH, &shared, error)))
        return false;
    if (shared.error.kind != ERROR_NONE) {
        report->error = shared.error;
        report->culprit = (struct culprit){STEP_ALLOCATE, .gpu = (int)holders.starter};
        error_prefix(&report->error, "mapping gpu%u's memory in the process of gpu%u", holder,
                     holders.starter);
    }
    return true;
}

bool sharing_pass_buffers(struct worker_group *group, struct error *error)
{
    for (size_t i = 0; i < group->transfer_count; i++)
        if (!pass_buffer(group, i, true, error) || !pass_buffer(group, i, false, error))
            return false;
    return true;
}
