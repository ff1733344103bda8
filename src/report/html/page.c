#include "report/html/page.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "report/document.h"
#include "report/html/summary.h"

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

/* A section's figures, drawn ahead so that the page can leave out a section with none. */
struct drawn {
    struct gallery gallery;
    char *shown;
    char *folded;
};

static bool sees_whole_node(const struct saved_run *run)
{
    return saved_is(run->document, "command", "check") ||
           saved_is(run->document, "command", "topo");
}

static bool draw_section(const struct page *page, size_t section, struct drawn *drawn,
                         struct error *error)
{
    size_t unused_bytes[2];
    struct gallery *gallery = &drawn->gallery;
    gallery->only_routes = page->only_routes;
    gallery->shown = open_memstream(&drawn->shown, &unused_bytes[0]);
    gallery->folded = open_memstream(&drawn->folded, &unused_bytes[1]);
    bool is_whole = gallery->shown && gallery->folded;
    for (int wants_whole_node = 1; is_whole && wants_whole_node >= 0; wants_whole_node--)
        for (const struct saved_run *run = page->runs; run < page->runs + page->run_count; run++)
            if (sees_whole_node(run) == wants_whole_node)
                SECTIONS[section].draw(gallery, run);
    is_whole &= gallery->shown && fclose(gallery->shown) == 0 && drawn->shown;
    is_whole &= gallery->folded && fclose(gallery->folded) == 0 && drawn->folded;
    if (!is_whole)
        return FAIL_NO_MEMORY(error);
    if (section == BANDWIDTH_SECTION && gallery->shown_count == 0 &&
        (page->only_routes || gallery->is_sheet))
        return FAIL(error, ERROR_INPUT,
                    "there is no bandwidth chart to draw: it needs rates%s that 'bench' or 'net' "
                    "saved, for several sizes if they are of a pattern",
                    page->only_routes ? " on a route of --route" : "");
    return true;
}

static void drawn_free(struct drawn *drawn)
{
    free(drawn->shown);
    free(drawn->folded);
}

static void write_section(FILE *out, size_t section, const struct drawn *drawn)
{
    const struct gallery *gallery = &drawn->gallery;
    markup(out, "<section id='%s'><h2>%s</h2>\n", SECTIONS[section].id, SECTIONS[section].heading);
    fprintf(out, "<div class='gallery'>\n%s</div>\n", drawn->shown);
    if (gallery->folded_count > 0)
        fprintf(out,
                "<details><summary>%zu more</summary><div class='gallery'>\n%s</div></details>",
                gallery->folded_count, drawn->folded);
    if (gallery->left_out_count > 0)
        markup(out, "<p>%zu more are not drawn. Give fewer files%s to see them.</p>",
               gallery->left_out_count, section == BANDWIDTH_SECTION ? ", or --route," : "");
    markup(out, "</section>\n");
}

static void write_top(const struct page *page, const struct drawn *sections, FILE *out)
{
    size_t simulated_count = 0;
    for (size_t i = 0; i < page->run_count; i++)
        simulated_count += saved_is_simulated(page->runs[i].document);
    /* The policy is a second guard: whatever the page holds, it can't run or fetch anything. */
    markup(out,
           "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'/>\n"
           "<meta http-equiv='Content-Security-Policy' "
           "content=\"default-src 'none'; style-src 'unsafe-inline'\"/>\n"
           "<meta name='viewport' content='width=device-width,initial-scale=1'/>\n"
           "<title>%ssdmabench: %s</title>\n",
           simulated_count ? "SIMULATED " : "", saved_host(page->runs->document));
    fprintf(out, "<style>%s\n%s</style></head>\n", PAGE_STYLE, FIGURE_STYLE);
    markup(out, "<body><header><h1>sdmabench report</h1>");
    for (size_t i = 0; i < COUNT_OF(SECTIONS); i++)
        if (sections[i].gallery.shown_count > 0)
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
    struct drawn sections[COUNT_OF(SECTIONS)] = {0};
    bool is_drawn = true;
    for (size_t i = 0; is_drawn && i < COUNT_OF(SECTIONS); i++)
        is_drawn = draw_section(page, i, &sections[i], error);
    if (is_drawn) {
        write_top(page, sections, out);
        markup(out, "<section id='verdict'>\n");
        write_verdict(out, page->runs, page->run_count);
        markup(out, "</section>\n");
        for (size_t i = 0; i < COUNT_OF(SECTIONS); i++)
            if (sections[i].gallery.shown_count > 0)
                write_section(out, i, &sections[i]);
        markup(out, "<section id='machines'><h2>Machines</h2>\n");
        write_machines(out, page->runs, page->run_count);
        markup(out, "</section></body></html>\n");
    }
    for (size_t i = 0; i < COUNT_OF(SECTIONS); i++)
        drawn_free(&sections[i]);
    return is_drawn;
}

bool page_write_svg(const struct page *page, FILE *out, size_t *left_out_count, struct error *error)
{
    struct drawn drawn = {.gallery.is_sheet = true};
    bool is_drawn = draw_section(page, BANDWIDTH_SECTION, &drawn, error);
    if (is_drawn) {
        size_t count = drawn.gallery.shown_count;
        size_t width = min_u64(count, SHEET_COLUMNS) * FIGURE_WIDTH;
        size_t height = divide_up(count, SHEET_COLUMNS) * SHEET_FIGURE_HEIGHT;
        /* It has a background of its own, to be legible on a dark page too. */
        fprintf(out,
                "<svg xmlns='http://www.w3.org/2000/svg' width='%zu' height='%zu' "
                "viewBox='0 0 %zu %zu'>\n<style>%s</style>\n"
                "<rect width='100%%' height='100%%' rx='6' fill='#fff'/>\n%s</svg>\n",
                width, height, width, height, FIGURE_STYLE, drawn.shown);
    }
    *left_out_count = drawn.gallery.left_out_count;
    drawn_free(&drawn);
    return is_drawn;
}
