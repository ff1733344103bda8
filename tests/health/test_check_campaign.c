/*
 * `check --all-engines` must name each of up to two planted faults in every output, and name
 * nothing else. SDMABENCH_TEST_SEEDS=300 makes it a campaign.
 */
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "health/faults.h"

enum {
    HOST = -1,
    MOST_FAULTS = 2
};

static const struct {
    const char *name;
    unsigned gpu_count;         /* the fewest that leave each route a healthy sibling */
    bool needs_baseline;        /* it has too few even so */
    bool has_only_even_engines; /* that are safe to try */
} MACHINES[] = {{"mi300x", 4, false, false},    {"mi355x", 4, false, false},
                {"mi300x-vf", 4, false, false}, {"mi308x", 4, false, true},
                {"mi300a", 4, false, false},    {"mi210", 6, false, false},
                {"radeon", 2, true, false},     {"mi300x-cpx", 16, true, false}};

enum scope {
    ENGINE,
    LINK,
    GPU
};

static const struct kind {
    const char *fault;
    enum scope scope;
    const char *problem;
} KINDS[] = {
    {"slow", ENGINE, "slow"},       {"slow", LINK, "slow"},       {"slow", GPU, "slow"},
    {"corrupt", ENGINE, "corrupt"}, {"corrupt", LINK, "corrupt"}, {"corrupt", GPU, "corrupt"},
    {"drop", ENGINE, "corrupt"},    {"drop", LINK, "corrupt"},    {"hang", ENGINE, "hung"},
    {"hang", LINK, "hung"},         {"slots", ENGINE, "busy"},    {"tenant", GPU, "busy"},
    {"hide", GPU, "missing"},       {"ras", GPU, "failed"},
};

struct planted {
    const struct kind *kind;
    const char *pci;
    const char *peer_pci; /* of a link; empty for the host's */
    long long engine;
    long long engine_count;
    const char *option;
};

struct trial {
    const char *simulator;
    json_t *gpus;
    json_t *stages;
    struct planted planted[MOST_FAULTS];
    size_t count;
};

static bool is_kind(const struct planted *planted, const char *fault)
{
    return strcmp(planted->kind->fault, fault) == 0;
}

static const char *text_or_empty(const json_t *object, const char *key)
{
    return json_object_get(object, key) ? text_at(object, key) : "";
}

/* A link must be one that the check copies over, which among partitions is not every pair. */
static void draw_route(const struct trial *trial, uint64_t *random, int *gpu, int *peer)
{
    do {
        json_t *routes = array_at(
            json_array_get(trial->stages, random_below(random, json_array_size(trial->stages))),
            "routes");
        const char *route = json_string_value(
            json_array_get(routes, random_below(random, json_array_size(routes))));
        char *after;
        *gpu = (int)strtol(strstr(route, "gpu") + 3, &after, 10);
        *peer = strstr(after, "gpu") ? (int)strtol(strstr(after, "gpu") + 3, NULL, 10) : HOST;
    } while (*peer == *gpu);
}

static struct planted draw(const struct trial *trial, bool has_only_even_engines, uint64_t *random)
{
    static const char *const VARIANTS[] = {"", "", ",min_bytes=8k", ",rate=0.6"};
    int gpu;
    int peer;
    draw_route(trial, random, &gpu, &peer);
    const json_t *record = json_array_get(trial->gpus, (size_t)gpu);
    struct planted planted = {
        &KINDS[random_below(random, COUNT_OF(KINDS))], text_at(record, "pci"),
        peer == HOST ? "" : text_at(json_array_get(trial->gpus, (size_t)peer), "pci"),
        .engine_count = integer_at(record, "host_engines") + integer_at(record, "xgmi_engines")};
    /* Half are the first few, which also fill and read back memory, or carry the host routes. */
    planted.engine = (long long)random_below(
        random, random_below(random, 2) ? 2 : (uint64_t)planted.engine_count);
    planted.engine -= has_only_even_engines ? planted.engine % 2 : 0;
    const char *place = planted.kind->scope == ENGINE ? format_text(",engine=%lld", planted.engine)
                        : planted.kind->scope == GPU  ? ""
                        : peer == HOST                ? ",peer=host"
                                                      : format_text(",peer=%d", peer);
    const char *more = "";
    if (is_kind(&planted, "slow"))
        more = format_text(",factor=%g", random_below(random, 2)
                                             ? 0.8
                                             : 0.2 + 0.01 * (double)random_below(random, 60));
    else if (is_kind(&planted, "corrupt") || is_kind(&planted, "drop") || is_kind(&planted, "hang"))
        more = VARIANTS[random_below(random, COUNT_OF(VARIANTS))];
    planted.option = format_text(" --fault %s:gpu=%d%s%s", planted.kind->fault, gpu, place, more);
    return planted;
}

