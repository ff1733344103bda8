/* Tries each RDMA device as UCX would, up to a queue pair that is never connected. */
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "topology/fabric.h"
#include "worker/protocol.h"

static char answer[VERBS_TEXT_BYTES] = VERBS_HEADING;

/*
 * libibverbs leaves out a device whose provider is for another ABI, and says so only on stderr:
 * "... Driver P does not support the kernel ABI of 6 (supports 1 to 1) for device [PATH/]NAME".
 */
static struct ibv_device **list_devices(void)
{
    char printed[VERBS_TEXT_BYTES] = "";
    int own_stderr = dup(STDERR_FILENO);
    int output = memfd_create("verbs-output", 0);
    if (own_stderr < 0 || output < 0)
        return ibv_get_device_list(NULL);
    dup2(output, STDERR_FILENO);
    struct ibv_device **devices = ibv_get_device_list(NULL);
    dup2(own_stderr, STDERR_FILENO);
    char *rest = pread(output, printed, sizeof printed - 1, 0) > 0 ? printed : NULL;
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *start = strstr(line, "Driver ");
        const char *end = strstr(line, " for device ");
        const char *slash = strrchr(line, '/');
        if (start && end > start && strstr(line, "kernel ABI"))
            TEXT_APPEND(answer, "%s " VERBS_WRONG_ABI " %.*s\n",
                        (slash > end ? slash : strrchr(line, ' ')) + 1, (int)(end - start), start);
    }
    return devices;
}

/* Returns the state, and leaves the cause in errno. */
static const char *try_queue_pair(struct ibv_context *context)
{
    struct ibv_pd *domain = ibv_alloc_pd(context);
    struct ibv_cq *completions = domain ? ibv_create_cq(context, 1, NULL, NULL, 0) : NULL;
    struct ibv_qp_init_attr attributes = {
        .send_cq = completions,
        .recv_cq = completions,
        .cap = {.max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1},
        .qp_type = IBV_QPT_RC};
    struct ibv_qp *pair = completions ? ibv_create_qp(domain, &attributes) : NULL;
    int cause = pair ? 0 : errno;
    if (pair)
        ibv_destroy_qp(pair);
    if (completions)
        ibv_destroy_cq(completions);
    if (domain)
        ibv_dealloc_pd(domain);
    errno = cause;
    /* A low limit on locked memory fails any kind of queue pair. */
    return pair ? VERBS_HAS_RC : completions && cause != ENOMEM ? VERBS_LACKS_RC : VERBS_UNUSABLE;
}

int main(void)
{
    struct ibv_device **devices = list_devices();
    for (struct ibv_device **device = devices; device && *device; device++) {
        struct ibv_context *context = ibv_open_device(*device);
        const char *state = context ? try_queue_pair(context) : VERBS_UNUSABLE;
        const char *cause = errno ? strerror(errno) : "";
        TEXT_APPEND(answer, "%s %s %s\n", ibv_get_device_name(*device), state, cause);
        if (context)
            ibv_close_device(context);
    }
    if (devices)
        ibv_free_device_list(devices);
    if (message_send(WORKER_SOCKET, REPLY_DONE, &(struct message_part){answer, strlen(answer)}, 1))
        return EXIT_SUCCESS;
    fputs("This program is started by sdmabench.\n", stderr);
    return EXIT_FAILURE;
}
