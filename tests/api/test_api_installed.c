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

static void compile_hip(const char *options)
{
    run_expecting(0,
                  KERNEL_CLANG
                  " -x hip -O2 -fPIC -mcode-object-version=5 -nogpuinc -nogpulib "
                  "-fhip-new-launch-api -Wall -Wextra -Wconversion -Werror -I" TESTS_DIR
                  "/api -Iprefix/include -c " EXAMPLES "/put_signal.hip %s",
                  options);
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

static void a_kernel_passes_a_message_to_another_gpu(void **state)
{
    (void)state;
    require_hip();
    /* Users build for mixed fleets, so the header must compile for other generations too. */
    compile_hip("--offload-arch=gfx1100 --cuda-device-only --no-gpu-bundle-output -o other.co");
    compile_hip("--offload-arch=gfx942 --cuda-device-only --no-gpu-bundle-output -o code.co");
    write_bundle_head("head", strtoull(run_expecting(0, "wc -c <code.co").out, NULL, 10));
    run_expecting(0, "cat head code.co >bundle");
    compile_hip("--cuda-host-only -Xclang -fcuda-include-gpubinary -Xclang bundle -o put_signal.o");
    run_expecting(0, C_COMPILER " " SANITIZER_FLAGS " put_signal.o" LINK_SHARED HIP_LIBRARY
                                " -Wl,-rpath,$(dirname " HIP_LIBRARY ") -o put_signal");
    assert_string_equal(run_expecting(0, HIP_LEAKS "kfdsim --gpus 2 -- ./put_signal").out,
                        "gpu1 received 42\n");
    assert_contains(
        run_expecting(1, HIP_LEAKS "kfdsim --machine mi210 --gpus 2 -- ./put_signal").err,
        "kernels can submit copies on gfx942 and gfx950, and gpu0 is gfx90a");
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
        cmocka_unit_test(the_examples_are_short),
        cmocka_unit_test(the_released_types_and_calls_are_unchanged),
        cmocka_unit_test(exactly_the_released_symbols_are_exported),
    };
    return cmocka_run_group_tests(tests, install, NULL);
}
