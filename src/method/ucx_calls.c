#include "method/ucx_calls.h"

#include <string.h>

bool ucx_check(ucs_status_t status, enum error_kind kind, const char *action, struct error *error)
{
    return status == UCS_OK ||
           FAIL(error, kind, "UCX failed to %s: %s", action, ucs_status_string(status));
}

bool ucx_start(uint64_t features, const char *const *settings, ucp_context_h *context,
               struct error *error)
{
    ucp_config_t *config;
    if (!ucx_check(ucp_config_read(NULL, NULL, &config), ERROR_UNAVAILABLE,
                   "read its UCX_ variables", error))
        return false;
    ucs_status_t status = UCS_OK;
    for (; status == UCS_OK && settings[0]; settings += 2)
        if (settings[1][0])
            status = ucp_config_modify(config, settings[0], settings[1]);
    if (status == UCS_OK)
        status =
            ucp_init(&(ucp_params_t){.field_mask = UCP_PARAM_FIELD_FEATURES, .features = features},
                     config, context);
    ucp_config_release(config);
    if (status == UCS_ERR_NO_DEVICE)
        return FAIL(error, ERROR_UNAVAILABLE,
                    "UCX has no transport to use: UCX_TLS and UCX_NET_DEVICES leave none; see "
                    "'sdmabench doctor'");
    return ucx_check(status, ERROR_UNAVAILABLE, "start", error);
}

bool ucx_create_worker(ucp_context_h context, ucp_worker_h *worker, struct error *error)
{
    ucp_worker_params_t parameters = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                      .thread_mode = UCS_THREAD_MODE_SINGLE};
    return ucx_check(ucp_worker_create(context, &parameters, worker), ERROR_UNAVAILABLE,
                     "create its worker", error);
}

bool ucx_worker_address(ucp_worker_h worker, struct peer_address *address, struct error *error)
{
    ucp_worker_attr_t attributes = {.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS};
    if (!ucx_check(ucp_worker_query(worker, &attributes), ERROR_FAULT, "give its address", error))
        return false;
    bool fits = attributes.address_length <= sizeof address->bytes;
    if (fits)
        memcpy(address->bytes, attributes.address, attributes.address_length);
    ucp_worker_release_address(worker, attributes.address);
    return fits || FAIL(error, ERROR_UNAVAILABLE,
                        "UCX's address is too long: name fewer devices in UCX_NET_DEVICES");
}
