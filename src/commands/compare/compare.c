#include "commands/compare/comparison.h"
#include "commands/run_context.h"

static bool report(struct run_context *run, struct comparison *comparison, struct error *error)
{
    comparison_load(comparison);
    const json_t *file;
    FOR_EACH_IN (file, comparison->bad_files)
        tell("%s", saved_text(file, "reason"));
    if (json_array_size(comparison->bad_files) > 0)
        run->exit_code = EXIT_BAD_INPUT;
    if (comparison->run_count == 0 && json_array_size(comparison->expected_hosts) == 0)
        return run->exit_code != EXIT_FINE ||
               FAIL(error, ERROR_INPUT, "none of the files holds measurements");
    comparison_make(comparison);
    run->document = comparison_document(comparison);
    enum format format = run->options->format;
    (format == FORMAT_TABLE ? comparison_print_table
     : format == FORMAT_CSV ? comparison_print_csv
                            : document_print)(run->document, run->out);
    bool has_bad_node = json_is_true(
        json_object_get(json_array_get(json_object_get(run->document, "nodes"), 0), "bad"));
    if (has_bad_node && run->exit_code == EXIT_FINE)
        run->exit_code = EXIT_TOO_SLOW;
    return run->exit_code != EXIT_FINE || comparison->matched_count > 0 ||
           comparison->run_count == 1 ||
           FAIL(error, ERROR_INPUT,
                "the files have no row in common: rows are matched by %sPCI address, method and "
                "size",
                comparison->mode == COMPARE_BY_HOST ? "host, " : "");
}

static bool compare(struct run_context *run, struct error *error)
{
    const struct options *options = run->options;
    struct comparison comparison;
    bool is_done = comparison_start(options, &comparison, error);
    bool is_lone_file = comparison.run_count == 1 && !comparison.runs->is_from_folder &&
                        options->operand_count == 1;
    if (is_done && (options->operand_count == 0 || (is_lone_file && !options->expected_hosts_path)))
        is_done = FAIL(
            error, ERROR_INPUT,
            "'compare' needs two saved results, or a fleet's: sdmabench compare A.json B.json");
    is_done = is_done && report(run, &comparison, error);
    comparison_free(&comparison);
    return is_done;
}

const struct command COMPARE_COMMAND = {
    .name = "compare",
    .operands = "FILE|DIR...",
    .formats = RESULT_FORMATS,
    .summary = "List a fleet's bad nodes, or what changed between saved results",
    .example = "sdmabench compare before.json after.json",
    .details = "It reads what -o FILE.json saved, and needs no GPU. Two files are before and "
               "after. Two folders are paired by host. Anything else is a fleet. It exits 1 if a "
               "node failed its own run, or got worse by more than the noise and the tolerance.",
    .run = compare,
};
