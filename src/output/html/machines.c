/* Tables of saved objects, and the machines' identities. */
#include "base/text.h"
#include "output/html/figure.h"
#include "output/html/markup.h"
#include "output/table.h"
#include "output/table_parts.h"
#include "result/document.h"

static void add_value(struct table *table, const json_t *value, const struct column *column)
{
    char text[400] = "";
    double number = json_number_value(value);
    if (json_is_string(value) || json_is_boolean(value))
        TEXT_FORMAT(text, "%s",
                    json_is_string(value) ? json_string_value(value)
                    : json_is_true(value) ? "yes"
                                          : "no");
    else if (json_is_number(value) && column->kind == COLUMN_AMOUNT)
        TEXT_FORMAT(text, "%s", format_amount(number).text);
    else if (json_is_number(value) && column->kind == COLUMN_PERCENT)
        TEXT_FORMAT(text, "%.1f%%", 100 * number);
    else if (json_is_number(value))
        TEXT_FORMAT(text, "%.9g", number);
    text_make_printable(text);
    table_add(table, "%s", text);
}

static void add_cell(struct table *table, const json_t *object, const struct column *column)
{
    const json_t *value = json_object_get(object, column->key);
    const json_t *element;
    if (column->kind == COLUMN_SIZE)
        table_add(table, "%s",
                  row_size(&(struct result){.bytes = saved_count(value),
                                            .batch = saved_count(json_object_get(object, "batch"))})
                      .text);
    else
        add_value(table, value, column);
    FOR_EACH_IN (element, value) {
        table_add(table, "%s", element_index ? ", " : "");
        add_value(table, element, column);
    }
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

void write_objects(FILE *out, const char *caption, const json_t *objects, const char *needed,
                   const struct column *columns)
{
    char layout[16] = "";
    const struct column *shown[sizeof layout];
    size_t count = 0;
    struct table table = {.layout = layout};
    for (const struct column *column = columns; column->key; column++) {
        if (is_blank(objects, column))
            continue;
        table_add(&table, "%s%s", count ? "\t" : "", column->heading);
        layout[count] = column->kind == COLUMN_TEXT ? 'l' : 'r';
        shown[count++] = column;
    }
    const json_t *object;
    FOR_EACH_IN (object, objects) {
        const json_t *mark = json_object_get(object, needed);
        for (size_t i = 0; mark && !json_is_false(mark) && i < count; i++) {
            table_add(&table, "%s", i ? "\t" : "\n");
            add_cell(&table, object, shown[i]);
        }
    }
    table_write_html(&table, caption, out);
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

/* Commands load different libraries, so only a version that both have can differ. */
static bool is_same_machine(const struct saved_run *a, const struct saved_run *b)
{
    const char *component;
    json_t *version;
    json_object_foreach (saved_system(a, "versions"), component, version) {
        const json_t *other = json_object_get(saved_system(b, "versions"), component);
        if (other && !json_equal(version, other))
            return false;
    }
    return json_equal(saved_system(a, "host"), saved_system(b, "host")) &&
           json_equal(saved_system(a, "firmware"), saved_system(b, "firmware")) &&
           json_equal(saved_system(a, "environment"), saved_system(b, "environment")) &&
           a->is_simulated == b->is_simulated;
}

/* Takes the first of the runs that are listed, and those of the same machine, off the list. */
static void write_machine(FILE *out, const struct saved_run *runs, json_t *run_numbers)
{
    const struct saved_run *run = &runs[json_integer_value(json_array_get(run_numbers, 0))];
    static const struct column GPUS[] = {{"GPU", "name", COLUMN_TEXT},
                                         {"PCI address", "pci", COLUMN_TEXT},
                                         {"Product", "product", COLUMN_TEXT},
                                         {"Target", "gfx", COLUMN_TEXT},
                                         {"Compute firmware", "compute", COLUMN_TEXT},
                                         {"SDMA firmware", "sdma", COLUMN_TEXT},
                                         {"UUID", "uuid", COLUMN_TEXT},
                                         {"Serial number", "serial", COLUMN_TEXT},
                                         {"Slot", "slot", COLUMN_TEXT},
                                         {0}};
    markup(out, "<article><h3>%s <span>%s%s</span></h3><dl><dt>Runs</dt><dd>", run->host,
           describe_gpus(run).text, run->is_simulated ? ", SIMULATED" : "");
    json_t *versions = json_object();
    for (size_t i = 0; i < json_array_size(run_numbers);) {
        const struct saved_run *other = &runs[json_integer_value(json_array_get(run_numbers, i))];
        if (other != run && !is_same_machine(run, other)) {
            i++;
            continue;
        }
        json_array_remove(run_numbers, i);
        const json_t *system = json_object_get(other->document, "system");
        markup(out, "<div>%s: %s at %s%s%s</div>", other->path, other->command,
               saved_text(system, "time"), saved_text(system, "job_id")[0] ? ", job " : "",
               saved_text(system, "job_id"));
        json_object_update(versions, saved_system(other, "versions"));
    }
    markup(out, "</dd>\n");
    write_settings(out, "Versions", versions, " ");
    write_settings(out, "Environment", saved_system(run, "environment"), "=");
    markup(out, "</dl>");
    write_objects(out, "GPUs", saved_system(run, "firmware"), "name", GPUS);
    markup(out, "</article>\n");
    json_decref(versions);
}

void write_machines(FILE *out, const struct saved_run *runs, size_t run_count)
{
    json_t *by_host = json_object();
    for (size_t i = 0; i < run_count; i++)
        if (!saved_is_from(&runs[i], "compare"))
            json_array_append_new(array_under(by_host, runs[i].host), json_integer((json_int_t)i));
    const char *host;
    json_t *run_numbers;
    json_object_foreach (by_host, host, run_numbers)
        while (json_array_size(run_numbers) > 0)
            write_machine(out, runs, run_numbers);
    json_decref(by_host);
}
