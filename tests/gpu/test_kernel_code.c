/* The shipped machine code, read from its disassembly. */
#include "support/support.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/numbers.h"

static const char *disassemble(const char *target, const char *selection)
{
    const char *path = format_text(BUILD_DIR "/kernels/%s.bin", target);
    skip_if(access(path, R_OK) != 0, format_text("this build has no kernels for %s", target));
    skip_if(access(OBJDUMP, X_OK) != 0, "llvm-objdump is not installed");
    return run_expecting(0, OBJDUMP " %s - < %s", selection, path).out;
}

/* HIP 6.3 does not know gfx950, so its code is held to that of gfx942, which the tests run. */
static void gfx950_has_the_code_and_descriptors_of_gfx942(void **state)
{
    (void)state;
    const char *selection = "-s -j .text -j .rodata";
    const char *code = disassemble("gfx942", selection);
    assert_true(strlen(code) > 10000);
    assert_true(strcmp(code, disassemble("gfx950", selection)) == 0);
}

static unsigned most_loads_in_flight(const char *code)
{
    unsigned most = 0;
    unsigned in_flight = 0;
    for (const char *line = code; (line = strstr(line, "\n\t")); line++) {
        if (strncmp(line + 2, "global_load_dwordx4", strlen("global_load_dwordx4")) == 0)
            in_flight++;
        else if (strncmp(line + 2, "s_waitcnt vmcnt(", strlen("s_waitcnt vmcnt(")) == 0)
            in_flight = (unsigned)min_u64(in_flight, strtoul(strchr(line, '(') + 1, NULL, 10));
        most = (unsigned)max_u64(most, in_flight);
    }
    return most;
}

static void copy_kernels_move_16_bytes_with_several_loads_in_flight_and_no_scratch(void **state)
{
    (void)state;
    const char *targets[] = {"gfx942", "gfx950"};
    const char *names[] = {"copy_4_cached",   "copy_4_streaming",   "copy_8_streaming",
                           "blocks_4_cached", "blocks_4_streaming", "blocks_8_streaming"};
    for (size_t target = 0; target < COUNT_OF(targets); target++) {
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            const char *code =
                disassemble(targets[target], format_text("--disassemble-symbols=%s", names[i]));
            unsigned unroll = strchr(names[i], '8') ? 8 : 4;
            assert_contains(code, "global_store_dwordx4");
            assert_true(most_loads_in_flight(code) >= unroll);
            assert_int_equal(strstr(code, " nt ") != NULL, strstr(names[i], "streaming") != NULL);
            /* The only narrow stores are those of the two words that signal the host. */
            assert_int_equal(count_parts(code, "store_dword "), 2);
            const char *unwanted[] = {"scratch_", "buffer_load", "buffer_store", "flat_",
                                      "store_dwordx2"};
            for (size_t j = 0; j < COUNT_OF(unwanted); j++)
                assert_lacks(code, unwanted[j]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gfx950_has_the_code_and_descriptors_of_gfx942),
        cmocka_unit_test(copy_kernels_move_16_bytes_with_several_loads_in_flight_and_no_scratch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
