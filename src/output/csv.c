#include "output/table.h"

#include <string.h>

#include "result/document.h"
#include "result/fields.h"

static void print_text(const char *text, FILE *out)
{
    /* A spreadsheet would run text that starts like a formula. */
    bool looks_like_formula = text[0] && strchr("=+-@", text[0]);
    bool needs_quotes = strpbrk(text, ",\";\r\n") != NULL;
    fputs(needs_quotes ? "\"" : "", out);
    fputs(looks_like_formula ? "'" : "", out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputs(needs_quotes ? "\"" : "", out);
}

static void print_scalar(const json_t *value, FILE *out)
{
    if (json_is_string(value))
        print_text(json_string_value(value), out);
    else if (json_is_integer(value))
        fprintf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        fprintf(out, "%.6g", json_real_value(value));
    else if (json_is_boolean(value))
        fputs(json_is_true(value) ? "true" : "false", out);
}

void csv_print(json_t *columns, const json_t *rows, FILE *out)
{
    for (size_t line = 0; line <= json_array_size(rows); line++) {
        const char *separator = "";
        const char *name;
        json_t *unused;
        json_object_foreach (columns, name, unused) {
            const json_t *value =
                line ? json_object_get(json_array_get(rows, line - 1), name) : NULL;
            const json_t *element;
            fprintf(out, "%s%s", separator, line ? "" : name);
            print_scalar(value, out);
            FOR_EACH_IN (element, value) {
                fputs(element_index ? " " : "", out);
                print_scalar(element, out);
            }
            separator = ",";
        }
        fputc('\n', out);
    }
}

void csv_print_results(const json_t *document, FILE *out)
{
    json_t *columns = json_object();
    for (size_t i = 0; result_common_field(i, true); i++)
        json_object_set_new(columns, result_common_field(i, true), json_null());
    json_t *rows = json_copy(json_object_get(document, "results"));
    json_array_extend(rows, json_object_get(document, "totals"));
    json_array_extend(rows, json_object_get(document, "incidents"));
    json_t *origin = json_pack(
        "{sO ss}", "host", json_object_get(json_object_get(document, "system"), "host"),
        "simulated", json_is_true(json_object_get(document, "simulated")) ? "SIMULATED" : "");
    json_t *row;
    FOR_EACH_IN (row, rows) {
        json_object_update(columns, row);
        json_object_update(row, origin);
    }
    json_object_del(columns, "histogram"); /* a list of objects fits in no cell */
    json_object_update(columns, origin);
    csv_print(columns, rows, out);
    json_decref(origin);
    json_decref(rows);
    json_decref(columns);
}
