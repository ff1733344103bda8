/* Damaged command lines must parse within the table's limits or be refused, never crash. */
#include "support/support.h"

#include <string.h>

#include "base/numbers.h"
#include "cli/options.h"
#include "fuzz/mutate.h"

enum {
    MOST_WORDS = 16
};

static const char *sound_value(uint64_t *random, const struct option_row *row)
{
    static const char *const VALUES[] = {[VALUE_TEXT] = "out.json",  [VALUE_COUNT] = "4",
                                         [VALUE_SIZE] = "64KiB",     [VALUE_DURATION] = "1.5s",
                                         [VALUE_DECIMAL] = "0.5",    [VALUE_COUNT_LIST] = "1,2",
                                         [VALUE_ENGINES] = "2,4,14", [VALUE_ROUTE] = "gpu0:host1"};
    size_t count = 0;
    while (row->choices && row->choices[count])
        count++;
    if (count > 0)
        return row->choices[random_below(random, count)];
    return row->kind < COUNT_OF(VALUES) && VALUES[row->kind] ? VALUES[row->kind] : "1";
}

static int make_line(uint64_t *random, const char **words)
{
    enum command_id command = (enum command_id)random_below(random, COMMAND_COUNT);
    int count = 0;
    words[count++] = "sdmabench";
    words[count++] = COMMANDS[command]->name;
    for (uint64_t left = random_below(random, 7); left > 0; left--) {
        const struct option_row *row = &OPTION_ROWS[random_below(random, OPTION_ROW_COUNT)];
        if (!option_applies(row, command) && random_below(random, 20) != 0)
            continue;
        bool is_short = row->letter && random_below(random, 2);
        const char *name =
            is_short ? format_text("-%c", row->letter) : format_text("--%s", row->name);
        words[count++] = name;
        if (row->kind != VALUE_FLAG && random_below(random, 3) == 0)
            words[count - 1] =
                format_text("%s%s%s", name, is_short ? "" : "=", sound_value(random, row));
        else if (row->kind != VALUE_FLAG)
            words[count++] = sound_value(random, row);
    }
    size_t damaged = 1 + random_below(random, (uint64_t)count - 1);
    words[damaged] = mutate(random, words[damaged]);
    return count;
}

static void assert_within(const struct option_row *row, uint64_t value)
{
    if (row->highest > 0 && (value < row->lowest || value > row->highest))
        fail_msg("--%s took %llu", row->name, (unsigned long long)value);
}

static void check_limits(const struct options *options)
{
    assert_true(options->command < COMMAND_COUNT && options->format < FORMAT_COUNT);
    for (size_t i = 0; i < OPTION_ROW_COUNT; i++) {
        const struct option_row *row = &OPTION_ROWS[i];
        const void *field = (const char *)options + row->offset;
        if (!options->given[row->offset])
            continue;
        if (row->kind == VALUE_COUNT || row->kind == VALUE_SIZE)
            assert_within(row, *(const uint64_t *)field);
        const struct number_list *list = row->kind == VALUE_COUNT_LIST ? field
                                         : row->kind == VALUE_ENGINES
                                             ? &((const struct engine_option *)field)->numbers
                                             : NULL;
        for (size_t item = 0; list && item < list->count; item++)
            assert_within(row, list->items[item]);
    }
}

static void damaged_command_lines(void **state)
{
    (void)state;
    unsigned parsed_count = 0;
    for (uint64_t seed = 0; seed < seed_count(30000); seed++) {
        uint64_t random = seed;
        const char *words[MOST_WORDS] = {NULL};
        int count = make_line(&random, words);
        struct options options;
        struct error error = {0};
        if (options_parse(count, (char **)words, &options, &error)) {
            check_limits(&options);
            parsed_count++;
        } else {
            assert_int_equal(error.kind, ERROR_INPUT);
            assert_true(strlen(error.message) > 0);
        }
        options_free(&options);
    }
    assert_true(parsed_count >= seed_count(30000) / 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(damaged_command_lines)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
