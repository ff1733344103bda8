#include "base/text.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

/* Half a character would make the whole text invalid in JSON and XML. */
static void drop_cut_character(char *text)
{
    size_t end = strlen(text);
    size_t start = end;
    while (start > 0 && end - start < 3 && (text[start - 1] & 0xc0) == 0x80)
        start--;
    if (start > 0 && (text[start - 1] & 0xc0) == 0xc0 &&
        text_printable_bytes(text + start - 1) == 0)
        text[start - 1] = '\0';
}

bool text_append_list(char *buffer, size_t buffer_bytes, const char *format, va_list arguments)
{
    size_t used_bytes = strlen(buffer);
    size_t free_bytes = buffer_bytes - used_bytes;
    int wanted_bytes = vsnprintf(buffer + used_bytes, free_bytes, format, arguments);
    bool whole = wanted_bytes >= 0 && (size_t)wanted_bytes < free_bytes;
    if (!whole)
        drop_cut_character(buffer);
    return whole;
}

bool text_append(char *buffer, size_t buffer_bytes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    bool whole = text_append_list(buffer, buffer_bytes, format, arguments);
    va_end(arguments);
    return whole;
}

bool text_format(char *buffer, size_t buffer_bytes, const char *format, ...)
{
    buffer[0] = '\0';
    va_list arguments;
    va_start(arguments, format);
    bool whole = text_append_list(buffer, buffer_bytes, format, arguments);
    va_end(arguments);
    return whole;
}

struct text text_of(const char *format, ...)
{
    struct text made;
    made.text[0] = '\0';
    TEXT_APPEND_ARGUMENTS(made.text, format);
    return made;
}

/* The length of the printable character at `text`, or 0. The locale's decoder is not used, because
 * the result must not depend on the locale. */
static size_t printable_character_bytes(const unsigned char *text)
{
    static const uint32_t SMALLEST_BY_LENGTH[] = {0, 0, 0xa0, 0x800, 0x10000};
    if (text[0] < 0x80)
        return text[0] >= ' ' && text[0] != 0x7f;
    if (text[0] < 0xc0 || text[0] >= 0xf8)
        return 0;
    size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    uint32_t code = text[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    bool is_noncharacter = code == 0xfffe || code == 0xffff;
    /* These break the line, or turn round the text that follows them. */
    bool moves_text = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    bool in_range = code >= SMALLEST_BY_LENGTH[length] && code <= 0x10ffff;
    return in_range && !is_surrogate && !is_noncharacter && !moves_text ? length : 0;
}

size_t text_printable_bytes(const char *text)
{
    return printable_character_bytes((const unsigned char *)text);
}

void text_make_printable(char *text)
{
    while (*text) {
        size_t length = text_printable_bytes(text);
        if (length == 0)
            *text++ = '?';
        text += length;
    }
}

size_t name_index(const char *const *names, const char *name)
{
    size_t index = 0;
    while (names[index] && strcmp(names[index], name) != 0)
        index++;
    return index;
}

static bool starts_with(const char *text, size_t bytes, const char *mark)
{
    return bytes >= strlen(mark) && memcmp(text, mark, strlen(mark)) == 0;
}

size_t text_decode(char *text, size_t bytes)
{
    size_t length = 0;
    bool is_big_endian = starts_with(text, bytes, "\xfe\xff");
    if (is_big_endian || starts_with(text, bytes, "\xff\xfe")) {
        for (const char *unit = text + 2; unit + 2 <= text + bytes; unit += 2) {
            bool is_ascii = unit[!is_big_endian] == 0 && !(unit[is_big_endian] & 0x80);
            text[length++] = (char)(is_ascii ? unit[is_big_endian] : '?');
        }
        return length;
    }
    for (size_t at = starts_with(text, bytes, "\xef\xbb\xbf") ? 3 : 0; at < bytes;) {
        char character[5] = {text[at]};
        if (text[at] & 0x80)
            memcpy(character, text + at, min_u64(sizeof character - 1, bytes - at));
        size_t character_bytes = text[at] & 0x80 ? text_printable_bytes(character) : 1;
        if (character_bytes == 0)
            character[character_bytes++] = '?';
        for (size_t i = 0; i < character_bytes; i++, at++)
            text[length++] = character[i];
    }
    return length;
}

void ranges_add(struct ranges *ranges, size_t number)
{
    const char *prefix = ranges->prefix ? ranges->prefix : "";
    const char *separator = ranges->separator ? ranges->separator : ",";
    if (ranges->count > 0 && number == ranges->last_number + 1) {
        ranges->text[ranges->last_end_offset] = '\0';
        TEXT_APPEND(ranges->text, "-%s%zu", prefix, number);
    } else {
        TEXT_APPEND(ranges->text, "%s%s%zu", ranges->count > 0 ? separator : "", prefix, number);
        ranges->last_end_offset = strlen(ranges->text);
    }
    ranges->last_number = number;
    ranges->count++;
}
