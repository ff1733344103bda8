#include "output/html/page.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "base/units.h"
#include "output/html/markup.h"
#include "result/document.h"

static const char PAGE_STYLE[] =
    "body{margin:0 auto;max-width:1180px;padding:16px 20px 48px;color:#1b1f24;background:#f6f8fa;"
    "font:15px/1.45 system-ui,'Segoe UI',Helvetica,Arial,sans-serif;overflow-wrap:anywhere}"
    "header{display:flex;flex-wrap:wrap;gap:4px 20px;align-items:baseline}"
    "h1{font-size:22px;margin:0 auto 0 0}h2{font-size:19px;margin:32px 0 10px}"
    "h3{font-size:15px;margin:0}h3 span{font-weight:400;color:#57606a;margin-left:8px}"
    "a{color:#0b5cad}p,ul,dl{margin:4px 0}.aside{color:#57606a;font-size:13px}"
    "#simulated,#headline{padding:10px 16px;border-radius:6px;margin:12px 0;font-weight:600}"
    "#simulated{background:#f0e442}#headline{font-size:20px;color:#fff;background:var(--grade)}"
    ".fine{--grade:#0b5cad}.partial{--grade:#8a5a00}.bad{--grade:" FAULT_COLOUR "}"
    "article,.gallery>svg{background:#fff;box-shadow:0 0 0 1px #d8dee4;border-radius:6px}"
    "article{padding:10px 16px;margin:10px 0;border-left:5px solid var(--grade,#8c959f)}"
    ".gallery{display:flex;flex-wrap:wrap;gap:16px;align-items:flex-start}"
    ".gallery>svg{max-width:100%;height:auto;break-inside:avoid}"
    "summary{cursor:pointer;margin:8px 0;color:#0b5cad}.wide{overflow-x:auto}"
    "table{border-collapse:collapse;font-size:13px;overflow-wrap:normal}"
    "th,td{text-align:left;padding:2px 18px 2px 0;border-bottom:1px solid #e4e7eb}"
    ".number{text-align:right;font-variant-numeric:tabular-nums}"
    "dl{display:grid;grid-template-columns:max-content 1fr;gap:4px 16px;font-size:13px}"
    "dt{color:#57606a}dd{margin:0}code{background:#eff2f5;padding:1px 5px;border-radius:4px;"
    "font-size:12px}";

static const struct {
    const char *id;
    const char *heading;
    void (*draw)(struct gallery *gallery, const struct saved_run *run);
} SECTIONS[] = {
    {"bandwidth", "Bandwidth", draw_bandwidth}, {"engines", "Engines", draw_engine_maps},
    {"pairs", "Pairs", draw_pair_matrices},     {"fabric", "Fabric", draw_fabric},
    {"latency", "Latency", draw_latencies},
};

enum {
    BANDWIDTH_SECTION = 0
};

static bool sees_whole_node(const struct saved_run *run)
{
    return saved_is_from(run, "check") || saved_is_from(run, "topo");
}

static void draw_runs(const struct page *page, size_t section, struct gallery *gallery)
{
    for (int wants_whole_node = 1; wants_whole_node >= 0; wants_whole_node--)
        for (const struct saved_run *run = page->runs; run < page->runs + page->run_count; run++)
            if (sees_whole_node(run) == wants_whole_node)
                SECTIONS[section].draw(gallery, run);
}

static bool check_bandwidth_charts(const struct gallery *gallery, struct error *error)
{
    const char *needs = "that takes rates that 'bench' or 'net' saved, and for a pattern several "
                        "sizes";
    for (size_t i = 0; i < gallery->wanted_count; i++)
        if (!gallery->wanted[i].is_drawn)
            return FAIL(error, ERROR_INPUT, "there is no bandwidth chart of %s: %s",
                        gallery->wanted[i].name.text, needs);
    return gallery->shown_count > 0 || !gallery->is_sheet ||
           FAIL(error, ERROR_INPUT, "there is no bandwidth chart to draw: %s", needs);
}

/* Figures are drawn ahead, so that the page can leave out a section with none. */
static bool draw_section(const struct page *page, size_t section, struct gallery *gallery,
                         struct error *error)
{
    gallery->wanted = page->wanted;
    gallery->wanted_count = page->wanted_count;
    output_buffer_open(&gallery->shown);
    output_buffer_open(&gallery->folded);
    draw_runs(page, section, gallery);
    output_buffer_close(&gallery->folded);
    output_buffer_close(&gallery->shown);
    return section != BANDWIDTH_SECTION || check_bandwidth_charts(gallery, error);
}

static void gallery_free(struct gallery *gallery)
{
    free(gallery->shown.data);
    free(gallery->folded.data);
}

