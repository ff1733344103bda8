/* Damaged captures and visibility values must give a sound machine or a refusal, never a crash. */
#include "topology/tree.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "commands/doctor/findings.h"
#include "commands/topo/report.h"
#include "fuzz/mutate.h"
#include "topology/machine.h"

static const char *no_variable(const char *name)
{
    (void)name;
    return NULL;
}

static void check_model(const struct machine *machine, const struct survey *survey)
{
    for (size_t i = 0; i < machine->gpu_count; i++) {
        assert_int_equal(machine->gpus[i]->visible_index, i);
        assert_int_equal(machine->gpus[i]->hidden_by, HIDDEN_BY_NOTHING);
    }
    for (size_t i = 0; i < machine->node_count; i++) {
        const struct node *node = &machine->nodes[i];
        assert_printable(node->hidden_reason);
        assert_int_equal(node->hidden_reason[0] != '\0',
                         node->kind != NODE_CPU && node->visible_index < 0);
    }
    assert_int_equal(survey->count, machine->gpu_count * (machine->gpu_count + 2));
    for (size_t i = 0; i < survey->count; i++) {
        const struct surveyed_route *entry = &survey->routes[i];
        assert_true(!entry->choice.has_engine ||
                    entry->choice.engine < node_engine_count(entry->route.executor));
    }
}

static void write_everything(const struct machine *machine, const struct survey *survey)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    json_t *document = json_object();
    topo_write_heading(out, machine);
    topo_write_gpus(out, machine);
    for (size_t i = 0; i < survey->count; i += 5)
        topo_write_explanation(out, machine, &survey->routes[i]);
    topo_write_matrix(out, machine, survey);
    topo_write_dot(out, machine, survey);
    topo_add_json(document, machine, survey);
    json_decref(document);
    fclose(out);
    assert_null(strchr(text, '\033'));
    free(text);
}

static void exercise(const struct machine *machine)
{
    static struct findings findings;
    struct survey survey;
    struct host_state host;
    struct error error;
    assert_true(survey_machine(machine, false, &survey, &error));
    check_model(machine, &survey);
    write_everything(machine, &survey);
    survey_free(&survey);

    assert_true(host_state_read(machine, &host, &error));
    findings_collect(&(struct evidence){.machine = machine, .host = &host, .variable = no_variable},
                     &findings);
    host_state_free(&host);
    assert_true(machine->gpu_count > 0 || findings_count(&findings, SEVERITY_ERROR) > 0);
}

static json_t *files_of(const char *folder)
{
    const char *list = run("find %s -type f | sort | sed 's/.*/\"&\"/' | paste -sd,", folder).out;
    return parse_json(format_text("[%s]", list));
}

static void damaged_captures(void **state)
{
    (void)state;
    enum {
        FILES_DAMAGED = 6
    };
    tree_write("m",
               (struct tree){.packages = 2, .partitions = 2, .xgmi_engines = 2, .peer_mask = 0xc});
    tree_deny("m", 0x8);
    tree_put("m/root/sys/devices/system/node/has_cpu", "0-1\n");
    tree_put("m/root/proc/self/status", "Mems_allowed_list:\t0-1\n");
    tree_put("m/root/sys/bus/pci/devices/0000:05:00.0/current_link_speed", "32.0 GT/s PCIe\n");
    json_t *files = files_of("m");
    unsigned loaded_count = 0;
    for (uint64_t seed = 0; seed < seed_count(400); seed++) {
        uint64_t random = seed;
        const char *paths[FILES_DAMAGED];
        const char *originals[FILES_DAMAGED];
        for (size_t i = 0; i < FILES_DAMAGED; i++) {
            paths[i] = json_string_value(
                json_array_get(files, random_below(&random, json_array_size(files))));
            originals[i] = read_text(paths[i]);
            write_text(paths[i], mutate(&random, originals[i]));
        }
        struct machine machine;
        struct error error;
        if (machine_load(format_text("%s/m", scratch_dir()), &machine, &error)) {
            exercise(&machine);
            machine_free(&machine);
            loaded_count++;
        } else {
            assert_int_equal(error.kind, ERROR_INPUT);
            assert_printable(error.message);
        }
        for (size_t i = FILES_DAMAGED; i-- > 0;)
            write_text(paths[i], originals[i]);
    }
    assert_true(loaded_count > seed_count(400) / 2);
}

static void damaged_visibility_values(void **state)
{
    (void)state;
    static const char *const VALUES[] = {"0,1,2,3", "3,GPU-ab01cdef01234567", "\"1,0\"", ""};
    tree_write("m", (struct tree){.packages = 4, .xgmi_engines = 14});
    struct machine *machine = tree_load("m");
    for (uint64_t seed = 0; seed < seed_count(600); seed++) {
        uint64_t random = seed;
        const char *values[3] = {NULL};
        for (size_t i = 0; i < COUNT_OF(values); i++)
            if (random_below(&random, 2))
                values[i] = mutate(&random, VALUES[random_below(&random, COUNT_OF(VALUES))]);
        struct error error;
        assert_true(visibility_apply(machine, (struct visibility){values[0], values[1], values[2]},
                                     &error));
        assert_int_equal(machine->gpu_count + machine_hidden_count(machine), 4);
        exercise(machine);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damaged_captures),
        cmocka_unit_test(damaged_visibility_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
