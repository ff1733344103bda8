/* The variables' rules, by example. test_visibility_hip.c holds them against the real HIP. */
#include "topology/tree.h"

#include "base/numbers.h"
#include "base/text.h"

static const char *physical_gpus(const char *rocr, const char *hip, const char *cuda)
{
    const struct machine *machine = tree_load_with("m", rocr, hip, cuda);
    char list[16] = "";
    for (size_t i = 0; i < machine->gpu_count; i++) {
        assert_int_equal(machine->gpus[i]->visible_index, i);
        TEXT_APPEND(list, "%u", machine->gpus[i]->id - TREE_FIRST_GPU_NODE);
    }
    return format_text("%s", list);
}

static void each_variable_has_its_own_rules(void **state)
{
    (void)state;
    /* The value, then the GPUs that it leaves in HIP's variables, and in ROCr's. */
    static const char *const CASES[][3] = {
        {"1,0", "10", "10"},     {"", "", ""},
        {" ", "", ""},           {"-1", "", ""},
        {"all", "", ""},         {",1", "", ""},
        {"1 2", "", ""},         {"0,0,1", "01", "0"},
        {"0,9,1", "0", "0"},     {"0, 1", "0", "01"},
        {"1,", "1", "1"},        {"0,,1", "0", ""},
        {"01", "", "1"},         {"0x2,+1", "", "21"},
        {"4294967297", "", "1"}, {"3,2,1,0,,", "3210", "3210"},
        {"\"2,1\"", "21", ""},   {"GPU-ab01cdef01234567,0", "10", "10"},
        {"gpu-AB01", "", "1"},   {"GPU-ab01,1,0", "10", "1"},
        {"GPU-ab0", "0", ""},    {"GPU-", "0", ""},
        {"GPU-XX", "", ""},      {"ab01cdef01234567", "", ""},
    };
    tree_write("m", (struct tree){.packages = 4, .xgmi_engines = 14});
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_string_equal(physical_gpus(NULL, CASES[i][0], NULL), CASES[i][1]);
        assert_string_equal(physical_gpus(NULL, NULL, CASES[i][0]), CASES[i][1]);
        assert_string_equal(physical_gpus(CASES[i][0], NULL, NULL), CASES[i][2]);
    }
}

static void each_filter_counts_what_the_one_before_left(void **state)
{
    (void)state;
    tree_write("m", (struct tree){.packages = 4, .xgmi_engines = 14});
    assert_string_equal(physical_gpus("3,1,2", "1,0", NULL), "13");
    assert_string_equal(physical_gpus("2,3", NULL, "2,3"), "");
    assert_string_equal(physical_gpus(NULL, "1", "2"), "1");
    assert_string_equal(physical_gpus(NULL, "", "2"), "");
    assert_string_equal(physical_gpus(NULL, "\"\"", "2"), "2");
    tree_deny("m", 0x1);
    assert_string_equal(physical_gpus("2,0", "1", NULL), "1");
}

static void a_hidden_gpu_names_what_hides_it_in_harmless_text(void **state)
{
    (void)state;
    tree_write("m", (struct tree){.packages = 4, .xgmi_engines = 14});
    const struct machine *machine = tree_load_with("m", "1,2", NULL, "0,\033]0;\xff");
    assert_string_equal(machine_node(machine, 2)->hidden_reason,
                        "ROCR_VISIBLE_DEVICES=1,2 hides it");
    assert_string_equal(machine_node(machine, 4)->hidden_reason,
                        "CUDA_VISIBLE_DEVICES=0,?]0;? hides it");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_variable_has_its_own_rules),
        cmocka_unit_test(each_filter_counts_what_the_one_before_left),
        cmocka_unit_test(a_hidden_gpu_names_what_hides_it_in_harmless_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
