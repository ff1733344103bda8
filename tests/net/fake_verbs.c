/* Preloaded in place of libibverbs: good_0 makes RC queue pairs, and ud_only_0 does not. */
#include <errno.h>
#include <infiniband/verbs.h>
#include <stddef.h>

static struct ibv_device devices[] = {{.node_type = IBV_NODE_CA, .name = "good_0"},
                                      {.node_type = IBV_NODE_CA, .name = "ud_only_0"}};

struct ibv_device **ibv_get_device_list(int *num_devices)
{
    static struct ibv_device *list[] = {&devices[0], &devices[1], NULL};
    if (num_devices)
        *num_devices = 2;
    return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
    (void)list;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    static struct ibv_context context;
    context.device = device;
    return &context;
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
    static struct ibv_pd domain;
    domain.context = context;
    return &domain;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
                             struct ibv_comp_channel *channel, int comp_vector)
{
    static struct ibv_cq completions;
    (void)context, (void)cqe, (void)cq_context, (void)channel, (void)comp_vector;
    return &completions;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
    static struct ibv_qp pair;
    errno = EOPNOTSUPP;
    return pd->context->device == devices || qp_init_attr->qp_type != IBV_QPT_RC ? &pair : NULL;
}

#define RELEASE(function, type) \
    int function(struct type *object) \
    { \
        return object == NULL; \
    }

RELEASE(ibv_destroy_qp, ibv_qp)
RELEASE(ibv_destroy_cq, ibv_cq)
RELEASE(ibv_dealloc_pd, ibv_pd)
RELEASE(ibv_close_device, ibv_context)
