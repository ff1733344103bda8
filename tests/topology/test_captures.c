/* Saving a machine, and replaying it after whatever happened to it on the way. */
#include "topology/tree.h"

#include "base/numbers.h"

#define CONTAINER \
    "kfdsim --gpus 4 --fault hide:gpu=1 --fault tenant:gpu=2 --fault kfd:version=1.18 --"

/* All that topo says of a machine, but for the numbers that a capture replaces. */
static json_t *described(const char *command)
{
    json_t *document = parse_json(run_expecting(0, "%s --format json", command).out);
    json_object_del(document, "system");
    json_t *gpus = array_at(document, "gpus");
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        json_object_del(json_array_get(gpus, i), "uuid");
        json_object_del(json_array_get(gpus, i), "hive");
    }
    return document;
}

static void a_capture_replays_the_machine_under_any_visibility(void **state)
{
    (void)state;
    run_expecting(0, "HIP_VISIBLE_DEVICES=0 " CONTAINER " sdmabench topo --save saved/");
    run_expecting(0, "find saved -type d -empty -delete"); /* as mail and git do */
    json_t *record = parse_json(read_text("saved/capture.json"));
    assert_int_equal(integer_at(record, "schema"), 1);
    assert_string_equal(text_at(record, "kfd_version"), "1.18");
    select_one(array_at(record, "unreadable"), "{'path': 'nodes/3/properties', 'error': 'EPERM'}");

    static const char *const SETTINGS[] = {"", "HIP_VISIBLE_DEVICES=2,0", "ROCR_VISIBLE_DEVICES=1"};
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) {
        json_t *live = described(format_text("%s " CONTAINER " sdmabench topo", SETTINGS[i]));
        assert_true(json_is_true(json_object_get(live, "simulated")));
        assert_true(json_equal(
            live, described(format_text("%s sdmabench topo --topology saved", SETTINGS[i]))));
        assert_true(json_equal(
            live,
            described(format_text("%s kfdsim --machine saved -- sdmabench topo", SETTINGS[i]))));
    }
    const char *findings = run_expecting(0, "sdmabench doctor --topology saved --format json").out;
    assert_contains(findings, "gpu-in-use");
    assert_contains(findings, "HIP_VISIBLE_DEVICES=0");
}

static void serial_numbers_are_replaced_consistently(void **state)
{
    (void)state;
    tree_write("m", (struct tree){.packages = 2, .partitions = 2, .peer_mask = 3});
    tree_set(tree_node("m", 3), "unique_id", "0");
    uint64_t serial = tree_load("m")->gpus[0]->unique_id;
    run_expecting(0, "ROCR_VISIBLE_DEVICES=GPU-ab01cdef01234567 kfdsim --machine m -- "
                     "sdmabench topo --save anonymous");
    run_expecting(1, "grep -rqiE '%llu|17000000000000000001|cdef01234567' anonymous",
                  (unsigned long long)serial);
    struct node **gpus = tree_load("anonymous")->gpus;
    assert_true(gpus[0]->unique_id != 0 && gpus[0]->unique_id == gpus[1]->unique_id);
    assert_true(gpus[2]->unique_id != 0 && gpus[2]->unique_id != gpus[0]->unique_id);
    assert_true(gpus[3]->unique_id == 0);
    assert_true(gpus[0]->hive_id != 0 && gpus[0]->hive_id == gpus[3]->hive_id);

    json_t *environment =
        json_object_get(parse_json(read_text("anonymous/capture.json")), "environment");
    const char *uuid = text_at(environment, "ROCR_VISIBLE_DEVICES");
    assert_int_equal(tree_load_with("anonymous", uuid, NULL, NULL)->gpus[0]->id, 4);
}

static void saving_never_overwrites_or_leaves_a_part(void **state)
{
    (void)state;
    const char *save = "sdmabench topo --topology m --save";
    tree_write("m", (struct tree){.packages = 2, .xgmi_engines = 14});
    run_expecting(0, "mkdir -p out/empty out/full; echo mine >out/full/notes; echo mine >out/file");
    assert_contains(run_expecting(2, "%s out/full", save).err, "already exists");
    assert_contains(run_expecting(2, "%s out/file", save).err, "already exists");
    assert_contains(run_expecting(2, "%s out/absent/deeper", save).err, "No such file");
    assert_contains(
        run_expecting(2, "set -o pipefail; (ulimit -f 0; trap '' XFSZ; %s out/cut) 2>&1 | cat",
                      save)
            .out,
        "File too large");
    assert_string_equal(run("cd out; find . | sort | xargs; cat file full/notes").out,
                        ". ./empty ./file ./full ./full/notes\nmine\nmine\n");
    run_expecting(0,
                  "%s out/empty && sdmabench topo --topology out/empty --save out/again && "
                  "diff -r out/empty out/again",
                  save);
}

static void mail_and_paste_change_nothing(void **state)
{
    (void)state;
    static const char *const CHANGES[] = {
        "each sed -i 's/$/\\r/'",
        "each sed -i 's/$/ \\t/; s/^/  /'",
        "each sed -i '1s/^/\\xef\\xbb\\xbf/'",
        "each truncate -s -1",
        "each sed -i -z 's/\\n/\\r/g'",
        "each sed -i -z 's/./&\\x00/g; s/^/\\xff\\xfe/'",
        "sed -i 's/ /\\xc2\\xa0/; G' $(find v -name properties)",
        "sed -i '1i simd_count_next 7\\ntype_of_fabric ualink' $(find v -name properties)",
        "mv v node7; mkdir -p v/mail v/__MACOSX/node7/nodes; mv node7 v/mail; touch v/README",
        "touch v/nodes/.DS_Store v/nodes/2/io_links/Thumbs.db v/nodes/._2",
    };
    tree_write("m", (struct tree){.packages = 3, .xgmi_engines = 14});
    tree_deny("m", 0x2);
    tree_put("m/capture.json", format_text("%s\n", read_text("m/capture.json")));
    json_t *expected = described("sdmabench topo --topology m");
    for (size_t i = 0; i < COUNT_OF(CHANGES); i++) {
        run_expecting(0,
                      "export LC_ALL=C; each() { find v -type f -exec \"$@\" {} +; }\n"
                      "rm -rf v; cp -r m v; %s; ! diff -r m v",
                      CHANGES[i]);
        if (!json_equal(expected, described("sdmabench topo --topology v")))
            fail_msg("the result changed after: %s", CHANGES[i]);
    }
    assert_true(json_equal(expected, described("sdmabench topo --topology m/nodes/")));
}

/* The sample was saved from the simulator. Its format must load for good. */
static void the_first_format_still_loads(void **state)
{
    (void)state;
    const struct machine *machine = tree_load(TESTS_DIR "/topology/capture-schema-1");
    assert_string_equal(all_warnings(machine), "");
    assert_true(machine->simulated);
    assert_int_equal(machine->kfd_minor, 17);
    assert_int_equal(machine->gpu_count, 1);
    assert_int_equal(machine_hidden_count(machine), 1);
    assert_int_equal(choose(machine, "host:gpu0").rule, RULE_POOL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_capture_replays_the_machine_under_any_visibility),
        cmocka_unit_test(serial_numbers_are_replaced_consistently),
        cmocka_unit_test(saving_never_overwrites_or_leaves_a_part),
        cmocka_unit_test(mail_and_paste_change_nothing),
        cmocka_unit_test(the_first_format_still_loads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
