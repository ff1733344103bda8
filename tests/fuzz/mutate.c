#include "fuzz/mutate.h"

#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "support/support.h"

static const char *const PIECES[] = {
    "0",
    "1",
    "2",
    "3",
    "11",
    "13",
    "17",
    "63",
    "64",
    "65",
    "-1",
    "0x",
    "1e9",
    "nan",
    "2147483648",
    "4294967295",
    "4294967296",
    "9223372036854775808",
    "18446744073709551615",
    "18446744073709551616",
    " ",
    "\n",
    "\r",
    ",",
    ":",
    "\"",
    "=",
    "-",
    "%s%n",
    "GPU-",
    "gpu",
    "host",
    "\033[2J",
    "\xef\xbb\xbf",
    "\xff\xfe",
    "\xc2",
};

const char *mutate(uint64_t *random, const char *text)
{
    for (uint64_t changes = 1 + random_below(random, 3); changes > 0; changes--) {
        size_t length = strlen(text);
        size_t start = random_below(random, length + 1);
        size_t end = start + random_below(random, min_u64(length - start, 12) + 1);
        const char *piece = PIECES[random_below(random, COUNT_OF(PIECES))];
        uint64_t kind = random_below(random, 8);
        if (kind < 4) {
            /* A whole number, so that the result parses and reaches the code behind the parser. */
            start += strcspn(text + start, "0123456789");
            while (start > 0 && strchr("0123456789", text[start - 1]))
                start--;
            end = start + strspn(text + start, "0123456789");
        } else if (kind == 4) {
            piece = "";
        } else if (kind == 5) {
            piece = format_text("%c", (int)(1 + random_below(random, 255)));
        } else if (kind == 6 && length < 2000) {
            piece = format_text("%s%0*d", text, (int)random_below(random, 300), 9);
        }
        text = format_text("%.*s%s%s", (int)start, text, piece, text + end);
    }
    return text;
}

void assert_printable(const char *text)
{
    char cleaned[2048];
    assert_true(TEXT_FORMAT(cleaned, "%s", text));
    text_make_printable(cleaned);
    assert_string_equal(cleaned, text);
}
