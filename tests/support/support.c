#include "support/support.h"

#include <ftw.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

/* cmocka leaves a failed test by longjmp, which the analyser can't see. */
#define FAIL_TEST(...) \
    do { \
        fail_msg(__VA_ARGS__); \
        abort(); \
    } while (0)

/* Reachable until exit, so that tests need no clean-up and the leak checker stays quiet. */
static struct kept {
    struct kept *next;
    void *object;
} *all_kept;

static void *keep(void *object)
{
    struct kept *kept = malloc(sizeof *kept);
    if (!kept || !object)
        FAIL_TEST("%s", "out of memory");
    *kept = (struct kept){all_kept, object};
    all_kept = kept;
    return object;
}

__attribute__((format(printf, 1, 0))) static char *format_list(const char *format,
                                                               va_list arguments)
{
    char *text;
    return keep(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

#define FORMAT_ARGUMENTS(text, format) \
    va_list arguments; \
    va_start(arguments, format); \
    char *(text) = format_list(format, arguments); \
    va_end(arguments)

const char *format_text(const char *format, ...)
{
    FORMAT_ARGUMENTS(text, format);
    return text;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void remove_scratch_dir(void)
{
    nftw(scratch_dir(), remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_dir(void)
{
    static char path[] = "/tmp/sdmabench-test-XXXXXX";
    static bool made;
    if (!made) {
        assert_non_null(mkdtemp(path));
        made = true;
        atexit(remove_scratch_dir);
    }
    return path;
}

static FILE *open_in_scratch(const char *path, const char *mode)
{
    FILE *file = fopen(path[0] == '/' ? path : format_text("%s/%s", scratch_dir(), path), mode);
    if (!file)
        FAIL_TEST("can't open %s", path);
    return file;
}

const char *read_text(const char *path)
{
    FILE *file = open_in_scratch(path, "r");
    char *text = NULL;
    size_t capacity_bytes = 0;
    bool is_empty = getdelim(&text, &capacity_bytes, '\0', file) < 0;
    fclose(file);
    keep(text);
    return is_empty ? "" : text;
}

void write_text(const char *path, const char *text)
{
    FILE *file = open_in_scratch(path, "w");
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static struct outcome run_command(const char *command)
{
    const char *script =
        format_text("cd %s && exec </dev/null >.stdout 2>.stderr\n%s", scratch_dir(), command);
    char *const words[] = {"bash", "-c", (char *)script, NULL};
    uint64_t start_ns = clock_now_ns();
    pid_t child;
    int status;
    assert_int_equal(posix_spawnp(&child, "bash", NULL, NULL, words, environ), 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    double seconds = seconds_from_ns(clock_now_ns() - start_ns);
    return (struct outcome){
        .command = command,
        .exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
        .out = read_text(".stdout"),
        .err = read_text(".stderr"),
        .seconds = seconds,
    };
}

struct outcome run(const char *format, ...)
{
    FORMAT_ARGUMENTS(command, format);
    return run_command(command);
}

struct outcome run_expecting(int exit_code, const char *format, ...)
{
    FORMAT_ARGUMENTS(command, format);
    struct outcome outcome = run_command(command);
    if (outcome.exit_code != exit_code) {
        fprintf(stderr, "%.6000s\n%.6000s\n", outcome.out, outcome.err);
        FAIL_TEST("`%s` exited %d, not %d", command, outcome.exit_code, exit_code);
    }
    return outcome;
}

json_t *parse_json(const char *text)
{
    json_error_t cause;
    json_t *document = json_loads(text, JSON_REJECT_DUPLICATES, &cause);
    if (!document)
        FAIL_TEST("not JSON (%s): %.500s", cause.text, text);
    return keep(document);
}

json_t *read_json_lines(const char *path)
{
    json_t *objects = keep(json_array());
    char *rest = keep(strdup(read_text(path)));
    for (char *line; (line = strsep(&rest, "\n")) && *line;)
        json_array_append(objects, parse_json(line));
    return objects;
}

static const char *dump(const json_t *value)
{
    return value ? keep(json_dumps(value, JSON_ENCODE_ANY)) : "nothing";
}

static json_t *member_at(const json_t *object, const char *key, json_type type)
{
    json_t *member = json_object_get(object, key);
    if (!member || (json_typeof(member) != type && !(type == JSON_REAL && json_is_number(member))))
        FAIL_TEST("\"%s\" is missing or of another type in %.800s", key, dump(object));
    return member;
}

const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(member_at(object, key, JSON_STRING));
}

long long integer_at(const json_t *object, const char *key)
{
    return json_integer_value(member_at(object, key, JSON_INTEGER));
}

double number_at(const json_t *object, const char *key)
{
    return json_number_value(member_at(object, key, JSON_REAL));
}

json_t *array_at(const json_t *object, const char *key)
{
    return member_at(object, key, JSON_ARRAY);
}

static json_t *select_matches(const json_t *array, char *pattern_text)
{
    for (char *quote = pattern_text; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *pattern = parse_json(pattern_text);
    json_t *matches = keep(json_array());
    for (size_t i = 0; i < json_array_size(array); i++) {
        json_t *element = json_array_get(array, i);
        bool matched = true;
        const char *key;
        json_t *value;
        json_object_foreach (pattern, key, value)
            matched = matched && json_equal(value, json_object_get(element, key));
        if (matched)
            json_array_append(matches, element);
    }
    return matches;
}

json_t *select_all(const json_t *array, const char *format, ...)
{
    FORMAT_ARGUMENTS(pattern, format);
    return select_matches(array, pattern);
}

json_t *select_one(const json_t *array, const char *format, ...)
{
    FORMAT_ARGUMENTS(pattern, format);
    json_t *matches = select_matches(array, pattern);
    if (json_array_size(matches) != 1)
        FAIL_TEST("%zu elements match %s in %.700s", json_array_size(matches), pattern,
                  dump(array));
    return json_array_get(matches, 0);
}

size_t count_parts(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part)) {
        fprintf(stderr, "%.6000s\n", text);
        FAIL_TEST("\"%s\" is missing from the text above", part);
    }
}

void assert_lacks(const char *text, const char *part)
{
    if (strstr(text, part))
        FAIL_TEST("\"%s\" should not appear: %.700s", part, strstr(text, part));
}

void assert_between(long long value, long long lowest, long long highest)
{
    if (value < lowest || value > highest)
        FAIL_TEST("%lld is not from %lld to %lld", value, lowest, highest);
}

void assert_near(double value, double expected, double relative_tolerance)
{
    if (!(fabs(value - expected) <= fabs(expected) * relative_tolerance))
        FAIL_TEST("%g is not within %g%% of %g", value, 100 * relative_tolerance, expected);
}

unsigned seed_count(unsigned usual)
{
    const char *text = getenv("SDMABENCH_TEST_SEEDS");
    return text ? (unsigned)strtoul(text, NULL, 10) : usual;
}
