/* TransferBench's syntax, on an invented machine with eight GPUs and two NUMA nodes. */
#include "topology/tree.h"

#include "commands/transfers/transfer_list.h"

static struct transfer_list list;
static const struct machine *machine;

static int load_hive(void **state)
{
    (void)state;
    tree_write_hive("hive");
    machine = tree_load("hive");
    return 0;
}

static struct error parse(const char *text)
{
    struct error error = {0};
    transfer_list_free(&list);
    return transfer_list_parse(text, strlen(text), machine, &list, &error) ? (struct error){0}
                                                                           : error;
}

/* A word for each entry of the first set: its route, executor, method, width and bytes. */
static const char *summary(const char *text)
{
    assert_string_equal(parse(text).message, "");
    const char *all = "";
    for (size_t i = 0; i < list.sets->count; i++) {
        const struct listed_transfer *item = &list.sets->items[i];
        all = format_text("%s%s%s/%u/%s/%u/%llu", all,
                          i == 0                    ? ""
                          : item->destination_count ? " "
                                                    : "+",
                          route_name(item->placed.route).text, item->placed.executor.index,
                          METHOD_NAMES[item->method],
                          item->group_count + item->thread_count + item->piece_count,
                          (unsigned long long)item->bytes);
    }
    return all;
}

static void both_forms_of_line_and_every_executor(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"1 6 (G2->G2->G3)", "gpu2:gpu3/2/kernel/6/0"},
        {"  1\t6 g2 g5 g3 and a remark", "gpu2:gpu3/5/kernel/6/0"},
        {"1 6 (R0G2:R0G2:R*G3)", "gpu2:gpu3/2/kernel/6/0"},
        {"2 3 (G1->D1->C0) (G1->D1.6->G2)", "gpu1:host0/1/runtime/0/0 gpu1:gpu2/1/rocr/0/0"},
        {"3 3 G1 H1 G2 G1 S1 G2 G1 B1 G2",
         "gpu1:gpu2/1/sdma/0/0 gpu1:gpu2/1/sdma-gpu/0/0 gpu1:gpu2/1/runtime/3/0"},
        {"-3 (C1->C1->C0 5 3k) (N->G4->G4 7 0) (G4->G4->N9 1 2G)",
         "host1:host0/1/cpu/5/3072 none:gpu4/4/kernel/7/0 gpu4:none/4/kernel/1/2147483648"},
        {"1 2 G0 G0 G1C1N", "gpu0:gpu1/0/kernel/2/0+gpu0:host1/0/kernel/2/0"},
        {"1 2 P7 G0 P0", "host1:host0/0/kernel/2/0"},
        {"1 2 G[1,3] G0 G[4..5]", "gpu1:gpu4/0/kernel/2/0 gpu1:gpu5/0/kernel/2/0 "
                                  "gpu3:gpu4/0/kernel/2/0 gpu3:gpu5/0/kernel/2/0"},
        {"1 2 C* C1 N*", "host0:none/1/cpu/2/0 host1:none/1/cpu/2/0"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_string_equal(summary(CASES[i][0]), CASES[i][1]);
        assert_int_equal(list.warning_count, 0);
    }
    assert_string_equal(parse("1 1 G* G* G*").message, "");
    assert_int_equal(list.sets->count, 512);
    assert_int_equal(list.sets->items[511].placed.number, 512);
}

static void each_letter_is_a_kind_of_memory(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"G", "coarse"},        {"F", "fine"},    {"U", "uncached"}, {"M", "managed"},
        {"C", "pinned"},        {"P", "pinned"},  {"B", "coherent"}, {"D", "noncoherent"},
        {"K", "host-uncached"}, {"H", "pageable"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        summary(format_text("1 1 %s1 D1 G1", CASES[i][0]));
        assert_string_equal(ALL_MEMORY_NAMES[list.sets->items->placed.source_memory], CASES[i][1]);
        assert_int_equal(list.sets->items->placed.route.source.kind == PLACE_GPU, i < 4);
    }
}

static void only_d_has_the_engine_numbers_of_rocr(void **state)
{
    (void)state;
    summary("3 1 C0 D0.[0..2] G0 C0 H0.0 G0 C0 D0 G0");
    const struct listed_transfer *items = list.sets->items;
    static const int ENGINES[] = {1, 0, 2, 0};
    for (size_t i = 0; i < COUNT_OF(ENGINES); i++)
        assert_true(items[i].has_engine && items[i].engine == ENGINES[i] &&
                    !items[i].asks_for_engine);
    assert_true(!items[4].has_engine && items[4].asks_for_engine);
}

static void lines_are_counted_and_labelled_however_they_end(void **state)
{
    (void)state;
    static const char *const ENDS[] = {"\n", "\r\n", "\r"};
    for (size_t i = 0; i < COUNT_OF(ENDS); i++) {
        const char *end = ENDS[i];
        summary(format_text(
            "## Out (and\033) ##%s## back%s%s1 1 G0 G0 G1%s# 1 1 G0 G0 G1%s1 1 G1 G1 G0", end, end,
            end, end, end));
        assert_int_equal(list.set_count, 2);
        assert_string_equal(list.sets[0].label, "Out (and?) back");
        assert_string_equal(list.sets[1].label, "");
        assert_true(list.sets[0].line == 4 && list.sets[1].line == 6 && list.warning_count == 0);
    }
}

