#include "base/error.h"

#include <stdarg.h>

#include "base/text.h"

void error_set(struct error *error, enum error_kind kind, const char *format, ...)
{
    /* Formatted aside, because an argument may be the previous message. */
    struct error made = {.kind = kind};
    TEXT_APPEND_ARGUMENTS(made.message, format);
    *error = made;
}

void error_prefix(struct error *error, const char *format, ...)
{
    char context[ERROR_MESSAGE_BYTES] = "";
    TEXT_APPEND_ARGUMENTS(context, format);
    error_set(error, error->kind, "%s: %s", context, error->message);
}
