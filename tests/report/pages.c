#include "report/pages.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "report/odd_text.h"

void assert_well_formed(const char *path)
{
    if (has_program("xmllint"))
        run_expecting(0, "xmllint --noout --nonet %s", path);
    else
        note_skip("xmllint is not installed");
}

const char *page_of(const char *arguments)
{
    run_expecting(0, "sdmabench report %s -o page", arguments);
    assert_well_formed("page");
    return read_text("page");
}

const char *part_between(const char *text, const char *start, const char *end)
{
    assert_contains(text, start);
    const char *part = strstr(text, start) + strlen(start);
    assert_contains(part, end);
    return format_text("%.*s", (int)(strstr(part, end) - part), part);
}

const char *chart_titled(const char *page, const char *title)
{
    return part_between(page, format_text("aria-label='%s'", title), "</svg>");
}

json_t *invent_run(const char *command, int gpu_count, int partition_count)
{
    json_t *gpus = json_array();
    for (int i = 0; i < gpu_count * partition_count; i++)
        json_array_append_new(
            gpus,
            json_pack("{ss ss ss}", "name", format_text("gpu%d", i), "product", "Invented", "pci",
                      format_text("0000:%02x:00.%d", i / partition_count, i % partition_count)));
    return json_pack("{si ss sb s{ss so} s[]}", "schema", 1, "command", command, "simulated", false,
                     "system", "host", "node7", "firmware", gpus, "results");
}

json_t *invent_row(json_t *document, const char *route, long long bytes, double gbps,
                   const char *changes)
{
    json_t *row =
        json_pack("{ss ss sI si ss sf sf sf ss ss}", "route", route, "method", "sdma", "bytes",
                  bytes, "batch", 1, "status", "ok", "gbps", gbps, "gbps_low", 0.99 * gbps,
                  "gbps_high", 1.01 * gbps, "pattern", "single", "link", "xgmi");
    char *members = (char *)format_text("{%s}", changes);
    for (char *quote = members; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_object_update(row, parse_json(members));
    json_array_append_new(json_object_get(document, "results"), row);
    return row;
}

void save_run(json_t *document, const char *path)
{
    assert_int_equal(json_dump_file(document, format_text("%s/%s", scratch_dir(), path), 0), 0);
    json_decref(document);
}

/* By the C library's decoder, so that the product's own is not its judge. */
void assert_plain_lines(const char *text)
{
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    assert_lacks(text, RIGHT_TO_LEFT_OVERRIDE);
    for (const char *at = text, *end = text + strlen(text); at < end;) {
        wchar_t code = 0;
        size_t length = mbrtowc(&code, at, (size_t)(end - at), &(mbstate_t){0});
        if (length > (size_t)(end - at) || (code < ' ' && code != '\n') ||
            (code >= 0x7f && code < 0xa0))
            fail_msg("the byte 0x%02x follows: %.*s", (unsigned char)*at,
                     at - text < 200 ? (int)(at - text) : 200, at - text < 200 ? text : at - 200);
        at += length;
    }
}
