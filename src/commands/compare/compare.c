#include "base/memory.h"
#include "commands/compare/comparison.h"
#include "commands/run_context.h"
#include "result/document.h"

static bool report(struct run_context *run, const struct comparison *comparison,
                   struct error *error)
{
    run->document =
        document_new("compare", &(struct machine){.simulated = comparison->runs->is_simulated});
    comparison_add_to_document(comparison, run->document);
    (run->options->format == FORMAT_TABLE ? comparison_print_table : document_print)(run->document,
                                                                                     run->out);
    if (comparison->change_count > 0 && comparison->changes[0].is_regression)
        run->exit_code = EXIT_TOO_SLOW;
    return run->exit_code == EXIT_TOO_SLOW || comparison->matched_count > 0 ||
           FAIL(
               error, ERROR_INPUT,
               "the files have no row in common: rows are matched by PCI address, method and size");
}

static bool compare(struct run_context *run, struct error *error)
{
    size_t count = run->options->operand_count;
    if (count < 2)
        return FAIL(
            error, ERROR_INPUT,
            "'compare' needs two saved results, or a fleet's: sdmabench compare A.json B.json");
    struct names names = {0};
    struct run_summary *runs = NEW_ARRAY(struct run_summary, count);
    struct comparison comparison = {
        .names = &names, .runs = runs, .run_count = count, .tolerance = tolerance_of(run->options)};
    bool is_compared = run_summaries_load(run->options->operands, count, &names, runs, error) &&
                       comparison_make(&comparison, error) && report(run, &comparison, error);
    comparison_free(&comparison);
    run_summaries_free(runs, count);
    names_free(&names);
    return is_compared;
}

const struct command COMPARE_COMMAND = {
    .name = "compare",
    .operands = "A.json B.json...",
    .formats = FORMAT_BIT(TABLE) | FORMAT_BIT(JSON),
    .summary = "Show what changed between two saved results, or a fleet's outliers",
    .example = "sdmabench compare before.json after.json",
    .details = "It reads what -o FILE.json saved, and needs no GPU. Rows are matched by "
               "PCI address, method and size. It exits 1 if a row got worse by more than "
               "the noise and the tolerance.",
    .run = compare,
};
