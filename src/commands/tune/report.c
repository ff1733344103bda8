/* What tuning gained, and what it had no time for. */
#include "base/text.h"
#include "base/units.h"
#include "commands/sweep.h"
#include "commands/tune/tuner.h"
#include "output/table.h"
#include "output/table_parts.h"

/* A gain with its case. */
struct found_gain {
    const struct search_set *set;
    struct shape shape;
    const struct gain *gain;
};

typedef void gain_visitor(struct found_gain found, void *context);

struct tally {
    size_t measured_count; /* these three are of cases */
    size_t changed_count;
    size_t unreached_count;
    size_t cut_set_count;
    size_t unreached_set_count;
};

struct gain_table {
    struct table table;
    enum traffic headed;
    struct found_gain largest;
    size_t unlisted_count;
};

static void visit_gains(const struct tuner *tuner, gain_visitor *visit, void *context)
{
    for (const struct search_set *set = tuner->sets; set < tuner->sets + tuner->set_count; set++)
        for (size_t shape = tuner->shape_count; set->verdicts && shape-- > 0;)
            for (size_t i = 0; i < set->verdicts[shape].gain_count; i++)
                visit(
                    (struct found_gain){set, tuner->shapes[shape], &set->verdicts[shape].gains[i]},
                    context);
}

static struct tally tally_of(const struct tuner *tuner)
{
    struct tally tally = {.unreached_count = tuner->set_count * tuner->shape_count};
    for (const struct search_set *set = tuner->sets; set < tuner->sets + tuner->set_count; set++) {
        tally.unreached_set_count += !set->verdicts;
        tally.cut_set_count += set->verdicts && !set->is_finished;
        for (size_t shape = 0; set->verdicts && shape < tuner->shape_count; shape++) {
            const struct verdict *verdict = &set->verdicts[shape];
            bool has_changed = false;
            for (size_t i = 0; i < verdict->gain_count; i++)
                has_changed |= !verdict->gains[i].is_for_slower_method;
            tally.changed_count += has_changed;
            tally.measured_count += verdict->gbps > 0;
            tally.unreached_count -= verdict->styles != NULL;
        }
    }
    return tally;
}

bool tuner_has_measured(const struct tuner *tuner)
{
    return tally_of(tuner).measured_count > 0;
}

static double gain_of(const struct gain *gain)
{
    return gain && gain->default_gbps > 0 ? gain->tuned_gbps / gain->default_gbps - 1 : 0;
}

static void add_to_json(struct found_gain found, void *list)
{
    const struct gain *gain = found.gain;
    bool has_default = gain->default_gbps > 0;
    json_t *object = json_pack(
        "{ss ss sI sI ss so sf so ss sb}", "route", gain->routes, "pattern",
        TRAFFIC_NAMES[found.set->traffic], "bytes", (json_int_t)found.shape.block_bytes, "batch",
        (json_int_t)found.shape.block_count, "method", METHOD_NAMES[gain->method], "default_gbps",
        has_default ? json_real(gain->default_gbps) : json_null(), "tuned_gbps", gain->tuned_gbps,
        "gain", has_default ? json_real(gain_of(gain)) : json_null(), "change", gain->change,
        "is_for_slower_method", gain->is_for_slower_method);
    if (has_default)
        json_object_update_new(object, json_pack("{sf sf}", "gain_low", gain->ratio.low - 1,
                                                 "gain_high", gain->ratio.high - 1));
    json_array_append_new(list, object);
}

