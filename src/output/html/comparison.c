/* What a comparison found: a line for each node, the worst first, and the changes behind it. */
#include "base/units.h"
#include "output/html/figure.h"

enum {
    MOST_BAD_NODES_LISTED = 200
};

size_t count_bad_nodes(const json_t *comparison)
{
    /* The first release listed only the bad ones, as "hosts". */
    size_t count = json_object_get(comparison, "nodes")
                       ? 0
                       : json_array_size(json_object_get(comparison, "hosts"));
    const json_t *node;
    FOR_EACH_IN (node, json_object_get(comparison, "nodes"))
        count += json_is_true(json_object_get(node, "bad"));
    return count;
}

void write_comparison(FILE *out, const json_t *comparison)
{
    static const struct column NODES[] = {{"Host", "host", COLUMN_TEXT},
                                          {"Verdict", "verdict", COLUMN_TEXT},
                                          {"Cause", "cause", COLUMN_TEXT},
                                          {"Files", "files", COLUMN_TEXT},
                                          {0}};
    static const struct column CHANGES[] = {{"Host", "host", COLUMN_TEXT},
                                            {"Route", "route", COLUMN_TEXT},
                                            {"Copy", "identity", COLUMN_TEXT},
                                            {"Status", "status", COLUMN_TEXT},
                                            {"Clock", "clock", COLUMN_TEXT},
                                            {"GB/s", "gbps", COLUMN_AMOUNT},
                                            {"Reference GB/s", "reference_gbps", COLUMN_AMOUNT},
                                            {"Change", "change", COLUMN_PERCENT},
                                            {0}};
    const json_t *nodes = json_object_get(comparison, "nodes");
    const json_t *item;
    if (json_object_get(comparison, "unrepeated"))
        markup(out, "<p>One side has only one run, so a difference may be ordinary drift.</p>\n");
    markup(out, "<ul>");
    FOR_EACH_IN (item, nodes)
        if (!saved_is(item, "verdict", "pass") && item_index < MOST_BAD_NODES_LISTED)
            markup(out, "<li><b>%s, %s</b>%s%s</li>\n", saved_text(item, "host"),
                   saved_text(item, "verdict"), saved_text(item, "cause")[0] ? ": " : "",
                   saved_text(item, "cause"));
    FOR_EACH_IN (item, json_object_get(comparison, "bad_files"))
        markup(out, "<li><b>Not read</b>: %s</li>\n", saved_text(item, "reason"));
    markup(out, "</ul><p>%s compared, %.0f worse by more than both %g%% and the noise.</p>\n",
           format_count((uint64_t)json_integer_value(json_object_get(comparison, "matched")), "row")
               .text,
           saved_number(comparison, "regressions"), 100 * saved_number(comparison, "tolerance"));
    write_objects(out, "Nodes", nodes, "host", NODES);
    write_objects(out, "Regressions", json_object_get(comparison, "changes"), "regression",
                  CHANGES);
}
