/* What holds for every machine, container and visibility setting. */
#include "topology/tree.h"

#include <inttypes.h>

#include "base/numbers.h"
#include "base/text.h"

enum {
    GPU_COUNT = 8,
    HOST = GPU_COUNT, /* its place in the table of choices */
    SETTINGS_A_MACHINE = 12,
};

static void write_random_machine(uint64_t *random)
{
    static const struct tree SHAPES[] = {
        {8, 1, 14, 0}, {8, 1, 14, 0xfffc}, {8, 1, 6, 0xfc}, {4, 2, 3, 0x1c}, {2, 4, 0, 3}};
    tree_write("m", SHAPES[random_below(random, COUNT_OF(SHAPES))]);
    for (unsigned gpu = 0; gpu < GPU_COUNT; gpu++)
        if (random_below(random, 4) > 0)
            tree_set_socket("m", gpu, format_text("%u", (gpu + 3) % GPU_COUNT));
    for (uint64_t edits = random_below(random, 30); edits > 0; edits--) {
        unsigned from = (unsigned)random_below(random, GPU_COUNT);
        unsigned to = (from + 1 + (unsigned)random_below(random, GPU_COUNT - 1)) % GPU_COUNT;
        const char *link = tree_link("m", from, to);
        uint64_t mask = random_next(random) >> random_below(random, 64);
        const char *const EDITS[][2] = {
            {"recommended_sdma_engine_id_mask", format_text("%" PRIu64, mask)},
            {"recommended_sdma_engine_id_mask", format_text("%" PRIu64, mask & (0 - mask))},
            {"recommended_sdma_engine_id_mask", NULL},
            {"node_to", NULL},
            {"flags", "17"},
            {"type", "2"},
        };
        uint64_t edit = random_below(random, COUNT_OF(EDITS));
        tree_set(link, EDITS[edit][0], EDITS[edit][1]);
    }
}

static const char *random_list(uint64_t *random, size_t limit)
{
    char list[64] = "";
    uint64_t first = random_next(random) % GPU_COUNT;
    uint64_t step = 1 + 2 * random_below(random, GPU_COUNT / 2);
    for (uint64_t i = 0, count = 2 + random_below(random, GPU_COUNT - 1); i < count; i++)
        if ((first + i * step) % GPU_COUNT < limit)
            TEXT_APPEND(list, "%" PRIu64 ",", (first + i * step) % GPU_COUNT);
    return random_below(random, 2) ? format_text("%s", list) : NULL;
}

static const char *place_name(const struct machine *machine, size_t index)
{
    return index < machine->gpu_count ? format_text("gpu%zu", index) : "host";
}

static size_t physical(const struct machine *machine, size_t index)
{
    return index < machine->gpu_count ? machine->gpus[index]->id - TREE_FIRST_GPU_NODE : HOST;
}

/* Fills the table from a machine with every GPU visible, and compares any other with it. */
static size_t compare_routes(const struct machine *machine, bool fills,
                             struct engine_choice table[HOST + 1][HOST + 1])
{
    size_t count = 0;
    for (size_t from = 0; from <= machine->gpu_count; from++) {
        for (size_t to = 0; to < machine->gpu_count + (from < machine->gpu_count); to++) {
            const char *route =
                format_text("%s:%s", place_name(machine, from), place_name(machine, to));
            struct engine_choice choice = choose(machine, route);
            struct engine_choice *expected = &table[physical(machine, from)][physical(machine, to)];
            if (fills)
                *expected = choice;
            assert_int_equal(choice.rule, expected->rule);
            assert_int_equal(choice.engine, expected->engine);
            assert_int_equal(choice.has_engine, choice.rule != RULE_NONE);

            struct resolved_route resolved = resolve(machine, route);
            assert_true(choice.engine < node_engine_count(resolved.executor));
            if (choice.rule == RULE_RECOMMENDED || choice.rule == RULE_POOL)
                assert_true(resolved.link && (resolved.link->engine_mask >> choice.engine & 1));
            count++;
        }
    }
    return count;
}

static void a_physical_pair_keeps_its_engine_whatever_is_hidden(void **state)
{
    (void)state;
    size_t compared_count = 0;
    for (uint64_t seed = 0; seed < seed_count(12); seed++) {
        uint64_t random = seed;
        struct engine_choice table[HOST + 1][HOST + 1];
        write_random_machine(&random);
        compare_routes(tree_load("m"), true, table);
        for (int i = 0; i < SETTINGS_A_MACHINE; i++) {
            uint64_t denied = random_next(&random) & 0xff;
            denied &= random_next(&random);
            tree_deny("m", denied);
            const char *rocr =
                random_list(&random, GPU_COUNT - (size_t)__builtin_popcountll(denied));
            const char *hip =
                random_list(&random, tree_load_with("m", rocr, NULL, NULL)->gpu_count);
            compared_count += compare_routes(
                tree_load_with("m", rocr, i % 2 ? hip : NULL, i % 2 ? NULL : hip), false, table);
        }
    }
    assert_true(compared_count > (size_t)100 * seed_count(12));
}

static void a_pool_is_shared_evenly(void **state)
{
    (void)state;
    static const struct tree SHAPES[] = {
        {8, 1, 14, 0xfffc}, {8, 2, 6, 0xfc}, {4, 4, 2, 0xc}, {3, 8, 0, 3}, {4, 1, 3, 0x1c}};
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++) {
        tree_write("m", SHAPES[i]);
        const struct machine *machine = tree_load("m");
        for (size_t from = 0; from < machine->gpu_count; from++) {
            uint64_t use_counts[16] = {0};
            for (size_t to = 0; to < machine->gpu_count; to++)
                if (to != from)
                    use_counts[choose(machine, format_text("gpu%zu:gpu%zu", from, to)).engine]++;
            uint64_t pool_size = (uint64_t)__builtin_popcountll(SHAPES[i].peer_mask);
            for (size_t engine = 0; engine < COUNT_OF(use_counts); engine++)
                assert_true(use_counts[engine] <= divide_up(machine->gpu_count - 1, pool_size));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_physical_pair_keeps_its_engine_whatever_is_hidden),
        cmocka_unit_test(a_pool_is_shared_evenly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
