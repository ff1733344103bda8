/* What the runs found, in words. It repeats their own judgements, and makes none. */
#include "base/numbers.h"
#include "base/units.h"
#include "output/html/figure.h"
#include "output/html/markup.h"
#include "output/table_parts.h"
#include "result/document.h"
#include "result/groups.h"

enum {
    MOST_LINES = 8
};

/* From the worst. */
enum grade {
    GRADE_FAULT,
    GRADE_WARNED,
    GRADE_PARTIAL,
    GRADE_FINE,
    GRADE_COUNT
};

static const char *const GRADE_CLASSES[] = {"bad", "partial", "partial", "fine"};
static const char *const GRADE_SIGNS[] = {"✕", "!", "!", "✓"};

static size_t count_status(const struct saved_run *run, enum status status)
{
    size_t count = 0;
    FOR_EACH_ROW (row, &run->results.rows)
        count += row->status == status;
    return count;
}

static size_t count_findings(const struct saved_run *run, const char *severity)
{
    size_t count = 0;
    const json_t *finding;
    FOR_EACH_IN (finding, json_object_get(run->document, "findings"))
        count += saved_is(finding, "severity", severity);
    return count;
}

static enum grade grade_of(const struct saved_run *run)
{
    const json_t *document = run->document;
    bool has_fault = run->results.incidents.count > 0 || count_findings(run, "error") > 0 ||
                     (saved_is_from(run, "compare") && count_bad_nodes(document) > 0);
    FOR_EACH_ROW (row, &run->results.rows)
        has_fault |= result_is_fault(row);
    if (has_fault || saved_is(document, "verdict", "fail") || saved_text(document, "failure")[0])
        return GRADE_FAULT;
    if (count_findings(run, "warning") > 0 ||
        (saved_is(document, "verdict", "pass") &&
         json_array_size(json_object_get(document, "warnings")) > 0))
        return GRADE_WARNED;
    if (!saved_has_measurements(run) || saved_is(document, "verdict", "pass"))
        return GRADE_FINE;
    bool is_partial = json_is_false(json_object_get(document, "complete")) ||
                      saved_text(document, "verdict")[0] || count_status(run, STATUS_BUSY) > 0 ||
                      count_status(run, STATUS_OK) == 0;
    return is_partial ? GRADE_PARTIAL : GRADE_FINE;
}

static void write_tally(FILE *out, const struct saved_run *run)
{
    const json_t *document = run->document;
    if (saved_text(document, "summary")[0]) {
        markup(out, "<p>%s</p>\n", saved_text(document, "summary"));
        return;
    }
    if (saved_is_from(run, "topo")) {
        markup(out, "<p>%s, %zu hidden. It made no copies.</p>\n", describe_gpus(run).text,
               json_array_size(json_object_get(document, "hidden")));
        return;
    }
    if (saved_is_from(run, "compare"))
        write_comparison(out, document);
    if (!saved_has_measurements(run))
        return;
    markup(out, "<p>%zu of %s ok", count_status(run, STATUS_OK),
           format_count(run->results.rows.count, "measurement").text);
    for (enum status status = STATUS_OK + 1; status < STATUS_COUNT; status++)
        if (count_status(run, status) > 0)
            markup(out, ", %zu %s", count_status(run, status), STATUS_NAMES[status]);
    markup(out, ".%s %s</p>\n",
           json_is_false(json_object_get(document, "complete")) ? " The run stopped early." : "",
           saved_text(document, "failure"));
}

/* Counts a line of a list, and returns whether it is among those to write. */
static bool has_room(size_t *line_count)
{
    return ++*line_count <= MOST_LINES;
}

static void end_lines(FILE *out, size_t line_count)
{
    if (line_count > MOST_LINES)
        markup(out, "<li>and %zu more like these</li>\n", line_count - MOST_LINES);
}

/* Each distinct remark once, with the first row that has it. */
static void write_remarks(FILE *out, const struct result_list *all, bool of_faults)
{
    size_t line_count = 0;
    FOR_EACH_GROUP (rows, all, rows_share_note) {
        const struct result *row = rows.first;
        if (result_is_fault(row) == of_faults && has_room(&line_count))
            markup(out, "<li class='%s'><b>%s</b>: %s</li>\n", of_faults ? "" : "aside",
                   row->status == STATUS_OK ? "warning" : STATUS_NAMES[row->status],
                   format_note(&rows).text);
    }
    end_lines(out, line_count);
}

