/* Engines on which others have reported that copies never finish, or that AMD holds back. */
#include <inttypes.h>

#include "base/text.h"
#include "route/engine.h"
#include "topology/parts.h"

const char *engine_hang_report(const struct node *gpu, uint32_t engine, enum submitter submitter)
{
    if (engine % 2 == 0)
        return NULL;
    /* ROCm/mori, include/mori/application/transport/sdma/sdma_engine_plan.hpp. */
    if (submitter == SUBMITTED_BY_GPU &&
        (part_has(gpu, HANGS_WHEN_KERNEL_SUBMITS) ||
         (gpu->is_virtual_function && part_has(gpu, HANGS_WHEN_KERNEL_SUBMITS_IF_VIRTUAL))))
        return "on this part, a copy whose doorbell a kernel rings is reported never to run on an "
               "odd engine (ROCm/mori, sdma_engine_plan.hpp); the even engine below is not "
               "affected";
    if (!part_has(gpu, HANGS_ON_ODD_ENGINES))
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
    return generation_has(gpu, RESERVES_ENGINE_0);
}

const char *engine_warning(const struct resolved_route *route, uint32_t engine,
                           enum submitter submitter)
{
    if (route->source_gpu && engine_mask_reserved(route->executor) >> engine & 1)
        return "on gfx90a, AMD's runtime lets engine 0 copy only from the host, because of a RAS "
               "issue (ROCr, DmaCopyOnEngine); engine 1 is not affected";
    return engine_hang_report(route->executor, engine, submitter);
}

/*
 * Hangs are reported only for some gfx942 and gfx950 parts, but mori keeps kernels off the odd
 * engines of them all (sdma_engine_plan.hpp), so nothing shows that those of the others are safe.
 */
bool engine_suit_gpu_submitter(const struct node *executor, struct engine_choice *choice,
                               struct error *error)
{
    const uint32_t any_odd_engine = 1;
    if (!generation_has(executor, IS_MI300_FAMILY) || choice->rule == RULE_PINNED)
        return true;
    const char *where = engine_hang_report(executor, any_odd_engine, SUBMITTED_BY_GPU)
                            ? "this part"
                            : "similar parts";
    if (choice->rule == RULE_DRIVER)
        return FAIL(error, ERROR_UNAVAILABLE,
                    "the driver might pick an odd engine, and on %s those are reported to hang "
                    "when a kernel rings the doorbell",
                    where);
    if (!choice->has_engine || choice->engine % 2 == 0)
        return true;
    /* These parts have two host-facing engines, so the engine below is of the same kind. */
    uint32_t odd_engine = choice->engine--;
    TEXT_FORMAT(choice->reason,
                "the rule '%s' gives engine %" PRIu32 ", but on %s odd engines are reported to "
                "hang when a kernel rings the doorbell, so engine %" PRIu32 " is used",
                engine_rule_name(choice->rule), odd_engine, where, choice->engine);
    choice->rule = RULE_FALLBACK;
    return true;
}
