/* The simulator draws each engine's rate on each route from a seed; these must be found again. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "support/bench.h"

#define TOLERANCE 0.02
#define BATCH_TOLERANCE 0.03
/* The budget is by the host's clock, and a busy host must not cut a search short. */
#define TUNE "tune --method sdma --budget 8h"

enum {
    COPY_BYTES = 256 * 1024,
    ENGINE_COUNT = 16,
    FIRST_XGMI_ENGINE = 2,
    MOST_GPUS = 8,
    HOST = MOST_GPUS,
};

/* What one copy takes alone, by source, destination and engine. */
static double planted_ns[HOST + 1][HOST + 1][ENGINE_COUNT];
static json_t *model;

static void read_model(void)
{
    size_t index;
    json_t *rate;
    model = parse_json(read_text("model.json"));
    json_array_foreach (array_at(model, "rates"), index, rate) {
        long long gpu = integer_at(rate, "gpu");
        const json_t *peer = json_object_get(rate, "peer");
        const char *name = json_string_value(peer);
        long long other = !name ? json_integer_value(peer) : strcmp(name, "host") == 0 ? HOST : gpu;
        bool reads = strcmp(text_at(rate, "direction"), "read") == 0;
        if (!reads || other == HOST)
            planted_ns[reads ? other : gpu][reads ? gpu : other][integer_at(rate, "engine")] =
                number_at(model, "packet_ns") + COPY_BYTES / number_at(rate, "gbps");
    }
}

/* Of a row's or an entry's end, which is a PCI address or else the host. */
static int place_of(const json_t *object, const char *key)
{
    const char *pci = json_string_value(json_object_get(object, key));
    if (!pci || strcmp(pci, "host") == 0)
        return HOST;
    return (int)integer_at(select_one(array_at(model, "gpus"), "{'pci': '%s'}", pci), "gpu");
}

/* A whole machine takes six times as long. */
static int gpu_count_for(unsigned seed)
{
    return seed % 10 == 0 ? MOST_GPUS : 3;
}

static struct simulated_run run_planted(unsigned seed, const char *rates, const char *command)
{
    struct simulated_run run =
        run_simulated(0,
                      format_text("kfdsim --gpus %d --seed %u %s --model model.json",
                                  gpu_count_for(seed), seed, rates),
                      "%s -b %d -e %d", command, COPY_BYTES, COPY_BYTES);
    read_model();
    assert_all_checked(run.rows);
    return run;
}

static void engines_reports_each_planted_rate(void **state)
{
    (void)state;
    double worst = 0;
    size_t count = 0;
    for (unsigned seed = 1; seed <= seed_count(2); seed++) {
        struct simulated_run run = run_planted(seed, "--vary-rates", "engines");
        int gpus = gpu_count_for(seed);
        assert_int_equal(json_array_size(run.rows), gpus * (3 * 16 + (gpus - 1) * 14));
        size_t index;
        json_t *row;
        json_array_foreach (run.rows, index, row) {
            double gbps = COPY_BYTES / planted_ns[place_of(row, "source_pci")]
                                                 [place_of(row, "destination_pci")][engine_of(row)];
            assert_near(number_at(row, "device_gbps"), gbps, TOLERANCE);
            worst = fmax(worst, fabs(number_at(row, "device_gbps") / gbps - 1));
            count++;
        }
    }
    print_message("%zu rates; the furthest is %.2f%% from its model\n", count, 100 * worst);
}

