#include "run/remote/control_worker/connections.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "method/ucx_calls.h"

#define RETRY_INTERVAL_NS (100 * NS_PER_MS)
#define CLOSE_PATIENCE_NS (2 * NS_PER_SECOND)

/* The header of each active message is the sender's rank under a launcher, and otherwise 0. */
enum {
    MESSAGE_DATA,
    MESSAGE_ADDRESS /* under a launcher, a rank's first: rank 0 has no listener to learn it from */
};

struct connection {
    ucp_ep_h endpoint;
    bool was_used;
    bool has_failed;
    struct peer_address *address; /* to connect to, outside UCX's callback */
};

static struct {
    enum control_mode mode;
    struct launch launch;
    link_listener *tell;
    ucp_context_h context;
    ucp_worker_h worker;
    ucp_listener_h listener;
    int descriptor;
    struct connection all[CONNECTION_LIMIT];
    uint32_t accepted_count;
} links;

static ucs_status_t finish(void *request, uint64_t deadline_ns)
{
    if (!UCS_PTR_IS_PTR(request))
        return UCS_PTR_STATUS(request);
    ucs_status_t status;
    while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS &&
           clock_awake_ns() < deadline_ns)
        if (ucp_worker_progress(links.worker) == 0)
            clock_sleep_ns(NS_PER_MS);
    ucp_request_free(request);
    return status == UCS_INPROGRESS ? UCS_ERR_TIMED_OUT : status;
}

static void close_endpoint(struct connection *connection)
{
    ucp_request_param_t by_force = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                    .flags = UCP_EP_CLOSE_FLAG_FORCE};
    ucp_ep_h endpoint = connection->endpoint;
    connection->endpoint = NULL;
    if (endpoint)
        finish(ucp_ep_close_nbx(endpoint, &by_force), clock_awake_ns() + CLOSE_PATIENCE_NS);
    connection->has_failed = false;
}

static void on_failure(void *connection, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint, (void)status;
    ((struct connection *)connection)->has_failed = true;
}

static ucs_status_t create_endpoint(struct connection *connection, ucp_ep_params_t parameters)
{
    parameters.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    parameters.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    parameters.err_handler = (ucp_err_handler_t){on_failure, connection};
    connection->was_used = true;
    ucs_status_t status = ucp_ep_create(links.worker, &parameters, &connection->endpoint);
    if (status != UCS_OK)
        *connection = (struct connection){.was_used = true, .has_failed = true};
    return status;
}

static ucs_status_t connect_to_worker(struct connection *connection,
                                      const struct peer_address *address)
{
    return create_endpoint(connection,
                           (ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                             .address = (const ucp_address_t *)address->bytes});
}

static void on_sent(void *request, ucs_status_t status, void *copy)
{
    (void)status;
    free(copy);
    ucp_request_free(request);
}

static void send_message(struct connection *connection, unsigned id, const void *data, size_t bytes)
{
    if (!connection->endpoint || connection->has_failed)
        return;
    void *copy = malloc(bytes + 1);
    if (!copy) {
        connection->has_failed = true;
        return;
    }
    memcpy(copy, data, bytes);
    ucp_request_param_t parameters = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS |
                                                      UCP_OP_ATTR_FIELD_CALLBACK |
                                                      UCP_OP_ATTR_FIELD_USER_DATA,
                                      .flags = UCP_AM_SEND_FLAG_EAGER | UCP_AM_SEND_FLAG_REPLY,
                                      .cb.send = on_sent,
                                      .user_data = copy};
    void *request = ucp_am_send_nbx(connection->endpoint, id, &links.launch.rank,
                                    sizeof links.launch.rank, copy, bytes, &parameters);
    connection->has_failed |= UCS_PTR_IS_ERR(request);
    if (!UCS_PTR_IS_PTR(request))
        free(copy);
} /* NOLINT(clang-analyzer-unix.Malloc): on_sent() frees it */

static struct connection *sender_of(const void *header, size_t header_bytes,
                                    const ucp_am_recv_param_t *parameters)
{
    uint32_t rank;
    if (header_bytes != sizeof rank)
        return NULL;
    memcpy(&rank, header, sizeof rank);
    if (links.mode == CONTROL_BY_LAUNCHER)
        return rank < CONNECTION_LIMIT ? &links.all[rank] : NULL;
    for (size_t i = 0; i < CONNECTION_LIMIT; i++)
        if ((parameters->recv_attr & UCP_AM_RECV_ATTR_FIELD_REPLY_EP) && links.all[i].endpoint &&
            links.all[i].endpoint == parameters->reply_ep)
            return &links.all[i];
    return NULL;
}

