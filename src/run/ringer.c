#include "base/text.h"
#include "run/plan.h"

void trial_route_suit_gpu_submitter(const struct node *executor, struct trial_route *route)
{
    struct transfer_settings *settings = &route->settings;
    const enum engine_rule rule = route->rule;
    if (!engine_suit_gpu_submitter(executor, &(struct engine_choice){.rule = rule},
                                   &(struct error){0}))
        route->skip_reason = "the driver might pick an odd engine, and those are "
                             "reported to hang when a kernel rings the doorbell";
    for (size_t i = 0; i < settings->engine_count; i++) {
        struct engine_choice choice = {
            .rule = rule, .has_engine = true, .engine = settings->engines[i]};
        engine_suit_gpu_submitter(executor, &choice, &(struct error){0});
        if (choice.engine == settings->engines[i])
            continue;
        settings->engines[i] = (uint8_t)choice.engine;
        route->rule = choice.rule;
        TEXT_FORMAT(route->moved_reason, "%s", choice.reason);
    }
}
