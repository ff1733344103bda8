/* Tables of saved objects, and the machines' identities. */
#include "output/html/summary.h"
#include "output/table_parts.h"

enum {
    MOST_OPEN_ROWS = 12,
    MOST_ROWS = 1024
};

static void write_value(FILE *out, const json_t *value, enum column_kind kind)
{
    double number = json_number_value(value);
    if (json_is_string(value))
        markup(out, "%s", json_string_value(value));
    else if (json_is_boolean(value))
        markup(out, "%s", json_is_true(value) ? "yes" : "no");
    else if (json_is_number(value) && kind == COLUMN_PERCENT)
        markup(out, "%.1f%%", 100 * number);
    else if (json_is_number(value) && kind == COLUMN_AMOUNT)
        markup(out, "%s", format_amount(number).text);
    else if (json_is_number(value))
        markup(out, "%.9g", number);
}

static void write_cell(FILE *out, const json_t *row, const struct column *column)
{
    const json_t *value = json_object_get(row, column->key);
    markup(out, "<td class='%s'>", column->kind == COLUMN_TEXT ? "" : "number");
    if (column->kind == COLUMN_SIZE)
        markup(out, "%s", row_size(row).text);
    else
        write_value(out, value, column->kind);
    const json_t *element;
    FOR_EACH_IN (element, value) {
        markup(out, "%s", element_index ? ", " : "");
        write_value(out, element, column->kind);
    }
    markup(out, "</td>");
}

/* Such as the firmware of NVIDIA's GPUs. */
static bool is_blank(const json_t *rows, const struct column *column)
{
    const json_t *row;
    FOR_EACH_IN (row, rows)
        if (json_object_get(row, column->key) && !json_is_null(json_object_get(row, column->key)))
            return false;
    return true;
}

void write_table(FILE *out, const char *caption, const json_t *rows, const struct column *columns)
{
    size_t count = json_array_size(rows);
    if (count == 0)
        return;
    markup(out, count <= MOST_OPEN_ROWS ? "<details open=''>" : "<details>");
    markup(out, "<summary>%s (%zu)</summary><div class='wide'><table><tr>", caption, count);
    for (const struct column *column = columns; column->key; column++)
        if (!is_blank(rows, column))
            markup(out, "<th class='%s'>%s</th>", column->kind == COLUMN_TEXT ? "" : "number",
                   column->heading);
    for (size_t i = 0; i < count && i < MOST_ROWS; i++) {
        markup(out, "</tr>\n<tr>");
        for (const struct column *column = columns; column->key; column++)
            if (!is_blank(rows, column))
                write_cell(out, json_array_get(rows, i), column);
    }
    markup(out, "</tr></table></div>");
    if (count > MOST_ROWS)
        markup(out, "<p>The saved file has the other %zu.</p>", count - MOST_ROWS);
    markup(out, "</details>\n");
}

static void write_settings(FILE *out, const char *heading, json_t *settings, const char *sign)
{
    markup(out, "<dt>%s</dt><dd>%s", heading, json_object_size(settings) ? "" : "none");
    const char *name;
    json_t *value;
    json_object_foreach (settings, name, value)
        markup(out, "<code>%s%s%s</code> ", name, sign, saved_text(settings, name));
    markup(out, "</dd>\n");
}

static json_t *system_part(const struct saved_run *run, const char *key)
{
    return json_object_get(json_object_get(run->document, "system"), key);
}

/* Commands load different libraries, so only a version that both have can differ. */
static bool is_same_machine(const struct saved_run *a, const struct saved_run *b)
{
    const char *component;
    json_t *version;
    json_object_foreach (system_part(a, "versions"), component, version) {
        const json_t *other = json_object_get(system_part(b, "versions"), component);
        if (other && !json_equal(version, other))
            return false;
    }
    return json_equal(system_part(a, "host"), system_part(b, "host")) &&
           json_equal(system_part(a, "firmware"), system_part(b, "firmware")) &&
           json_equal(system_part(a, "environment"), system_part(b, "environment")) &&
           saved_is_simulated(a->document) == saved_is_simulated(b->document);
}

static void write_machine(FILE *out, const struct saved_run *run, const struct saved_run *end)
{
    static const struct column GPUS[] = {{"GPU", "name", COLUMN_TEXT},
                                         {"PCI address", "pci", COLUMN_TEXT},
                                         {"Product", "product", COLUMN_TEXT},
                                         {"Target", "gfx", COLUMN_TEXT},
                                         {"Compute firmware", "compute", COLUMN_TEXT},
                                         {"SDMA firmware", "sdma", COLUMN_TEXT},
                                         {0}};
    markup(out, "<article><h3>%s <span>%s%s</span></h3><dl><dt>Runs</dt><dd>",
           saved_host(run->document), describe_gpus(run->document).text,
           saved_is_simulated(run->document) ? ", SIMULATED" : "");
    json_t *versions = json_object();
    for (const struct saved_run *other = run; other < end; other++) {
        if (other != run && !is_same_machine(run, other))
            continue;
        const json_t *system = json_object_get(other->document, "system");
        markup(out, "<div>%s: %s at %s%s%s</div>", other->path,
               saved_text(other->document, "command"), saved_text(system, "time"),
               saved_text(system, "job_id")[0] ? ", job " : "", saved_text(system, "job_id"));
        json_object_update(versions, system_part(other, "versions"));
    }
    markup(out, "</dd>\n");
    write_settings(out, "Versions", versions, " ");
    write_settings(out, "Environment", system_part(run, "environment"), "=");
    markup(out, "</dl>");
    write_table(out, "GPUs", system_part(run, "firmware"), GPUS);
    markup(out, "</article>\n");
    json_decref(versions);
}

void write_machines(FILE *out, const struct saved_run *runs, size_t run_count)
{
    for (const struct saved_run *run = runs; run < runs + run_count; run++) {
        const struct saved_run *earlier = runs;
        while (earlier < run && !is_same_machine(earlier, run))
            earlier++;
        if (earlier == run)
            write_machine(out, run, runs + run_count);
    }
}
