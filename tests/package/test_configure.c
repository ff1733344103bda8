/* The real CMake on this project, with altered copies of the dependencies that it was built with.
 */
#include "support/support.h"

/* A prefix with its own copy of libhsakmt's headers. */
static void make_rocm(const char *prefix)
{
    run_expecting(0,
                  "mkdir -p %s/{lib,include} && cd %s && ln -s " HSAKMT_LIBRARY " lib && "
                  "cp -rL " HSAKMT_HEADERS "/hsakmt include",
                  prefix, prefix);
}

/* All in one build folder, so that what an earlier case left in the cache is tested too. */
static struct outcome configure(int exit_code, const char *options)
{
    return run_expecting(exit_code,
                         CMAKE " -S " TESTS_DIR "/.. -B made -G '" GENERATOR "' -C " SETTINGS
                               " -U '*_LIBRARY' -U '*_INCLUDE_DIR' -DKERNEL_CLANG=false %s",
                         options);
}

static void compile_the_user_of_libhsakmt(void)
{
    const json_t *commands = parse_json(read_text("made/compile_commands.json"));
    const char *source = run_expecting(0, "realpath -z " TESTS_DIR "/../src/sdma/buffer.c").out;
    const json_t *entry = select_one(commands, "{'file': '%s'}", source);
    run_expecting(0, "cd %s && %s -fsyntax-only", text_at(entry, "directory"),
                  text_at(entry, "command"));
}

static void a_libhsakmt_without_its_type_of_map_flags_builds(void **state)
{
    (void)state;
    make_rocm("new");
    run_expecting(0, "cd new/include/hsakmt && sed -i 's/HsaMemMapFlags/HsaMemFlags/' hsakmt.h && "
                     "sed -i 's/HsaMemMapFlags/Removed/' hsakmttypes.h");
    configure(0, "-Dhsakmt_LIBRARY=$PWD/new/lib/libhsakmt.a -Dhsakmt_INCLUDE_DIR=$PWD/new/include");
    compile_the_user_of_libhsakmt();
}

static void headers_of_another_libhsakmt_are_never_used(void **state)
{
    (void)state;
    make_rocm("rocm");
    run_expecting(0, "mkdir -p stale/hsakmt && echo '#error stale' >stale/hsakmt/hsakmt.h && "
                     "cp " JANSSON_HEADERS "/jansson*.h stale");
    configure(0, "-Dhsakmt_LIBRARY=$PWD/rocm/lib/libhsakmt.a -Djansson_INCLUDE_DIR=$PWD/stale "
                 "-Dhsakmt_INCLUDE_DIR=$PWD/stale");
    compile_the_user_of_libhsakmt();

    run_expecting(0, "rm -r rocm/include");
    const char *complaint = configure(1, "-Dhsakmt_LIBRARY=$PWD/rocm/lib/libhsakmt.a").err;
    assert_contains(complaint, "dnf install hsa-rocr-devel");
}

static void optional_parts_and_warnings_stop_nothing(void **state)
{
    (void)state;
    run_expecting(0, "mkdir -p old/{lib,include/ucp/api} && touch old/lib/libuc{p,s}.so && "
                     "printf '#define UCP_API_%%s    %%d\\n' MAJOR 1 MINOR 12 "
                     ">old/include/ucp/api/ucp_version.h");
    const char *log = configure(0, "-Ducp_LIBRARY=$PWD/old/lib/libucp.so -Dcmocka_LIBRARY=OFF").out;
    assert_contains(log, "UCX 1.12 is older than 1.13");
    assert_contains(log, "cmocka was not found");
    assert_lacks(read_text("made/compile_commands.json"), "ucx_lane.c");
    assert_lacks(read_text("made/compile_commands.json"), "-Werror");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_libhsakmt_without_its_type_of_map_flags_builds),
        cmocka_unit_test(headers_of_another_libhsakmt_are_never_used),
        cmocka_unit_test(optional_parts_and_warnings_stop_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
