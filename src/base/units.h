/* Numbers as people type and read them. Sizes are binary; rates are decimal. */
#ifndef SDMABENCH_BASE_UNITS_H
#define SDMABENCH_BASE_UNITS_H

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

/* Decimal digits only, from `lowest` to `highest`. */
bool parse_count(const char *text, uint64_t lowest, uint64_t highest, uint64_t *count,
                 struct error *error);

/* A finite decimal number, from `lowest` to `highest`. */
bool parse_decimal(const char *text, double lowest, double highest, double *value,
                   struct error *error);

/* "4096", "4k", "4K", "4KB" and "4KiB" are the same, and so for M, G and T. Zero is refused. */
bool parse_size(const char *text, uint64_t *bytes, struct error *error);

/* Seconds, or a number with the unit ms, s, m, h or d. Zero is refused. */
bool parse_duration(const char *text, uint64_t *duration_ns, struct error *error);

/* Exact: "4 MiB" where a unit divides the size, else "4097 B". */
struct text format_size(uint64_t bytes);

/* Rounded, for amounts of memory: "1.4 GiB". */
struct text format_size_rounded(uint64_t bytes);

/* "1 route", "2 routes", "0 copies", "3 passes". The last word of `noun` takes the ending. */
struct text format_count(uint64_t count, const char *noun);

/* A byte a nanosecond is one GB/s. */
static inline double rate_gbps(uint64_t bytes, double duration_ns)
{
    return duration_ns > 0 ? (double)bytes / duration_ns : 0;
}

#endif
