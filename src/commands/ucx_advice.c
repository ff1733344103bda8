
/* What the path and the rate of a UCX copy say about how UCX is set up. */
#include <string.h>

#include "commands/run_context.h"

/* Below these, latency and the cost of each operation set the rate, and staging can be right. */
#define LEAST_JUDGED_BLOCK_BYTES (64 * KIB)
#define LEAST_JUDGED_BYTES (4 * MIB)

/* Healthy 400 Gb/s fabrics reach about 85% from host memory and 58% from GPU memory. */
#define LEAST_SHARE_OF_LINK 0.4

/* A path names each lane as "transport/device". */
static bool uses_transport(const struct result *row, const char *start)
{
    for (const char *at = row->path; (at = strstr(at, start)); at++)
        if (at > row->path && strchr(" ,", at[-1]) && at[strcspn(at, " ,/")] == '/')
            return true;
    return false;
}

static bool uses_rdma(const struct result *row)
{
    static const char *const TRANSPORTS[] = {"rc_", "dc_", "ud_", "srd", "ugni_"};
    for (size_t i = 0; i < COUNT_OF(TRANSPORTS); i++)
        if (uses_transport(row, TRANSPORTS[i]))
            return true;
    return false;
}

static bool is_judged(const struct result *row)
{
    uint64_t operation_bytes = row->row_bytes ? row->row_bytes : row->bytes;
    return operation_bytes >= LEAST_JUDGED_BLOCK_BYTES &&
           row->bytes * row->batch >= LEAST_JUDGED_BYTES;
}

static bool has_gpu(const struct result *row)
{
    return row->source.pci[0] || row->destination.pci[0];
}

/* UCX ignores a variable that came after it, so advice names each only from its first release. */
static bool is_at_least(const struct result *row, const char *version)
{
    return strverscmp(row->library_version, version) >= 0;
}

/*
 * UCX's puts pass over a transport that has a least size, and rocm_ipc's is 128 bytes
 * (put_offload.c lacks the MIN_FRAG flag that get_offload.c sets).
 */
static const char *fix_for_staging(const struct result *row)
{
    if (strcmp(row->operation, OPERATION_NAMES[OPERATION_PUT]) == 0)
        return is_at_least(row, "1.16")
                   ? "on AMD GPUs set UCX_ROCM_IPC_MIN_ZCOPY=0, without which puts pass over "
                     "rocm_ipc; and let UCX_TLS allow rocm_ipc (cuda_ipc on NVIDIA)"
                   : "on AMD GPUs use --operation get; and let UCX_TLS allow rocm_ipc (cuda_ipc "
                     "on NVIDIA)";
    if (strcmp(row->operation, OPERATION_NAMES[OPERATION_GET]) == 0)
        return "let UCX_TLS allow rocm_ipc; on NVIDIA allow cuda_ipc, and without NVLink set "
               "UCX_CUDA_IPC_ENABLE_GET_ZCOPY=on";
    return "let UCX_TLS allow rocm_ipc (cuda_ipc on NVIDIA)";
}

/* rocm_copy and cuda_copy reach only their own process, which leaves them out between ranks. */
static const char *fix_for_emulation(const struct result *row)
{
    bool is_in_one_process = !row->source.host[0];
    enum ucx_operation from_gpu_end = row->source.pci[0] ? OPERATION_PUT : OPERATION_GET;
    if (is_in_one_process && strcmp(row->operation, OPERATION_NAMES[from_gpu_end]) != 0)
        return from_gpu_end == OPERATION_PUT ? "use --operation put" : "use --operation get";
    return is_at_least(row, "1.22") ? "set UCX_RMA_PPLN_ENABLE=y, or use --operation send"
                                    : "use --operation send";
}

static void warn_within_node(struct result *row)
{
    bool is_between_gpus = row->source.pci[0] && row->destination.pci[0];
    if (uses_transport(row, "tcp") || uses_rdma(row))
        result_warn(row, "this copy inside one node went over %s: %s",
                    uses_rdma(row) ? "a NIC" : "TCP",
                    has_gpu(row) ? "set UCX_TLS=sm,self,rocm (sm,self,cuda on NVIDIA)"
                                 : "set UCX_TLS=sm,self");
    if (!is_judged(row) || strstr(row->path, "unknown"))
        return;
    if (is_between_gpus && !strstr(row->path, "_ipc/"))
        result_warn(row, "this copy between GPUs went through host memory: %s",
                    fix_for_staging(row));
    else if (has_gpu(row) && strstr(row->path, "emulation"))
        result_warn(row, "UCX emulated this with small messages: %s", fix_for_emulation(row));
}

static const char *fix_for_slow(const struct result *row, bool is_across_nodes)
{
    if (!is_across_nodes)
        return "see 'sdmabench doctor', and raise --batch or --queues";
    if (uses_transport(row, "tcp"))
        return "it went over TCP; name an RDMA port in UCX_NET_DEVICES and let UCX_TLS allow rc";
    if (has_gpu(row) && !strstr(row->path, "zero-copy") && !strstr(row->path, "unknown"))
        return is_at_least(row, "1.15")
                   ? "the NIC did not reach GPU memory itself; set UCX_ROCM_COPY_DMABUF=try and "
                     "see 'sdmabench doctor'"
                   : "the NIC did not reach GPU memory itself; see 'sdmabench doctor'";
    return "check UCX_NET_DEVICES and UCX_IB_GID_INDEX with 'sdmabench doctor', and raise --batch";
}

void ucx_advise(struct result *row, bool simulated)
{
    if (row->link_gbps > 0)
        row->link_share = row->gbps.median / row->link_gbps;
    if (strstr(row->reason, UCX_TLS_DROPS_GPU))
        result_warn(row, UCX_TLS_ADVICE);
    if (!result_has_rate(row))
        return;
    bool is_across_nodes = strcmp(row->link, NETWORK_LINK_NAME) == 0;
    if (!is_across_nodes)
        warn_within_node(row);
    double fair_gbps = row->link_gbps / (double)max_u64(row->link_sharer_count, 1);
    if (!simulated && is_judged(row) && row->gbps.median < LEAST_SHARE_OF_LINK * fair_gbps)
        result_warn(row, "the rate is under 40%% of %s %.4g GB/s: %s",
                    row->link_sharer_count > 1 ? "its share of the link," : "the link's", fair_gbps,
                    fix_for_slow(row, is_across_nodes));
}
