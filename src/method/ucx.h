/* What the files of the ucx method share. */
#ifndef SDMABENCH_METHOD_UCX_H
#define SDMABENCH_METHOD_UCX_H

#include "method/ucx_calls.h"

/* Closing an endpoint needs its peer to take part, so endpoints are kept for later lanes. */
struct endpoint {
    struct endpoint *next;
    ucp_ep_h handle;
    bool is_in_use;
};

struct peer {
    struct peer *next;
    struct peer_address address;
    struct endpoint *endpoints;
};

/* The state of a struct buffer. */
struct memory {
    ucp_mem_h handle;
    struct buffer runtime_buffer; /* empty where UCX allocated the memory */
    struct peer *owner;           /* of a remote buffer */
    struct peer_key key;
};

struct ucx_state {
    const struct method_config *config;
    ucp_context_h context;
    ucp_worker_h worker;
};

extern struct ucx_state ucx;

static inline ucs_memory_type_t ucx_memory_type(int gpu)
{
    if (gpu == NO_GPU)
        return UCS_MEMORY_TYPE_HOST;
    return ucx.config->vendor == VENDOR_AMD ? UCS_MEMORY_TYPE_ROCM : UCS_MEMORY_TYPE_CUDA;
}

/* ucx_peers.c */
extern const struct peer_calls UCX_PEER_CALLS;
/* An endpoint that no lane is using, wired up, to the process that holds the buffer. That may be
 * this one; another must be serving. */
bool ucx_take_endpoint(const struct buffer *target, struct endpoint **endpoint,
                       struct error *error);
bool ucx_open_key(const struct endpoint *endpoint, const struct buffer *target, ucp_rkey_h *key,
                  struct error *error);
void ucx_forget_peers(void);

/* ucx_lane.c: the members of struct method and struct peer_calls that have these names. */
bool ucx_open_lane(const struct lane_spec *spec, struct lane **lane, struct error *error);
bool ucx_close_lane(struct lane *lane, struct error *error);
bool ucx_arm(struct lane *lane, const struct submission *submission, struct error *error);
bool ucx_post(struct lane *lane, const struct submission *submission, struct error *error);
bool ucx_expect(struct lane *lane, const struct submission *submission, struct error *error);
bool ucx_poll(struct lane *lane, enum lane_state *state, struct error *error);
void ucx_describe_path(struct lane *lane, const struct submission *submission,
                       char text[PATH_TEXT_BYTES]);

#endif
