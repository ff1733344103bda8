/*
 * The narrower of two variables comes first, since the search keeps a gain before it tries the
 * next.
 *
 * HSA_ENABLE_SDMA_RECOMMENDED_ENG=0 is left out because it lets ROCr take any engine, even one that
 * is reported to hang; and HSA_ENABLE_SDMA_HDP_FLUSH=0 because it drops a cache flush.
 */
#include "commands/tune/variables.h"

#define HIP (1U << METHOD_RUNTIME)
#define UCX (1U << METHOD_UCX)

const struct variable VARIABLES[VARIABLE_COUNT] = {
    /* ROCm/clr: rocclr/utils/flags.hpp, and KernelBlitManager::copyBuffer in rocblit.cpp. */
    {"ROC_P2P_SDMA_SIZE",
     "HIP copies between GPUs with a kernel up to this many KiB, and with an engine above", HIP,
     .is_for_peers_only = true, .unit_bytes = KIB, .most_bytes = GIB},
    {"GPU_FORCE_BLIT_COPY_SIZE", "HIP copies with a kernel up to this many KiB, on any route", HIP,
     .unit_bytes = KIB, .most_bytes = GIB},

    /* ROCm/ROCR-Runtime: core/util/flag.h, and DmaCopy and GetBlitObject in amd_gpu_agent.cpp. */
    {"HSA_ENABLE_SDMA_GANG", "ROCr does not split a copy between GPUs over several engines",
     HIP | UCX, .is_for_peers_only = true},
    {"HSA_ENABLE_PEER_SDMA", "ROCr copies between GPUs with a kernel, which takes compute units",
     HIP | UCX, .is_for_peers_only = true},
    {"HSA_ENABLE_SDMA", "ROCr makes every copy with a kernel, which takes compute units",
     .methods = HIP | UCX},

    /* openucx/ucx, src/uct/rocm: ipc/rocm_ipc_iface.c and copy/rocm_copy_ep.c. The two thresholds
     * go by the transport's operation, put or get, so each is measured on every route. */
    {"UCX_ROCM_IPC_MIN_ZCOPY", "UCX may use rocm_ipc for copies of any size", .methods = UCX},
    {"UCX_ROCM_COPY_H2D_THRESH",
     "UCX writes to GPU memory with the CPU below this many bytes, and otherwise through ROCr", UCX,
     .unit_bytes = 1, .most_bytes = 4 * MIB, .is_exclusive = true},
    {"UCX_ROCM_COPY_D2H_THRESH",
     "UCX reads GPU memory with the CPU below this many bytes, and otherwise through ROCr", UCX,
     .unit_bytes = 1, .most_bytes = 64 * KIB, .is_exclusive = true},
};