static void write_faults(FILE *out, const json_t *faults)
{
    static const char *const IDENTITIES[] = {"uuid", "serial", "slot"};
    const json_t *fault;
    FOR_EACH_IN (fault, faults) {
        markup(out, "<li><b>%s, %s</b>: %s", saved_text(fault, "name"),
               saved_text(fault, "problem"), saved_text(fault, "message"));
        for (size_t i = 0; i < COUNT_OF(IDENTITIES); i++)
            if (saved_text(fault, IDENTITIES[i])[0])
                markup(out, " <code>%s %s</code>", IDENTITIES[i], saved_text(fault, IDENTITIES[i]));
        const json_t *line;
        FOR_EACH_IN (line, json_object_get(fault, "kernel_log"))
            if (json_is_string(line))
                markup(out, "<div><code>%s</code></div>", json_string_value(line));
        markup(out, "</li>\n");
    }
}

static void write_findings(FILE *out, const json_t *findings)
{
    const json_t *finding;
    FOR_EACH_IN (finding, findings)
        markup(out, "<li class='%s'><b>%s, %s</b>: %s Fix: %s</li>\n",
               saved_is(finding, "severity", "info") ? "aside" : "", saved_text(finding, "id"),
               saved_text(finding, "severity"), saved_text(finding, "message"),
               saved_text(finding, "fix"));
}

static void write_choices(FILE *out, const json_t *choices)
{
    size_t losing_count = 0;
    const json_t *worst = NULL;
    const json_t *choice;
    FOR_EACH_IN (choice, choices) {
        if (!json_is_true(json_object_get(choice, "beyond_noise")))
            continue;
        losing_count++;
        if (!worst || saved_number(choice, "loss") > saved_number(worst, "loss"))
            worst = choice;
    }
    if (json_array_size(choices) > 0)
        markup(out, "<li>The chosen engine is as fast as any in <b>%zu of %zu</b> case%s.</li>\n",
               json_array_size(choices) - losing_count, json_array_size(choices),
               plural(json_array_size(choices)));
    if (worst)
        markup(out,
               "<li>It loses most on <b>%s</b>, where engine %.0f is %.0f%% slower than engine "
               "%.0f. <code>sdmabench tune</code> saves the better choices.</li>\n",
               saved_text(worst, "route"), saved_number(worst, "engine"),
               100 * saved_number(worst, "loss"), saved_number(worst, "best_engine"));
}

/* What has no chart. A table takes the elements of `list` that have `needed`, and not as false. */
static const struct finding_table {
    const char *caption;
    const char *list;
    const char *needed;
    struct column columns[8];
} TABLES[] = {
    {"What a copy and a kernel cost each other",
     "results",
     "load_loss",
     {{"Route", "route", COLUMN_TEXT},
      {"Size", "bytes", COLUMN_SIZE},
      {"Method", "method", COLUMN_TEXT},
      {"Kernel is bound by", "load", COLUMN_TEXT},
      {"GB/s alone", "alone_gbps", COLUMN_AMOUNT},
      {"Copy loses", "copy_loss", COLUMN_PERCENT},
      {"Kernel loses", "load_loss", COLUMN_PERCENT}}},
    {"Routes that slow each other",
     "contention",
     "slowed",
     {{"Routes", "routes", COLUMN_TEXT},
      {"Losses", "loss", COLUMN_PERCENT},
      {"Same engine", "shares_engine", COLUMN_TEXT},
      {"Same link", "shares_link", COLUMN_TEXT}}},
    {"What tuning gained",
     "gains",
     "route",
     {{"Route", "route", COLUMN_TEXT},
      {"Size", "bytes", COLUMN_SIZE},
      {"Method", "method", COLUMN_TEXT},
      {"Default GB/s", "default_gbps", COLUMN_AMOUNT},
      {"Tuned GB/s", "tuned_gbps", COLUMN_AMOUNT},
      {"Gain", "gain", COLUMN_PERCENT},
      {"Change", "change", COLUMN_TEXT}}},
    {"Acceptance tests",
     "acceptance",
     "test",
     {{"Test", "test", COLUMN_TEXT},
      {"Size", "bytes", COLUMN_SIZE},
      {"Figure", "figure", COLUMN_TEXT},
      {"GB/s", "gbps", COLUMN_AMOUNT},
      {"AMD's mark", "mark_gbps", COLUMN_AMOUNT},
      {"Result", "result", COLUMN_TEXT}}},
    {"Ranks",
     "ranks",
     "host",
     {{"Rank", "rank", COLUMN_TEXT},
      {"Host", "host", COLUMN_TEXT},
      {"GPU", "gpu", COLUMN_TEXT},
      {"NIC", "nic", COLUMN_TEXT},
      {"Line GB/s", "line_gbps", COLUMN_AMOUNT},
      {"UCX", "ucx", COLUMN_TEXT}}},
    {"Hidden GPUs",
     "hidden",
     "reason",
     {{"Node", "node", COLUMN_TEXT}, {"Reason", "reason", COLUMN_TEXT}}},
};