/* Tries every assignment of the peers from `peer` on that could end before `best_ns`. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static double best_span_ns(int gpu, int peer, int gpu_count, double *loads_ns, double span_ns,
                           double best_ns)
{
    peer += peer == gpu;
    if (peer == gpu_count)
        return span_ns;
    for (int engine = FIRST_XGMI_ENGINE; engine < ENGINE_COUNT; engine++) {
        double before_ns = loads_ns[engine];
        loads_ns[engine] += planted_ns[gpu][peer][engine];
        double end_ns = fmax(span_ns, loads_ns[engine]);
        if (end_ns < best_ns)
            best_ns = best_span_ns(gpu, peer + 1, gpu_count, loads_ns, end_ns, best_ns);
        loads_ns[engine] = before_ns;
    }
    return best_ns;
}

static double shortfall_of_single(const json_t *entry)
{
    int from = place_of(entry, "source");
    int to = place_of(entry, "destination");
    bool is_xgmi = from != to && from != HOST && to != HOST;
    double best_ns = INFINITY;
    for (int engine = is_xgmi ? FIRST_XGMI_ENGINE : 0; engine < ENGINE_COUNT; engine++)
        best_ns = fmin(best_ns, planted_ns[from][to][engine]);
    return 1 - best_ns / planted_ns[from][to][engine_of(entry)];
}

static double shortfall_of_all_to_all(const json_t *entries, int gpu, int gpu_count)
{
    double loads_ns[ENGINE_COUNT] = {0};
    double best_ns = best_span_ns(gpu, 0, gpu_count, loads_ns, 0, INFINITY);
    double span_ns = 0;
    int count = 0;
    size_t index;
    json_t *entry;
    json_array_foreach (entries, index, entry) {
        if (place_of(entry, "source") != gpu)
            continue;
        long long engine = engine_of(entry);
        loads_ns[engine] += planted_ns[gpu][place_of(entry, "destination")][engine];
        span_ns = fmax(span_ns, loads_ns[engine]);
        count++;
    }
    assert_int_equal(count, gpu_count - 1);
    return 1 - best_ns / span_ns;
}

static void tune_finds_the_planted_best(void **state)
{
    (void)state;
    double worst = 0;
    size_t count = 0;
    for (unsigned seed = 1; seed <= seed_count(2); seed++) {
        int gpus = gpu_count_for(seed);
        run_planted(seed, "--vary-rates", TUNE " --save tuning.json");
        json_t *entries = array_at(parse_json(read_text("tuning.json")), "entries");
        json_t *singles = select_all(entries, "{'pattern': 'single'}");
        json_t *concurrent = select_all(entries, "{'pattern': 'all-to-all'}");
        assert_int_equal(json_array_size(singles), gpus * (gpus + 2));
        for (int i = 0; i < gpus * (gpus + 3); i++, count++) {
            double shortfall =
                i < gpus ? shortfall_of_all_to_all(concurrent, i, gpus)
                         : shortfall_of_single(json_array_get(singles, (size_t)(i - gpus)));
            if (shortfall > TOLERANCE)
                print_error("seed %u, case %d: %.2f%% short\n", seed, i, 100 * shortfall);
            worst = fmax(worst, shortfall);
        }
    }
    print_message("%zu choices; the worst is %.2f%% short of the best\n", count, 100 * worst);
    assert_true(worst <= TOLERANCE);
}

struct batch_route {
    const char *name;
    int from;
    int to;
    unsigned all_engines; /* a bit for each */
    unsigned few_engines; /* the rule's choice among them */
};

/* Those that have a bit, as --engine takes them, with the fastest first. */
static const char *list_engines(const struct batch_route *route, unsigned engines, int most_count)
{
    const double *times_ns = planted_ns[route->from][route->to];
    const char *list = "";
    for (int count = 0; engines && count < most_count; count++) {
        int best = __builtin_ctz(engines);
        for (int engine = best; engine < ENGINE_COUNT; engine++)
            best = engines >> engine & 1 && times_ns[engine] < times_ns[best] ? engine : best;
        engines &= ~(1U << best);
        list = format_text("%s%s%d", list, count ? "," : "", best);
    }
    return list;
}

static double batch_gbps(const char *machine, const char *copy, const char *settings)
{
    struct simulated_run run =
        run_simulated(0, machine, "--method sdma -n 5 %s %s", copy, settings);
    assert_all_checked(run.rows);
    return number_at(json_array_get(run.rows, 0), "device_gbps");
}

/*
 * Of a few engines, every subset is run. Of all, the fastest one, two, three and so on are, since
 * the others can do no better.
 */
