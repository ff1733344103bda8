/* The ROCr that this process has loaded, usually for HIP. We never load or start it. */
#ifndef SDMABENCH_SDMA_ROCR_H
#define SDMABENCH_SDMA_ROCR_H

#include <hsa/hsa_ext_amd.h>

/* Set once rocr_state() has given anything but ROCR_ABSENT. */
extern struct rocr_calls {
    __typeof__(hsa_system_get_info) *system_info;
    __typeof__(hsa_iterate_agents) *iterate_agents;
    __typeof__(hsa_agent_get_info) *agent_info;
    __typeof__(hsa_amd_pointer_info) *pointer_info;
    __typeof__(hsa_amd_register_deallocation_callback) *watch_release;
    __typeof__(hsa_amd_deregister_deallocation_callback) *unwatch_release;
    __typeof__(hsa_amd_vmem_get_access) *mapped_access; /* NULL in a ROCr too old for hipMemMap */
} rocr;

#endif
