/* The packets of the real sdmabench against those of the real ROCr, as the simulator logs them. */
#include "support/support.h"

#include "base/numbers.h"

/* A bit for each word that holds an address or a fence's value, by the header's low 16 bits. */
static uint32_t free_words_of(long long header)
{
    switch (header & 0xffff) {
    case 0x1:
        return 0x78;
    case 0x401:
        return 0xc6;
    case 0x5:
        return 0xe;
    case 0x8:
    case 0xa:
    case 0xb:
    case 0x20d:
        return 0x6;
    default:
        return 0;
    }
}

/* The distinct packets of a run, as an object whose keys are their words. */
static json_t *packets_of(const char *machine, const char *command)
{
    run_expecting(0, "rm -f log; kfdsim --machine %s --gpus 1 --log log --log-packets -- %s",
                  machine, command);
    json_t *distinct = parse_json("{}");
    size_t index;
    json_t *packet;
    json_t *packets = select_all(read_json_lines("log"), "{'event': 'packet'}");
    json_array_foreach (packets, index, packet) {
        json_t *words = array_at(packet, "words");
        uint32_t free_words = free_words_of(json_integer_value(json_array_get(words, 0)));
        const char *text = "";
        for (size_t i = 0; i < json_array_size(words); i++)
            text = free_words >> i & 1
                       ? format_text("%s _", text)
                       : format_text("%s %llx", text, json_integer_value(json_array_get(words, i)));
        json_object_set_new(distinct, text + 1, json_true());
    }
    return distinct;
}

/* Whether all that we wrote, ROCr wrote too. Linear copies of other sizes are our own fills. */
static void assert_rocr_wrote(const char *machine, json_t *by_us, const char *rocrs,
                              const char *const *must_have)
{
    json_t *by_rocr = packets_of(machine, format_text(BUILD_DIR "/tests/sdma/rocr_copy %s", rocrs));
    for (; *must_have; must_have++)
        if (!json_object_get(by_us, *must_have) || !json_object_get(by_rocr, *must_have))
            fail_msg("'%s' is missing; ours %s, ROCr's %s", *must_have, json_dumps(by_us, 0),
                     json_dumps(by_rocr, 0));
    const char *words;
    json_t *unused;
    json_object_foreach (by_us, words, unused)
        if (!json_object_get(by_rocr, words) && (words[0] != '1' || words[1] != ' '))
            fail_msg("ROCr never wrote '%s', only %s", words, json_dumps(by_rocr, 0));
}

static void assert_same_words(const char *machine, const char *ours, const char *rocrs,
                              const char *const *must_have)
{
    const char *command =
        format_text("sdmabench --method sdma --route host:gpu0 -n 1 -w 0 %s", ours);
    assert_rocr_wrote(machine, packets_of(machine, command), rocrs, must_have);
}

static void copy_fence_and_timestamp_match_on_instinct_parts(void **state)
{
    (void)state;
    assert_same_words("mi300x", "-b 1 -e 1", "1",
                      (const char *[]){"1 0 0 _ _ _ _", "5 _ _ _", "20d _ _", NULL});
    assert_same_words("mi300x", "-b 4194303 -e 4194303", "4194303",
                      (const char *[]){"1 3ffffe 0 _ _ _ _", NULL});
    /* Past 22 bits, which ROCr 6.3 uses on gfx90a only. */
    assert_same_words("mi210", "-b 5000001 -e 5000001 --chunk 1G", "5000001",
                      (const char *[]){"1 4c4b40 0 _ _ _ _", "5 _ _ _", "20d _ _", NULL});
}

static void strided_packets_match_for_every_element_size(void **state)
{
    (void)state;
    static const struct {
        unsigned row_bytes, pitch_bytes, row_count;
        const char *words;
    } CASES[] = {
        {256, 1024, 100, "80000401 _ _ 0 7e000 0 _ _ 0 7e000 0 63000f 0"},
        {24, 64, 3, "60000401 _ _ 0 e000 0 _ _ 0 e000 0 20002 0"},
        {32, 36, 2, "40000401 _ _ 0 10000 0 _ _ 0 10000 0 10007 0"},
        {6, 8, 2, "20000401 _ _ 0 6000 0 _ _ 0 6000 0 10002 0"},
        {7, 12, 16385, "401 _ _ 0 16000 0 _ _ 0 16000 0 3fff0006 0"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        unsigned bytes = CASES[i].row_bytes * CASES[i].row_count;
        assert_same_words("mi300x",
                          format_text("-b %u -e %u --row-bytes %u --pitch %u", bytes, bytes,
                                      CASES[i].row_bytes, CASES[i].pitch_bytes),
                          format_text("%u %u %u", bytes, CASES[i].row_bytes, CASES[i].pitch_bytes),
                          (const char *[]){CASES[i].words, NULL});
    }
}

/* From hsa_init, by the library's symbol table; "" if it has no such name. */
static const char *offset_of(const char *name)
{
    return run_expecting(0,
                         "nm -C -t d " ROCR_LIBRARY " | awk '$3 == \"hsa_init\" { base = $1 } "
                         "index($0, \"%s\") && !/clone/ { found = $1 } "
                         "END { if (found) printf \"%%d\", found - base }'",
                         name)
        .out;
}

static void poll_atomic_fill_and_unequal_pitches_match(void **state)
{
    (void)state;
    static const char FILL[] = "8000000b _ _ 12345678 1ffffc";
    const char *finder = offset_of("GpuAgent::GetBlitObject(rocr::core::Agent const&");
    const char *filler = offset_of("<unsigned long, true, -1, false>::SubmitLinearFillCommand");
    bool can_fill = finder[0] && filler[0];
    if (!can_fill)
        note_skip("this ROCr has no symbols by which to reach its SDMA fill");
    static const char *const MACHINES[] = {"mi300x", "mi210"};
    for (size_t i = 0; i < COUNT_OF(MACHINES); i++) {
        json_t *by_us = packets_of(MACHINES[i], BUILD_DIR "/tests/sdma/library_words");
        if (!can_fill)
            assert_int_equal(json_object_del(by_us, FILL), 0);
        assert_rocr_wrote(MACHINES[i], by_us,
                          can_fill ? format_text("others %s %s", finder, filler) : "others",
                          (const char *[]){"b0000008 _ _ 0 ffffffff fff0004",
                                           "5e00000a _ _ ffffffff ffffffff 0 0 0",
                                           "60000401 _ _ 0 8000 0 _ _ 0 e000 0 20003 0",
                                           can_fill ? FILL : NULL, NULL});
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copy_fence_and_timestamp_match_on_instinct_parts),
        cmocka_unit_test(strided_packets_match_for_every_element_size),
        cmocka_unit_test(poll_atomic_fill_and_unequal_pitches_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
