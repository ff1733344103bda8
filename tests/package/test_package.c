/* The .tar.gz as a user gets it: unpacked anywhere, on a node that has nothing of the build. */
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "support/support.h"

#define PREFIX "'moved here'"
#define HIDDEN "--hide " BUILD_DIR " --hide " SOURCE_DIR
#define ON_TWO_GPUS PREFIX "/bin/kfdsim --gpus 2 -- " PREFIX "/bin/sdmabench "
#define ONE_SIZE "-b 64K -e 64K -n 2 --format json "
#define ONLY_GLIBC \
    "--hide /opt --without libjansson.so.4 --without libnuma.so.1 --without libdrm.so.2 " \
    "--without libdrm_amdgpu.so.1 --without libucp.so.0 --without libpmix.so.2 --without " \
    "libamdhip64.so --without libamdhip64.so.6 --without libamdhip64.so.7"
#define TRACED "LD_DEBUG=libs LD_DEBUG_OUTPUT=loader "

static int unpack(void **state)
{
    (void)state;
    run_expecting(0, CPACK " --config " BUILD_DIR "/CPackConfig.cmake -G TGZ -B $PWD/made && "
                           "tar xf made/*.tar.gz && mv sdmabench-* " PREFIX);
    return 0;
}

static struct outcome beside_build(int exit_code, const char *node, const char *command)
{
    skip_if(run(TESTS_DIR "/package/on_node " HIDDEN " -- true").exit_code != 0,
            "user namespaces can't be made here");
    return run_expecting(exit_code, "rm -f loader.*; " TESTS_DIR "/package/on_node %s -- %s", node,
                         command);
}

static struct outcome on_node(int exit_code, const char *node, const char *command)
{
    return beside_build(exit_code, format_text("%s " HIDDEN, node), command);
}

static json_t *rows_of(struct outcome outcome)
{
    return array_at(parse_json(outcome.out), "results");
}

/* The paths from which a traced command's processes loaded a library, one a line. */
static const char *loaded(const char *library)
{
    return run_expecting(0, "sed -n 's|.*calling init: \\(.*/%s.*\\)|\\1|p' loader.* | sort -u",
                         library)
        .out;
}

static void it_holds_every_part(void **state)
{
    (void)state;
    static const char *const PARTS[] = {
        "bin/sdmabench",
        "bin/kfdsim",
        "libexec/sdmabench/libkfdsim.so",
        "include/sdmabench/sdmabench.h",
        "lib/libsdmabench.a",
        "lib/libsdmabench.so.1",
        "lib/cmake/sdmabench/sdmabench-config.cmake",
        "lib/pkgconfig/sdmabench.pc",
        "share/man/man1/sdmabench.1",
        "share/man/man1/sdmabench-check.1",
        "share/man/man1/kfdsim.1",
        "share/bash-completion/completions/sdmabench",
        "share/sdmabench/schema-1.json",
        "share/doc/sdmabench/docs/install.md",
        "share/doc/sdmabench/docs/../examples/copy.c",
        "share/doc/sdmabench/docs/../include/sdmabench/device.h",
        "share/doc/sdmabench/licences/jansson.txt",
        "share/doc/sdmabench/licences/drm.txt",
        "share/doc/sdmabench/licences/numa.txt",
        "share/doc/sdmabench/licences/hsakmt.txt",
    };
    for (size_t i = 0; i < COUNT_OF(PARTS); i++)
        run_expecting(0, "test -s " PREFIX "/%s", PARTS[i]);
    const char *list = "ls bin/* libexec/sdmabench/{worker-*,hardware-steps}";
    assert_string_equal(run_expecting(0, "cd " PREFIX " && %s", list).out,
                        run_expecting(0, "cd " BUILD_DIR " && %s", list).out);
}

/* The archive keeps its debugging information, and a spare libdrm its builder's file of names. */
static void nothing_in_it_names_the_build(void **state)
{
    (void)state;
    run_expecting(1, "grep -rlF -e " BUILD_DIR "/ -e " SOURCE_DIR "/ " PREFIX
                     " --exclude='*.a' --exclude='*.md' --exclude='libdrm_amdgpu.so.1'");
    const char *run_paths =
        run_expecting(0, "cd " PREFIX " && readelf -d bin/* libexec/*/* lib/*.so | "
                         "sed -n 's/.*R.*PATH.*\\[\\(.*\\)]/\\1/p' | LC_ALL=C sort -u")
            .out;
    assert_string_equal(run_paths, "$ORIGIN/../../lib/sdmabench\n$ORIGIN/../lib/sdmabench\n"
                                   "$ORIGIN/sdmabench\n");
}

static void it_states_the_glibc_that_its_binaries_need(void **state)
{
    (void)state;
    const char *needed =
        run_expecting(0, "find " PREFIX " -type f -exec objdump -p {} + 2>/dev/null | "
                         "sed -n 's/.* GLIBC_ABI_DT_RELR/2.36/p; s/.* GLIBC_\\([0-9]\\)/\\1/p' | "
                         "sort -V | tail -n 1")
            .out;
    assert_contains(needed, "2.");
    assert_string_equal(read_text("moved here/share/doc/sdmabench/oldest-glibc"), needed);
    run_expecting(0, "test -f made/*-glibc%.*s.tar.gz", (int)strlen(needed) - 1, needed);
}

