#include "topology/reader.h"

#include <string.h>

static const char BLANKS[] = " \t";

static bool parse_value(const char *text, bool is_wide, uint64_t *value)
{
    const char *digit = text + strspn(text, BLANKS);
    const char *end = digit + strspn(digit, "0123456789");
    char after = end[strspn(end, BLANKS)];
    if (end == digit || (after != '\n' && after != '\0'))
        return false;
    for (*value = 0; digit < end; digit++)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, (unsigned)(*digit - '0'), value))
            return false;
    return is_wide || *value <= UINT32_MAX;
}

static void take_value(struct property *property, const char *text)
{
    uint64_t value;
    bool is_number = parse_value(text, property->is_wide, &value);
    if (property_is_given(property)) {
        if (!is_number || value != property->value)
            property->state = PROPERTY_CONTRADICTED;
    } else if (is_number) {
        property->state = PROPERTY_PRESENT;
        property->value = value;
    } else {
        property->state = PROPERTY_MALFORMED;
    }
}

void properties_parse(const char *text, struct property *properties, size_t count)
{
    for (const char *line = text; *line; line += strcspn(line, "\n")) {
        line += strspn(line, " \t\n");
        size_t key_length = strcspn(line, " \t\n");
        for (size_t i = 0; i < count; i++) {
            const char *key = properties[i].key;
            if (key[0] == line[0] && strncmp(key, line, key_length) == 0 && !key[key_length])
                take_value(&properties[i], line + key_length);
        }
    }
}
