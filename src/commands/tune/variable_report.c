/* What the variables gained: as a table, as JSON, and as a script for a shell to read. */
#include <inttypes.h>

#include "commands/sweep.h"
#include "commands/tune/variables.h"
#include "output/table_parts.h"

static const struct {
    const char *name;
    const char *phrase;
} OUTCOMES[] = {
    [VARIABLE_NOT_REACHED] = {"not_reached", "not reached before the run ended"},
    [VARIABLE_NOT_APPLICABLE] = {"not_applicable",
                                 "not tried: it steers none of the copies that ran"},
    [VARIABLE_ALREADY_SET] = {"already_set",
                              "not tried: it is set already; unset it to have it measured"},
    [VARIABLE_NO_GAIN] = {"no_gain", "no value gains without a loss elsewhere"},
    [VARIABLE_GAINS] = {"gains", NULL},
};

size_t variables_count(const struct variable_finding *findings, enum variable_outcome outcome)
{
    size_t count = 0;
    for (size_t i = 0; i < VARIABLE_COUNT; i++)
        count += findings[i].outcome == outcome;
    return count;
}

static struct text describe(const struct variable_finding *finding)
{
    if (finding->outcome != VARIABLE_GAINS)
        return text_of("%s", OUTCOMES[finding->outcome].phrase);
    const struct search_set *set = finding->set;
    return text_of("gains up to %.0f%%: from %s to %s GB/s by %s, on %s (%s) at %s",
                   100 * (finding->tuned_gbps / finding->default_gbps - 1),
                   format_amount(finding->default_gbps).text,
                   format_amount(finding->tuned_gbps).text, METHOD_NAMES[finding->method],
                   set_name(set, WHOLE_SET).text, TRAFFIC_NAMES[set->traffic],
                   format_blocks(finding->shape).text);
}

json_t *variables_json(const struct variable_finding *findings)
{
    json_t *list = json_array();
    for (size_t i = 0; i < VARIABLE_COUNT; i++) {
        const struct variable_finding *finding = &findings[i];
        json_t *object = json_pack("{ss ss}", "name", VARIABLES[i].name, "outcome",
                                   OUTCOMES[finding->outcome].name);
        if (finding->outcome == VARIABLE_GAINS)
            json_object_update_new(
                object, json_pack("{so ss ss sI sI ss sf sf}", "value",
                                  json_sprintf("%" PRIu64, finding->value), "route",
                                  set_name(finding->set, WHOLE_SET).text, "pattern",
                                  TRAFFIC_NAMES[finding->set->traffic], "bytes",
                                  (json_int_t)finding->shape.block_bytes, "batch",
                                  (json_int_t)finding->shape.block_count, "method",
                                  METHOD_NAMES[finding->method], "default_gbps",
                                  finding->default_gbps, "tuned_gbps", finding->tuned_gbps));
        json_array_append_new(list, object);
    }
    return list;
}

void variables_print(const struct variable_finding *findings, FILE *out)
{
    struct table table = {.layout = "lrw"};
    table_add(&table, "\nvariable\tvalue\tresult\n");
    for (size_t i = 0; i < VARIABLE_COUNT; i++)
        table_add(&table, "%s\t%s\t%s\n", VARIABLES[i].name,
                  findings[i].outcome == VARIABLE_GAINS
                      ? text_of("%" PRIu64, findings[i].value).text
                      : "-",
                  describe(&findings[i]).text);
    table_print(&table, out);
}

void variables_write_script(const struct tuner *tuner, const struct variable_finding *findings,
                            FILE *out)
{
    if (tuner->plan->machine->simulated)
        fputs("# SIMULATED machine (kfdsim): nothing here says anything about hardware.\n", out);
    fprintf(out,
            "# From 'sdmabench tune --save-env', for blocks of %s to %s on idle GPUs.\n"
            "# Each variable was measured with those above it set.\n",
            format_size(tuner->shapes->block_bytes).text,
            format_size(tuner->shapes[tuner->size_count - 1].block_bytes).text);
    for (size_t i = 0; i < VARIABLE_COUNT; i++)
        if (findings[i].outcome == VARIABLE_GAINS)
            fprintf(out, "\n# %s.\n# It %s.\nexport %s=%" PRIu64 "\n", VARIABLES[i].meaning,
                    describe(&findings[i]).text, VARIABLES[i].name, findings[i].value);
    fputc('\n', out);
    for (size_t i = 0; i < VARIABLE_COUNT; i++)
        if (findings[i].outcome != VARIABLE_GAINS)
            fprintf(out, "# %s: %s\n", VARIABLES[i].name, describe(&findings[i]).text);
}
