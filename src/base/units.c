#include "base/units.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/numbers.h"
#include "base/text.h"

static const char DIGITS[] = "0123456789";
static const char *const SIZE_UNITS[] = {"B", "KiB", "MiB", "GiB", "TiB"};

/* strtoull and strtod also take signs, spaces, hexadecimal and "nan", so the span is found first.
 */
static bool leading_integer(const char *text, uint64_t *value, const char **rest)
{
    *rest = text + strspn(text, DIGITS);
    errno = 0;
    *value = strtoull(text, NULL, 10);
    return *rest != text && errno == 0;
}

static bool leading_decimal(const char *text, double *value, const char **rest)
{
    *rest = text + strspn(text, "0123456789.");
    char *end;
    *value = strtod(text, &end);
    return *rest != text && end == *rest && isfinite(*value);
}

bool parse_count(const char *text, uint64_t lowest, uint64_t highest, uint64_t *count,
                 struct error *error)
{
    uint64_t value;
    const char *rest;
    if (!leading_integer(text, &value, &rest) || *rest || value < lowest || value > highest)
        return FAIL(error, ERROR_INPUT, "'%s' is not a whole number from %" PRIu64 " to %" PRIu64,
                    text, lowest, highest);
    *count = value;
    return true;
}

bool parse_decimal(const char *text, double lowest, double highest, double *value,
                   struct error *error)
{
    double parsed;
    const char *rest;
    if (!leading_decimal(text, &parsed, &rest) || *rest || parsed < lowest || parsed > highest)
        return FAIL(error, ERROR_INPUT, "'%s' is not a number from %g to %g", text, lowest,
                    highest);
    *value = parsed;
    return true;
}

static bool size_unit_shift(const char *unit, unsigned *shift)
{
    for (unsigned i = 0; i < COUNT_OF(SIZE_UNITS); i++) {
        const char letter[] = {SIZE_UNITS[i][0], '\0'};
        const char letter_and_b[] = {SIZE_UNITS[i][0], 'B', '\0'};
        if (!*unit || strcasecmp(unit, SIZE_UNITS[i]) == 0 || strcasecmp(unit, letter) == 0 ||
            (i > 0 && strcasecmp(unit, letter_and_b) == 0)) {
            *shift = 10 * i;
            return true;
        }
    }
    return false;
}

bool parse_size(const char *text, uint64_t *bytes, struct error *error)
{
    uint64_t value;
    const char *unit;
    unsigned shift;
    bool is_number = leading_integer(text, &value, &unit);
    if (unit == text || !size_unit_shift(unit + (unit[0] == ' ' && unit[1]), &shift))
        return FAIL(error, ERROR_INPUT,
                    "'%s' is not a size: give a whole number, with K, M or G if wanted", text);
    if (!is_number || value > UINT64_MAX >> shift)
        return FAIL(error, ERROR_INPUT, "the size '%s' is too large", text);
    if (value == 0)
        return FAIL(error, ERROR_INPUT, "a size must be at least 1 byte, not '%s'", text);
    *bytes = value << shift;
    return true;
}

bool parse_duration(const char *text, uint64_t *duration_ns, struct error *error)
{
    static const struct {
        const char *name;
        double seconds;
    } UNITS[] = {{"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}};
    const double longest_seconds = 365.0 * 86400;

    double value;
    const char *unit;
    bool is_number = leading_decimal(text, &value, &unit);
    for (size_t i = 0; is_number && i < COUNT_OF(UNITS); i++) {
        double seconds = value * UNITS[i].seconds;
        if (strcmp(unit, UNITS[i].name) == 0 && seconds >= 1e-3 && seconds <= longest_seconds) {
            *duration_ns = (uint64_t)llround(seconds * 1e9);
            return true;
        }
    }
    return FAIL(error, ERROR_INPUT,
                "'%s' is not a time from 1 ms to 365 days: give seconds, or add ms, s, m, h or d",
                text);
}

struct text format_size(uint64_t bytes)
{
    size_t unit = 0;
    for (; bytes >= KIB && bytes % KIB == 0 && unit + 1 < COUNT_OF(SIZE_UNITS); unit++)
        bytes /= KIB;
    return text_of("%" PRIu64 " %s", bytes, SIZE_UNITS[unit]);
}

struct text format_size_rounded(uint64_t bytes)
{
    size_t unit = 0;
    double amount = (double)bytes;
    for (; amount >= (double)KIB && unit + 1 < COUNT_OF(SIZE_UNITS); unit++)
        amount /= (double)KIB;
    return text_of("%.*f %s", unit > 0 && amount < 10, amount, SIZE_UNITS[unit]);
}

struct text format_count(uint64_t count, const char *noun)
{
    int stem = (int)strlen(noun) - 1;
    if (count != 1 && noun[stem] == 'y')
        return text_of("%" PRIu64 " %.*sies", count, stem, noun);
    return text_of("%" PRIu64 " %s%s", count, noun,
                   count != 1 && noun[stem] == 's' ? "es" : plural(count));
}
