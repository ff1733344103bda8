#include "method/ucx_calls.h"

#include <pthread.h>
#include <string.h>
#include <ucs/debug/log_def.h>

#include "base/text.h"

/* A status says little ("Input/output error"), and the cause goes only to UCX's log. UCX's own
 * thread logs too. */
static struct {
    pthread_mutex_t lock;
    char text[400];
} last_error = {.lock = PTHREAD_MUTEX_INITIALIZER};

__attribute__((format(printf, 6, 0))) static ucs_log_func_rc_t
keep_last_error(const char *file, unsigned line, const char *function, ucs_log_level_t level,
                const ucs_log_component_config_t *component, const char *format, va_list arguments)
{
    (void)file, (void)line, (void)function, (void)component;
    if (level == UCS_LOG_LEVEL_ERROR) {
        pthread_mutex_lock(&last_error.lock);
        last_error.text[0] = '\0';
        text_append_list(last_error.text, sizeof last_error.text, format, arguments);
        pthread_mutex_unlock(&last_error.lock);
    }
    return UCS_LOG_FUNC_RC_CONTINUE;
}

static void watch_log(void)
{
    ucs_log_push_handler(keep_last_error);
}

void ucx_add_last_error(struct error *error)
{
    pthread_mutex_lock(&last_error.lock);
    text_make_printable(last_error.text);
    if (last_error.text[0])
        TEXT_APPEND(error->message, " (UCX's last error: %s)", last_error.text);
    last_error.text[0] = '\0';
    pthread_mutex_unlock(&last_error.lock);
}

bool ucx_check(ucs_status_t status, enum error_kind kind, const char *action, struct error *error)
{
    return status == UCS_OK ||
           FAIL_IN_UCX(error, kind, "UCX failed to %s: %s", action, ucs_status_string(status));
}

bool ucx_start(uint64_t features, const char *const *settings, ucp_context_h *context,
               struct error *error)
{
    static pthread_once_t is_watching = PTHREAD_ONCE_INIT;
    pthread_once(&is_watching, watch_log);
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
        return FAIL_IN_UCX(
            error, ERROR_UNAVAILABLE,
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
