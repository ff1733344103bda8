/* Writing HTML, SVG and XML so that text from outside stays text. */
#ifndef SDMABENCH_OUTPUT_HTML_MARKUP_H
#define SDMABENCH_OUTPUT_HTML_MARKUP_H

#include <stdio.h>

/*
 * Like fprintf(), but every %s is escaped, so only the format can hold tags. The conversions are
 * %s, %d, %zu, %f, %g and %%; the two for doubles take a precision of one digit.
 */
void markup(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
