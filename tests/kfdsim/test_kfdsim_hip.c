/* The real HIP on the simulator, and the interpreter against the host's compiler. */
#include <stdlib.h>

#include "base/numbers.h"
#include "support/support.h"

#define KFDSIM HIP_LEAKS "kfdsim --gpus 2"

/* Skips the test if the compiler does not know the target. */
static void build_kernels(const char *target)
{
    const char *compile = COMPILER " -x c -target amdgcn-amd-amdhsa -nogpulib"
                                   " -ffreestanding -O2 -mcode-object-version=5";
    if (run("test -e %s", target).exit_code == 0)
        return;
    skip_if(run("%s -mcpu=%s -fsyntax-only /dev/null", compile, target).exit_code != 0,
            format_text("the kernels' clang does not know %s", target));
    run_expecting(0, "%s -mcpu=%s " TESTS_DIR "/kfdsim/kernels.c -o %s", compile, target, target);
}

static double first_of(const json_t *lines, size_t line)
{
    return json_number_value(json_array_get(json_array_get(lines, line), 0));
}

static void hip_sees_the_visible_gpus(void **state)
{
    (void)state;
    assert_string_equal(run_expecting(0, "HIP_VISIBLE_DEVICES=2,0 " KFDSIM
                                         " --gpus 4 --fault hide:gpu=1 -- " CLIENT " devices")
                            .out,
                        "2 0000:75:00.0 0000:05:00.0");
    assert_string_equal(run_expecting(0, KFDSIM " --machine radeon -- " CLIENT " devices").out,
                        "0");
}

static void every_path_of_a_copy_carries_the_data(void **state)
{
    (void)state;
    run_expecting(0, KFDSIM " -- " CLIENT " copies");
    run_expecting(0, KFDSIM " --machine mi210 -- " CLIENT " copies");
}

static void event_times_leave_out_the_hosts_pauses(void **state)
{
    (void)state;
    char *out = (char *)run_expecting(0, KFDSIM " -- " CLIENT " events 4194304").out;
    unsigned close = 0;
    for (unsigned round = 0; round < 5; round++)
        close += labs(strtol(out, &out, 10) - 4 * 4194304 / 49) < 25000;
    assert_true(close >= 4); /* one may be an outlier */
}

static void check_instructions(const char *environment, const char *machine, const char *code)
{
    for (unsigned seed = 1; seed <= seed_count(1); seed++)
        run_expecting(0, "%s " KFDSIM " --machine %s -- " CLIENT " instructions %s %u", environment,
                      machine, code, seed);
}

static void gfx942_and_gfx90a_code_computes_as_the_host_does(void **state)
{
    (void)state;
    build_kernels("gfx942");
    check_instructions("", "mi300x", "gfx942");
    build_kernels("gfx90a");
    check_instructions("", "mi210", "gfx90a");
}

static void gfx950_code_does_too(void **state)
{
    (void)state;
    build_kernels("gfx950");
    /* HIP 6.3 does not know gfx950, so the GPU and the ELF header's machine both pose as gfx942. */
    run_expecting(0, "printf '\\114' | dd of=gfx950 bs=1 seek=48 conv=notrunc");
    check_instructions("HSA_OVERRIDE_GFX_VERSION=9.4.2", "mi355x", "gfx950");
}

static void a_missing_instruction_is_named(void **state)
{
    (void)state;
    build_kernels("gfx942");
    static const char *const CASES[][2] = {{"sine", "lacks v_sin_f32"},
                                           {"trap_status", "lacks s_getreg_b32"},
                                           {"indexed_sum", "lacks register indexing"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct outcome outcome =
            run("ulimit -c 0; " KFDSIM " -- " CLIENT " kernel gfx942 %s 4096", CASES[i][0]);
        assert_int_not_equal(outcome.exit_code, 0);
        assert_contains(outcome.err, CASES[i][1]);
    }
}

static void faults_hit_kernels_when_asked(void **state)
{
    (void)state;
    static const struct {
        const char *fault;
        double wrong_bytes[2];
    } cases[] = {{"corrupt:engine=shader,peer=host,min_bytes=64k,after=1", {0, 1}},
                 {"drop:engine=shader,count=1", {65536, 0}},
                 {"drop:gpu=0,min_bytes=64k", {0, 0}}};
    build_kernels("gfx942");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        run_expecting(0, KFDSIM " --fault %s -- " CLIENT " kernel gfx942 copy 65536 >lines",
                      cases[i].fault);
        for (size_t line = 0; line < 2; line++)
            assert_true(first_of(read_json_lines("lines"), line) == cases[i].wrong_bytes[line]);
    }
}

static void a_kernel_rings_a_doorbell_and_waits_for_the_copy(void **state)
{
    (void)state;
    build_kernels("gfx942");
    json_t *result = parse_json(run_expecting(0, KFDSIM " -- " CLIENT " doorbell gfx942").out);
    assert_int_equal(json_integer_value(json_array_get(result, 0)), 1);
    assert_near(json_number_value(json_array_get(result, 1)), 1048576 / 55.0 + 2000, 0.05);
    /* With the copy hung, the kernel's own deadline of 0.2 s ends it. */
    result = parse_json(
        run_expecting(0, KFDSIM " --fault hang:engine=4 -- " CLIENT " doorbell gfx942").out);
    assert_int_equal(json_integer_value(json_array_get(result, 0)), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hip_sees_the_visible_gpus),
        cmocka_unit_test(every_path_of_a_copy_carries_the_data),
        cmocka_unit_test(event_times_leave_out_the_hosts_pauses),
        cmocka_unit_test(gfx942_and_gfx90a_code_computes_as_the_host_does),
        cmocka_unit_test(gfx950_code_does_too),
        cmocka_unit_test(a_missing_instruction_is_named),
        cmocka_unit_test(faults_hit_kernels_when_asked),
        cmocka_unit_test(a_kernel_rings_a_doorbell_and_waits_for_the_copy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
