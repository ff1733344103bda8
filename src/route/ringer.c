#include <inttypes.h>

#include "base/text.h"
#include "route/engine.h"

bool engine_suit_gpu_ringer(const struct node *executor, struct engine_choice *choice,
                            struct error *error)
{
    const uint32_t any_odd_engine = 1;
    if (choice->rule == RULE_DRIVER && engine_hang_report(executor, any_odd_engine, RUNG_BY_GPU))
        return FAIL(error, ERROR_UNAVAILABLE,
                    "the driver might pick an odd engine, and on %s those are reported to hang "
                    "when a kernel rings the doorbell",
                    executor->product);
    if (!choice->has_engine || choice->rule == RULE_PINNED ||
        !engine_hang_report(executor, choice->engine, RUNG_BY_GPU))
        return true;
    /* These parts have two host-facing engines, so the engine below is of the same kind. */
    uint32_t odd_engine = choice->engine--;
    TEXT_FORMAT(choice->reason,
                "the rule '%s' gives engine %" PRIu32 ", but on %s odd engines are reported to "
                "hang when a kernel rings the doorbell, so engine %" PRIu32 " is used",
                engine_rule_name(choice->rule), odd_engine, executor->product, choice->engine);
    choice->rule = RULE_FALLBACK;
    return true;
}
