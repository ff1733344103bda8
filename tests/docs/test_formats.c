/* docs/schema-1.json against what the commands write, and against what earlier releases wrote. */
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "commands/command.h"
#include "result/document.h"
#include "result/fields.h"
#include "result/result.h"
#include "support/support.h"

#define SCHEMA TESTS_DIR "/../docs/schema-1.json"
/* Saved by release 0.1.0. They are never regenerated: a new schema gets a new folder. */
#define SAMPLES TESTS_DIR "/docs/schema-1"
#define OTHER_SAMPLES TESTS_DIR "/health/check-schema-1.json"
#define OWN_NETWORK "unshare --map-root-user --net bash -c 'ip link set lo up && "
#define ONE_ROUTE " --route gpu0:gpu1"
#define FEW " -b 16K -e 16K -n 2"

/* Debian's python3-jsonschema belongs to /usr/bin/python3, which need not be the first on PATH. */
static const char *validator(void)
{
    static const char *const PYTHONS[] = {"/usr/bin/python3", "python3"};
    static const char *command;
    for (size_t i = 0; !command && i < COUNT_OF(PYTHONS); i++)
        if (run("%s -c 'from jsonschema import Draft202012Validator'", PYTHONS[i]).exit_code == 0)
            command = format_text("%s " TESTS_DIR "/docs/validate.py " SCHEMA, PYTHONS[i]);
    skip_if(!command, "Python's jsonschema is not installed");
    return command;
}

static const struct {
    const char *name;
    int exit_code;
    const char *simulator;
    const char *arguments;
} RUNS[] = {
    {"bench", 0, "", "bench" FEW},
    {"together", 0, "", "bench --pattern bidir --method sdma --pull --chunk 4K --batch 2" FEW},
    {"strided", 0, "", "bench --method sdma --row-bytes 1K --misalign 4,8" ONE_ROUTE FEW},
    {"hung", 4, "--fault hang:peer=1", "bench --method sdma --timeout 0.5" ONE_ROUTE FEW},
    {"process-per-gpu", 0, "", "bench --process-per-gpu --pattern ring --method sdma" FEW},
    {"transfers", 0, "", "bench --transfers list.cfg --method sdma" FEW},
    {"bench-plan", 0, "", "bench --dry-run"},
    {"topo", 0, "--machine mi308x --gpus 4 --fault hide:gpu=3", "topo"},
    {"topo-no-path", 0, "--machine radeon", "topo"},
    {"doctor", 5, "--fault deny:gpu=1", "doctor"},
    {"engines", 0, "", "engines --engine 2,3" ONE_ROUTE FEW},
    {"contention", 0, "", "engines --contention --route gpu0:host" ONE_ROUTE FEW},
    {"busy", 5, "--fault tenant:gpu=0", "engines" ONE_ROUTE},
    {"latency", 0, "", "latency --method sdma --batch 2 -n 10" ONE_ROUTE},
    {"overlap-plan", 0, "", "overlap --dry-run"},
    {"tune", 0, "--fault slow:gpu=0,engine=2,factor=0.3",
     "tune --method sdma --engine 2,3,4 -b 64K -e 64K" ONE_ROUTE},
    {"tune-together", 0, "", "tune --method sdma --engine 2,3 --pattern bidir -b 64K -e 64K"},
    {"tune-plan", 0, "", "tune --dry-run"},
    {"good", 0, "", "check --no-kernel-read"},
    {"slow", 1, "--fault slow:gpu=0,peer=1,factor=0.5 --fault kfd:version=1.18",
     "check --no-kernel-read --baseline good.json"},
    {"soak", 3, "--fault corrupt:gpu=0,peer=1,rate=0.2", "check --no-kernel-read --repeat 3"},
    {"acceptance", 5, "--machine mi355x", "check --no-kernel-read --profile acceptance -b 4K"},
    {"missing", 5, "", "check --no-kernel-read --expect-gpus 3" ONE_ROUTE},
    {"compare", 1, "", "compare good.json slow.json"},
    {"unmatched", 1, "", "compare good.json missing.json"},
    {"fleet", 1, "", "compare good.json slow.json good.json soak.json"},
};