static void the_main_job_runs_on_a_node_that_has_only_glibc(void **state)
{
    (void)state;
    json_t *rows = rows_of(on_node(0, ONLY_GLIBC,
                                   TRACED PREFIX "/bin/sdmabench --simulate mi300x " ONE_SIZE
                                                 "--route gpu0:gpu1"));
    select_one(rows, "{'method': 'sdma', 'status': 'ok'}");
    assert_contains(
        text_at(select_one(rows, "{'method': 'kernel', 'status': 'unavailable'}"), "reason"),
        "set ROCM_PATH");
    select_one(rows, "{'method': 'ucx', 'status': 'unavailable'}");
    assert_contains(loaded("libdrm.so"), "moved here/lib/sdmabench/spare/drm/");
}

static void assert_runs_and_has_the_same_files(const char *prefix)
{
    json_t *rows = rows_of(on_node(
        0, ONLY_GLIBC,
        format_text("%s/bin/sdmabench --simulate mi300x " ONE_SIZE "--route gpu0:gpu1", prefix)));
    select_one(rows, "{'method': 'sdma', 'status': 'ok'}");
    assert_string_equal(
        run_expecting(0, "cd %s && find ! -name 'spare-*-folder' | sort", prefix).out,
        run_expecting(0, "cd " PREFIX " && find | sort").out);
}

static void an_installed_prefix_can_be_moved(void **state)
{
    (void)state;
    run_expecting(0, CMAKE " --install " BUILD_DIR " --prefix $PWD/first && mv first second");
    assert_runs_and_has_the_same_files("second");
}

static void the_deb_holds_the_same_and_depends_only_on_glibc(void **state)
{
    (void)state;
    require_program("dpkg-deb");
    run_expecting(0, CPACK " --config " BUILD_DIR "/CPackConfig.cmake -G DEB -B $PWD/made && "
                           "dpkg-deb --extract made/*.deb root");
    assert_runs_and_has_the_same_files("root/usr");
    assert_string_equal(
        run_expecting(0, "dpkg-deb --field made/*.deb Depends").out,
        run("echo \"libc6 (>= $(<root/usr/share/doc/sdmabench/oldest-glibc))\"").out);
}

static void the_nodes_own_libdrm_comes_before_the_spare(void **state)
{
    (void)state;
    skip_if(run("PATH=$PATH:/sbin ldconfig -p | grep -q libdrm_amdgpu.so.1").exit_code != 0,
            "the system has no libdrm_amdgpu");
    on_node(0, "", TRACED ON_TWO_GPUS ONE_SIZE "--method sdma --route gpu0:gpu1");
    assert_contains(loaded("libdrm"), "libdrm_amdgpu.so.1");
    assert_lacks(loaded("libdrm"), "spare");
}

static void it_uses_the_sites_hip(void **state)
{
    (void)state;
    skip_if(!*HIP_DIR, "this build has no HIP");
    const char *site = "--site rocm " HIP_DIR;
    json_t *rows = rows_of(on_node(0, site,
                                   TRACED "ROCM_PATH=$PWD/rocm " ON_TWO_GPUS ONE_SIZE
                                          "--method sdma,runtime,kernel --route gpu0:gpu1"));
    assert_int_equal(json_array_size(select_all(rows, "{'status': 'ok'}")), 3);
    assert_contains(loaded("libamdhip64"), "/rocm/lib/");

    /* check has HIP beside our libhsakmt in one process, which works through one libdrm only. */
    for (int has_libdrm = 0; has_libdrm <= 1; has_libdrm++) {
        on_node(0, format_text("%s %s", site, has_libdrm ? "" : "--without libdrm_amdgpu.so.1"),
                TRACED "ROCM_PATH=$PWD/rocm " ON_TWO_GPUS "check --route gpu0:gpu1");
        const char *both = "$(grep -l 'init: .*libamdhip64' $(grep -l worker-sdma loader.*))";
        assert_string_equal(
            run_expecting(0, "grep -hc 'calling init: .*/libdrm_amdgpu' %s | sort -u", both).out,
            "1\n");
    }
}

static void it_uses_the_sites_ucx(void **state)
{
    (void)state;
    require_ucx();
    json_t *rows = rows_of(on_node(0, "--site ucx " UCP_DIR,
                                   TRACED "LD_LIBRARY_PATH=$PWD/ucx/lib " ON_TWO_GPUS ONE_SIZE
                                          "--method ucx --route host:host"));
    select_one(rows, "{'method': 'ucx', 'status': 'ok'}");
    assert_contains(loaded("libucp"), "/ucx/lib/");
}

