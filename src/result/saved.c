#include "result/saved.h"

#include <errno.h>
#include <string.h>

#include "base/array.h"
#include "base/numbers.h"
#include "base/text.h"
#include "result/document.h"
#include "result/result.h"

#define MOST_FILE_BYTES (512 * MIB)

struct content_read {
    char *data;
    size_t bytes;
    size_t capacity_bytes;
};

/* Not file_read(): the size is unknown, and a pipe, as in <(ssh node cat a.json), is welcome. */
static bool read_whole(const char *path, struct content_read *content, struct error *error)
{
    const size_t step_bytes = 128 * KIB;
    FILE *file = fopen(path, "re");
    int cause = file ? 0 : errno;
    while (!cause && !feof(file)) {
        if (content->bytes > MOST_FILE_BYTES) {
            cause = EFBIG;
        } else if (!ARRAY_RESERVE(content->data, content->bytes + step_bytes,
                                  content->capacity_bytes)) {
            cause = ENOMEM;
        } else {
            content->bytes += fread(content->data + content->bytes, 1, step_bytes, file);
            cause = ferror(file) ? errno : 0;
        }
    }
    if (file)
        fclose(file);
    return !cause || FAIL(error, ERROR_INPUT, "can't read it: %s", strerror(cause));
}

static bool starts_with(const struct content_read *content, const char *mark)
{
    return content->bytes >= strlen(mark) && memcmp(content->data, mark, strlen(mark)) == 0;
}

/* PowerShell's > writes UTF-16. Only free text can be other than ASCII, and that becomes '?'. */
static void narrow_utf16(struct content_read *content)
{
    bool is_big_endian = starts_with(content, "\xfe\xff");
    if (!is_big_endian && !starts_with(content, "\xff\xfe"))
        return;
    size_t count = content->bytes / 2 - 1;
    for (size_t i = 0; i < count; i++) {
        const char *unit = content->data + 2 * (i + 1);
        bool is_ascii = unit[!is_big_endian] == 0 && !(unit[is_big_endian] & 0x80);
        content->data[i] = (char)(is_ascii ? unit[is_big_endian] : '?');
    }
    content->bytes = count;
}

/* A host name that an editor saved as Latin-1 is no reason to lose a run. */
static void replace_invalid_utf8(struct content_read *content)
{
    for (size_t i = 0; i < content->bytes; i++) {
        if (!(content->data[i] & 0x80))
            continue;
        char character[5] = "";
        memcpy(character, content->data + i, min_u64(sizeof character - 1, content->bytes - i));
        size_t length = text_printable_bytes(character);
        if (length == 0)
            content->data[i] = '?';
        else
            i += length - 1;
    }
}

