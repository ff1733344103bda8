#include "base/error.h"

#include <stdarg.h>

#include "base/text.h"

void error_set(struct error *error, enum error_kind kind, const char *format, ...)
{
    /* Formatted aside, because an argument may be the previous message. */
    struct error made = {.kind = kind};
    va_list arguments;
    va_start(arguments, format);
    text_append_list(made.message, sizeof made.message, format, arguments);
    va_end(arguments);
    *error = made;
}

void error_prefix(struct error *error, const char *format, ...)
{
    char context[ERROR_MESSAGE_BYTES] = "";
    va_list arguments;
    va_start(arguments, format);
    text_append_list(context, sizeof context, format, arguments);
    va_end(arguments);
    error_set(error, error->kind, "%s: %s", context, error->message);
}
