/* UCP calls that the ucx method and net's control link both make. */
#ifndef SDMABENCH_METHOD_UCX_CALLS_H
#define SDMABENCH_METHOD_UCX_CALLS_H

#include <ucp/api/ucp.h>

#include "method/method.h"

/* Ends the message with the last error that UCX logged, unless an earlier message has it. */
void ucx_add_last_error(struct error *error);
#define FAIL_IN_UCX(error, ...) (error_set(error, __VA_ARGS__), ucx_add_last_error(error), false)

bool ucx_check(ucs_status_t status, enum error_kind kind, const char *action, struct error *error);

/* `settings` are names without "UCX_", each followed by its value, and then NULL. They override
 * the environment, unless the value is empty. */
bool ucx_start(uint64_t features, const char *const *settings, ucp_context_h *context,
               struct error *error);

bool ucx_create_worker(ucp_context_h context, ucp_worker_h *worker, struct error *error);
bool ucx_worker_address(ucp_worker_h worker, struct peer_address *address, struct error *error);

#endif