static bool is_own_path(const struct planted *planted, const json_t *fault)
{
    const char *name = text_at(fault, "name");
    return strcmp(text_or_empty(fault, "peer_pci"), planted->peer_pci) == 0 &&
           (planted->peer_pci[0] || strstr(name, "host"));
}

/* Whether the part that the fault names is the planted one, lies within it, or holds it alone. */
static bool names(const json_t *fault, const struct planted *planted)
{
    const char *part = text_at(fault, "part");
    bool is_path = strcmp(part, "link") == 0 || strcmp(part, "route") == 0;
    if (strcmp(text_at(fault, "problem"), planted->kind->problem) != 0)
        return false;
    if (is_kind(planted, "hide"))
        return true;
    /* A package's partitions share their error counters. */
    if (strncmp(text_or_empty(fault, "pci"), planted->pci,
                strlen(planted->pci) - is_kind(planted, "ras")) != 0)
        return false;
    if (planted->kind->scope == ENGINE)
        return strcmp(part, "link") != 0 && json_object_get(fault, "engine") &&
               integer_at(fault, "engine") == planted->engine;
    /* Without the host link, nothing on the GPU can be filled or read back. */
    if (planted->kind->scope == LINK && strcmp(part, "gpu") == 0)
        return !planted->peer_pci[0] && strcmp(planted->kind->problem, "corrupt") == 0;
    return planted->kind->scope == GPU || (is_path && is_own_path(planted, fault));
}

/* With both of its two engines bad, it is the GPU that is bad. */
static bool is_gpu_without_engines(const struct trial *trial, const json_t *fault)
{
    const struct planted *both = trial->planted;
    return trial->count == 2 && both[0].engine_count == 2 && both[0].kind->scope == ENGINE &&
           both[1].kind->scope == ENGINE && both[0].engine != both[1].engine &&
           strcmp(both[0].pci, both[1].pci) == 0 &&
           strcmp(text_or_empty(fault, "pci"), both[0].pci) == 0;
}

/* Nothing can be tested after a hang, or behind a part that is itself named as unusable. */
static bool is_hidden_by(const json_t *fault, const struct planted *planted,
                         const struct planted *other)
{
    bool takes_gpu_out = strcmp(text_at(fault, "part"), "gpu") == 0 && !is_kind(other, "ras") &&
                         (!is_kind(other, "slow") || is_kind(planted, "slow"));
    bool touches_gpu = strcmp(planted->pci, other->pci) == 0 ||
                       (planted->kind->scope == LINK &&
                        strcmp(planted->peer_pci, other->pci) == 0 && !is_kind(other, "slow"));
    bool is_same_part =
        strcmp(planted->pci, other->pci) == 0 && planted->kind->scope == other->kind->scope &&
        (planted->kind->scope == ENGINE ? planted->engine == other->engine
                                        : strcmp(planted->peer_pci, other->peer_pci) == 0);
    return names(fault, other) &&
           (is_kind(other, "hang") || is_same_part || (takes_gpu_out && touches_gpu));
}

static const char *find_mistake(const struct trial *trial, const json_t *faults)
{
    bool is_found[MOST_FAULTS] = {0};
    for (size_t i = 0; i < json_array_size(faults); i++) {
        const json_t *fault = json_array_get(faults, i);
        bool is_true = is_gpu_without_engines(trial, fault);
        for (size_t j = 0; j < trial->count; j++) {
            is_found[j] |= names(fault, &trial->planted[j]) ||
                           is_gpu_without_engines(trial, fault) ||
                           (trial->count == 2 &&
                            is_hidden_by(fault, &trial->planted[j], &trial->planted[1 - j]));
            is_true |= names(fault, &trial->planted[j]);
        }
        if (!is_true)
            return format_text("a healthy part is named: %s", text_at(fault, "name"));
    }
    for (size_t j = 0; j < trial->count; j++)
        if (!is_found[j])
            return format_text("missed%s", trial->planted[j].option);
    return NULL;
}

