#include "route/engine.h"

#include <inttypes.h>

#include "base/text.h"

/* On gfx942 and gfx950 ROCr copies from the host on engine 1 and to it on 0 (GpuAgent::InitDma). */
enum {
    ENGINE_FROM_HOST = 1,
};

/* The engines that may carry a route, and the rule that says so. */
struct candidates {
    enum engine_rule rule;
    uint64_t mask;
};

const char *engine_rule_name(enum engine_rule rule)
{
    static const char *const NAMES[] = {
        [RULE_NONE] = "none",         [RULE_PINNED] = "pinned",           [RULE_DRIVER] = "driver",
        [RULE_TUNED] = "tuned",       [RULE_RECOMMENDED] = "recommended", [RULE_POOL] = "pool",
        [RULE_FALLBACK] = "fallback",
    };
    return NAMES[rule];
}

static uint64_t low_bits(uint32_t count)
{
    return count >= MACHINE_MAX_ENGINES ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static uint32_t lowest_engine(uint64_t mask)
{
    return (uint32_t)__builtin_ctzll(mask);
}

uint64_t engine_mask_all(const struct node *gpu)
{
    return low_bits(node_engine_count(gpu));
}

struct text engine_mask_text(uint64_t mask)
{
    struct ranges engines = {0};
    for (; mask; mask &= mask - 1)
        ranges_add(&engines, lowest_engine(mask));
    return text_of("%s", engines.count > 0 ? engines.text : "none");
}

bool engine_check(const struct node *gpu, uint32_t engine, struct error *error)
{
    if (engine < node_engine_count(gpu))
        return true;
    return FAIL(error, ERROR_INPUT, "gpu%d (%s) has no SDMA engine %" PRIu32 "; its engines: %s",
                gpu->visible_index, gpu->pci, engine, engine_mask_text(engine_mask_all(gpu)).text);
}

/* Needs a GPU with an engine, and then never gives an empty mask. */
static struct candidates find_candidates(const struct node *gpu, const struct link *link,
                                         bool is_xgmi_peer)
{
    uint64_t all = engine_mask_all(gpu);
    uint64_t mask = link && link->has_engine_mask ? link->engine_mask & all : 0;
    uint64_t host_facing = low_bits(gpu->host_engine_count);
    uint64_t xgmi = all & ~host_facing;
    /* ROCr refuses a host-facing engine for such a peer (GpuAgent::DmaCopyOnEngine). */
    bool needs_xgmi = is_xgmi_peer && xgmi;
    if (mask & (needs_xgmi ? xgmi : all))
        return (struct candidates){mask & (mask - 1) ? RULE_POOL : RULE_RECOMMENDED, mask};
    return (struct candidates){RULE_FALLBACK, needs_xgmi || !host_facing ? xgmi : host_facing};
}

/* For any copy but one from the host. A mask that leaves no choice stands. */
static uint64_t without_reserved(const struct node *gpu, uint64_t mask)
{
    uint64_t others = mask & ~engine_mask_reserved(gpu);
    return others ? others : mask;
}

static uint32_t local_engine(const struct node *gpu)
{
    return lowest_engine(without_reserved(gpu, find_candidates(gpu, NULL, false).mask));
}

static uint32_t host_engine(const struct node *gpu, uint64_t mask, bool is_from_host)
{
    if (mask & engine_mask_reserved(gpu))
        return lowest_engine(is_from_host ? mask & engine_mask_reserved(gpu)
                                          : without_reserved(gpu, mask));
    uint64_t from_host_bit = UINT64_C(1) << ENGINE_FROM_HOST;
    uint64_t others = mask & ~from_host_bit;
    if ((mask & from_host_bit) && (is_from_host || !others))
        return ENGINE_FROM_HOST;
    uint64_t after_lowest = others & (others - 1);
    return lowest_engine(is_from_host && after_lowest ? after_lowest : others);
}

/* Among equals an even engine goes first: the driver's own table for MI300X has no odd one. */
static uint8_t take_least_used(uint64_t mask, uint32_t *use_counts)
{
    uint32_t best = lowest_engine(mask);
    for (; mask; mask &= mask - 1) {
        uint32_t engine = lowest_engine(mask);
        if (2 * use_counts[engine] + engine % 2 < 2 * use_counts[best] + best % 2)
            best = engine;
    }
    use_counts[best]++;
    return (uint8_t)best;
}

static void count_host_and_local_routes(const struct machine *machine, const struct node *gpu,
                                        uint32_t *use_counts)
{
    const struct node *cpu = machine_cpu_node(machine, gpu->numa_node);
    uint64_t mask = find_candidates(gpu, cpu ? node_link_to(gpu, cpu->id) : NULL, false).mask;
    use_counts[host_engine(gpu, mask, false)]++;
    use_counts[host_engine(gpu, mask, true)]++;
    use_counts[local_engine(gpu)]++;
}

/*
 * Uses only what a container leaves readable: the executor's own records, and which nodes are not
 * CPUs. So a physical pair gets one engine whatever is hidden.
 */
void engine_spread_make(const struct machine *machine, const struct node *executor,
                        struct engine_spread *spread)
{
    *spread = (struct engine_spread){0};
    if (node_engine_count(executor) == 0)
        return;
    uint32_t use_counts[MACHINE_MAX_ENGINES] = {0};
    count_host_and_local_routes(machine, executor, use_counts);

    /* The peers with the fewest engines to choose from go first; those without a record last. */
    enum {
        NO_TURN = 0,
        LAST_TURN = MACHINE_MAX_ENGINES + 1
    };
    uint64_t masks[MACHINE_MAX_NODES] = {0};
    uint8_t turns[MACHINE_MAX_NODES] = {NO_TURN};
    size_t count =
        machine->node_count < MACHINE_MAX_NODES ? machine->node_count : MACHINE_MAX_NODES;
    for (size_t i = 0; i < count; i++) {
        const struct node *peer = &machine->nodes[i];
        const struct link *link = node_link_to(executor, peer->id);
        if (peer->kind == NODE_CPU || peer == executor ||
            (link && (link->flags & LINK_FLAG_NO_PEER_DMA)))
            continue;
        masks[i] = find_candidates(executor, link, !link || link->type == LINK_TYPE_XGMI).mask;
        turns[i] = link ? (uint8_t)__builtin_popcountll(masks[i]) : (uint8_t)LAST_TURN;
    }
    for (unsigned turn = 1; turn <= LAST_TURN; turn++)
        for (size_t i = 0; i < count; i++)
            if (turns[i] == turn)
                spread->engines[i] =
                    take_least_used(without_reserved(executor, masks[i]), use_counts);
}

static const struct node *peer_of(const struct resolved_route *route)
{
    if (!route->source_gpu || !route->destination_gpu || route->link_class == LINK_CLASS_LOCAL)
        return NULL;
    return route->executor == route->source_gpu ? route->destination_gpu : route->source_gpu;
}

static bool is_xgmi_peer(const struct resolved_route *route)
{
    return peer_of(route) && (route->link ? route->link->type == LINK_TYPE_XGMI
                                          : route->link_class != LINK_CLASS_PCIE_PEER);
}

bool engine_suits_link(const struct resolved_route *route, uint32_t engine)
{
    return find_candidates(route->executor, NULL, is_xgmi_peer(route)).mask >> engine & 1;
}

static int peer_socket(const struct resolved_route *route)
{
    const struct node *peer = peer_of(route);
    return route->is_peer_unlisted ? route->unlisted_socket
           : peer->has_socket      ? (int)peer->socket
                                   : -1;
}

/*
 * The driver's own choice for the two sockets, as a mask; 0 unless it is among the candidates. It
 * stays out of the spread, which must not depend on a socket that a container may hide.
 */
static uint64_t suited_to_sockets(const struct resolved_route *route, struct candidates candidates)
{
    if (candidates.rule == RULE_RECOMMENDED || !is_xgmi_peer(route))
        return 0;
    const struct node peer = {.has_socket = peer_socket(route) >= 0,
                              .socket = (uint32_t)peer_socket(route)};
    return candidates.mask & engine_mask_for_sockets(route->executor, &peer);
}

static void explain_fallback(const struct resolved_route *route, struct engine_choice *choice)
{
    const struct link *link = route->link;
    if (route->link_class == LINK_CLASS_LOCAL)
        TEXT_FORMAT(choice->reason, "a local copy has no link");
    else if (route->is_peer_unlisted)
        TEXT_FORMAT(choice->reason, "the container hides the peer's record");
    else if (!link)
        TEXT_FORMAT(choice->reason, "the link record is missing%s",
                    peer_of(route) ? " within the hive" : "");
    else if (!link->has_engine_mask)
        TEXT_FORMAT(choice->reason, "the link has no engine mask");
    else if (link->engine_mask == 0)
        TEXT_FORMAT(choice->reason, "the link's mask is 0");
    else
        TEXT_FORMAT(choice->reason, "the link's mask 0x%" PRIx64 " %s", link->engine_mask,
                    link->engine_mask & engine_mask_all(route->executor)
                        ? "names only host-facing engines"
                        : "is out of range");
}

static void explain(const struct resolved_route *route, struct candidates candidates,
                    struct engine_choice *choice)
{
    struct text engines = engine_mask_text(candidates.mask);
    if (candidates.rule == RULE_FALLBACK || !route->link) {
        explain_fallback(route, choice);
        TEXT_APPEND(choice->reason, ", so one of the %s engines (%s) is used",
                    choice->engine < route->executor->host_engine_count ? "host-facing" : "xGMI",
                    engines.text);
    } else {
        TEXT_FORMAT(
            choice->reason, "the link's mask 0x%" PRIx64 "%s names engine%s %s",
            route->link->engine_mask,
            route->link->engine_mask == candidates.mask ? "" : ", cut to the engines that exist,",
            candidates.rule == RULE_POOL ? "s" : "", engines.text);
    }
    if (suited_to_sockets(route, candidates))
        TEXT_APPEND(choice->reason,
                    "; the driver's table has engine %" PRIu32 " from socket %" PRIu32
                    " to socket %d",
                    choice->engine, route->executor->socket, peer_socket(route));
    else if (candidates.rule == RULE_POOL)
        TEXT_APPEND(choice->reason, "; %s",
                    peer_of(route) ? "peers are spread over them"
                                   : "each direction uses a different one");
}

static void leave_to_driver(const struct resolved_route *route, struct engine_choice *choice)
{
    *choice = (struct engine_choice){
        .rule = RULE_DRIVER,
        .wants_xgmi_queue = is_xgmi_peer(route) && route->executor->xgmi_engine_count > 0,
    };
}

static void refuse_path(const struct resolved_route *route, struct engine_choice *choice)
{
    *choice = (struct engine_choice){.rule = RULE_NONE};
    TEXT_FORMAT(choice->reason, "no peer path: %s",
                route->link ? "the link is flagged as having no peer DMA"
                            : "there is no link record and no common hive");
}

void engine_choose_automatic(const struct machine *machine, const struct resolved_route *route,
                             const struct engine_spread *spread, struct engine_choice *choice)
{
    if (route->link_class == LINK_CLASS_NO_PATH) {
        refuse_path(route, choice);
        return;
    }
    if (!machine_can_pin_engines(machine)) {
        leave_to_driver(route, choice);
        TEXT_FORMAT(choice->reason,
                    "KFD %" PRIu32 ".%" PRIu32 " can't pin an engine (1.17 can), so the driver "
                    "picks one as the fallback",
                    machine->kfd_major, machine->kfd_minor);
        return;
    }
    if (node_engine_count(route->executor) == 0) {
        leave_to_driver(route, choice);
        TEXT_FORMAT(choice->reason,
                    "the driver lists no SDMA engines, so it picks the path itself");
        return;
    }
    struct candidates candidates =
        find_candidates(route->executor, route->link, is_xgmi_peer(route));
    const struct node *peer = peer_of(route);
    *choice = (struct engine_choice){.rule = candidates.rule, .has_engine = true};
    uint64_t suited = suited_to_sockets(route, candidates);
    if (suited)
        choice->engine = lowest_engine(suited);
    else if (peer)
        choice->engine = spread->engines[peer - machine->nodes];
    else if (route->link_class == LINK_CLASS_LOCAL)
        choice->engine = local_engine(route->executor);
    else
        choice->engine = host_engine(route->executor, candidates.mask, !route->source_gpu);
    explain(route, candidates, choice);
}

static bool grant_wish(const struct resolved_route *route, struct engine_wish wish,
                       struct engine_choice *choice, struct error *error)
{
    bool is_tuned = wish.kind == WISH_TUNED;
    if (!engine_check(route->executor, wish.engine, error))
        return is_tuned ? FAIL_WITHIN(error, "the tuning file's engine for %s",
                                      route_name(route->route).text)
                        : false;
    *choice = (struct engine_choice){
        .rule = is_tuned ? RULE_TUNED : RULE_PINNED, .has_engine = true, .engine = wish.engine};
    TEXT_FORMAT(choice->reason, "%s names engine %" PRIu32,
                is_tuned ? "the tuning file" : "--engine", wish.engine);
    return true;
}

bool engine_choose(const struct machine *machine, const struct resolved_route *route,
                   struct engine_wish wish, struct engine_choice *choice, struct error *error)
{
    bool has_path = route->link_class != LINK_CLASS_NO_PATH;
    bool can_pin = machine_can_pin_engines(machine);
    if (has_path && wish.kind == WISH_PINNED && !can_pin)
        return FAIL(error, ERROR_UNAVAILABLE,
                    "KFD %" PRIu32 ".%" PRIu32 " can't pin engine %" PRIu32
                    ": that needs KFD 1.17. Leave out --engine, or update the amdgpu driver",
                    machine->kfd_major, machine->kfd_minor, wish.engine);
    if (has_path && can_pin && (wish.kind == WISH_PINNED || wish.kind == WISH_TUNED))
        return grant_wish(route, wish, choice, error);
    if (has_path && wish.kind == WISH_DRIVER) {
        leave_to_driver(route, choice);
        TEXT_FORMAT(choice->reason, "--engine driver leaves the choice to the driver");
        return true;
    }
    struct engine_spread spread;
    engine_spread_make(machine, route->executor, &spread);
    engine_choose_automatic(machine, route, &spread, choice);
    return true;
}