static void write_run(FILE *out, const struct saved_run *run, enum grade grade)
{
    const json_t *document = run->document;
    markup(out, "<article class='%s'><h3>%s %s on %s <span>%s%s</span></h3>\n",
           GRADE_CLASSES[grade], GRADE_SIGNS[grade], run->command, run->host, run->path,
           run->is_simulated ? ", SIMULATED" : "");
    write_tally(out, run);
    markup(out, "<ul>");
    /* A check has traced its failed rows to the parts at fault. */
    if (json_array_size(json_object_get(document, "faults")) > 0)
        write_faults(out, json_object_get(document, "faults"));
    else
        write_remarks(out, &run->results.rows, true);
    if (!saved_is_from(run, "check"))
        write_remarks(out, &run->results.incidents, true);
    markup(out, "</ul>");
    /* Only faults come before the advice. A run of --transfers has "sets", and gets none. */
    if (json_object_get(document, "winners") && !json_object_get(document, "sets")) {
        struct table advice = table_of_advice(&run->results);
        advice.is_never_folded = true;
        table_write_html(&advice, "Advice, by the host's clock", out);
    }
    markup(out, "<ul>");
    write_findings(out, json_object_get(document, "findings"));
    write_choices(out, json_object_get(document, "choices"));
    write_remarks(out, &run->results.rows, false);
    const json_t *warning;
    FOR_EACH_IN (warning, json_object_get(document, "warnings"))
        if (json_is_string(warning))
            markup(out, "<li class='aside'>%s</li>\n", json_string_value(warning));
    markup(out, "</ul>");
    for (size_t i = 0; i < COUNT_OF(TABLES); i++)
        write_objects(out, TABLES[i].caption, json_object_get(document, TABLES[i].list),
                      TABLES[i].needed, TABLES[i].columns);
    if (saved_text(document, "acceptance_source")[0])
        markup(out, "<p>%s</p>\n", saved_text(document, "acceptance_source"));
    markup(out, "</article>\n");
}

static void write_headline(FILE *out, const size_t counts[GRADE_COUNT], size_t run_count,
                           bool has_copies, const json_t *comparison)
{
    static const char *const FINDINGS[] = {"found a fault", "gave a warning",
                                           "did not measure everything"};
    enum grade worst = 0;
    while (worst < GRADE_FINE && counts[worst] == 0)
        worst++;
    size_t bad_count = count_bad_nodes(comparison);
    size_t node_count = json_array_size(json_object_get(comparison, "nodes"));
    bool is_by_node = bad_count > 0 && (node_count > 1 || worst != GRADE_FAULT);
    worst = is_by_node ? GRADE_FAULT : worst;
    markup(out, "<p id='headline' class='%s'>%s ", GRADE_CLASSES[worst], GRADE_SIGNS[worst]);
    if (is_by_node && node_count == 1)
        markup(out, "The node got worse from one run to another");
    else if (is_by_node)
        markup(out, "%zu of %zu nodes %s bad", bad_count, node_count,
               bad_count == 1 ? "is" : "are");
    else if (worst == GRADE_FINE)
        markup(out, "%s",
               has_copies ? "No fault was found" : "No copy was made, so nothing was tested");
    else if (run_count == 1)
        markup(out, "The run %s", FINDINGS[worst]);
    else
        markup(out, "%zu of %zu runs %s", counts[worst], run_count, FINDINGS[worst]);
    markup(out, "</p>\n");
}

void write_verdict(FILE *out, const struct saved_run *runs, size_t run_count,
                   const json_t *comparison)
{
    size_t counts[GRADE_COUNT] = {0};
    bool has_copies = false;
    for (size_t i = 0; i < run_count; i++) {
        counts[grade_of(&runs[i])]++;
        has_copies |= !saved_is_from(&runs[i], "topo") && !saved_is_from(&runs[i], "doctor");
    }
    write_headline(out, counts, run_count, has_copies, comparison);
    if (comparison) {
        markup(out, "<article id='comparison' class='%s'><h3>The runs compared</h3>\n",
               count_bad_nodes(comparison) > 0 ? "bad" : "fine");
        write_comparison(out, comparison);
        markup(out, "</article>\n");
    }
    for (enum grade grade = 0; grade < GRADE_COUNT; grade++) {
        bool is_folded = grade == GRADE_FINE && counts[grade] > MOST_LINES;
        if (is_folded)
            markup(out, "<details><summary>%zu runs found no fault</summary>", counts[grade]);
        for (size_t i = 0; i < run_count; i++)
            if (grade_of(&runs[i]) == grade)
                write_run(out, &runs[i], grade);
        if (is_folded)
            markup(out, "</details>\n");
    }
}
