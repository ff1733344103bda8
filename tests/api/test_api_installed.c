/* The library as a user gets it: installed, moved elsewhere, and found by CMake and pkg-config. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/support.h"

#define EXAMPLES "prefix/share/sdmabench/examples"
#define LINK_SHARED " -Lprefix/lib -Wl,-rpath,$PWD/prefix/lib -lsdmabench "
#define FLAGS(how) "$(PKG_CONFIG_PATH=$PWD/prefix/lib/pkgconfig pkg-config " how " sdmabench)"

static int install(void **state)
{
    (void)state;
    unsetenv("LIBRARY_PATH");
    /* These stand in for the node's libdrm and libnuma, which come with any ROCm. */
    const char *spare = format_text("%s/prefix/lib/sdmabench/spare", scratch_dir());
    setenv("LD_LIBRARY_PATH", format_text("%s/drm:%s/numa", spare, spare), true);
    run_expecting(0, CMAKE " --install " BUILD_DIR " --component library --prefix first && "
                           "mv first prefix");
    return 0;
}

static void assert_copies(const char *program)
{
    struct outcome outcome = run_expecting(0, "kfdsim --gpus 2 -- %s", program);
    assert_contains(outcome.out, "(recommended): the link's mask");
    assert_contains(outcome.out, "the data is right");
}

static void cmake_builds_the_copy_example_shared_and_static(void **state)
{
    (void)state;
    run_expecting(0, CMAKE " -S " EXAMPLES " -B made -G '" GENERATOR "' -DCMAKE_MAKE_PROGRAM=" MAKER
                           " -DCMAKE_PREFIX_PATH=$PWD/prefix -DCMAKE_C_COMPILER=" C_COMPILER
                           " '-DCMAKE_C_FLAGS=" SANITIZER_FLAGS "' && " CMAKE " --build made");
    assert_copies("made/copy");
    assert_copies("made/copy_static");
    assert_contains(run_expecting(0, "readelf -d made/copy").out, "[libsdmabench.so.1]");
    assert_lacks(run_expecting(0, "readelf -d made/copy_static").out, "libsdmabench");
    assert_contains(run_expecting(1, "kfdsim --gpus 2 --fault corrupt:peer=1 -- made/copy").out,
                    "WRONG");
}

static void the_documented_pkg_config_line_gives_a_program_that_starts(void **state)
{
    (void)state;
    require_program("pkg-config");
    run_expecting(0, "env -u LD_LIBRARY_PATH " C_COMPILER " " SANITIZER_FLAGS " " EXAMPLES
                     "/copy.c " FLAGS("--cflags --libs"));
    assert_copies("./a.out");
}

/* A program may have its own libhsakmt, and its own error_set(). */
static void pkg_config_links_the_archive_beside_clashing_names(void **state)
{
    (void)state;
    require_program("pkg-config");
    write_text("clash.c", "#include <stdlib.h>\n"
                          "void hsaKmtOpenKFD(void) { abort(); }\n"
                          "void machine_load(void) { abort(); }\n"
                          "void error_set(void) { abort(); }\n");
    run_expecting(0, "%s",
                  C_COMPILER " " SANITIZER_FLAGS
                             " -std=c99 -Wall -Wextra -pedantic -Werror " EXAMPLES
                             "/copy.c clash.c prefix/lib/libsdmabench.a " FLAGS(
                                 "--cflags --libs --static") " -o clashing");
    assert_copies("./clashing");
}

#define HEADERS_OF_VERSION_1 TESTS_DIR "/api/abi-1"

static void compile_hip(const char *headers, const char *name, const char *options)
{
    run_expecting(0,
                  KERNEL_CLANG
                  " -x hip -O2 -fPIC -mcode-object-version=5 -nogpuinc -nogpulib "
                  "-fhip-new-launch-api -Wall -Wextra -Wconversion -Werror -I" TESTS_DIR
                  "/api -I%s -c " EXAMPLES "/%s.hip %s",
                  headers, name, options);
}

/* What clang-offload-bundler, which a plain clang lacks, puts before one code object. */
static void write_bundle_head(const char *name, uint64_t code_bytes)
{
    static const char TARGET[] = "hipv4-amdgcn-amd-amdhsa--gfx942";
    struct {
        char magic[24];
        uint64_t entry_count, offset_bytes, bytes, target_bytes;
        char target[4096 - 56];
    } head = {"", 1, sizeof head, code_bytes, strlen(TARGET), ""};
    memcpy(head.magic, "__CLANG_OFFLOAD_BUNDLE__", sizeof head.magic);
    memcpy(head.target, TARGET, sizeof TARGET);
    FILE *file = fopen(format_text("%s/%s", scratch_dir(), name), "wb");
    assert_true(file && fwrite(&head, sizeof head, 1, file) == 1 && fclose(file) == 0);
}

