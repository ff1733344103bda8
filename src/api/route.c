#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/handles.h"
#include "base/clock.h"
#include "base/text.h"

#define DEFAULT_TIMEOUT_NS (10 * NS_PER_SECOND)

bool route_take_wish(sdmabench_route *route, struct engine_wish wish, struct error *error)
{
    const struct machine *machine = &route->topology->machine;
    struct engine_choice choice;
    if (wish.kind == WISH_PINNED && !machine_can_pin_engines(machine))
        return FAIL(error, ERROR_UNAVAILABLE, "choosing an engine needs KFD 1.17 or later");
    if (!engine_choose(machine, &route->resolved, wish, &choice, error))
        return false;
    if (choice.rule == RULE_NONE)
        return FAIL(error, ERROR_UNAVAILABLE, "%s: %s", route_name(route->resolved.route).text,
                    choice.reason);
    if (choice.rule == RULE_PINNED)
        TEXT_FORMAT(choice.reason, "the caller pinned engine %" PRIu32, choice.engine);
    if (route->submitter == SUBMITTED_BY_GPU &&
        !engine_suit_gpu_submitter(route->resolved.executor, &choice, error))
        return false;
    route->choice = choice;
    if (wish.kind != WISH_TUNED)
        route->tuned = (struct tuned_settings){0};
    route->stripe = 0;
    return true;
}

static int64_t stripe_count(const sdmabench_route *route)
{
    return (int64_t)(max_u64(1, route->tuned.engine_count) * max_u64(1, route->tuned.queue_count));
}

static bool choose(sdmabench_route *route, struct route wanted, unsigned flags, struct error *error)
{
    wanted.pull = flags & SDMABENCH_ROUTE_PULL;
    if (flags & ~(SDMABENCH_ROUTE_PULL | SDMABENCH_ROUTE_RUNG_BY_GPU))
        return FAIL(error, ERROR_INPUT, "the route flags %#x are not all known", flags);
    if (!route_resolve(&route->topology->machine, wanted, &route->resolved, error))
        return false;
    if (!route->resolved.executor)
        return FAIL(error, ERROR_INPUT, "an SDMA copy needs a GPU at one end");
    route->submitter = flags & SDMABENCH_ROUTE_RUNG_BY_GPU ? SUBMITTED_BY_GPU : SUBMITTED_BY_HOST;
    route->config = (struct sdma_queue_config){.ring_bytes = DEFAULT_RING_BYTES,
                                               .chunk_bytes = DEFAULT_CHUNK_BYTES,
                                               .timeout_ns = DEFAULT_TIMEOUT_NS};
    return route_take_wish(route, (struct engine_wish){0}, error);
}

static bool make(const sdmabench_topology *topology, struct route wanted, unsigned flags,
                 sdmabench_route **route)
{
    sdmabench_route *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(api_error());
    made->topology = topology_retain(topology);
    if (choose(made, wanted, flags, api_error()))
        *route = made;
    else
        sdmabench_route_free(made);
    return *route != NULL;
}

sdmabench_status sdmabench_route_choose(const sdmabench_topology *topology, int source,
                                        int destination, unsigned flags, sdmabench_route **route)
{
    struct route wanted = {0};
    if (route)
        *route = NULL;
    return api_status(API_REQUIRE(topology && route) &&
                      place_from_number(source, &wanted.source, api_error()) &&
                      place_from_number(destination, &wanted.destination, api_error()) &&
                      make(topology, wanted, flags, route));
}

sdmabench_status sdmabench_route_choose_pci(const sdmabench_topology *topology,
                                            const char *source_pci, const char *destination_pci,
                                            unsigned flags, sdmabench_route **route)
{
    struct route wanted = {0};
    if (route)
        *route = NULL;
    return api_status(API_REQUIRE(topology && route) &&
                      place_from_address(source_pci, &wanted.source, api_error()) &&
                      place_from_address(destination_pci, &wanted.destination, api_error()) &&
                      make(topology, wanted, flags, route));
}

void sdmabench_route_free(sdmabench_route *route)
{
    if (route)
        sdmabench_topology_free(route->topology);
    free(route);
}

const char *sdmabench_route_rule(const sdmabench_route *route)
{
    return route ? engine_rule_name(route->choice.rule) : NULL;
}

const char *sdmabench_route_reason(const sdmabench_route *route)
{
    return route ? route->choice.reason : NULL;
}