static double shortfall_of_batch(unsigned seed, bool uses_all_engines, bool is_campaign)
{
    static const struct batch_route ROUTES[] = {{"gpu0:host", 0, HOST, 0xffff, 0x0207},
                                                {"gpu0:gpu1", 0, 1, 0xfffc, 0x003c},
                                                {"host:gpu0", HOST, 0, 0xffff, 0x0207},
                                                {"gpu0:gpu0", 0, 0, 0xffff, 0x0207}};
    static const char *const SHAPES[] = {"-b 64K -e 64K --batch 24", "-b 16K -e 16K --batch 256",
                                         "-b 4K -e 4K --batch 100"};
    const struct batch_route *route = &ROUTES[seed % COUNT_OF(ROUTES)];
    const char *machine =
        format_text("kfdsim --gpus 2 --seed %u --vary-rates --model model.json", seed);
    const char *copy = format_text("--route %s %s", route->name, SHAPES[seed % COUNT_OF(SHAPES)]);
    unsigned engines = uses_all_engines ? route->all_engines : route->few_engines;
    int most_queues = is_campaign && !uses_all_engines ? 2 : 1;
    /* Each engine doubles the subsets, so a short run does without the last. */
    if (!is_campaign)
        engines &= ~(1U << (31 - __builtin_clz(engines)));
    run_simulated(0, machine, TUNE " %s -n %d --engine %s --save batch.json", copy,
                  uses_all_engines ? 8 : 4, list_engines(route, engines, ENGINE_COUNT));
    read_model();
    double best_gbps = 0;
    for (unsigned subset = engines, count = 1; subset; count++) {
        for (int queues = 1; queues <= most_queues; queues++)
            best_gbps =
                fmax(best_gbps,
                     batch_gbps(
                         machine, copy,
                         format_text("--queues %d --engine %s", queues,
                                     list_engines(route, subset,
                                                  uses_all_engines ? (int)count : ENGINE_COUNT))));
        if (uses_all_engines && (int)count == __builtin_popcount(engines))
            break;
        subset = uses_all_engines ? engines : (subset - 1) & engines;
    }
    double shortfall = 1 - batch_gbps(machine, copy, "--tuning batch.json") / best_gbps;
    if (shortfall > BATCH_TOLERANCE)
        print_error("seed %u, %s on %d engines: %.2f%% short\n", seed, copy,
                    __builtin_popcount(engines), 100 * shortfall);
    return shortfall;
}

static void a_tuned_batch_is_near_the_exhaustive_best(void **state)
{
    (void)state;
    const unsigned usual_seed_count = 2;
    bool is_campaign = seed_count(usual_seed_count) > usual_seed_count;
    for (int uses_all_engines = 0; uses_all_engines <= is_campaign; uses_all_engines++) {
        double worst = 0;
        for (unsigned seed = 1; seed <= seed_count(usual_seed_count); seed++)
            worst = fmax(worst, shortfall_of_batch(seed, uses_all_engines, is_campaign));
        print_message("on %s engines, the worst batch is %.2f%% short of the best\n",
                      uses_all_engines ? "all" : "a few", 100 * worst);
        assert_true(worst <= BATCH_TOLERANCE);
    }
}

/* Unvaried, the rules pick the best engines, and many others are exactly as fast. */
static void jitter_alone_changes_nothing(void **state)
{
    (void)state;
    size_t candidate_count = 0;
    for (unsigned seed = 1; seed <= seed_count(2); seed++) {
        struct simulated_run run = run_planted(seed, "", TUNE);
        candidate_count += json_array_size(select_all(run.rows, "{'role': 'candidate'}"));
        if (json_array_size(array_at(run.document, "gains")) > 0)
            fail_msg("seed %u: %s", seed,
                     text_at(json_array_get(array_at(run.document, "gains"), 0), "change"));
    }
    print_message("%zu candidates led the search and lost their finals\n", candidate_count);
    assert_true(candidate_count > 0);
}

/* An argument selects tests by name, so that a long campaign can run them side by side. */
int main(int word_count, char **words)
{
    if (word_count > 1)
        cmocka_set_test_filter(words[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(engines_reports_each_planted_rate),
        cmocka_unit_test(tune_finds_the_planted_best),
        cmocka_unit_test(a_tuned_batch_is_near_the_exhaustive_best),
        cmocka_unit_test(jitter_alone_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
