#include "base/memory.h"
#include "base/text.h"
#include "commands/tune/evaluate.h"

enum {
    MOST_STRIPES_LISTED = 4
};

static void append_engines(const struct search_set *set, int judge,
                           const struct candidate *candidate, struct gain *gain)
{
    const char *separator = " ";
    for (size_t route = 0; route < set->route_count; route++) {
        const struct copy_settings *style = &candidate->styles[route];
        if (set_executor(set, route) != judge)
            continue;
        if (style->engine_count == 0)
            TEXT_APPEND(gain->change, "%s%u", separator, set->routes[route].automatic.engine);
        if (style->engine_count > MOST_STRIPES_LISTED)
            TEXT_APPEND(gain->change, "%s%u engines", separator, style->engine_count);
        for (size_t i = 0; i < style->engine_count && style->engine_count <= MOST_STRIPES_LISTED;
             i++)
            TEXT_APPEND(gain->change, "%s%u", i ? "+" : separator, style->engines[i]);
        separator = style->engine_count > 1 ? ", " : ",";
    }
}

static void describe_settings(const struct search_set *set, int judge,
                              const struct candidate *before, const struct candidate *after,
                              struct gain *gain)
{
    const struct copy_settings *style = after->styles;
    bool has_new_engines = false;
    for (size_t route = 0; route < set->route_count; route++) {
        if (set_executor(set, route) == judge) {
            style = &after->styles[route];
            has_new_engines |= style->engine_count > 0;
        }
    }
    if (has_new_engines) {
        TEXT_APPEND(gain->change, " engine%s", set->member_counts[judge] > 1 ? "s" : "");
        append_engines(set, judge, before, gain);
        TEXT_APPEND(gain->change, " ->");
        append_engines(set, judge, after, gain);
    }
    if (style->queue_count)
        TEXT_APPEND(gain->change, " queues=%u", style->queue_count);
    if (style->chunk_bytes)
        TEXT_APPEND(gain->change, " chunk=%lluK", (unsigned long long)(style->chunk_bytes / KIB));
    if (style->kernel.group_count == UNLIMITED_GROUPS)
        TEXT_APPEND(gain->change, " groups=unlimited");
    else if (style->kernel.group_count)
        TEXT_APPEND(gain->change, " groups=%u", style->kernel.group_count);
    if (style->kernel.unroll)
        TEXT_APPEND(gain->change, " unroll=%u", style->kernel.unroll);
    if (style->kernel.access)
        TEXT_APPEND(gain->change, " %s", KERNEL_ACCESS_NAMES[style->kernel.access]);
}

struct text set_name(const struct search_set *set, int judge)
{
    for (size_t route = 0; route < set->route_count; route++)
        if (set_executor(set, route) == judge && set->member_counts[judge] == 1)
            return route_name(set->routes[route].resolved.route);
    if (judge != WHOLE_SET)
        return text_of("gpu%d", judge);
    /* Where a pattern has several sets, each is known by a GPU or a pair. */
    struct route first = set->routes->resolved.route;
    if (set->traffic == TRAFFIC_BIDIR || set->route_count == 1)
        return route_name(first);
    if (set->traffic == TRAFFIC_ONE_TO_ALL)
        return text_of("gpu%u:all", first.source.index);
    if (set->traffic == TRAFFIC_ALL_TO_ONE)
        return text_of("all:gpu%u", first.destination.index);
    return text_of("all");
}

void gains_add(const struct search_set *set, size_t shape, int judge,
               const struct candidate *before, const struct candidate *after)
{
    struct verdict *verdict = &set->verdicts[shape];
    struct gain *gain = APPEND(verdict->gains, verdict->gain_count, verdict->gain_capacity);
    *gain = (struct gain){.method = after->method,
                          .default_gbps = before->gbps[judge],
                          .tuned_gbps = after->gbps[judge]};
    /* The two medians may be of other moments of the machine's drift. */
    if (gain->default_gbps > 0) {
        gain->ratio = candidate_ratio(after, before, (size_t)judge);
        gain->tuned_gbps = gain->default_gbps * gain->ratio.value;
    }
    TEXT_FORMAT(gain->routes, "%s", set_name(set, judge).text);
    TEXT_FORMAT(gain->change, "%s", METHOD_NAMES[before->method]);
    if (before->method != after->method)
        TEXT_APPEND(gain->change, " -> %s", METHOD_NAMES[after->method]);
    if (before->method == after->method || after->method == METHOD_KERNEL)
        describe_settings(set, judge, before, after, gain);
}