/* A site can't be made of the system's folder. */
static void require_ucx_outside_the_system(void)
{
    require_ucx();
    skip_if(run("/sbin/ldconfig -p | grep -qF " UCP_DIR "/libucp").exit_code == 0,
            "this build's UCX is the system's");
}

#define NO_UCX "--hide /opt/rocm --without libucp.so.0"
#define UCX_ON_HOST ONE_SIZE "--method ucx --route host:host"

static void it_finds_ucx_in_rocm_path(void **state)
{
    (void)state;
    require_ucx_outside_the_system();
    on_node(0, "--site rocm " UCP_DIR " " NO_UCX,
            TRACED "ROCM_PATH=$PWD/rocm " ON_TWO_GPUS UCX_ON_HOST);
    assert_contains(loaded("libucp"), "/rocm/lib/");

    const char *findings = on_node(0, NO_UCX, ON_TWO_GPUS "doctor --format json").out;
    assert_contains(findings, "put its lib folder in LD_LIBRARY_PATH");
    assert_lacks(findings, "build sdmabench again");
}

static void a_ucx_with_rocm_modules_comes_before_the_systems(void **state)
{
    (void)state;
    require_ucx();
    skip_if(run("ls /usr/lib*/{.,*}/ucx/libuct_rocm.so.0").out[0],
            "the system's UCX has ROCm modules itself");
    run_expecting(0, "mkdir -p better/lib/ucx && ln -s " UCP_DIR "/*.so* better/lib && "
                     "touch better/lib/ucx/libuct_rocm.so.0");
    beside_build(0, "", TRACED "ROCM_PATH=$PWD/better " ON_TWO_GPUS UCX_ON_HOST);
    run_expecting(0, "grep -q 'init: .*/better/lib/libucp' $(grep -l worker-ucx loader.*)");
}

static void an_installation_falls_back_on_what_it_was_built_with(void **state)
{
    (void)state;
    skip_if(!*HIP_DIR, "this build has no HIP");
    require_ucx_outside_the_system();
    run_expecting(0, CMAKE " --install " BUILD_DIR " --prefix $PWD/local");
    const char *bench = "ROCM_PATH=/none local/bin/sdmabench --simulate mi300x " ONE_SIZE;
    const char *runtime = format_text("%s --method runtime --route gpu0:gpu1", bench);
    const char *node = "--without libucp.so.0";
    select_one(rows_of(beside_build(0, node, runtime)), "{'status': 'ok'}");
    select_one(
        rows_of(beside_build(0, node, format_text("%s --method ucx --route host:host", bench))),
        "{'status': 'ok'}");

    /* Once the checkout is gone, anyone may create that path. Only root can stage this. */
    run_expecting(0, "mkdir taken && ln -s " HIP_DIR "/*.so* taken");
    skip_if(run("chown 12345 taken").exit_code != 0, "only root can give a folder to another user");
    skip_if(run("/sbin/ldconfig -p | grep -q 'libamdhip64.so\\(.[67]\\)\\? '").exit_code == 0,
            "the system has a HIP of its own");
    run_expecting(0, "echo $PWD/taken >local/libexec/sdmabench/spare-hip-folder");
    beside_build(5, node, runtime);
    run_expecting(0, "chown 0 taken");
    beside_build(0, node, runtime);
}

static void the_bare_metal_suite_runs_from_it(void **state)
{
    (void)state;
    skip_if(run("ln -sf $(command -v ctest) ctest").exit_code != 0 ||
                strncmp(run("readlink -f ctest").out, BUILD_DIR, strlen(BUILD_DIR)) == 0,
            "the only CTest is hidden with the build");
    on_node(0, ONLY_GLIBC,
            PREFIX "/bin/kfdsim --gpus 1 -- sh -c \"" PREFIX "/bin/sdmabench-hardware prepare "
                   "suite && ./ctest --test-dir suite -R 'capture|fence$|small_copy'\"");
    assert_contains(read_text("suite/report/summary.txt"),
                    "capture: passed\nfence: passed\nsmall_copy: passed\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_holds_every_part),
        cmocka_unit_test(nothing_in_it_names_the_build),
        cmocka_unit_test(it_states_the_glibc_that_its_binaries_need),
        cmocka_unit_test(the_main_job_runs_on_a_node_that_has_only_glibc),
        cmocka_unit_test(an_installed_prefix_can_be_moved),
        cmocka_unit_test(the_deb_holds_the_same_and_depends_only_on_glibc),
        cmocka_unit_test(the_nodes_own_libdrm_comes_before_the_spare),
        cmocka_unit_test(it_uses_the_sites_hip),
        cmocka_unit_test(it_uses_the_sites_ucx),
        cmocka_unit_test(it_finds_ucx_in_rocm_path),
        cmocka_unit_test(a_ucx_with_rocm_modules_comes_before_the_systems),
        cmocka_unit_test(an_installation_falls_back_on_what_it_was_built_with),
        cmocka_unit_test(the_bare_metal_suite_runs_from_it),
    };
    return cmocka_run_group_tests(tests, unpack, NULL);
}