static void what_each_command_writes_fits_the_schema(void **state)
{
    (void)state;
    const char *validate = validator();
    bool has_run[COMMAND_COUNT] = {[COMMAND_NET] = true, [COMMAND_REPORT] = true};
    const char *files = "";
    write_text("list.cfg", "## Mixed\n-3 F0 H0 G1C0 1 8K N C0 H0 2 0 C0 C0 N 2 0\n");
    for (size_t i = 0; i < COUNT_OF(RUNS); i++) {
        const char *file = format_text("%s.json", RUNS[i].name);
        run_expecting(RUNS[i].exit_code, "SLURM_JOB_ID=7 kfdsim --gpus 2 %s -- sdmabench %s -o %s",
                      RUNS[i].simulator, RUNS[i].arguments, file);
        const char *command = text_at(parse_json(read_text(file)), "command");
        for (enum command_id id = 0; id < COMMAND_COUNT; id++)
            has_run[id] |= strcmp(command, COMMANDS[id]->name) == 0;
        files = format_text("%s %s", files, file);
    }
    run_expecting(0, "%s %s", validate, files);
    for (enum command_id id = 0; id < COMMAND_COUNT; id++)
        assert_true(has_run[id]);
}

static void what_needs_kernels_fits_the_schema(void **state)
{
    (void)state;
    const char *validate = validator();
    const char *sdmabench = "kfdsim --gpus 2 -- sdmabench" ONE_ROUTE;
    require_hip();
    run_expecting(0, "%s latency --method sdma-gpu --batch 2 -b 1K -n 3 -o rung.json", sdmabench);
    run_expecting(0, "%s --method rocr --engine 2 -b 1K -e 1K -o rocr.json", sdmabench);
    assert_contains(read_text("rung.json"), "device_p50_us");
    run_expecting(0, "%s overlap --method sdma,kernel -b 16K -o overlap.json", sdmabench);
    run_expecting(0, "%s tune --method kernel -e 16K -o shapes.json", sdmabench);
    run_expecting(0, "%s rung.json rocr.json overlap.json shapes.json", validate);
}

static void what_net_writes_fits_the_schema(void **state)
{
    (void)state;
    const char *validate = validator();
    require_ucx();
    require_network_namespace();
    const char *net = "sdmabench net --from host --to host --rotate 1M --in-flight 2 --wait 20" FEW;
    run_expecting(
        0,
        OWN_NETWORK
        "{ %s --connect 127.0.0.1:18515 & %s --listen 127.0.0.1:18515 -o net.json && wait $!; }'",
        net, net);
    run_expecting(0, "%s net.json", validate);
}

static void assert_lists_names(const json_t *definition, const char *const *names)
{
    const char *listed = "";
    const char *expected = "";
    for (size_t i = 0; i < json_array_size(array_at(definition, "enum")); i++)
        listed = format_text("%s %s", listed,
                             json_string_value(json_array_get(array_at(definition, "enum"), i)));
    for (; *names; names++)
        expected = format_text("%s %s", expected, *names);
    assert_string_equal(listed, expected);
}

/* Some appear only on hardware. */
static void the_schema_has_every_field_and_value_of_a_row(void **state)
{
    (void)state;
    json_t *definitions = json_object_get(parse_json(read_text(SCHEMA)), "$defs");
    json_t *row = json_object_get(json_object_get(definitions, "row"), "properties");
    json_t *total = json_object_get(json_object_get(definitions, "total"), "properties");
    for (size_t i = 0; result_common_field(i, false); i++)
        if (!json_object_get(row, result_common_field(i, false)) &&
            !json_object_get(total, result_common_field(i, false)))
            fail_msg("the schema lacks \"%s\"", result_common_field(i, false));
    assert_lists_names(json_object_get(definitions, "method"), METHOD_NAMES);
    assert_lists_names(json_object_get(definitions, "status"), STATUS_NAMES);
    assert_lists_names(json_object_get(row, "memory"), MEMORY_KIND_NAMES);
}