static ucs_status_t on_data(void *unused, const void *header, size_t header_bytes, void *data,
                            size_t bytes, const ucp_am_recv_param_t *parameters)
{
    (void)unused;
    struct connection *sender = sender_of(header, header_bytes, parameters);
    if (!sender)
        return UCS_OK;
    if (bytes > CONTROL_MESSAGE_LIMIT_BYTES || (parameters->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV))
        sender->has_failed = true;
    else
        links.tell((struct control_head){CONTROL_DATA, (uint32_t)(sender - links.all)}, data,
                   bytes);
    return UCS_OK;
}

static ucs_status_t on_address(void *unused, const void *header, size_t header_bytes, void *data,
                               size_t bytes, const ucp_am_recv_param_t *parameters)
{
    (void)unused;
    struct connection *sender = sender_of(header, header_bytes, parameters);
    if (sender && !sender->was_used && !sender->address && bytes == sizeof *sender->address &&
        !(parameters->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) && (sender->address = malloc(bytes)))
        memcpy(sender->address, data, bytes);
    return UCS_OK;
}

static bool set_handler(unsigned id, ucp_am_recv_callback_t handler, struct error *error)
{
    ucp_am_handler_param_t parameters = {.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID |
                                                       UCP_AM_HANDLER_PARAM_FIELD_CB |
                                                       UCP_AM_HANDLER_PARAM_FIELD_FLAGS,
                                         .id = id,
                                         .flags = UCP_AM_FLAG_WHOLE_MSG,
                                         .cb = handler};
    return ucx_check(ucp_worker_set_am_recv_handler(links.worker, &parameters), ERROR_UNAVAILABLE,
                     "take messages", error);
}

static void on_request(ucp_conn_request_h request, void *unused)
{
    (void)unused;
    if (links.accepted_count == CONNECTION_LIMIT)
        ucp_listener_reject(links.listener, request);
    else
        create_endpoint(&links.all[links.accepted_count++],
                        (ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_CONN_REQUEST,
                                          .conn_request = request});
}

static ucs_sock_addr_t address_of(const struct control_request *request)
{
    return (ucs_sock_addr_t){(const struct sockaddr *)&request->address, request->address_bytes};
}

static bool start_listening(const struct control_request *request, struct error *error)
{
    ucp_listener_params_t parameters = {.field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR |
                                                      UCP_LISTENER_PARAM_FIELD_CONN_HANDLER,
                                        .sockaddr = address_of(request),
                                        .conn_handler = {on_request, NULL}};
    ucs_status_t status = ucp_listener_create(links.worker, &parameters, &links.listener);
    if (status == UCS_ERR_BUSY)
        return FAIL(error, ERROR_BUSY, "the port is in use");
    return ucx_check(status, ERROR_UNAVAILABLE, "listen", error);
}

/* The listener may be started after this rank. */
static bool connect_to_listener(const struct control_request *request, uint64_t deadline_ns,
                                struct error *error)
{
    ucp_ep_params_t parameters = {.field_mask =
                                      UCP_EP_PARAM_FIELD_FLAGS | UCP_EP_PARAM_FIELD_SOCK_ADDR,
                                  .flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER,
                                  .sockaddr = address_of(request)};
    for (;;) {
        ucs_status_t status = create_endpoint(links.all, parameters);
        if (status == UCS_OK)
            status = finish(ucp_ep_flush_nbx(links.all->endpoint, &(ucp_request_param_t){0}),
                            deadline_ns);
        if (status == UCS_OK && !links.all->has_failed)
            return true;
        close_endpoint(links.all);
        struct pollfd parent = {.fd = WORKER_SOCKET, .events = POLLRDHUP};
        if (poll(&parent, 1, (int)(RETRY_INTERVAL_NS / NS_PER_MS)) > 0 ||
            clock_awake_ns() >= deadline_ns)
            return FAIL(error, ERROR_UNAVAILABLE, "rank 0 did not answer within %g s (UCX: %s)",
                        seconds_from_ns(request->wait_ns), ucs_status_string(status));
    }
}

