#include "output/html/markup.h"

#include <assert.h>
#include <stdarg.h>
#include <string.h>

#include "base/text.h"

/* Line breaks are kept, for tooltips. */
static void write_escaped(const char *text, FILE *out)
{
    while (*text) {
        size_t length = *text == '\n' ? 1 : text_printable_bytes(text);
        if (length == 0)
            fputc('?', out);
        else if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            fwrite(text, 1, length, out);
        text += length ? length : 1;
    }
}

void markup(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    for (const char *at = format; *at; at++) {
        bool is_conversion = *at == '%';
        at += is_conversion;
        if (!is_conversion || *at == '%') {
            fputc(*at, out);
            continue;
        }
        int precision = 6;
        if (*at == '.') {
            precision = at[1] - '0';
            at += 2;
        }
        if (*at == 's') {
            write_escaped(va_arg(arguments, const char *), out);
        } else if (*at == 'd') {
            fprintf(out, "%d", va_arg(arguments, int));
        } else if (*at == 'z') {
            fprintf(out, "%zu", va_arg(arguments, size_t));
            at++;
        } else {
            assert(*at == 'f' || *at == 'g');
            fprintf(out, *at == 'f' ? "%.*f" : "%.*g", precision, va_arg(arguments, double));
        }
    }
    va_end(arguments);
}
