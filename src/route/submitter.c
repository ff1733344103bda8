/*
 * Hangs are reported only for some gfx942 and gfx950 parts, but mori keeps kernels off the odd
 * engines of them all (sdma_engine_plan.hpp), so nothing shows that those of the others are safe.
 */
#include <inttypes.h>

#include "base/text.h"
#include "route/engine.h"

static bool has_suspect_odd_engines(const struct node *gpu)
{
    uint32_t major_and_minor = gpu->gfx_target_version / 100;
    return major_and_minor == 904 || major_and_minor == 905;
}

bool engine_suit_gpu_submitter(const struct node *executor, struct engine_choice *choice,
                               struct error *error)
{
    const uint32_t any_odd_engine = 1;
    if (!has_suspect_odd_engines(executor) || choice->rule == RULE_PINNED)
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