const char *sdmabench_route_warning(const sdmabench_route *route)
{
    if (!route || !route->choice.has_engine)
        return NULL;
    return engine_warning(&route->resolved, route->choice.engine, route->submitter);
}

int64_t sdmabench_route_get(const sdmabench_route *route, sdmabench_setting setting)
{
    if (!route)
        return SDMABENCH_UNKNOWN;
    switch (setting) {
    case SDMABENCH_EXECUTOR:
        return route->resolved.executor->visible_index;
    case SDMABENCH_ENGINE:
        return route->choice.has_engine ? (int64_t)route->choice.engine : SDMABENCH_UNKNOWN;
    case SDMABENCH_CHUNK_BYTES:
        return (int64_t)route->config.chunk_bytes;
    case SDMABENCH_RING_BYTES:
        return (int64_t)route->config.ring_bytes;
    case SDMABENCH_TIMEOUT_NS:
        return (int64_t)route->config.timeout_ns;
    case SDMABENCH_ALLOW_EXPERIMENTAL:
        return route->config.allow_experimental;
    case SDMABENCH_WITHOUT_HIP:
        return route->is_without_hip;
    case SDMABENCH_STRIPE_COUNT:
        return stripe_count(route);
    case SDMABENCH_STRIPE:
        return route->stripe;
    }
    return SDMABENCH_UNKNOWN;
}

static bool check_value(const char *name, int64_t value, int64_t least, int64_t most,
                        struct error *error)
{
    return (value >= least && value <= most) ||
           FAIL(error, ERROR_INPUT, "%s must be from %" PRId64 " to %" PRId64 ", not %" PRId64,
                name, least, most, value);
}

static bool set_number(const char *name, int64_t value, int64_t most, uint64_t *member,
                       struct error *error)
{
    if (!check_value(name, value, 1, most, error))
        return false;
    *member = (uint64_t)value;
    return true;
}

static bool set_flag(const char *name, int64_t value, bool *member, struct error *error)
{
    if (!check_value(name, value, 0, 1, error))
        return false;
    *member = value;
    return true;
}

static bool set_stripe(sdmabench_route *route, int64_t stripe, struct error *error)
{
    const struct tuned_settings *tuned = &route->tuned;
    if (!check_value("SDMABENCH_STRIPE", stripe, 0, stripe_count(route) - 1, error) ||
        (tuned->engine_count > 0 &&
         !route_take_wish(
             route, (struct engine_wish){WISH_TUNED, tuned->engines[stripe % tuned->engine_count]},
             error)))
        return false;
    route->stripe = (uint32_t)stripe;
    return true;
}

static bool set(sdmabench_route *route, sdmabench_setting setting, int64_t value,
                struct error *error)
{
    struct sdma_queue_config *config = &route->config;
    switch (setting) {
    case SDMABENCH_ENGINE:
        return check_value("SDMABENCH_ENGINE", value, 0, UINT32_MAX, error) &&
               route_take_wish(route, (struct engine_wish){WISH_PINNED, (uint32_t)value}, error);
    case SDMABENCH_CHUNK_BYTES:
        return set_number("SDMABENCH_CHUNK_BYTES", value, GIB, &config->chunk_bytes, error);
    case SDMABENCH_RING_BYTES:
        if (!is_power_of_two((uint64_t)value) || value < sysconf(_SC_PAGESIZE))
            return FAIL(error, ERROR_INPUT,
                        "SDMABENCH_RING_BYTES must be a power of two, and at "
                        "least a page");
        return set_number("SDMABENCH_RING_BYTES", value, GIB, &config->ring_bytes, error);
    case SDMABENCH_TIMEOUT_NS:
        return set_number("SDMABENCH_TIMEOUT_NS", value, INT64_MAX, &config->timeout_ns, error);
    case SDMABENCH_ALLOW_EXPERIMENTAL:
        return set_flag("SDMABENCH_ALLOW_EXPERIMENTAL", value, &config->allow_experimental, error);
    case SDMABENCH_WITHOUT_HIP:
        return set_flag("SDMABENCH_WITHOUT_HIP", value, &route->is_without_hip, error);
    case SDMABENCH_STRIPE:
        return set_stripe(route, value, error);
    default:
        return FAIL(error, ERROR_INPUT, "setting %d can't be set", (int)setting);
    }
}

sdmabench_status sdmabench_route_set(sdmabench_route *route, sdmabench_setting setting,
                                     int64_t value)
{
    return api_status(API_REQUIRE(route) && set(route, setting, value, api_error()));
}