static void add_to_table(struct found_gain found, void *context)
{
    struct gain_table *gains = context;
    const struct gain *gain = found.gain;
    enum traffic traffic = found.set->traffic;
    gains->unlisted_count += gain->is_for_slower_method;
    if (gain->is_for_slower_method)
        return;
    if (gain_of(gain) > gain_of(gains->largest.gain))
        gains->largest = found;
    if (traffic != gains->headed)
        table_add(&gains->table, "\n%s\tsize\tbefore\tafter\tgain\tchange\n",
                  traffic == TRAFFIC_SINGLE ? "route" : TRAFFIC_NAMES[traffic]);
    gains->headed = traffic;
    table_add(&gains->table, "%s\t%s\t%s\t%s", gain->routes, format_blocks(found.shape).text,
              format_amount(gain->default_gbps).text, format_amount(gain->tuned_gbps).text);
    if (gain->default_gbps > 0)
        table_add(&gains->table, "\t%+.0f%%\t%s\n", 100 * gain_of(gain), gain->change);
    else
        table_add(&gains->table, "\t-\t%s\n", gain->change);
}

static void print_summary(const struct tuner *tuner, const struct gain_table *gains, double seconds,
                          FILE *out)
{
    struct tally tally = tally_of(tuner);
    const struct gain *largest = gains->largest.gain;
    char text[768];
    TEXT_FORMAT(
        text, "In %.0f s, tuning beat the default in %zu of %s. A case is one route at one size%s.",
        seconds, tally.changed_count, format_count(tally.measured_count, "case").text,
        tuner->shape_count > tuner->size_count ? " and batch" : "");
    if (tally.changed_count < tally.measured_count)
        TEXT_APPEND(text, " %s keep their defaults: nothing beat them by more than the noise.",
                    tally.changed_count ? "The others" : "All");
    if (largest)
        TEXT_APPEND(text, " The largest gain is %.0f%%, on %s at %s.", 100 * gain_of(largest),
                    largest->routes, format_blocks(gains->largest.shape).text);
    if (gains->unlisted_count > 0)
        TEXT_APPEND(text, " In %s, the copy kernel got faster but is still not the fastest method.",
                    format_count(gains->unlisted_count, "case").text);
    bool has_stopped = runner_has_stopped(tuner->runner);
    if (tally.cut_set_count + tally.unreached_set_count > 0)
        TEXT_APPEND(text,
                    " %s, with %zu of %s not reached. Searches cut short: %zu. Searches not begun, "
                    "whose routes get no entry: %zu.%s",
                    has_stopped ? "The run was stopped" : "Time ran out", tally.unreached_count,
                    format_count(tuner->set_count * tuner->shape_count, "case").text,
                    tally.cut_set_count, tally.unreached_set_count,
                    has_stopped ? "" : " Raise --budget for a full search.");
    fputc('\n', out);
    print_wrapped(out, "", 0, text);
}

void tuner_add_to_document(const struct tuner *tuner, double seconds, json_t *document)
{
    struct tally tally = tally_of(tuner);
    json_t *gains = json_array();
    visit_gains(tuner, add_to_json, gains);
    json_object_set_new(document, "gains", gains);
    json_object_set_new(document, "best_methods", best_methods_json(tuner));
    json_object_set_new(
        document, "search",
        json_pack("{ss sf sI sI sI sI sI}", "clock", tuner->by_device_clock ? "device" : "host",
                  "seconds", seconds, "cases", (json_int_t)tally.measured_count, "changed",
                  (json_int_t)tally.changed_count, "cut_short", (json_int_t)tally.cut_set_count,
                  "not_begun", (json_int_t)tally.unreached_set_count, "cases_not_reached",
                  (json_int_t)tally.unreached_count));
}

void tuner_print(const struct tuner *tuner, double seconds, FILE *out)
{
    struct gain_table gains = {.table = {.layout = "lrrrrw"}, .headed = TRAFFIC_COUNT};
    fprintf(out, "Rates are GB/s by the %s clock, from fresh samples taken after the search.\n",
            tuner->by_device_clock ? "GPU's" : "host's");
    visit_gains(tuner, add_to_table, &gains);
    table_print(&gains.table, out);
    if (tuner->shapes[tuner->shape_count - 1].block_count > 1)
        best_methods_print(tuner, out);
    print_summary(tuner, &gains, seconds, out);
}
