/* What tuning gained. */
#include "base/text.h"
#include "base/units.h"
#include "commands/tune/tuner.h"
#include "output/table.h"
#include "output/table_parts.h"

static double gain_of(const struct gain *gain)
{
    return gain->default_gbps > 0 ? gain->tuned_gbps / gain->default_gbps - 1 : 0;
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
    struct table table = {.layout = "lrrrrw"};
    enum traffic headed = TRAFFIC_COUNT;
    for (size_t i = 0; i < outcome->gain_count; i++) {
        const struct gain *gain = &outcome->gains[i];
        if (gain->is_for_slower_method)
            continue;
        if (gain->traffic != headed)
            table_add(&table, "\n%s\tsize\tbefore\tafter\tgain\tchange\n",
                      gain->traffic == TRAFFIC_SINGLE ? "route" : TRAFFIC_NAMES[gain->traffic]);
        headed = gain->traffic;
        table_add(&table, "%s\t%s\t%s\t%s", gain->routes, format_size(gain->bytes).text,
                  format_amount(gain->default_gbps).text, format_amount(gain->tuned_gbps).text);
        if (gain->default_gbps > 0)
            table_add(&table, "\t%+.0f%%\t%s\n", 100 * gain_of(gain), gain->change);
        else
            table_add(&table, "\t-\t%s\n", gain->change);
    }
    table_print(&table, out);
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

void tuner_add_to_document(const struct tuner *tuner, double seconds, json_t *document)
{
    const struct tuning_outcome *outcome = &tuner->outcome;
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
}

void tuner_print(const struct tuner *tuner, double seconds, FILE *out)
{
    fprintf(out, "Rates are GB/s by the %s clock, from fresh samples taken after the search.\n",
            tuner->by_device_clock ? "GPU's" : "host's");
    print_gains(&tuner->outcome, out);
    print_summary(&tuner->outcome, seconds, out);
}
