#include <inttypes.h>
#include <stdlib.h>

#include "api/handles.h"
#include "base/text.h"
#include "base/units.h"

struct sdmabench_tuning {
    sdmabench_topology *topology;
    struct tuning *table;
};

sdmabench_status sdmabench_tuning_load(const sdmabench_topology *topology, const char *path,
                                       sdmabench_tuning **tuning)
{
    if (tuning)
        *tuning = NULL;
    if (!API_REQUIRE(topology && path && tuning))
        return api_status(false);
    sdmabench_tuning *made = calloc(1, sizeof *made);
    if (!made)
        return api_status(FAIL_NO_MEMORY(api_error()));
    made->topology = topology_retain(topology);
    if (tuning_load(path, &topology->machine, &made->table, api_error()))
        *tuning = made;
    else
        sdmabench_tuning_free(made);
    return api_status(*tuning != NULL);
}

void sdmabench_tuning_free(sdmabench_tuning *tuning)
{
    if (!tuning)
        return;
    tuning_free(tuning->table);
    sdmabench_topology_free(tuning->topology);
    free(tuning);
}

const char *sdmabench_tuning_warning(const sdmabench_tuning *tuning)
{
    return tuning ? tuning_warning(tuning->table) : NULL;
}

static bool tune(sdmabench_route *route, const sdmabench_tuning *tuning, const char *pattern,
                 uint64_t bytes, const char **method, struct error *error)
{
    enum traffic traffic;
    if (route->topology != tuning->topology)
        return FAIL(error, ERROR_INPUT, "the route and the tuning come from different topologies");
    if (!traffic_from_name(pattern, &traffic)) {
        error_set(error, ERROR_INPUT, "'%.40s' is not a pattern; they are", pattern);
        for (traffic = 0; traffic < TRAFFIC_COUNT; traffic++)
            TEXT_APPEND(error->message, "%s %s", traffic ? "," : "", TRAFFIC_NAMES[traffic]);
        text_make_printable(error->message);
        return false;
    }
    const struct tuned_settings *tuned =
        tuning_find(tuning->table, &route->resolved, traffic, route->submitter, bytes, 1);
    if (!tuned)
        return FAIL(
            error, ERROR_UNAVAILABLE, "the tuning has no entry for %s on %s, %s, submitted by %s",
            format_count(bytes, "byte").text, route_name(route->resolved.route).text,
            TRAFFIC_NAMES[traffic], route->submitter == SUBMITTED_BY_GPU ? "a kernel" : "the host");
    /* The file's queues and chunk were found for its engines, so a pinned one gets neither. */
    if (route->choice.rule != RULE_PINNED) {
        struct engine_wish wish = {tuned->engine_count ? WISH_TUNED : WISH_AUTOMATIC,
                                   tuned->engines[0]};
        if (!route_take_wish(route, wish, error))
            return false;
        route->tuned = *tuned;
        route->config.chunk_bytes = tuned->chunk_bytes ? tuned->chunk_bytes : DEFAULT_CHUNK_BYTES;
    }
    if (method)
        *method = tuned->method;
    return true;
}

sdmabench_status sdmabench_route_tune(sdmabench_route *route, const sdmabench_tuning *tuning,
                                      const char *pattern, uint64_t bytes, const char **method)
{
    return api_status(API_REQUIRE(route && tuning && pattern) &&
                      tune(route, tuning, pattern, bytes, method, api_error()));
}
