#include "run/remote/net_plan.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"

/* Twice an MI300X's last-level cache. It can't depend on the node, since all ranks must agree. */
#define DEFAULT_ROTATION_BYTES (512 * MIB)

bool net_plan_set_rank_count(struct net_plan *net_plan, uint64_t rank_count, struct error *error)
{
    if (rank_count < 2 || rank_count > RANK_LIMIT)
        return FAIL(error, ERROR_INPUT, "net takes 2 to %d ranks, not %" PRIu64, RANK_LIMIT,
                    rank_count);
    if (net_plan->pattern == PATTERN_PAIRS && rank_count % 2 != 0)
        return FAIL(error, ERROR_INPUT,
                    "the pattern pairs needs an even number of ranks, not %" PRIu64, rank_count);
    net_plan->rank_count = (uint32_t)rank_count;
    return true;
}

size_t net_plan_flow_count(const struct net_plan *net_plan)
{
    return net_plan->pattern == PATTERN_PAIRS ? net_plan->rank_count / 2 : net_plan->rank_count - 1;
}

/* Launchers fill one node before the next, so the two halves of the ranks are on different ones. */
struct holders net_plan_flow(const struct net_plan *net_plan, size_t index)
{
    uint32_t number = (uint32_t)index;
    struct holders flow = {.source = number, .destination = number + net_plan->rank_count / 2};
    if (net_plan->pattern == PATTERN_ONE_TO_ALL)
        flow = (struct holders){.source = 0, .destination = number + 1};
    if (net_plan->pattern == PATTERN_ALL_TO_ONE)
        flow = (struct holders){.source = number + 1, .destination = 0};
    flow.starter = net_plan->is_pull ? flow.destination : flow.source;

    return flow;
}

bool net_plan_is_starter(const struct net_plan *net_plan, uint32_t rank)
{
    for (size_t i = 0; i < net_plan_flow_count(net_plan); i++)
        if (net_plan_flow(net_plan, i).starter == rank)
            return true;
    return false;
}

static size_t net_plan_shape_count(const struct net_plan *net_plan)
{
    return net_plan->size_count * net_plan->batch_count;
}

static struct shape net_plan_shape(const struct net_plan *net_plan, size_t index)
{
    return (struct shape){.block_bytes = net_plan->sizes_bytes[index / net_plan->batch_count],
                          .block_count =
                              (uint32_t)net_plan->batches[index % net_plan->batch_count]};
}

static uint64_t rotation_bytes(const struct net_plan *net_plan)
{
    return net_plan->sampling.rotation_bytes ? net_plan->sampling.rotation_bytes
                                             : DEFAULT_ROTATION_BYTES;
}

/* Rank 0 takes part in every flow, except in pairs. */
static uint64_t most_flows_of_a_rank(const struct net_plan *net_plan)
{
    return net_plan->pattern == PATTERN_PAIRS ? 1 : net_plan_flow_count(net_plan);
}

static struct copy_settings net_plan_style(const struct net_plan *net_plan)
{
    struct copy_settings style = net_plan->style;
    style.queue_count = style.queue_count ? style.queue_count : 1;
    /* Whatever this node's GPUs are, since all ranks must agree. */
    for (size_t i = 0; (net_plan->is_from_gpu || net_plan->is_to_gpu) && i < net_plan->batch_count;
         i++)
        ucx_style_fit_rocm(&style.ucx, most_flows_of_a_rank(net_plan) * style.queue_count,
                           divide_up(net_plan->batches[i], style.queue_count));
    return style;
}

uint64_t net_plan_buffer_bytes(const struct net_plan *net_plan)
{
    uint64_t slot_bytes = GUARD_BYTES;
    for (size_t i = 0; i < net_plan_shape_count(net_plan); i++)
        slot_bytes = max_u64(slot_bytes, shape_slot_bytes(net_plan_shape(net_plan, i)));
    return round_up(max_u64(rotation_bytes(net_plan) / most_flows_of_a_rank(net_plan), 1),
                    slot_bytes);
}

void net_plan_describe(const struct net_plan *net_plan, char text[NET_PLAN_TEXT_BYTES])
{
    const struct copy_settings *style = &net_plan->style;
    uint64_t first_bytes = net_plan->sizes_bytes[0];
    text_format(text, NET_PLAN_TEXT_BYTES,
                "%s\n--pattern %s\n--operation %s\n--from %s\n--to %s\n-b %s\n-e %s\n-f %" PRIu64
                "\n-n %u\n-w %u\n--queues %u\n--in-flight %u\n--rotate %s\n--batch ",
                net_plan->is_simulated ? "a simulated machine" : "a real machine",
                PATTERN_NAMES[net_plan->pattern], OPERATION_NAMES[style->ucx.operation],
                net_plan->is_from_gpu ? "gpu" : "host", net_plan->is_to_gpu ? "gpu" : "host",
                format_size(first_bytes).text,
                format_size(net_plan->sizes_bytes[net_plan->size_count - 1]).text,
                net_plan->sizes_bytes[net_plan->size_count > 1] / first_bytes,
                net_plan->sampling.iteration_count, net_plan->sampling.warmup_count,
                style->queue_count ? style->queue_count : 1, style->ucx.in_flight_count,
                format_size(rotation_bytes(net_plan)).text);
    for (size_t i = 0; i < net_plan->batch_count; i++)
        text_append(text, NET_PLAN_TEXT_BYTES, "%s%" PRIu64, i ? "," : "", net_plan->batches[i]);
}

void net_plan_build(const struct net_plan *net_plan, int gpu, int numa_node, struct plan *plan)
{
    struct stage *stage =
        plan_add_stage(plan, PATTERN_NAMES[net_plan->pattern], NULL, net_plan_flow_count(net_plan));
    int executor = net_plan->is_from_gpu || net_plan->is_to_gpu ? gpu : NO_GPU;
    for (size_t i = 0; i < stage->route_count; i++)
        stage->routes[i] = (struct planned_route){
            .resolved = {.route.pull = net_plan->is_pull, .link_class = LINK_CLASS_HOST_ONLY},
            .source = {.gpu = net_plan->is_from_gpu ? gpu : NO_GPU,
                       .numa_node = numa_node,
                       .executor = executor},
            .destination = {.gpu = net_plan->is_to_gpu ? gpu : NO_GPU,
                            .numa_node = numa_node,
                            .executor = executor},
            .buffer_bytes = net_plan_buffer_bytes(net_plan),
            .ranks = net_plan_flow(net_plan, i)};
    const struct copy_settings style = net_plan_style(net_plan);
    for (size_t i = 0; i < net_plan_shape_count(net_plan); i++)
        stage_add_trial(plan, stage, net_plan->method, net_plan_shape(net_plan, i), &style);
}
