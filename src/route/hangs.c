/* Engines on which others have reported that copies never finish. */
#include <string.h>

#include "route/engine.h"

static bool is_part(const struct node *gpu, const char *product)
{
    return strncmp(gpu->product, product, strlen(product)) == 0;
}

const char *engine_hang_report(const struct node *gpu, uint32_t engine, enum doorbell_ringer ringer)
{
    if (engine % 2 == 0)
        return NULL;
    /* ROCm/mori, include/mori/application/transport/sdma/sdma_engine_plan.hpp. */
    if (ringer == RUNG_BY_GPU && (is_part(gpu, "MI300X VF") || is_part(gpu, "MI355X") ||
                                  is_part(gpu, "MI350X") || is_part(gpu, "MI308X")))
        return "on this part, a copy whose doorbell a kernel rings is reported never to run on an "
               "odd engine (ROCm/mori, sdma_engine_plan.hpp); the even engine below is not "
               "affected";
    if (!is_part(gpu, "MI308X"))
        return NULL;
    if (engine < gpu->host_engine_count)
        return "on MI308X, copies on odd engines are reported to hang (ROCm/mori pull request "
               "693), though HIP itself uses engine 1; engine 0 is not affected";
    return "on MI308X, copies on odd engines are reported to hang (ROCm/mori pull request 693); "
           "the even engine below is not affected";
}
