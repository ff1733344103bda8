/* What tools/setup.sh fetches and hands to CMake, on machines made of stand-ins. */
#include "support/support.h"

#define HAS_ROCM "has_rocm; "
#define NO_GPU_UCX "No UCX here reaches GPU memory. To get one: "

/* Sets up a new machine by a script of fake_machine's functions, then runs a command of tools. */
static struct outcome on_machine(int exit_code, const char *machine, const char *command)
{
    return run_expecting(exit_code, "source " TESTS_DIR "/package/fake_machine; %s tools/%s",
                         machine, command);
}

static const char *cmake_options(void)
{
    return read_text("machine/cmake.log");
}

static const char *fetched(void)
{
    return read_text("machine/conda.log");
}

static void assert_chose_ucx(const char *prefix)
{
    assert_contains(cmake_options(), format_text("%s/lib/libucp.so.0\n", prefix));
}

static void a_ucx_that_reaches_gpu_memory_is_preferred(void **state)
{
    (void)state;
    struct outcome outcome = on_machine(0, "has_ucx system 18 rocm;", "run");
    assert_chose_ucx("/system");
    assert_lacks(fetched(), "ucx=");
    assert_lacks(outcome.err, NO_GPU_UCX);

    on_machine(0, HAS_ROCM "has_ucx rocm 19 rocm; has_ucx mine 20; LD_LIBRARY_PATH=mine/lib",
               "run");
    assert_chose_ucx("/rocm");
    on_machine(0, "has_ucx system 18 rocm; has_ucx mine 16 rocm; LD_LIBRARY_PATH=mine/lib", "run");
    assert_chose_ucx("/mine");
}

static void its_headers_are_fetched_if_it_has_none(void **state)
{
    (void)state;
    on_machine(0, "has_ucx system 18 rocm; rm -r system/include;", "run");
    assert_chose_ucx("/system");
    assert_contains(cmake_options(), "optional/ucx/include\n");
}

static void without_one_a_line_says_how_to_get_it(void **state)
{
    (void)state;
    assert_int_equal(count_parts(on_machine(0, "", "run").err, NO_GPU_UCX), 1);
    assert_chose_ucx("/optional/ucx");
    assert_contains(on_machine(0, HAS_ROCM "has_ucx system 16;", "run").err, NO_GPU_UCX);
    assert_chose_ucx("/system");
}

static void a_ucx_that_is_too_old_is_passed_over(void **state)
{
    (void)state;
    on_machine(0, HAS_ROCM "has_ucx system 12 rocm;", "run");
    assert_chose_ucx("/optional/ucx");
}

static void only_the_tests_need_cmocka(void **state)
{
    (void)state;
    const char *machine = HAS_ROCM "lacks cmocka.h; rm bin/micromamba;";
    on_machine(0, machine, "run");
    on_machine(0, machine, "test --hardware");
    const char *advice = on_machine(5, machine, "test").err;
    assert_contains(advice, "needs: cmocka");
    assert_contains(advice, "apt install");
    assert_contains(advice, "dnf install");
    assert_contains(advice, "zypper install");
}

static void an_offline_client_is_tried_once_and_stops_nothing_optional(void **state)
{
    (void)state;
    const char *machine = HAS_ROCM "touch offline; rm -r rocm/llvm; tools/run;";
    assert_contains(on_machine(0, machine, "run").err, "To try again: rm ");
    assert_int_equal(count_parts(fetched(), "ucx="), 1);
    assert_int_equal(count_parts(fetched(), "clang="), 1);
    assert_contains(on_machine(5, "touch offline;", "run").err, "needs: hip-runtime-amd");
}

static void a_fetched_rocm_is_dropped_once_one_is_installed(void **state)
{
    (void)state;
    on_machine(0, "tools/run; " HAS_ROCM, "run");
    assert_lacks(cmake_options(), "build/deps");
    assert_contains(cmake_options(), "-U\n*_LIBRARY\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ucx_that_reaches_gpu_memory_is_preferred),
        cmocka_unit_test(its_headers_are_fetched_if_it_has_none),
        cmocka_unit_test(without_one_a_line_says_how_to_get_it),
        cmocka_unit_test(a_ucx_that_is_too_old_is_passed_over),
        cmocka_unit_test(only_the_tests_need_cmocka),
        cmocka_unit_test(an_offline_client_is_tried_once_and_stops_nothing_optional),
        cmocka_unit_test(a_fetched_rocm_is_dropped_once_one_is_installed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
