/*
 * Whose fault wrong data is. An engine is named if other engines carry the same route without it.
 * A link is named if it spoils the copies of engines that are sound elsewhere. Where luck could
 * explain the counts, as with a rare fault, only the route is named.
 */
#include <inttypes.h>

#include "base/memory.h"
#include "base/units.h"
#include "commands/check/check.h"

#define MOST_CHANCE_OF_LUCK 0.001

enum {
    WANTED_WRONG_COUNT = 8,
    MOST_RETEST_COPY_COUNT = 256
};

#define FOR_EACH_PAIRING(pairing, checkup) \
    for (size_t pairing##_index = 0; pairing##_index < (checkup)->pairing_count && \
                                     ((pairing) = (checkup)->pairings[pairing##_index]); \
         pairing##_index++)

static bool is_on(const struct pairing *pairing, const struct resolved_route *route)
{
    return routes_are_same(&pairing->resolved, route);
}

static void try_other_engines(struct run_context *run, const struct pairing *suspect,
                              uint32_t copy_count)
{
    const struct resolved_route *route = &suspect->resolved;
    size_t wanted_count = suspect->engine == UNKNOWN_ENGINE ? SIZE_MAX : OTHER_ENGINE_COUNT;
    for (uint32_t engine = 0; wanted_count > 0 && engine < node_engine_count(route->executor) &&
                              can_try_engines(run->state, route);
         engine++)
        if (engine != suspect->engine && engine_is_safe_on(route, engine))
            wanted_count -= retest_once(run, route, engine, copy_count)->checked_count > 0;
}

/* The suspects come last, so that a burst of errors that has ended does not look like theirs. */
static void examine_route(struct run_context *run, const struct pairing *first)
{
    struct checkup *checkup = run->state;
    const struct resolved_route *route = &first->resolved;
    const struct resolved_route local = local_route_of(checkup->machine, route->executor);
    uint32_t copy_count = (uint32_t)min_u64(
        MOST_RETEST_COPY_COUNT, WANTED_WRONG_COUNT * first->checked_count / first->wrong_count);
    try_other_engines(run, first, copy_count);
    struct pairing *suspect;
    FOR_EACH_PAIRING(suspect, checkup)
    {
        if (!is_on(suspect, route) || suspect->wrong_count == 0 || suspect->was_examined)
            continue;
        suspect->was_examined = true;
        if (suspect->engine == UNKNOWN_ENGINE || !can_try_engines(checkup, route))
            continue;
        uint64_t earlier_count = suspect->wrong_count;
        retest(run, route, suspect->engine, copy_count);
        suspect->is_wrong_again = suspect->wrong_count > earlier_count;
        if (engine_is_safe_on(&local, suspect->engine))
            retest_once(run, &local, suspect->engine, copy_count);
    }
}

void corruption_examine(struct run_context *run)
{
    const struct checkup *checkup = run->state;
    /* A retest can turn up wrong data in a pairing that has been passed already. */
    for (bool has_news = true; has_news;) {
        const struct pairing *pairing;
        has_news = false;
        FOR_EACH_PAIRING(pairing, checkup)
        {
            if (pairing->wrong_count > 0 && !pairing->was_examined) {
                examine_route(run, pairing);
                has_news = true;
            }
        }
    }
}

/* Had all the copies been equally at risk, could the wrong ones all have fallen among the
 * suspect's? */
static bool is_beyond_luck(uint64_t wrong_count, uint64_t suspect_count, uint64_t clean_count)
{
    return wrong_count > 0 && pow((double)suspect_count / (double)(suspect_count + clean_count),
                                  (double)wrong_count) <= MOST_CHANCE_OF_LUCK;
}

/* What the engines that gave no wrong data on the route have copied over it. */
static uint64_t clean_copies_on(const struct checkup *checkup, const struct resolved_route *route,
                                uint64_t *engines)
{
    uint64_t count = 0;
    const struct pairing *other;
    FOR_EACH_PAIRING(other, checkup)
    {
        if (is_on(other, route) && other->engine != UNKNOWN_ENGINE && other->wrong_count == 0 &&
            other->checked_count > 0) {
            count += other->checked_count;
            *engines |= UINT64_C(1) << other->engine;
        }
    }
    return count;
}

static struct text describe(const struct checkup *checkup, const struct pairing *pairing)
{
    uint64_t engines = 0;
    uint64_t clean_count = clean_copies_on(checkup, &pairing->resolved, &engines);
    struct text text =
        text_of("%s; %" PRIu64 " of %s %s wrong", pairing->first_reason, pairing->wrong_count,
                format_count(pairing->checked_count, "copy").text,
                pairing->wrong_count == 1 ? "was" : "were");
    if (clean_count > 0)
        TEXT_APPEND(text.text, ", and 0 of %" PRIu64 " on engine%s %s", clean_count,
                    is_power_of_two(engines) ? "" : "s", engine_mask_text(engines).text);
    return text;
}

static bool is_on_bad_engine(const struct pairing *pairing, const uint64_t bad_engines[GPU_LIMIT])
{
    uint64_t engines = bad_engines[pairing->resolved.executor->visible_index];
    return pairing->engine == UNKNOWN_ENGINE ? engines != 0 : engines >> pairing->engine & 1;
}

/* `first` has wrong data that no bad engine accounts for. */
static void blame_link_or_route(struct checkup *checkup, const struct pairing *first,
                                const uint64_t bad_engines[GPU_LIMIT])
{
    const struct resolved_route *route = &first->resolved;
    struct pairing sum = {0};
    uint64_t wrong_engines = 0;
    const struct pairing *other;
    FOR_EACH_PAIRING(other, checkup)
    {
        if (!is_on(other, route) || other->wrong_count == 0 || other->engine == UNKNOWN_ENGINE)
            continue;
        wrong_engines |= UINT64_C(1) << other->engine;
        sum.wrong_count += is_on_bad_engine(other, bad_engines) ? 0 : other->wrong_count;
        sum.checked_count += is_on_bad_engine(other, bad_engines) ? 0 : other->checked_count;
    }
    uint64_t elsewhere_count = 0;
    FOR_EACH_PAIRING(other, checkup)
    if (other->resolved.executor == route->executor && other->wrong_count == 0 &&
        other->engine != UNKNOWN_ENGINE && wrong_engines >> other->engine & 1)
        elsewhere_count += other->checked_count;
    bool has_several = __builtin_popcountll(wrong_engines) > 1;
    if (has_several && (route->link_class == LINK_CLASS_LOCAL ||
                        is_beyond_luck(sum.wrong_count, sum.checked_count, elsewhere_count))) {
        blame_link(checkup, route, STATUS_CORRUPT,
                   text_of("%s; engines %s all gave wrong data on this route", first->first_reason,
                           engine_mask_text(wrong_engines).text)
                       .text);
        return;
    }
    bool was_tried_again = first->was_retested && first->engine != UNKNOWN_ENGINE;
    blame_route(checkup, route, first->engine, STATUS_CORRUPT,
                text_of("%s%s", describe(checkup, first).text,
                        was_tried_again ? ": too rare to tell the engine from the link" : "")
                    .text);
}

static bool is_way_to_unreachable_gpu(const struct checkup *checkup,
                                      const struct resolved_route *route)
{
    return checkup->is_unreachable[route->executor->visible_index] &&
           (!route->source_gpu || !route->destination_gpu);
}

static void blame_unreachable_gpu(struct checkup *checkup, const struct node *gpu)
{
    struct fault fault = gpu_fault(gpu, STATUS_CORRUPT);
    uint64_t engines = 0;
    FOR_EACH_ROW (incident, &checkup->incidents) {
        if (incident->resolved.executor != gpu)
            continue;
        if (!fault.message[0])
            TEXT_FORMAT(fault.message, "%s", incident->reason);
        engines |= (uint64_t)incident->culprit.has_engine << incident->culprit.engine;
    }
    if (__builtin_popcountll(engines) > 1)
        TEXT_APPEND(fault.message, "; engines %s fail alike", engine_mask_text(engines).text);
    TEXT_APPEND(fault.message, "; the fault is in the GPU or its host link");
    checkup_add_fault(checkup, &fault);
}

void corruption_blame(struct checkup *checkup)
{
    for (size_t gpu = 0; gpu < GPU_LIMIT; gpu++)
        if (checkup->is_unreachable[gpu])
            blame_unreachable_gpu(checkup, checkup->machine->gpus[gpu]);
    uint64_t bad_engines[GPU_LIMIT] = {0};
    const struct pairing *pairing;
    FOR_EACH_PAIRING(pairing, checkup)
    {
        if (!pairing->is_wrong_again ||
            !is_beyond_luck(pairing->wrong_count, pairing->checked_count,
                            clean_copies_on(checkup, &pairing->resolved, &(uint64_t){0})))
            continue;
        bad_engines[pairing->resolved.executor->visible_index] |= UINT64_C(1) << pairing->engine;
        blame_engine(checkup, &pairing->resolved, pairing->engine, STATUS_CORRUPT,
                     describe(checkup, pairing).text);
    }
    /* Those that the engine's own test, or its other routes, have ended. */
    for (const struct checked_route *route = checkup->routes;
         route != checkup->routes + checkup->route_count; route++) {
        uint32_t engine = engine_of_row(&route->row);
        if (checked_route_is(route, STATUS_CORRUPT) && engine != UNKNOWN_ENGINE &&
            bad_engines[route->resolved.executor->visible_index] >> engine & 1)
            blame_engine(checkup, &route->resolved, engine, STATUS_CORRUPT, route->row.reason);
    }
    bool *is_settled = NEW_ARRAY(bool, checkup->pairing_count);
    FOR_EACH_PAIRING(pairing, checkup)
    {
        if (pairing->wrong_count == 0 || is_settled[pairing_index] ||
            is_on_bad_engine(pairing, bad_engines) ||
            is_way_to_unreachable_gpu(checkup, &pairing->resolved))
            continue;
        blame_link_or_route(checkup, pairing, bad_engines);
        for (size_t i = 0; i < checkup->pairing_count; i++)
            is_settled[i] |= is_on(checkup->pairings[i], &pairing->resolved);
    }
    free(is_settled);
}
