#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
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
        warn("%zu more charts are not in the picture; choose with --route", left_out_count);
    free(page.wanted);
    return written;
}

static bool is_same_file(const char *output_name, const char *input_path)
{
    char output_path[PATH_MAX];
    struct stat output;
    struct stat input;
    return output_path_expand(output_name, output_path, sizeof output_path, &(struct error){0}) &&
           stat(output_path, &output) == 0 && stat(input_path, &input) == 0 &&
           S_ISREG(input.st_mode) && output.st_dev == input.st_dev && output.st_ino == input.st_ino;
}

static bool load_run(const char *path, const char *output_path, struct saved_run *run,
                     struct error *error)
{
    if (output_path && is_same_file(output_path, path))
        return FAIL(error, ERROR_INPUT, "the report would replace %s; give -o another name", path);
    return saved_load(path, true, run, error);
}

static bool report(struct run_context *run, struct error *error)
{
    const struct options *options = run->options;
    size_t count = options->operand_count;
    if (count == 0 || (!options->output_path && isatty(STDOUT_FILENO)))
        return FAIL(error, ERROR_INPUT,
                    "'report' needs %s: sdmabench report RESULTS.json -o report.html",
                    count == 0 ? "saved results" : "a file to write");
    struct saved_run *runs = NEW_ARRAY(struct saved_run, count);
    bool went_well = true;
    for (size_t i = 0; went_well && i < count; i++)
        went_well = load_run(options->operands[i], options->output_path, &runs[i], error);
    went_well = went_well && write_page(options, (struct page){.runs = runs, .run_count = count},
                                        run->out, error);
    for (size_t i = 0; i < count; i++)
        saved_free(&runs[i]);
    free(runs);
    return went_well;
}

const struct command REPORT_COMMAND = {
    .name = "report",
    .operands = "RESULTS.json...",
    .formats = FORMAT_BIT(HTML) | FORMAT_BIT(SVG),
    .summary = "Draw saved results as one HTML page, or their bandwidth as SVG",
    .example = "sdmabench report bench.json engines.json check.json -o report.html",
    .details = "It reads what -o FILE.json saved, and needs no GPU. The page is one file "
               "that needs no network.",
    .run = report,
};
