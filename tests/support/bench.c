#include "support/bench.h"

#include <string.h>

#include "base/text.h"

struct simulated_run run_simulated(int exit_code, const char *simulator, const char *format, ...)
{
    char arguments[2048] = "";
    va_list values;
    va_start(values, format);
    assert_true(text_append_list(arguments, sizeof arguments, format, values));
    va_end(values);
    struct simulated_run run = {
        .outcome = run_expecting(
            exit_code, "rm -f events.log; %s --log events.log -- sdmabench %s --format json",
            simulator, arguments)};
    run.document = parse_json(run.outcome.out);
    run.rows = array_at(run.document, "results");
    run.events = read_json_lines("events.log");
    assert_true(json_is_true(json_object_get(run.document, "simulated")));
    return run;
}

void assert_all_checked(const json_t *rows)
{
    assert_true(json_array_size(rows) > 0);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (json_object_get(row, "reason"))
            print_error("%s: %s\n", text_at(row, "route"), text_at(row, "reason"));
        assert_string_equal(text_at(row, "status"), "ok");
        assert_true(integer_at(row, "copies") > 0);
        assert_int_equal(integer_at(row, "checked"), integer_at(row, "copies"));
        assert_true(number_at(row, "gbps") > 0);
    }
}

long long engine_of(const json_t *row)
{
    json_t *engines = array_at(row, "engines");
    assert_int_equal(json_array_size(engines), 1);
    return json_integer_value(json_array_get(engines, 0));
}

void assert_no_queue_left(const json_t *events)
{
    assert_int_equal(json_array_size(select_all(events, "{'event': 'create_queue'}")),
                     json_array_size(select_all(events, "{'event': 'destroy_queue'}")));
}

size_t most_queues_at_once(const json_t *events)
{
    size_t count = 0;
    size_t most = 0;
    for (size_t i = 0; i < json_array_size(events); i++) {
        const char *event = text_at(json_array_get(events, i), "event");
        count += strcmp(event, "create_queue") == 0;
        count -= strcmp(event, "destroy_queue") == 0;
        most = count > most ? count : most;
    }
    return most;
}

void assert_fits_80_columns(const char *text)
{
    for (size_t length; *text; text += length + (text[length] == '\n')) {
        length = strcspn(text, "\n");
        if (length > 80)
            fail_msg("%zu columns: %.*s", length, (int)length, text);
    }
}
