/* The other processes: their addresses, their buffers' keys, and endpoints to them. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "method/ucx.h"

/* A copy's tag is its destination's address, and no buffer lies this low. */
enum {
    TAG_READY = 1,
    TAG_GO
};

static struct {
    struct peer *known;
    struct peer_counts counts;
    struct peer *current[PEER_LIMIT];
} peers;

/* Waits for what an _nbx call returned. */
static bool finish(void *request, const char *action, struct error *error)
{
    if (!UCS_PTR_IS_PTR(request))
        return ucx_check(UCS_PTR_STATUS(request), ERROR_FAULT, action, error);
    struct spin spin = {.timeout_ns = ucx.config->timeout_ns};
    ucs_status_t status;
    while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS && spin_again(&spin))
        ucp_worker_progress(ucx.worker);
    ucp_request_free(request);
    if (status == UCS_INPROGRESS)
        return FAIL_IN_UCX(error, ERROR_HANG, "UCX did not %s within %g s", action,
                           seconds_from_ns(ucx.config->timeout_ns));
    return ucx_check(status, ERROR_FAULT, action, error);
}

static bool add_endpoint(struct peer *peer, struct error *error)
{
    struct endpoint *added = calloc(1, sizeof *added);
    if (!added)
        return FAIL_NO_MEMORY(error);
    ucp_ep_params_t parameters = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                  .address = (const ucp_address_t *)peer->address.bytes};
    ucs_status_t status = ucp_ep_create(ucx.worker, &parameters, &added->handle);
    if (status != UCS_OK) {
        free(added);
        return FAIL_IN_UCX(
            error, ERROR_UNAVAILABLE,
            "UCX can't reach the other process (%s): UCX_TLS and UCX_NET_DEVICES must "
            "leave both a transport for messages, such as sm, rc or tcp",
            ucs_status_string(status));
    }
    added->next = peer->endpoints;
    peer->endpoints = added;
    /* Otherwise the first copy would be timed with the wire-up, and described as a stub. */
    return finish(ucp_ep_flush_nbx(added->handle, &(ucp_request_param_t){0}),
                  "connect to the other process", error);
}

static bool find_peer(const struct peer_address *address, struct peer **found, struct error *error)
{
    struct peer *peer = peers.known;
    while (peer && memcmp(&peer->address, address, sizeof *address) != 0)
        peer = peer->next;
    if (!peer) {
        if (!(peer = malloc(sizeof *peer)))
            return FAIL_NO_MEMORY(error);
        *peer = (struct peer){.next = peers.known, .address = *address};
        peers.known = peer;
    }
    *found = peer;
    return true;
}

static bool own_address(struct peer_address *address, struct error *error)
{
    return ucx_worker_address(ucx.worker, address, error);
}

static bool find_self(struct peer **self, struct error *error)
{
    struct peer_address address = {0};
    return own_address(&address, error) && find_peer(&address, self, error);
}

bool ucx_take_endpoint(const struct buffer *target, struct endpoint **endpoint, struct error *error)
{
    struct peer *peer = ((const struct memory *)target->state)->owner;
    if (!target->is_remote && !find_self(&peer, error))
        return false;
    struct endpoint *found = peer->endpoints;
    while (found && found->is_in_use)
        found = found->next;
    if (!found && !add_endpoint(peer, error))
        return false;
    *endpoint = found ? found : peer->endpoints;
    (*endpoint)->is_in_use = true;
    return true;
}

void ucx_forget_peers(void)
{
    while (peers.known) {
        struct peer *peer = peers.known;
        peers.known = peer->next;
        while (peer->endpoints) {
            struct endpoint *endpoint = peer->endpoints;
            peer->endpoints = endpoint->next;
            free(endpoint);
        }
        free(peer);
    }
}

static bool export_buffer(const struct buffer *buffer, struct peer_key *key, struct error *error)
{
    const struct memory *memory = buffer->state;
    void *packed = NULL;
    size_t packed_bytes = 0;
    if (!ucx_check(ucp_rkey_pack(ucx.context, memory->handle, &packed, &packed_bytes), ERROR_FAULT,
                   "pack a remote key", error))
        return false;
    bool fits = packed_bytes <= sizeof key->key;
    if (fits)
        memcpy(key->key, packed, packed_bytes);
    ucp_rkey_buffer_release(packed);
    key->address = buffer->address;
    return fits || FAIL(error, ERROR_UNAVAILABLE,
                        "UCX's remote key is too long: name fewer devices in UCX_NET_DEVICES");
}

bool ucx_open_key(const struct endpoint *endpoint, const struct buffer *target, ucp_rkey_h *key,
                  struct error *error)
{
    struct memory *memory = target->state;
    return (target->is_remote || export_buffer(target, &memory->key, error)) &&
           ucx_check(ucp_ep_rkey_unpack(endpoint->handle, memory->key.key, key), ERROR_UNAVAILABLE,
                     "open the buffer at the other end", error);
}

static bool set_peers(struct peer_counts counts, const struct peer_address *addresses,
                      struct error *error)
{
    for (uint32_t i = 0; i < counts.owner_count + counts.starter_count; i++)
        if (!find_peer(&addresses[i], &peers.current[i], error))
            return false;
    peers.counts = counts;
    return true;
}

static bool import_buffer(struct buffer *buffer, const struct peer_key *key, struct error *error)
{
    struct memory *memory = calloc(1, sizeof *memory);
    if (!memory)
        return FAIL_NO_MEMORY(error);
    memory->owner = peers.current[key->owner];
    memory->key = *key;
    buffer->state = memory;
    buffer->address = key->address;
    return true;
}

static void serve(void)
{
    ucp_worker_progress(ucx.worker);
}

static bool signal_starters(ucp_tag_t tag, struct error *error)
{
    for (uint32_t i = 0; i < peers.counts.starter_count; i++) {
        struct peer *starter = peers.current[peers.counts.owner_count + i];
        if ((!starter->endpoints && !add_endpoint(starter, error)) ||
            !finish(ucp_tag_send_nbx(starter->endpoints->handle, NULL, 0, tag,
                                     &(ucp_request_param_t){0}),
                    "signal another rank", error))
            return false;
    }
    return true;
}

static bool await_starters(ucp_tag_t tag, struct error *error)
{
    for (uint32_t i = 0; i < peers.counts.starter_count; i++)
        if (!finish(
                ucp_tag_recv_nbx(ucx.worker, NULL, 0, tag, UINT64_MAX, &(ucp_request_param_t){0}),
                "hear from every rank that copies", error))
            return false;
    return true;
}

static bool meet(struct error *error)
{
    return peers.counts.leads ? await_starters(TAG_READY, error) && signal_starters(TAG_GO, error)
                              : signal_starters(TAG_READY, error) && await_starters(TAG_GO, error);
}

const struct peer_calls UCX_PEER_CALLS = {
    .own_address = own_address,
    .export_buffer = export_buffer,
    .set_peers = set_peers,
    .import_buffer = import_buffer,
    .expect = ucx_expect,
    .serve = serve,
    .meet = meet,
};
