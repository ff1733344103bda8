#include "output/plan.h"

#include "base/text.h"
#include "base/units.h"
#include "output/table.h"

enum {
    MOST_ROUTES_SHOWN = 12
};

static json_t *stage_json(const struct plan *plan, const struct stage *stage,
                          const struct budget *budget)
{
    json_t *routes = json_array();
    for (size_t i = 0; i < stage->route_count; i++)
        json_array_append_new(routes,
                              json_string(route_name(stage->routes[i].resolved.route).text));
    struct stage_needs needs = stage_needs(plan, stage, budget);
    return json_pack("{si si si so sI si sI sI sf}", "set", stage->set, "wave", stage->wave,
                     "waves", stage->wave_count, "routes", routes, "trials",
                     (json_int_t)stage->trial_count, "queues", needs.queue_count, "host_bytes",
                     (json_int_t)needs.host_bytes, "vram_bytes", (json_int_t)needs.vram_bytes,
                     "seconds", stage_estimate_seconds(plan, stage, budget));
}

json_t *plan_to_json(const struct plan *plan, const struct budget *budget)
{
    json_t *stages = json_array();
    struct stage_needs most = {0};
    double seconds = 0;
    for (const struct stage *stage = plan->stages; stage < plan->stages + plan->stage_count;
         stage++) {
        json_array_append_new(stages, stage_json(plan, stage, budget));
        struct stage_needs needs = stage_needs(plan, stage, budget);
        most.queue_count = (uint32_t)max_u64(most.queue_count, needs.queue_count);
        most.host_bytes = max_u64(most.host_bytes, needs.host_bytes);
        most.vram_bytes = max_u64(most.vram_bytes, needs.vram_bytes);
        seconds += stage_estimate_seconds(plan, stage, budget);
    }
    return json_pack("{si sI sI sf so}", "queues", most.queue_count, "host_bytes",
                     (json_int_t)most.host_bytes, "vram_bytes", (json_int_t)most.vram_bytes,
                     "seconds", seconds, "stages", stages);
}

static uint64_t count_at(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static void describe_needs(const json_t *needs, char *text, size_t text_bytes)
{
    double seconds = json_number_value(json_object_get(needs, "seconds"));
    text_append(text, text_bytes, "%s, %s of host memory, %s on a GPU, %s s",
                format_count(count_at(needs, "queues"), "queue").text,
                format_size_rounded(count_at(needs, "host_bytes")).text,
                format_size_rounded(count_at(needs, "vram_bytes")).text,
                seconds < 0.01 ? "under 0.01" : text_of("%.2f", seconds).text);
}

void plan_print(const json_t *plan, FILE *out)
{
    size_t index;
    json_t *stage;
    fputc('\n', out);
    json_array_foreach (json_object_get(plan, "stages"), index, stage) {
        char label[32];
        char text[512] = "";
        TEXT_FORMAT(label, "stage %zu", index + 1);
        if (count_at(stage, "waves") > 1)
            TEXT_APPEND(text, "wave %u of %u: ", (unsigned)count_at(stage, "wave"),
                        (unsigned)count_at(stage, "waves"));
        const json_t *routes = json_object_get(stage, "routes");
        for (size_t i = 0; i < json_array_size(routes) && i < MOST_ROUTES_SHOWN; i++)
            TEXT_APPEND(text, "%s%s", i ? " " : "", json_string_value(json_array_get(routes, i)));
        if (json_array_size(routes) > MOST_ROUTES_SHOWN)
            TEXT_APPEND(text, " and %zu more", json_array_size(routes) - MOST_ROUTES_SHOWN);
        TEXT_APPEND(text, "; %s, ", format_count(count_at(stage, "trials"), "trial").text);
        describe_needs(stage, text, sizeof text);
        print_wrapped(out, label, 11, text);
    }
    char text[400] = "at most ";
    describe_needs(plan, text, sizeof text);
    TEXT_APPEND(text, ". The time is estimated from published rates. It leaves out starting "
                      "workers, creating queues and comparing data. Nothing was copied.");
    print_wrapped(out, "in all", 11, text);
}