static bool parse(const struct content_read *content, json_t **document, struct error *error)
{
    static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
    size_t start = starts_with(content, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    size_t first = start;
    while (first < content->bytes && content->data[first] &&
           strchr(" \t\r\n", content->data[first]))
        first++;
    if (first == content->bytes)
        return FAIL(error, ERROR_INPUT, "it is empty");
    if (content->data[first] != '{')
        return FAIL(error, ERROR_INPUT,
                    "it is not a result of sdmabench; save one with -o FILE.json");
    json_error_t flaw;
    *document = json_loadb(content->data + start, content->bytes - start, 0, &flaw);
    if (*document)
        return true;
    if (json_error_code(&flaw) == json_error_out_of_memory || !flaw.text[0])
        return FAIL_NO_MEMORY(error);
    if (json_error_code(&flaw) == json_error_null_character)
        return FAIL(error, ERROR_INPUT, "a text at line %d holds a NUL, \\u0000", flaw.line);
    if (json_error_code(&flaw) == json_error_end_of_input_expected)
        return FAIL(error, ERROR_INPUT,
                    "more follows the document, at line %d; give each run a file of its own, as "
                    "-o %%h.json does",
                    flaw.line);
    if (json_error_code(&flaw) == json_error_premature_end_of_input ||
        start + (size_t)flaw.position >= content->bytes)
        return FAIL(error, ERROR_INPUT, "it is truncated: the JSON breaks off at line %d",
                    flaw.line);
    return FAIL(error, ERROR_INPUT, "it is not valid JSON at line %d: %s", flaw.line, flaw.text);
}

static bool check_row(const json_t *row, struct error *error)
{
    static const char *const TEXTS[] = {"route", "method", "status"};
    static const char *const AMOUNTS[] = {
        "bytes",     "batch",       "gbps",          "spread",          "gbps_low",
        "gbps_high", "device_gbps", "device_spread", "device_gbps_low", "device_gbps_high"};
    for (size_t i = 0; i < COUNT_OF(TEXTS); i++)
        if (!saved_text(row, TEXTS[i])[0])
            return FAIL(error, ERROR_INPUT, "it has no \"%s\"", TEXTS[i]);
    for (size_t i = 0; i < COUNT_OF(AMOUNTS); i++) {
        const json_t *value = json_object_get(row, AMOUNTS[i]);
        bool is_left_out = i > 0 && (!value || json_is_null(value));
        if (!is_left_out && (!json_is_number(value) || json_number_value(value) < 0))
            return FAIL(error, ERROR_INPUT, "\"%s\" is not a number from 0 up", AMOUNTS[i]);
    }
    for (enum status status = 0; status < STATUS_COUNT; status++)
        if (strcmp(saved_text(row, "status"), STATUS_NAMES[status]) == 0)
            return true;
    return FAIL(error, ERROR_INPUT, "the status '%.40s' is unknown", saved_text(row, "status"));
}

static bool check_document(const json_t *document, bool takes_topo, struct error *error)
{
    double schema = saved_number(document, "schema");
    const char *command = saved_text(document, "command");
    if (json_object_get(document, "traceEvents"))
        return FAIL(error, ERROR_INPUT,
                    "it is a trace, which Perfetto opens; results come from -o");
    if (schema > DOCUMENT_SCHEMA)
        return FAIL(error, ERROR_INPUT,
                    "it has schema %g, and this sdmabench reads up to %d; use a newer sdmabench",
                    schema, DOCUMENT_SCHEMA);
    if (schema < 1 || !command[0] || !saved_host(document)[0] ||
        !json_is_boolean(json_object_get(document, "simulated")))
        return FAIL(error, ERROR_INPUT,
                    "it is not a result of sdmabench, which has \"schema\", \"command\", "
                    "\"simulated\" and \"system\" with its \"host\"");
    const json_t *rows = json_object_get(document, "results");
    if (json_object_get(document, "plan") && json_array_size(rows) == 0)
        return FAIL(error, ERROR_INPUT, "it is from a dry run, and holds no measurements");
    if (!json_is_array(rows) && !(takes_topo && strcmp(command, "topo") == 0))
        return FAIL(error, ERROR_INPUT, "it is from '%.40s', and holds no \"results\"", command);
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (!check_row(json_array_get(rows, i), error))
            return FAIL_WITHIN(error, "row %zu of \"results\"", i + 1);
    return true;
}

static bool load(const char *path, bool takes_topo, json_t **document, struct error *error)
{
    struct content_read content = {0};
    *document = NULL;
    bool loaded = read_whole(path, &content, error);
    if (loaded) {
        narrow_utf16(&content);
        replace_invalid_utf8(&content);
    }
    loaded =
        loaded && parse(&content, document, error) && check_document(*document, takes_topo, error);
    free(content.data);
    if (loaded)
        return true;
    json_decref(*document);
    *document = NULL;
    return FAIL_WITHIN(error, "%s", path);
}

bool saved_load(const char *path, json_t **document, struct error *error)
{
    return load(path, false, document, error);
}

bool saved_load_results_or_topo(const char *path, json_t **document, struct error *error)
{
    return load(path, true, document, error);
}