static void refusals_name_the_line_and_the_word(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"1 1 G0 I0.1 G1", "'I0.1': NICs"},
        {"1 1 G0 N G1", "'N': NICs"},
        {"1 1 S0 F0 G1", "'S0': storage"},
        {"1 1 G0 F0 G1", "'F0': storage"},
        {"1 1 G0 T0 G1", "'T0': the tensor"},
        {"1 1 G0 G0 R1G1", "'R1G1': ranks"},
        {"1 1 G0->R0:R1->G1", "'R0': ranks"},
        {"1 1 G0G1 G0 G1", "'G0G1': sums"},
        {"1 1 G0 G0 G1 +5 G1 G1 G0", "'+5': ping-pong"},
        {"1 1 G0 G0.3 G1", "'G0.3': holding a kernel"},
        {"1 1 N G0 N", "'N': a transfer needs"},
        {"1 1 N D0 G0", "'D0': the method runtime can't make this transfer: it needs a source"},
        {"1 1 G0 H0 N", "'H0': the method sdma can't make this transfer: it needs a destination"},
        {"1 1 H0 G0 G0",
         "'G0': the method kernel can't make this transfer: it can't reach pageable"},
        {"1 1 G0 S0 G1G2", "'S0': the method sdma-gpu can't make this transfer: it takes only one"},
        {"1 1 G0 D1.2 G2", "'D1.2': the method rocr can't make this transfer: the GPU that copies"},
        {"1 1 G0 G0 G8", "'G8': there is no gpu8"},
        {"1 1 C2 G0 G1", "'C2': there is no NUMA node 2"},
        {"1 1 G0 H0.272 G1", "'H0.272': "},
        {"1 1 X0 G0 G1", "'X0': memory must be"},
        {"1 1 G G0 G1", "'G': an index must be"},
        {"1 1 G[3..1] G0 G1", "'G[3..1]': the range"},
        {"1 1 G[0, 1] G0 G1", "'G[0,': an index"},
        {"1 1 G[0..128] G0 G1", "'G[0..128]': a wildcard can stand for at most 128"},
        {"1 1 G0 G0 G0G1G2G3G4G5G6G7C0", "'G0G1G2G3G4G5G6G7C0': a word can name at most 8"},
        {"1 1 G* G* G*G*G*G*G*G*G*G*",
         "'G* G* G*G*G*G*G*G*G*G*': with wildcards expanded, a line can have at most 4096"},
        {"1 1025 C0 C0 C1", "'C0': its width can be at most 1024"},
        {"2 1 G0 G0 G1", "the line ends where a source"},
        {" -1 G0 G0 G1 4 1M", "'G0': a number of workgroups"},
        {"1x 1 G0 G0 G1", "'1x': a line that starts with a digit"},
        {"-1 G0 G0 G1 4 1.5M", "'1.5M': a size must be a whole"},
        {"-1 G0 G0 G1 4 4KB", "'4KB': a size must be a whole"},
        {"-1 G0 G0 G1 4 6", "'6': a size must be a multiple of 4"},
        {"-1 G0 G0 G1 4 99999999999999999999", "'99999999999999999999': a size can be at most"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_contains(parse(format_text("1 1 G0 G0 G1\n\n%s\n", CASES[i][0])).message,
                        format_text("line 3: %s", CASES[i][1]));
    assert_contains(parse("# nothing\n").message, "it has no transfers");

    const char *many = "";
    for (int i = 0; i < 33; i++)
        many = format_text("%s1 1 G* G* G*\n", many);
    assert_contains(parse(many).message,
                    "line 33: 'G* G* G*': with wildcards expanded, a file can have at most 16384");
    struct error error;
    transfer_list_free(&list);
    assert_false(transfer_list_parse("1 1 G0 G0 G1\n\0\n", 15, machine, &list, &error));
    assert_contains(error.message, "line 2: it has a NUL byte");
}

static void a_transfer_that_would_be_skipped_gets_a_warning(void **state)
{
    (void)state;
    static const char *const LOST[] = {
        "(G4->G4->G5)",      "l 4 (G4->G4->G5)", "\342\200\2231 (G4->G4->G5 4 1M)",
        "- 1 G4 G4 G5 4 1M", "0 4 G4 G4 G5",     "1 4 (G0->G0->G1) (G4->G4->G5)"};
    for (size_t i = 0; i < COUNT_OF(LOST); i++) {
        summary(format_text("1 1 G0 G0 G1\n%s", LOST[i]));
        assert_int_equal(list.warning_count, 1);
        assert_contains(list.warnings[0], "line 2: 'G4 G4 G5' looks like a transfer");
    }
    summary("Copies from G0 to G1\n  # 1 4 (G4->G4->G5)\n---\n1 1 G0 G0 G1 # not (G4->G4->G5)");
    assert_int_equal(list.warning_count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_forms_of_line_and_every_executor),
        cmocka_unit_test(each_letter_is_a_kind_of_memory),
        cmocka_unit_test(only_d_has_the_engine_numbers_of_rocr),
        cmocka_unit_test(lines_are_counted_and_labelled_however_they_end),
        cmocka_unit_test(refusals_name_the_line_and_the_word),
        cmocka_unit_test(a_transfer_that_would_be_skipped_gets_a_warning),
    };
    return cmocka_run_group_tests(tests, load_hive, NULL);
}
