/* What a terminal may be sent. A pipe or a file gets plain lines only. */
#ifndef SDMABENCH_OUTPUT_TERMINAL_H
#define SDMABENCH_OUTPUT_TERMINAL_H

#include <stdbool.h>

/* Only a terminal that is not dumb, and never under NO_COLOR (no-color.org). */
bool terminal_takes_colour(int descriptor);

/* The width of a line that can be redrawn in place: 0 off a terminal, and in a background job. */
int terminal_line_columns(int descriptor);

#endif
