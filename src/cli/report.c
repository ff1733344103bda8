#include <stdlib.h>
#include <unistd.h>

#include "cli/run.h"
#include "report/html/page.h"

static bool write_page(const struct options *options, struct page page, FILE *out,
                       struct error *error)
{
    size_t count = options->routes.count;
    struct route_name *names = calloc(count + 1, sizeof *names);
    const char **routes = calloc(count + 1, sizeof *routes);
    bool written = (names && routes) || FAIL_NO_MEMORY(error);
    for (size_t i = 0; written && i < count; i++) {
        names[i] = route_name(options->routes.items[i].route);
        routes[i] = names[i].text;
    }
    page.only_routes = count > 0 ? routes : NULL;
    size_t left_out_count = 0;
    written = written &&
              (options->format == FORMAT_SVG ? page_write_svg(&page, out, &left_out_count, error)
                                             : page_write_html(&page, out, error));
    if (left_out_count > 0)
        warn("%zu more charts do not fit in the picture; choose with --route", left_out_count);
    free(names);
    free(routes);
    return written;
}

enum exit_code run_report(const struct options *options, FILE *out)
{
    size_t count = options->operand_count;
    if (count == 0 || (!options->output_path && isatty(STDOUT_FILENO))) {
        tell("'report' needs %s: sdmabench report RESULTS.json -o report.html",
             count == 0 ? "saved results" : "a file to write");
        return EXIT_BAD_INPUT;
    }
    struct error error;
    struct saved_run *runs = calloc(count, sizeof *runs);
    bool went_well = runs || FAIL_NO_MEMORY(&error);
    for (size_t i = 0; went_well && i < count; i++) {
        runs[i].path = options->operands[i];
        went_well = saved_load_results_or_topo(runs[i].path, &runs[i].document, &error);
    }
    went_well = went_well && write_page(options, (struct page){runs, count, NULL}, out, &error);
    for (size_t i = 0; runs && i < count; i++)
        json_decref(runs[i].document);
    free(runs);
    return went_well ? EXIT_FINE : complain(&error);
}
