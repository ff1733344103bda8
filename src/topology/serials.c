#include "topology/capture.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/numbers.h"
#include "base/text.h"

enum {
    UUID_DIGITS = 16
};

/* Made from the position of the first node that has the number, so it tells nothing about it. */
static uint64_t stand_in(const struct machine *machine, uint64_t serial)
{
    for (size_t i = 0; serial != 0 && i < machine->node_count; i++) {
        const struct node *node = &machine->nodes[i];
        if (node->unique_id == serial || node->hive_id == serial) {
            uint64_t state = 2 * i + (node->unique_id != serial);
            return random_next(&state);
        }
    }
    return 0;
}

bool serials_replace_in_properties(const struct machine *machine, const char *text, char *result,
                                   size_t result_bytes)
{
    bool is_whole = true;
    result[0] = '\0';
    for (const char *line = text; *line; line += *line == '\n') {
        int key_length = (int)strcspn(line, " \t\n");
        int length = (int)strcspn(line, "\n");
        char key[16];
        TEXT_FORMAT(key, "%.*s", key_length, line);
        if (strcmp(key, "unique_id") == 0 || strcmp(key, "hive_id") == 0)
            is_whole &= text_append(result, result_bytes, "%s %" PRIu64 "\n", key,
                                    stand_in(machine, strtoull(line + key_length, NULL, 10)));
        else
            is_whole &= text_append(result, result_bytes, "%.*s\n", length, line);
        line += length;
    }
    return is_whole;
}

static void replace_digits(const struct machine *machine, char *digits, size_t length)
{
    char text[UUID_DIGITS + 1];
    for (size_t i = 0; length <= UUID_DIGITS && i < machine->node_count; i++) {
        uint64_t serial = machine->nodes[i].unique_id;
        TEXT_FORMAT(text, "%016" PRIx64, serial);
        if (serial != 0 && strncasecmp(text, digits, length) == 0) {
            TEXT_FORMAT(text, "%016" PRIx64, stand_in(machine, serial));
            memcpy(digits, text, length);
            return;
        }
    }
    memset(digits, '0', length);
}

void serials_replace_in_uuids(const struct machine *machine, char *text)
{
    while ((text = strcasestr(text, "GPU-"))) {
        text += strlen("GPU-");
        replace_digits(machine, text, strspn(text, "0123456789abcdefABCDEF"));
    }
}