static void the_schema_refuses_what_it_does_not_know(void **state)
{
    (void)state;
    static const char *const EDITS[][2] = {
        {"s/\"winners\"/\"victors\"/", "'victors'"},
        {"s/\"job_id\"/\"novel\": 1, &/", "'novel'"},
        {"s/\"p50_us\"/\"p51_us\"/", "'p51_us'"},
        {"s/\"ok\"/\"fine\"/", "'fine'"},
        {"s/\"ok\"/\"hung\"/", "'reason' is a required"},
        {"s/\"bytes\": \\([0-9]*\\)/\"bytes\": \"\\1\"/", "not of type 'integer'"},
    };
    const char *validate = validator();
    for (size_t i = 0; i < COUNT_OF(EDITS); i++)
        run_expecting(0, "sed '%s' " SAMPLES "/bench.json >edited-%zu.json", EDITS[i][0], i);
    const char *flaws = run_expecting(1, "%s edited-*.json", validate).out;
    for (size_t i = 0; i < COUNT_OF(EDITS); i++)
        assert_contains(flaws, EDITS[i][1]);

    /* No object is left open, or a new field in it would pass unnoticed. */
    const char *name;
    json_t *definition;
    json_t *definitions = json_object_get(parse_json(read_text(SCHEMA)), "$defs");
    json_object_foreach (definitions, name, definition)
        if (json_object_get(definition, "properties") && strcmp(name, "measured") != 0)
            assert_true(json_is_false(json_object_get(definition, "additionalProperties")));
}

static void saved_samples_still_fit_the_schema(void **state)
{
    (void)state;
    run_expecting(0, "%s " SAMPLES "/*.json " OTHER_SAMPLES, validator());
}

static void every_saved_field_is_read_and_written_back(void **state)
{
    (void)state;
    size_t row_count = 0;
    for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
        if (!(COMMANDS[id]->formats >> FORMAT_JSON & 1))
            continue;
        json_t *sample = parse_json(read_text(format_text(SAMPLES "/%s.json", COMMANDS[id]->name)));
        json_t *objects = json_array();
        json_array_extend(objects, json_object_get(sample, "results"));
        json_array_extend(objects, json_object_get(sample, "totals"));
        const json_t *object;
        FOR_EACH_IN (object, objects) {
            struct result row;
            assert_true(result_from_json(object, &row, &(struct error){0}));
            json_t *again = result_to_json(&row);
            char *texts[] = {json_dumps(object, JSON_SORT_KEYS | JSON_REAL_PRECISION(6)),
                             json_dumps(again, JSON_SORT_KEYS | JSON_REAL_PRECISION(6))};
            assert_string_equal(texts[0], texts[1]);
            free(texts[0]);
            free(texts[1]);
            json_decref(again);
            row_count++;
        }
        json_decref(objects);
    }
    assert_true(row_count >= 10);
}

static void saved_samples_still_open(void **state)
{
    (void)state;
    for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
        if (!(COMMANDS[id]->formats >> FORMAT_JSON & 1))
            continue;
        const char *path = format_text(SAMPLES "/%s.json", COMMANDS[id]->name);
        json_t *sample = parse_json(read_text(path));
        assert_string_equal(text_at(sample, "command"), COMMANDS[id]->name);
        json_t *rows = json_object_get(sample, "results");
        const char *page = run_expecting(0, "sdmabench report %s", path).out;
        if (rows || id == COMMAND_TOPO) {
            assert_contains(page, text_at(json_object_get(sample, "system"), "host"));
            assert_contains(page, rows ? text_at(json_array_get(rows, 0), "route") : "gpu1");
        }
        if (rows) {
            json_t *comparison =
                parse_json(run_expecting(json_array_size(json_object_get(sample, "faults")) > 0,
                                         "sdmabench compare %s %s --format json", path, path)
                               .out);
            assert_true(integer_at(comparison, "matched") > 0);
            assert_int_equal(json_array_size(array_at(comparison, "unmatched")), 0);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_each_command_writes_fits_the_schema),
        cmocka_unit_test(what_needs_kernels_fits_the_schema),
        cmocka_unit_test(what_net_writes_fits_the_schema),
        cmocka_unit_test(the_schema_has_every_field_and_value_of_a_row),
        cmocka_unit_test(the_schema_refuses_what_it_does_not_know),
        cmocka_unit_test(saved_samples_still_fit_the_schema),
        cmocka_unit_test(every_saved_field_is_read_and_written_back),
        cmocka_unit_test(saved_samples_still_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