static void build_hip(const char *headers, const char *name)
{
    compile_hip(headers, name,
                "--offload-arch=gfx942 --cuda-device-only --no-gpu-bundle-output -o code.co");
    write_bundle_head("head", strtoull(run_expecting(0, "wc -c <code.co").out, NULL, 10));
    run_expecting(0, "cat head code.co >bundle");
    compile_hip(headers, name,
                "--cuda-host-only -Xclang -fcuda-include-gpubinary -Xclang bundle -o host.o");
    run_expecting(0,
                  C_COMPILER " " SANITIZER_FLAGS " host.o" LINK_SHARED HIP_LIBRARY
                             " -Wl,-rpath,$(dirname " HIP_LIBRARY ") -o %s",
                  name);
}

/* A kernel keeps the code of the header that it was built with, so this one is version 1's. */
static void a_kernel_passes_a_message_to_another_gpu(void **state)
{
    (void)state;
    require_hip();
    /* Users build for mixed fleets, so the header must compile for other generations too. */
    compile_hip("prefix/include", "put_signal",
                "--offload-arch=gfx1100 --cuda-device-only --no-gpu-bundle-output -o other.co");
    build_hip(HEADERS_OF_VERSION_1, "put_signal");
    assert_string_equal(run_expecting(0, HIP_LEAKS "kfdsim --gpus 2 -- ./put_signal").out,
                        "gpu1 received 42\n");
    assert_contains(
        run_expecting(1, HIP_LEAKS "kfdsim --machine mi210 --gpus 2 -- ./put_signal").err,
        "kernels can submit copies on gfx942 and gfx950, and gpu0 is gfx90a");
}

static void a_program_of_version_1_runs_on_this_library(void **state)
{
    (void)state;
    run_expecting(0, C_COMPILER " " SANITIZER_FLAGS " -I" HEADERS_OF_VERSION_1 " " EXAMPLES
                                "/copy.c" LINK_SHARED "-o old_copy");
    const char *versions = run_expecting(0, "readelf -V old_copy").out;
    assert_contains(versions, "SDMABENCH_1");
    assert_lacks(versions, "SDMABENCH_2");
    assert_copies("./old_copy");
}

static void two_ranks_that_each_see_one_gpu_take_their_links_engines(void **state)
{
    (void)state;
    static const char *const VARIABLES[] = {"ROCR", "HIP", "CUDA"};
    static const int GPUS[] = {5, 2};
    require_hip();
    build_hip("prefix/include", "two_ranks");
    json_t *routes = array_at(
        parse_json(run_expecting(0, "kfdsim -- sdmabench topo --format json").out), "routes");
    /* HIP is slow to start under the sanitizers, which learn nothing from a second variable. */
    size_t variable_count = SANITIZER_FLAGS[0] ? 1 : sizeof VARIABLES / sizeof *VARIABLES;
    for (size_t i = 0; i < variable_count; i++) {
        struct outcome outcome =
            run_expecting(0,
                          "rm -f a b log; " HIP_LEAKS "kfdsim --log log --log-packets -- sh -c "
                          "'%s_VISIBLE_DEVICES=5 ./two_ranks a b & %s_VISIBLE_DEVICES=2 "
                          "./two_ranks b a && wait $!'",
                          VARIABLES[i], VARIABLES[i]);
        assert_int_equal(
            count_parts(outcome.out, "(recommended): the message that came back is right"), 2);
        assert_lacks(outcome.err, "not on the route");
        json_t *events = read_json_lines("log");
        for (size_t rank = 0; rank < 2; rank++) {
            json_t *route = select_one(routes, "{'route': 'gpu%d:gpu%d', 'rule': 'recommended'}",
                                       GPUS[rank], GPUS[1 - rank]);
            /* The message is the only copy of 4 bytes. */
            json_t *copies = select_all(events, "{'name': 'copy', 'gpu': %d, 'engine': %lld}",
                                        GPUS[rank], integer_at(route, "engine"));
            json_t *last = json_array_get(copies, json_array_size(copies) - 1);
            assert_non_null(last);
            assert_int_equal(json_integer_value(json_array_get(array_at(last, "words"), 1)), 4 - 1);
            assert_int_equal(json_array_size(select_all(
                                 events, "{'event': 'create_queue', 'pid': %lld, 'gpu': %d}",
                                 integer_at(last, "pid"), GPUS[1 - rank])),
                             0);
        }
    }
}

