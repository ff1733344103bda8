/* Our list of GPUs against the real HIP's, on the simulator, for generated values. */
#include "support/support.h"

#include <ctype.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"

enum {
    GPU_COUNT = 4
};

static const char *const MACHINES[] = {
    "--machine mi300x --gpus 4",
    "--machine mi300x --gpus 5 --fault hide:gpu=1",
    "--machine mi300x-cpx --gpus 4",
};

static const char *random_uuid(uint64_t *random, const json_t *gpus)
{
    char uuid[32];
    TEXT_FORMAT(uuid, "%s", text_at(json_array_get(gpus, random_below(random, GPU_COUNT)), "uuid"));
    uint64_t change = random_below(random, 8);
    if (change < 2)
        uuid[3 + random_below(random, 16)] = '\0';
    for (char *letter = uuid; *letter && (change == 2 || change == 3); letter++)
        *letter = (char)(change == 2 ? toupper(*letter) : tolower(*letter));
    return format_text("%s%s", uuid, change == 4 ? "0" : "");
}

static const char *random_entry(uint64_t *random, const json_t *gpus, unsigned number)
{
    static const char *const JUNK[] = {"",           " ",   "-1", "-0", "all",    "1a",
                                       "1.5",        "1 2", "08", "0x", "GPU-XX", "G",
                                       "4294967296", "9",   "\"", "1;2"};
    static const char *const AROUND[][2] = {{" ", ""}, {"", " "}, {"\t", ""},
                                            {"0", ""}, {"+", ""}, {"0x", ""}};
    uint64_t kind = random_below(random, 20);
    const char *const *around = AROUND[random_below(random, COUNT_OF(AROUND))];
    if (kind == 0)
        return JUNK[random_below(random, COUNT_OF(JUNK))];
    if (kind <= 2)
        return format_text("%s%u%s", around[0], number, around[1]);
    return kind <= 6 ? random_uuid(random, gpus) : format_text("%u", number);
}

static const char *random_value(uint64_t *random, const json_t *gpus)
{
    char value[256] = "";
    uint64_t number = random_next(random) % GPU_COUNT;
    for (uint64_t i = 0, count = 1 + random_below(random, GPU_COUNT + 1); i < count; i++) {
        number += random_below(random, 6) == 0 ? random_below(random, GPU_COUNT) : 3;
        TEXT_APPEND(value, "%s%s", i > 0 ? "," : "",
                    random_entry(random, gpus, (unsigned)(number % GPU_COUNT)));
    }
    uint64_t form = random_below(random, 24);
    return form == 0   ? ""
           : form == 1 ? "\"\""
           : form == 2 ? format_text("\"%s\"", value)
           : form == 3 ? format_text("%s,", value)
                       : format_text("%s", value);
}

static const char *random_environment(uint64_t *random, const json_t *gpus)
{
    static const char *const NAMES[] = {"ROCR", "HIP", "CUDA"};
    const char *environment = "";
    uint64_t set = 1 + random_below(random, 7);
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (set >> i & 1)
            environment = format_text("%s %s_VISIBLE_DEVICES='%s'", environment, NAMES[i],
                                      random_value(random, gpus));
    return environment;
}

static json_t *our_gpus(const char *machine, const char *environment)
{
    struct outcome outcome =
        run("%s kfdsim %s -- sdmabench topo --format json", environment, machine);
    return array_at(parse_json(outcome.out), "gpus");
}

/* Returns how many GPUs are visible. */
static size_t assert_same_list(const char *machine, const char *environment)
{
    const json_t *gpus = our_gpus(machine, environment);
    char ours[128] = "";
    for (size_t i = 0; i < json_array_size(gpus); i++)
        TEXT_APPEND(ours, "%s ", text_at(json_array_get(gpus, i), "pci"));
    struct outcome hip = run_expecting(
        0, "%s kfdsim %s -- " BUILD_DIR "/tests/topology/list_hip_gpus", environment, machine);
    if (strcmp(ours, hip.out) != 0)
        fail_msg("%s:\nHIP has [%s], and we have [%s]", hip.command, hip.out, ours);
    return json_array_size(gpus);
}

/* A short seeded run may miss these. */
static void where_the_two_parsers_differ(void **state)
{
    (void)state;
    static const char *const VALUES[] = {"1,1,0", "2, 1", "3,,1", "0x1,+2"};
    for (size_t i = 0; i < COUNT_OF(VALUES); i++)
        assert_true(
            assert_same_list(MACHINES[0], format_text("ROCR_VISIBLE_DEVICES='%s'", VALUES[i])) !=
            assert_same_list(MACHINES[0], format_text("HIP_VISIBLE_DEVICES='%s'", VALUES[i])));
}

static void our_list_is_hips(void **state)
{
    (void)state;
    const json_t *all_gpus[COUNT_OF(MACHINES)];
    for (size_t i = 0; i < COUNT_OF(MACHINES); i++)
        all_gpus[i] = our_gpus(MACHINES[i], "");
    unsigned several_count = 0;
    for (uint64_t seed = 0; seed < seed_count(24); seed++) {
        uint64_t random = seed;
        size_t machine = seed % COUNT_OF(MACHINES);
        several_count +=
            assert_same_list(MACHINES[machine], random_environment(&random, all_gpus[machine])) > 1;
    }
    assert_true(several_count >= seed_count(24) / 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(where_the_two_parsers_differ),
        cmocka_unit_test(our_list_is_hips),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
