#ifndef SDMABENCH_OUTPUT_WRAP_H
#define SDMABENCH_OUTPUT_WRAP_H

#include <stdio.h>

/* Prints `label`, then `text` from column `indent`, folded at spaces to fit 80 columns. */
void print_wrapped(FILE *out, const char *label, int indent, const char *text);

#endif
