/* The acceptance tests in the verdict's line, the table and the JSON. */
#include <inttypes.h>

#include "base/units.h"
#include "commands/check/check.h"
#include "output/table_parts.h"
#include "result/document.h"

const char *test_outcome_word(const struct test_outcome *outcome)
{
    return !outcome->has_ended            ? "not reached"
           : outcome->status != STATUS_OK ? STATUS_NAMES[outcome->status]
           : outcome->mark.gbps > 0       ? "pass"
                                          : "no mark";
}

struct text acceptance_summary(const struct acceptance *acceptance)
{
    size_t mark_count = 0;
    size_t met_count = 0;
    for (size_t test = 0; test < ACCEPTANCE_TEST_COUNT; test++) {
        mark_count += acceptance->outcomes[test].mark.gbps > 0;
        met_count += strcmp(test_outcome_word(&acceptance->outcomes[test]), "pass") == 0;
    }
    return mark_count > 0
               ? text_of("; our own tests meet %zu of AMD's %zu marks", met_count, mark_count)
               : text_of("%s", "");
}

static const char *product_of(const struct machine *machine)
{
    return machine->gpu_count > 0 && machine->gpus[0]->product[0] ? machine->gpus[0]->product
                                                                  : "this part";
}

struct text acceptance_gap(const struct checkup *checkup)
{
    const struct machine *machine = checkup->machine;
    const struct pass_marks *marks = acceptance_marks(machine);
    if (checkup->acceptance.is_wanted && !marks)
        return text_of("pass marks (AMD has none for %s)", product_of(machine));
    if (checkup->acceptance.is_wanted && machine->gpu_count < marks->gpu_count)
        return text_of("%zu of the %" PRIu32 " GPUs that AMD's marks are for",
                       marks->gpu_count - machine->gpu_count, marks->gpu_count);
    return text_of("%s", "");
}

static struct text describe_source(const struct machine *machine)
{
    const struct pass_marks *marks = acceptance_marks(machine);
    struct text text =
        text_of("These are sdmabench's equivalents of TransferBench's tests, and not "
                "AMD's own tool. ");
    if (marks)
        TEXT_APPEND(text.text, "The marks are from the " PASS_MARK_SOURCE ", on its page for %s.",
                    marks->page);
    else
        TEXT_APPEND(text.text, "The " PASS_MARK_SOURCE " has no marks for %s.",
                    product_of(machine));
    TEXT_APPEND(text.text, " It has marks for %s, and none for other parts.",
                parts_with_marks().text);
    return text;
}

static json_t *amount_or_null(double amount)
{
    return amount > 0 ? json_real(amount) : json_null();
}

void acceptance_add_to_document(const struct checkup *checkup, json_t *document)
{
    json_t *tests = json_array();
    for (size_t test = 0; test < ACCEPTANCE_TEST_COUNT; test++) {
        const struct test_outcome *outcome = &checkup->acceptance.outcomes[test];
        json_array_append_new(
            tests,
            json_pack(
                "{ss ss ss so so so so*}", "test", ACCEPTANCE_TEST_NAMES[test], "result",
                test_outcome_word(outcome), "figure", figure_name(outcome->mark.figure), "bytes",
                outcome->bytes ? json_integer((json_int_t)outcome->bytes) : json_null(), "gbps",
                amount_or_null(outcome->gbps), "mark_gbps", amount_or_null(outcome->mark.gbps),
                "reason", outcome->reason[0] ? json_printable(outcome->reason) : NULL));
    }
    json_object_set_new(document, "acceptance", tests);
    json_object_set_new(document, "acceptance_source",
                        json_printable(describe_source(checkup->machine).text));
}

void acceptance_print_table(const struct checkup *checkup, int label_columns, FILE *out)
{
    struct table table = {.layout = "lrlrrl"};
    table_add(&table, "acceptance test\tsize\tfigure\tGB/s\tmark\tresult");
    for (size_t test = 0; test < ACCEPTANCE_TEST_COUNT; test++) {
        const struct test_outcome *outcome = &checkup->acceptance.outcomes[test];
        table_add(&table, "\n%s\t%s\t%s\t%s\t%s\t%s", ACCEPTANCE_TEST_NAMES[test],
                  outcome->bytes ? format_size(outcome->bytes).text : "-",
                  figure_name(outcome->mark.figure), format_amount(outcome->gbps).text,
                  outcome->mark.gbps > 0 ? text_of("%g", outcome->mark.gbps).text : "-",
                  test_outcome_word(outcome));
    }
    table_print(&table, out);
    fputc('\n', out);
    print_wrapped(out, "acceptance", label_columns, describe_source(checkup->machine).text);
}
