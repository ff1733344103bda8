#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "commands/compare/comparison.h"
#include "commands/run_context.h"
#include "output/html/page.h"

static bool write_page(const struct options *options, struct page page, FILE *out,
                       struct error *error)
{
    page.wanted_count = options->routes.count;
    page.wanted = NEW_ARRAY(struct wanted_route, page.wanted_count);
    for (size_t i = 0; i < page.wanted_count; i++)
        page.wanted[i].name = route_name(options->routes.items[i].route);
    size_t left_out_count = 0;
    bool written = options->format == FORMAT_SVG
                       ? page_write_svg(&page, out, &left_out_count, error)
                       : page_write_html(&page, out, error);
    if (left_out_count > 0)
        warn("the picture leaves out %s; choose with --route",
             format_count(left_out_count, "more chart").text);
    free(page.wanted);
    return written;
}

static struct text kind_of(const struct saved_run *run)
{
    return text_of("%.40s %d", run->command, run->is_simulated);
}

/* A page often shows several commands' runs. Rates are compared among those of the commonest. */
static struct text commonest_kind(const struct saved_run *runs, size_t count, size_t *most_count)
{
    struct text commonest = {""};
    json_t *kinds = json_object();
    for (const struct saved_run *run = runs; run < runs + count; run++) {
        json_t *alike = array_under(kinds, kind_of(run).text);
        json_array_append_new(alike, json_null());
        if (saved_has_measurements(run) && json_array_size(alike) > *most_count) {
            *most_count = json_array_size(alike);
            commonest = kind_of(run);
        }
    }
    json_decref(kinds);
    return commonest;
}

/* Takes the runs that `listed` has found. NULL if there is only one, and so nothing to compare. */
static json_t *compare_runs(const struct comparison *listed, const struct saved_run *runs)
{
    size_t alike_count = 0;
    struct text kind = commonest_kind(runs, listed->run_count, &alike_count);
    struct comparison comparison = {.mode = listed->mode == COMPARE_BY_HOST ? COMPARE_BY_HOST
                                            : alike_count == 2              ? COMPARE_PAIR
                                                                            : COMPARE_FLEET,
                                    .tolerance = listed->tolerance,
                                    .names = {json_object(), json_array()},
                                    .expected_hosts = json_incref(listed->expected_hosts),
                                    .bad_files = json_array()};
    size_t seen_count = 0;
    for (size_t i = 0; i < listed->run_count; i++) {
        if (!saved_has_measurements(&runs[i]))
            continue;
        bool is_compared =
            comparison.mode == COMPARE_BY_HOST || strcmp(kind_of(&runs[i]).text, kind.text) == 0;
        seen_count += is_compared;
        struct run_summary *run =
            APPEND(comparison.runs, comparison.run_count, comparison.run_capacity);
        *run = (struct run_summary){.path = copy_text(runs[i].path),
                                    .is_before = comparison.mode == COMPARE_PAIR
                                                     ? is_compared && seen_count == 1
                                                     : comparison.mode == COMPARE_BY_HOST &&
                                                           listed->runs[i].is_before};
        run_summarise(&runs[i], &comparison.names, run);
        run->row_count = is_compared ? run->row_count : 0;
    }
    comparison_make(&comparison);
    json_t *document = alike_count > 1 || json_array_size(listed->expected_hosts) > 0
                           ? comparison_document(&comparison)
                           : NULL;
    comparison_free(&comparison);
    return document;
}

static bool report(struct run_context *run, struct error *error)
{
    const struct options *options = run->options;
    if (options->operand_count == 0 || (!options->output_path && isatty(STDOUT_FILENO)))
        return FAIL(error, ERROR_INPUT,
                    "'report' needs %s: sdmabench report RESULTS.json -o report.html",
                    options->operand_count == 0 ? "saved results" : "a file to write");
    struct comparison listed;
    bool went_well =
        comparison_start(options, &listed, error) &&
        (json_array_size(listed.bad_files) == 0 ||
         FAIL(error, ERROR_INPUT, "%s", saved_text(json_array_get(listed.bad_files, 0), "reason")));
    struct saved_run *runs = NEW_ARRAY(struct saved_run, listed.run_count);
    for (size_t i = 0; went_well && i < listed.run_count; i++)
        went_well = saved_load(listed.runs[i].path, &runs[i], error);
    if (went_well) {
        run->document = compare_runs(&listed, runs);
        went_well =
            write_page(options, (struct page){runs, listed.run_count, .comparison = run->document},
                       run->out, error);
    }
    for (size_t i = 0; i < listed.run_count; i++)
        saved_free(&runs[i]);
    free(runs);
    comparison_free(&listed);
    return went_well;
}

const struct command REPORT_COMMAND = {
    .name = "report",
    .operands = "FILE|DIR...",
    .formats = FORMAT_BIT(HTML) | FORMAT_BIT(SVG),
    .summary = "Draw saved results as one HTML page, or their bandwidth as SVG",
    .example = "sdmabench report bench.json engines.json check.json -o report.html",
    .details = "It reads what -o FILE.json saved, and needs no GPU. Runs of one command are "
               "compared as by 'compare'. The page is one file that needs no network.",
    .run = report,
};