static bool join_by_launcher(uint64_t deadline_ns, struct error *error)
{
    static struct peer_address own;
    static struct peer_address leader;
    if (!set_handler(MESSAGE_ADDRESS, on_address, error) ||
        !ucx_worker_address(links.worker, &own, error))
        return false;
    if (links.launch.rank == 0)
        return pmix_publish(&own, error);
    if (!pmix_look_up(deadline_ns, &leader, error) ||
        !ucx_check(connect_to_worker(links.all, &leader), ERROR_UNAVAILABLE,
                   "reach rank 0 through the devices of UCX_NET_DEVICES", error))
        return false;
    send_message(links.all, MESSAGE_ADDRESS, &own, sizeof own);
    pmix_close();
    return true;
}

bool connections_open(const struct control_request *request, link_listener *listener,
                      struct launch *launch, struct error *error)
{
    uint64_t deadline_ns = clock_awake_ns() + request->wait_ns;
    bool by_launcher = request->mode == CONTROL_BY_LAUNCHER;
    links.mode = request->mode;
    links.tell = listener;
    if (by_launcher && !pmix_open(&links.launch, error))
        return false;
    *launch = links.launch;
    /* UCX_TLS is what the user wants measured, and need not leave a way between the nodes. Shared
     * memory does not report a dead peer. */
    const char *const settings[] = {"TLS",
                                    by_launcher ? "^sm,self,rocm,cuda" : "tcp",
                                    "NET_DEVICES",
                                    request->interface,
                                    "SOCKADDR_TLS_PRIORITY",
                                    "tcp",
                                    NULL};
    if (!ucx_start(UCP_FEATURE_AM | UCP_FEATURE_WAKEUP, settings, &links.context, error) ||
        !ucx_create_worker(links.context, &links.worker, error) ||
        !ucx_check(ucp_worker_get_efd(links.worker, &links.descriptor), ERROR_UNAVAILABLE,
                   "give a descriptor to wait on", error) ||
        !set_handler(MESSAGE_DATA, on_data, error))
        return false;
    if (by_launcher)
        return join_by_launcher(deadline_ns, error);
    return request->mode == CONTROL_LISTENS ? start_listening(request, error)
                                            : connect_to_listener(request, deadline_ns, error);
}

static void stop_listening(void)
{
    if (links.listener)
        ucp_listener_destroy(links.listener);
    links.listener = NULL;
    pmix_close(); /* rank 0's address need not be looked up any more */
}

static void flush(const struct connection *connection, uint64_t deadline_ns)
{
    if (connection->endpoint && !connection->has_failed)
        finish(ucp_ep_flush_nbx(connection->endpoint, &(ucp_request_param_t){0}), deadline_ns);
}

void connections_obey(struct control_head head, const void *data, size_t bytes)
{
    if (head.action == CONTROL_STOP_LISTENING) {
        stop_listening();
    } else if (head.action == CONTROL_CLOSE) {
        flush(&links.all[head.connection], clock_awake_ns() + RETRY_INTERVAL_NS);
        close_endpoint(&links.all[head.connection]);
    } else if (head.connection != EVERY_CONNECTION) {
        send_message(&links.all[head.connection], MESSAGE_DATA, data, bytes);
    } else {
        for (size_t i = 0; i < CONNECTION_LIMIT; i++)
            send_message(&links.all[i], MESSAGE_DATA, data, bytes);
    }
}

int connections_progress(void)
{
    while (ucp_worker_progress(links.worker) != 0)
        continue;
    for (uint32_t i = 0; i < CONNECTION_LIMIT; i++) {
        struct connection *connection = &links.all[i];
        struct peer_address *address = connection->address;
        connection->address = NULL;
        if (address)
            connect_to_worker(connection, address);
        free(address);
        if (connection->has_failed) {
            close_endpoint(connection);
            links.tell((struct control_head){CONTROL_CLOSE, i}, "", 0);
        }
    }
    return ucp_worker_arm(links.worker) == UCS_OK ? links.descriptor : -1;
}

void connections_close(void)
{
    uint64_t deadline_ns = clock_awake_ns() + CLOSE_PATIENCE_NS;
    stop_listening();
    for (size_t i = 0; i < CONNECTION_LIMIT; i++)
        flush(&links.all[i], deadline_ns);
    for (size_t i = 0; i < CONNECTION_LIMIT; i++)
        close_endpoint(&links.all[i]);
    if (links.worker)
        ucp_worker_destroy(links.worker);
    if (links.context)
        ucp_cleanup(links.context);
}
