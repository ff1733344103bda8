#include "support/support.h"

#include <errno.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"

static void every_spelling_of_a_size_is_binary(void **state)
{
    (void)state;
    const char *spellings[] = {"4096", "4096B", "4k", "4K", "4KB", "4kb", "4KiB", "4 KiB"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        uint64_t bytes = 0;
        assert_true(parse_size(spellings[i], &bytes, &(struct error){0}));
        assert_int_equal(bytes, 4096);
    }
}

static void malformed_sizes_are_refused_by_name(void **state)
{
    (void)state;
    const char *malformed[] = {"0",    "0K",  "",    "-1", "1.5M",      "K",
                               "0x10", "4KK", "4BB", " 4", "16777216T", "99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(malformed); i++) {
        uint64_t bytes;
        struct error error;
        assert_false(parse_size(malformed[i], &bytes, &error));
        assert_int_equal(error.kind, ERROR_INPUT);
        assert_contains(error.message, format_text("'%s'", malformed[i]));
    }
}

static void sizes_are_printed_exactly(void **state)
{
    (void)state;
    assert_string_equal(format_size(4 * MIB).text, "4 MiB");
    assert_string_equal(format_size(4 * MIB + 1).text, "4194305 B");
    assert_string_equal(format_size_rounded(GIB + GIB / 2).text, "1.5 GiB");
}

static void durations_take_units(void **state)
{
    (void)state;
    uint64_t duration_ns = 0;
    struct error error;
    assert_true(parse_duration("0.5", &duration_ns, &error));
    assert_int_equal(duration_ns, 500000000);
    assert_true(parse_duration("2m", &duration_ns, &error));
    assert_int_equal(duration_ns, 120000000000);
    const char *malformed[] = {"0", "-1", "nan", "inf", "1e3", "1.2.3", "5 years", ""};
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        assert_false(parse_duration(malformed[i], &duration_ns, &error));
}

static void foreign_text_keeps_only_printable_utf8(void **state)
{
    (void)state;
    char text[] = "n\xc3\xb6\x1b[2J\xc2\x9b\xff\xed\xa0\x80\xe2\x82";
    text_make_printable(text);
    assert_string_equal(text, "n\xc3\xb6?[2J????????");
}

static void a_fifo_or_an_oversized_file_is_refused_at_once(void **state)
{
    (void)state;
    run_expecting(0, "mkfifo fifo && echo 12345678 > nine");
    char buffer[10];
    assert_int_equal(file_read(format_text("%s/fifo", scratch_dir()), buffer, 10, NULL), EINVAL);
    assert_int_equal(file_read(format_text("%s/nine", scratch_dir()), buffer, 9, NULL), EFBIG);
    assert_int_equal(file_read(format_text("%s/nine", scratch_dir()), buffer, 10, NULL), 0);
    assert_string_equal(buffer, "12345678\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_of_a_size_is_binary),
        cmocka_unit_test(malformed_sizes_are_refused_by_name),
        cmocka_unit_test(sizes_are_printed_exactly),
        cmocka_unit_test(durations_take_units),
        cmocka_unit_test(foreign_text_keeps_only_printable_utf8),
        cmocka_unit_test(a_fifo_or_an_oversized_file_is_refused_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
