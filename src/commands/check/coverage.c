#include "commands/check/check.h"

__attribute__((format(printf, 3, 4))) static void add_gap(json_t *gaps, size_t count,
                                                          const char *format, ...)
{
    struct text gap = {""};
    TEXT_APPEND_ARGUMENTS(gap.text, format);
    if (count > 0)
        json_array_append_new(gaps, json_string(gap.text));
}

static void add_engines(const struct checkup *checkup, json_t *gaps)
{
    uint64_t tried[GPU_LIMIT] = {0};
    for (size_t i = 0; i < checkup->pairing_count; i++) {
        const struct pairing *pairing = checkup->pairings[i];
        if (pairing->engine != UNKNOWN_ENGINE && pairing->checked_count > 0)
            tried[pairing->resolved.executor->visible_index] |= UINT64_C(1) << pairing->engine;
    }
    size_t count = 0;
    size_t left_count = 0;
    for (size_t gpu = 0; gpu < min_u64(checkup->machine->gpu_count, GPU_LIMIT); gpu++) {
        count += node_engine_count(checkup->machine->gpus[gpu]);
        left_count += (size_t)__builtin_popcountll(engine_mask_all(checkup->machine->gpus[gpu]) &
                                                   ~tried[gpu]);
    }
    add_gap(gaps, left_count, "%zu of %zu engines", left_count, count);
}

json_t *coverage_gaps(const struct checkup *checkup)
{
    json_t *gaps = json_array();
    unsigned floorless_classes = 0;
    size_t unjudged_count = 0;
    size_t unmatched_count = 0;
    for (const struct checked_route *route = checkup->routes;
         route != checkup->routes + checkup->route_count; route++) {
        if (!checked_route_is(route, STATUS_OK))
            continue;
        /* No rate is published for a copy within any GPU, so saying that would tell nothing. */
        if ((route->floor_gbps == 0 || floor_for(&checkup->criteria, &route->row).is_rough) &&
            route->resolved.link_class != LINK_CLASS_LOCAL)
            floorless_classes |= 1U << route->resolved.link_class;
        unjudged_count += !checked_route_has_standard(route);
        unmatched_count += checkup->criteria.baseline_path && route->baseline_gbps == 0;
    }
    struct text classes = {""};
    for (enum link_class link_class = 0; link_class < LINK_CLASS_NO_PATH; link_class++)
        if (floorless_classes >> link_class & 1)
            TEXT_APPEND(classes.text, "%s%s", classes.text[0] ? " or " : "",
                        link_class_name(link_class));
    size_t hidden_count = machine_hidden_count(checkup->machine);
    add_gap(gaps, hidden_count, "%zu hidden GPU%s", hidden_count, plural(hidden_count));
    add_gap(gaps, !checkup->covers_node, "routes not named");
    struct text marks = acceptance_gap(checkup);
    add_gap(gaps, strlen(marks.text), "%s", marks.text);
    add_engines(checkup, gaps);
    add_gap(gaps, floorless_classes, "a published floor for %s links", classes.text);
    add_gap(gaps, unjudged_count, "the speed of %zu route%s", unjudged_count,
            plural(unjudged_count));
    add_gap(gaps, unmatched_count, "%zu route%s missing from the baseline", unmatched_count,
            plural(unmatched_count));
    return gaps;
}