static void write_figures(FILE *out, const struct output_buffer *figures)
{
    markup(out, "<div class='gallery'>\n");
    fwrite(figures->data, 1, figures->bytes, out);
    markup(out, "</div>\n");
}

static void write_section(FILE *out, size_t section, const struct gallery *gallery)
{
    markup(out, "<section id='%s'><h2>%s</h2>\n", SECTIONS[section].id, SECTIONS[section].heading);
    write_figures(out, &gallery->shown);
    if (gallery->folded_count > 0) {
        markup(out, "<details><summary>%zu more</summary>", gallery->folded_count);
        write_figures(out, &gallery->folded);
        markup(out, "</details>");
    }
    if (gallery->left_out_count > 0)
        markup(out, "<p>Not drawn: %s. Give fewer files%s to see the rest.</p>",
               format_count(gallery->left_out_count, "more chart").text,
               section == BANDWIDTH_SECTION ? ", or --route," : "");
    markup(out, "</section>\n");
}

static void write_top(const struct page *page, const struct gallery *sections, FILE *out)
{
    size_t simulated_count = 0;
    for (size_t i = 0; i < page->run_count; i++)
        simulated_count += page->runs[i].is_simulated;
    /* The policy is a second guard: whatever the page holds, it can't run or fetch anything. */
    markup(out,
           "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'/>\n"
           "<meta http-equiv='Content-Security-Policy' "
           "content=\"default-src 'none'; style-src 'unsafe-inline'\"/>\n"
           "<meta name='viewport' content='width=device-width,initial-scale=1'/>\n"
           "<title>%ssdmabench: %s</title>\n",
           simulated_count ? "SIMULATED " : "", page->runs->host);
    fprintf(out, "<style>%s\n%s</style></head>\n", PAGE_STYLE, FIGURE_STYLE);
    markup(out, "<body><header><h1>sdmabench report</h1>");
    for (size_t i = 0; i < COUNT_OF(SECTIONS); i++)
        if (sections[i].shown_count > 0)
            markup(out, "<a href='#%s'>%s</a>", SECTIONS[i].id, SECTIONS[i].heading);
    markup(out, "<a href='#machines'>Machines</a></header>\n");
    if (simulated_count == page->run_count)
        markup(out, "<p id='simulated'>%s</p>\n", SIMULATED_BANNER);
    else if (simulated_count > 0)
        markup(out, "<p id='simulated'>What is marked SIMULATED is from kfdsim, and says nothing "
                    "about hardware.</p>\n");
}

bool page_write_html(const struct page *page, FILE *out, struct error *error)
{
    struct gallery sections[COUNT_OF(SECTIONS)] = {0};
    bool is_drawn = true;
    for (size_t i = 0; is_drawn && i < COUNT_OF(SECTIONS); i++)
        is_drawn = draw_section(page, i, &sections[i], error);
    if (is_drawn) {
        write_top(page, sections, out);
        markup(out, "<section id='verdict'>\n");
        write_verdict(out, page->runs, page->run_count, page->comparison);
        markup(out, "</section>\n");
        for (size_t i = 0; i < COUNT_OF(SECTIONS); i++)
            if (sections[i].shown_count > 0)
                write_section(out, i, &sections[i]);
        markup(out, "<section id='machines'><h2>Machines</h2>\n");
        write_machines(out, page->runs, page->run_count);
        markup(out, "</section></body></html>\n");
    }
    for (size_t i = 0; i < COUNT_OF(SECTIONS); i++)
        gallery_free(&sections[i]);
    return is_drawn;
}

bool page_write_svg(const struct page *page, FILE *out, size_t *left_out_count, struct error *error)
{
    struct gallery gallery = {.is_sheet = true};
    bool is_drawn = draw_section(page, BANDWIDTH_SECTION, &gallery, error);
    if (is_drawn) {
        size_t width = min_u64(gallery.shown_count, SHEET_COLUMNS) * FIGURE_WIDTH;
        size_t height = divide_up(gallery.shown_count, SHEET_COLUMNS) * SHEET_FIGURE_HEIGHT;
        /* It has a background of its own, to be legible on a dark page too. */
        fprintf(out,
                "<svg xmlns='http://www.w3.org/2000/svg' width='%zu' height='%zu' "
                "viewBox='0 0 %zu %zu'>\n<style>%s</style>\n"
                "<rect width='100%%' height='100%%' rx='6' fill='#fff'/>\n",
                width, height, width, height, FIGURE_STYLE);
        fwrite(gallery.shown.data, 1, gallery.shown.bytes, out);
        markup(out, "</svg>\n");
    }
    *left_out_count = gallery.left_out_count;
    gallery_free(&gallery);
    return is_drawn;
}
