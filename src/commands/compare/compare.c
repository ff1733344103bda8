#include <stdlib.h>

#include "commands/compare/comparison.h"
#include "commands/run.h"
#include "result/document.h"

static enum exit_code report(const struct options *options, const struct comparison *comparison,
                             FILE *out)
{
    json_t *document =
        document_new("compare", &(struct machine){.simulated = comparison->runs->is_simulated});
    comparison_add_to_document(comparison, document);
    if (options->format == FORMAT_TABLE)
        comparison_print_table(document, out);
    else
        document_print(document, out);
    json_decref(document);
    if (comparison->change_count > 0 && comparison->changes[0].is_regression)
        return EXIT_TOO_SLOW;
    if (comparison->matched_count == 0) {
        tell("the files have no row in common: rows are matched by PCI address, method and size");
        return EXIT_BAD_INPUT;
    }
    return EXIT_FINE;
}

enum exit_code run_compare(const struct options *options, FILE *out)
{
    size_t count = options->operand_count;
    if (count < 2) {
        tell("'compare' needs two saved results, or a fleet's: sdmabench compare A.json B.json");
        return EXIT_BAD_INPUT;
    }
    struct error error;
    struct names names = {0};
    struct run_summary *runs = calloc(count, sizeof *runs);
    struct comparison comparison = {
        .names = &names, .runs = runs, .run_count = count, .tolerance = tolerance_of(options)};
    bool is_made = (runs || FAIL_NO_MEMORY(&error)) &&
                   run_summaries_load(options->operands, count, &names, runs, &error) &&
                   comparison_make(&comparison, &error);
    enum exit_code code = is_made ? report(options, &comparison, out) : complain(&error);
    comparison_free(&comparison);
    run_summaries_free(runs, count);
    names_free(&names);
    return code;
}