static void assert_in_every_output(const json_t *faults)
{
    const char *compared = run("sdmabench compare out.json out.json --format csv").out;
    const char *page = run_expecting(0, "sdmabench report out.json").out;
    for (size_t i = 0; i < json_array_size(faults); i++) {
        const char *name = text_at(json_array_get(faults, i), "name");
        const char *problem = text_at(json_array_get(faults, i), "problem");
        assert_contains(read_text("out.xml"), format_text("parts\" name=\"%s\">", name));
        assert_contains(read_text("out.prom"),
                        format_text("name=\"%s\",problem=\"%s\"", name, problem));
        assert_contains(compared, format_text(",%s,%s,", name, problem));
        assert_contains(page, format_text("<b>%s, %s</b>", name, problem));
    }
}

static const char *try_seed(unsigned seed)
{
    static const size_t COUNTS[] = {2, 1, 2, 0, 2, 1, 2};
    uint64_t random = seed;
    size_t machine = seed % COUNT_OF(MACHINES);
    struct trial trial = {format_text("kfdsim --machine %s --gpus %u --seed %u",
                                      MACHINES[machine].name, MACHINES[machine].gpu_count, seed),
                          .count = COUNTS[seed % COUNT_OF(COUNTS)]};
    trial.gpus = array_at(
        parse_json(run_expecting(0, "%s -- sdmabench topo --format json", trial.simulator).out),
        "gpus");
    trial.stages = array_at(
        json_object_get(run_simulated(0, trial.simulator, "check --dry-run").document, "plan"),
        "stages");
    const char *check = format_text(QUICK_CHECK " --all-engines -n 3 --timeout 2 --expect-gpus %u",
                                    MACHINES[machine].gpu_count);
    if (MACHINES[machine].needs_baseline) {
        const char *baseline = format_text("%s.json", MACHINES[machine].name);
        run_expecting(0, "test -e %s || %s --seed 0 -- sdmabench %s -o %s", baseline,
                      trial.simulator, check, baseline);
        check = format_text("%s --baseline %s", check, baseline);
    }
    const char *simulator = trial.simulator;
    for (size_t i = 0; i < MOST_FAULTS;
         i++) { /* A full engine shows only with --allow-busy, under which a tenant is no fault. */
        do
            trial.planted[i] = draw(&trial, MACHINES[machine].has_only_even_engines, &random);
        while (i == 1 && strcmp(trial.planted[0].kind->problem, "busy") == 0 &&
               strcmp(trial.planted[1].kind->problem, "busy") == 0);
        if (i >= trial.count)
            continue;
        simulator = format_text("%s%s", simulator, trial.planted[i].option);
        check =
            format_text("%s%s", check, is_kind(&trial.planted[i], "slots") ? " --allow-busy" : "");
    }
    struct outcome outcome = run(
        "%s -- sdmabench %s -o out.json --junit out.xml --prometheus out.prom", simulator, check);
    json_t *faults = array_at(parse_json(read_text("out.json")), "faults");
    const char *mistake = find_mistake(&trial, faults);
    print_message("%zu planted, %zu named: %s\n", trial.count, json_array_size(faults), simulator);
    assert_int_equal(outcome.exit_code == 0, json_array_size(faults) == 0);
    assert_in_every_output(faults);
    return mistake ? format_text("%s\n  %s\n  %s", mistake, outcome.command, outcome.err) : NULL;
}

static void every_planted_fault_is_named_and_nothing_else(void **state)
{
    (void)state;
    const char *first = getenv("SDMABENCH_TEST_FIRST_SEED");
    unsigned start = first ? (unsigned)strtoul(first, NULL, 10) : 0;
    unsigned mistake_count = 0;
    for (unsigned seed = start; seed < start + seed_count(5); seed++) {
        const char *mistake = try_seed(seed);
        if (mistake)
            print_error("WRONG: %s\n", mistake);
        mistake_count += mistake != NULL;
    }
    assert_int_equal(mistake_count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_planted_fault_is_named_and_nothing_else)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
