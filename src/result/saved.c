#include "result/saved.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/numbers.h"
#include "result/document.h"
#include "result/fields.h"
#include "result/result.h"

#define MOST_FILE_BYTES (512 * MIB)

/* `at` is anywhere in the line. */
static const char *start_of_line(const char *text, const char *at)
{
    while (at > text && at[-1] != '\n')
        at--;
    return at;
}

static bool refuse_message(const char *text, const char *line, struct error *error)
{
    size_t number = 1;
    for (const char *at = text; at < line; at++)
        number += *at == '\n';
    return FAIL(error, ERROR_INPUT,
                "a message is mixed into it at line %zu ('%.*s'); save results with -o %%h.json, "
                "and not by redirecting output",
                number, (int)min_u64(60, strcspn(line, "\r\n")), line);
}

/* srun --label, mpirun --tag-output and pdsh put the rank or the host before every line. */
static bool explain_bad_start(const char *text, const char *first, struct error *error)
{
    const char *key = strstr(text, "\"schema\"");
    if (!key || (*first == '[' && first[1 + strspn(first + 1, " \t\r\n")] == '{'))
        return FAIL(error, ERROR_INPUT,
                    "it is not a result of sdmabench; save one with -o FILE.json");
    const char *prefix = start_of_line(text, key);
    prefix += strspn(prefix, " \t");
    if (prefix == key || *prefix == '{')
        return refuse_message(text, first, error);
    return FAIL(error, ERROR_INPUT,
                "its lines start with a launcher's prefix ('%.*s'), as from srun --label; save "
                "results with -o %%h.json",
                (int)min_u64(40, strcspn(prefix, " \"")), prefix);
}

static bool parse(const char *text, size_t bytes, json_t **document, struct error *error)
{
    size_t first = strspn(text, " \t\r\n");
    if (first == bytes)
        return FAIL(error, ERROR_INPUT, "it is empty");
    if (text[first] != '{')
        return explain_bad_start(text, text + first, error);
    json_error_t flaw;
    *document = json_loadb(text, bytes, 0, &flaw);
    if (*document)
        return true;

    if (json_error_code(&flaw) == json_error_null_character)
        return FAIL(error, ERROR_INPUT, "a text at line %d holds a NUL, \\u0000", flaw.line);
    /* Each line of a document starts with a blank or a brace. */
    const char *line = start_of_line(text, text + (flaw.position > 0 ? flaw.position - 1 : 0));
    if (!strchr(" \t\r\n{}[]\"", *line))
        return refuse_message(text, line, error);
    if (json_error_code(&flaw) == json_error_end_of_input_expected)
        return FAIL(error, ERROR_INPUT,
                    "more follows the document, at line %d; give each run a file of its own, as "
                    "-o %%h.json does",
                    flaw.line);
    if (json_error_code(&flaw) == json_error_premature_end_of_input ||
        (size_t)flaw.position >= bytes)
        return FAIL(error, ERROR_INPUT, "it is truncated: the JSON breaks off at line %d",
                    flaw.line);
    return FAIL(error, ERROR_INPUT, "it is not valid JSON at line %d: %s", flaw.line, flaw.text);
}

static bool check_document(struct saved_run *run, struct error *error)
{
    const json_t *document = run->document;
    run->command = saved_text(document, "command");
    run->host = saved_text(json_object_get(document, "system"), "host");
    run->is_simulated = json_is_true(json_object_get(document, "simulated"));
    double schema = saved_number(document, "schema");

    if (json_object_get(document, "traceEvents"))
        return FAIL(error, ERROR_INPUT,
                    "it is a trace, which Perfetto opens; results come from -o");
    if (schema > DOCUMENT_SCHEMA)
        return FAIL(error, ERROR_INPUT,
                    "it has schema %g, and this sdmabench reads up to %d; use a newer sdmabench",
                    schema, DOCUMENT_SCHEMA);
    if (schema < 1 || !run->command[0] || !run->host[0] ||
        !json_is_boolean(json_object_get(document, "simulated")))
        return FAIL(error, ERROR_INPUT,
                    "it is not a result of sdmabench, which has \"schema\", \"command\", "
                    "\"simulated\" and \"system\" with its \"host\"");
    const json_t *rows = json_object_get(document, "results");
    if (json_object_get(document, "plan") && json_array_size(rows) == 0)
        return FAIL(error, ERROR_INPUT, "it is from a dry run, and holds no measurements");
    return json_is_array(rows) || !saved_has_measurements(run) ||
           FAIL(error, ERROR_INPUT, "it is from '%.40s', and holds no \"results\"", run->command);
}

static bool check_measured_row(const json_t *object, struct error *error)
{
    static const char *const TEXTS[] = {"route", "method", "status"};
    for (size_t i = 0; i < COUNT_OF(TEXTS); i++)
        if (!saved_text(object, TEXTS[i])[0])
            return FAIL(error, ERROR_INPUT, "it has no \"%s\"", TEXTS[i]);
    return json_is_number(json_object_get(object, "bytes")) ||
           FAIL(error, ERROR_INPUT, "\"bytes\" is not a number from 0 up");
}

static bool read_rows(const json_t *document, const char *key, struct result_list *rows,
                      struct error *error)
{
    const json_t *object;
    FOR_EACH_IN (object, json_object_get(document, key)) {
        struct result row;
        if ((strcmp(key, "results") == 0 && !check_measured_row(object, error)) ||
            !result_from_json(object, &row, error))
            return FAIL_WITHIN(error, "row %zu of \"%s\"", object_index + 1, key);
        /* One of topo's routes has a single engine. */
        if (json_is_number(json_object_get(object, "engine")) && row.settings.engine_count == 0)
            row.settings.engines[row.settings.engine_count++] =
                (uint8_t)saved_count(json_object_get(object, "engine"));
        result_list_add(rows, &row);
    }
    return true;
}

bool saved_load(const char *path, struct saved_run *run, struct error *error)
{
    char *text;
    size_t bytes;
    *run = (struct saved_run){.path = path};
    bool is_loaded = file_read_text(path, MOST_FILE_BYTES, &text, &bytes, error) &&
                     parse(text, bytes, &run->document, error) && check_document(run, error) &&
                     read_rows(run->document, saved_is_from(run, "topo") ? "routes" : "results",
                               &run->results.rows, error) &&
                     read_rows(run->document, "totals", &run->results.totals, error) &&
                     read_rows(run->document, "incidents", &run->results.incidents, error);
    free(text);
    if (is_loaded)
        return true;
    saved_free(run);
    error_prefix(error, "%s", path);
    text_make_printable(error->message);
    return false;
}

void saved_free(struct saved_run *run)
{
    json_decref(run->document);
    results_free(&run->results);
    *run = (struct saved_run){0};
}
