/* Holds our packets and our reading of the GPU's clock against AMD's own, on one engine. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "result/document.h"
#include "steps.h"

/* ROCr flushes the host data path inside its timestamps, and the methods' buffers differ. */
#define TOLERANCE 0.1

static double device_gbps_of(const json_t *rows, const char *route, const char *method)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (strcmp(saved_text(row, "route"), route) == 0 &&
            strcmp(saved_text(row, "method"), method) == 0)
            return saved_number(row, "device_gbps");
    }
    return 0;
}

bool judge_agreement(const json_t *rows, struct error *error)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *route = saved_text(json_array_get(rows, i), "route");
        double ours = device_gbps_of(rows, route, "sdma");
        double theirs = device_gbps_of(rows, route, "rocr");
        if (ours <= 0 || theirs <= 0)
            return FAIL(error, DISPROVED, "on %s, %s has no rate by the GPU's clock", route,
                        ours <= 0 ? "sdma" : "rocr");
        if (fabs(ours / theirs - 1) > TOLERANCE)
            return FAIL(error, DISPROVED,
                        "on %s and one engine, sdma gives %.1f GB/s and rocr %.1f, by the GPU's "
                        "clock. They should agree within %.0f%%",
                        route, ours, theirs, 100 * TOLERANCE);
    }
    return json_array_size(rows) > 0 || FAIL(error, DISPROVED, "there are no results to compare");
}
