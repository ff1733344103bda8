#include "output/results.h"

#include <string.h>

#include "result/fields.h"

void document_add_results(json_t *document, const struct results *results)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < results->rows.count; i++)
        json_array_append_new(rows, result_to_json(&results->rows.items[i]));
    json_object_set_new(document, "results", rows);
    json_t *totals = json_array();
    for (size_t i = 0; i < results->totals.count; i++)
        json_array_append_new(totals, total_to_json(&results->totals.items[i]));
    json_object_set_new(document, "totals", totals);
}

void document_add_winners(json_t *document, const struct winners *winners)
{
    json_t *ranges = json_array();
    for (size_t i = 0; i < winners->count; i++) {
        const struct winner *winner = &winners->items[i];
        json_t *methods = json_array();
        for (enum method_id method = 0; method < METHOD_COUNT; method++)
            if (winner->methods >> method & 1)
                json_array_append_new(methods, json_string(METHOD_NAMES[method]));
        json_array_append_new(ranges,
                              json_pack("{ss sI sI sI so sI sI}", "route", winner->first->route,
                                        "batch", (json_int_t)winner->first->batch, "min_bytes",
                                        (json_int_t)winner->first->bytes, "max_bytes",
                                        (json_int_t)winner->max_bytes, "methods", methods, "set",
                                        (json_int_t)winner->first->set, "wave",
                                        (json_int_t)winner->first->wave));
    }
    json_object_set_new(document, "winners", ranges);
}

static void print_csv_text(const char *text, FILE *out)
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

static void print_csv_scalar(const json_t *value, FILE *out)
{
    if (json_is_string(value))
        print_csv_text(json_string_value(value), out);
    else if (json_is_integer(value))
        fprintf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        fprintf(out, "%.6g", json_real_value(value));
    else if (json_is_boolean(value))
        fputs(json_is_true(value) ? "true" : "false", out);
}

static void print_csv_rows(const json_t *document, const char *key, json_t *columns, FILE *out)
{
    size_t index;
    json_t *row;
    json_array_foreach (json_object_get(document, key), index, row) {
        const char *name;
        json_t *unused;
        json_object_foreach (columns, name, unused) {
            const json_t *value = json_object_get(row, name);
            print_csv_scalar(value, out);
            for (size_t i = 0; i < json_array_size(value); i++) {
                fputs(i ? " " : "", out);
                print_csv_scalar(json_array_get(value, i), out);
            }
            fputc(',', out);
        }
        print_csv_scalar(json_object_get(json_object_get(document, "system"), "host"), out);
        fputs(json_is_true(json_object_get(document, "simulated")) ? ",SIMULATED\n" : ",\n", out);
    }
}

void document_print_csv(const json_t *document, FILE *out)
{
    json_t *columns = json_object(); /* an ordered set */
    for (size_t i = 0; result_field_name(i); i++)
        json_object_set_new(columns, result_field_name(i), json_null());
    size_t index;
    json_t *row;
    const char *name;
    json_t *value;
    json_array_foreach (json_object_get(document, "results"), index, row)
        json_object_foreach (row, name, value)
            if (!json_is_object(value) && !json_is_object(json_array_get(value, 0)))
                json_object_set_new(columns, name, json_null());
    json_object_foreach (columns, name, value)
        fprintf(out, "%s,", name);
    fputs("host,simulated\n", out);
    print_csv_rows(document, "results", columns, out);
    print_csv_rows(document, "totals", columns, out);
    json_decref(columns);
}