static void a_copy_runs_between_two_kernels(void **state)
{
    (void)state;
    require_hip();
    build_hip("prefix/include", "between_kernels");
    assert_string_equal(run_expecting(0, HIP_LEAKS "kfdsim --gpus 2 -- ./between_kernels").out,
                        "gpu1 summed the copy to 500500\n");
}

static void python_queues_thousands_of_blocks_in_one_call(void **state)
{
    (void)state;
    require_program("python3");
    skip_if(SANITIZER_FLAGS[0], "Python can't load a sanitized library");
    const char *command = "python3 " EXAMPLES "/blocks.py prefix/lib/libsdmabench.so.1";
    assert_string_equal(run_expecting(0, "kfdsim --gpus 1 -- %s", command).out,
                        "4096 blocks went to gpu0 and back; the data is right\n");
    assert_contains(
        run_expecting(1, "kfdsim --gpus 1 --fault drop:after=4000,count=1 -- %s", command).out,
        "WRONG");
}

static void the_examples_are_short(void **state)
{
    (void)state;
    assert_true(strtol(run_expecting(0, "wc -l <" EXAMPLES "/copy.c").out, NULL, 10) < 60);
    assert_true(strtol(run_expecting(0, "wc -l <" EXAMPLES "/put_signal.hip").out, NULL, 10) < 60);
}

enum {
    NEWEST_VERSION = 2
};

/* abi_N.c is a program written against version N: it must compile and link for good. */
static void the_released_types_and_calls_are_unchanged(void **state)
{
    (void)state;
    for (int version = 1; version <= NEWEST_VERSION; version++)
        run_expecting(0,
                      C_COMPILER " " SANITIZER_FLAGS
                                 " -std=c11 -Wall -Werror -Iprefix/include " TESTS_DIR
                                 "/api/abi_%d.c" LINK_SHARED "-o abi && ./abi",
                      version);
}

static void exactly_the_released_symbols_are_exported(void **state)
{
    (void)state;
    write_text("released", "");
    for (int version = 1; version <= NEWEST_VERSION; version++)
        run_expecting(
            0,
            "sed -n 's/^ *CALL(\\(sdmabench_[a-z0-9_]*\\),.*/\\1@@SDMABENCH_%d/p' " TESTS_DIR
            "/api/abi_%d.c >>released",
            version, version);
    assert_contains(read_text("released"), "sdmabench_queue_copy@@SDMABENCH_1\n");
    const char *in_archive = "nm -g --defined-only prefix/lib/libsdmabench.a | "
                             "awk 'NF == 3 { print $3 }'";
    const char *in_shared =
        "nm -D --defined-only prefix/lib/libsdmabench.so | awk '$2 != \"A\" { print $3 }'";
    assert_string_equal(run_expecting(0, "%s | LC_ALL=C sort", in_archive).out,
                        run_expecting(0, "sed 's/@.*//' released | LC_ALL=C sort").out);
    assert_string_equal(run_expecting(0, "%s | LC_ALL=C sort", in_shared).out,
                        run_expecting(0, "LC_ALL=C sort released").out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cmake_builds_the_copy_example_shared_and_static),
        cmocka_unit_test(the_documented_pkg_config_line_gives_a_program_that_starts),
        cmocka_unit_test(pkg_config_links_the_archive_beside_clashing_names),
        cmocka_unit_test(a_kernel_passes_a_message_to_another_gpu),
        cmocka_unit_test(a_program_of_version_1_runs_on_this_library),
        cmocka_unit_test(two_ranks_that_each_see_one_gpu_take_their_links_engines),
        cmocka_unit_test(a_copy_runs_between_two_kernels),
        cmocka_unit_test(python_queues_thousands_of_blocks_in_one_call),
        cmocka_unit_test(the_examples_are_short),
        cmocka_unit_test(the_released_types_and_calls_are_unchanged),
        cmocka_unit_test(exactly_the_released_symbols_are_exported),
    };
    return cmocka_run_group_tests(tests, install, NULL);
}
