#include "commands/tune/report.h"

#include "base/text.h"
#include "base/units.h"
#include "output/wrap.h"

enum {
    CHANGE_COLUMN = 46
};

static double gain_of(const struct gain *gain)
{
    return gain->default_gbps > 0 ? gain->tuned_gbps / gain->default_gbps - 1 : 0;
}

static void add_roles(const struct result_list *list, json_t *objects)
{
    static const char *const ROLES[] = {
        [ROLE_SEARCH] = "search", [ROLE_DEFAULT] = "default", [ROLE_CANDIDATE] = "candidate"};
    for (size_t i = 0; i < list->count; i++)
        json_object_set_new(json_array_get(objects, i), "role",
                            json_string(ROLES[list->items[i].tag]));
}

static json_t *gain_json(const struct gain *gain)
{
    bool has_default = gain->default_gbps > 0;
    return json_pack("{ss ss sI ss so sf so ss sb}", "route", gain->routes, "pattern",
                     TRAFFIC_NAMES[gain->traffic], "bytes", (json_int_t)gain->bytes, "method",
                     METHOD_NAMES[gain->method], "default_gbps",
                     has_default ? json_real(gain->default_gbps) : json_null(), "tuned_gbps",
                     gain->tuned_gbps, "gain", has_default ? json_real(gain_of(gain)) : json_null(),
                     "change", gain->change, "is_for_slower_method", gain->is_for_slower_method);
}

static void print_gains(const struct tuning_outcome *outcome, FILE *out)
{
    enum traffic headed = TRAFFIC_COUNT;
    for (size_t i = 0; i < outcome->gain_count; i++) {
        const struct gain *gain = &outcome->gains[i];
        if (gain->is_for_slower_method)
            continue;
        if (gain->traffic != headed)
            fprintf(out, "\n%-12s %8s %7s %7s %6s  %s\n",
                    gain->traffic == TRAFFIC_SINGLE ? "route" : TRAFFIC_NAMES[gain->traffic],
                    "size", "before", "after", "gain", "change");
        headed = gain->traffic;
        char percent[16] = "-";
        char label[128];
        if (gain->default_gbps > 0)
            TEXT_FORMAT(percent, "%+.0f%%", 100 * gain_of(gain));
        TEXT_FORMAT(label, "%-12s %8s %7s %7s %6s", gain->routes, format_size(gain->bytes).text,
                    format_amount(gain->default_gbps).text, format_amount(gain->tuned_gbps).text,
                    percent);
        print_wrapped(out, label, CHANGE_COLUMN, gain->change);
    }
}

static void print_summary(const struct tuning_outcome *outcome, double seconds, FILE *out)
{
    const struct gain *largest = NULL;
    size_t unlisted_count = 0;
    for (size_t i = 0; i < outcome->gain_count; i++) {
        const struct gain *gain = &outcome->gains[i];
        unlisted_count += gain->is_for_slower_method;
        if (!gain->is_for_slower_method && gain_of(gain) > (largest ? gain_of(largest) : 0))
            largest = gain;
    }
    char text[640];
    TEXT_FORMAT(text,
                "In %.0f s, tuning beat the default in %zu of %zu cases (routes times sizes).",
                seconds, outcome->changed_count, outcome->case_count);
    if (outcome->changed_count < outcome->case_count)
        TEXT_APPEND(text, " %s keep their defaults: nothing beat them by more than the noise.",
                    outcome->changed_count ? "The others" : "All");
    if (largest)
        TEXT_APPEND(text, " The largest gain is %.0f%%, on %s at %s.", 100 * gain_of(largest),
                    largest->routes, format_size(largest->bytes).text);
    if (unlisted_count > 0)
        TEXT_APPEND(text,
                    " In %zu, the copy kernel got a better shape but is not the fastest method.",
                    unlisted_count);
    if (outcome->cut_set_count + outcome->unreached_set_count > 0)
        TEXT_APPEND(text,
                    " Time ran out: %zu searches were cut short, and %zu not begun, whose routes "
                    "have no entry. Raise --budget for a full search.",
                    outcome->cut_set_count, outcome->unreached_set_count);
    fputc('\n', out);
    print_wrapped(out, "", 0, text);
}

void tune_report(const struct tuner *tuner, double seconds, json_t *document, FILE *table)
{
    const struct tuning_outcome *outcome = &tuner->outcome;
    add_roles(&tuner->results->rows, json_object_get(document, "results"));
    add_roles(&tuner->results->totals, json_object_get(document, "totals"));
    json_t *gains = json_array();
    for (size_t i = 0; i < outcome->gain_count; i++)
        json_array_append_new(gains, gain_json(&outcome->gains[i]));
    json_object_set_new(document, "gains", gains);
    json_object_set_new(document, "search",
                        json_pack("{ss sf sI sI sI sI}", "clock",
                                  tuner->by_device_clock ? "device" : "host", "seconds", seconds,
                                  "cases", (json_int_t)outcome->case_count, "changed",
                                  (json_int_t)outcome->changed_count, "cut_short",
                                  (json_int_t)outcome->cut_set_count, "not_begun",
                                  (json_int_t)outcome->unreached_set_count));
    if (!table)
        return;
    fprintf(table, "Rates are GB/s by the %s clock, from fresh samples taken after the search.\n",
            tuner->by_device_clock ? "GPU's" : "host's");
    print_gains(outcome, table);
    print_summary(outcome, seconds, table);
}
