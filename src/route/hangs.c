/* Engines on which others have reported that copies never finish, or that AMD holds back. */
#include <string.h>

#include "route/engine.h"

static bool is_part(const struct node *gpu, const char *product)
{
    return strncmp(gpu->product, product, strlen(product)) == 0;
}

const char *engine_hang_report(const struct node *gpu, uint32_t engine, enum submitter submitter)
{
    if (engine % 2 == 0)
        return NULL;
    /* ROCm/mori, include/mori/application/transport/sdma/sdma_engine_plan.hpp. */
    if (submitter == SUBMITTED_BY_GPU && (is_part(gpu, "MI300X VF") || is_part(gpu, "MI355X") ||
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

/* ROCr refuses gfx90a's first engine for other copies (GpuAgent::DmaCopyOnEngine); KFD does not. */
uint64_t engine_mask_reserved(const struct node *gpu)
{
    const uint32_t gfx90a = 90010;
    return gpu->gfx_target_version == gfx90a ? 1 : 0;
}

const char *engine_warning(const struct resolved_route *route, uint32_t engine,
                           enum submitter submitter)
{
    if (route->source_gpu && engine_mask_reserved(route->executor) >> engine & 1)
        return "on gfx90a, AMD's runtime lets engine 0 copy only from the host, because of a RAS "
               "issue (ROCr, DmaCopyOnEngine); engine 1 is not affected";
    return engine_hang_report(route->executor, engine, submitter);
}
