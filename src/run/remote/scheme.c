#include "run/remote/scheme.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"

/* Twice an MI300X's last-level cache. It can't depend on the node, since all ranks must agree. */
#define DEFAULT_ROTATION_BYTES (512 * MIB)

bool scheme_set_rank_count(struct scheme *scheme, uint64_t rank_count, struct error *error)
{
    if (rank_count < 2 || rank_count > RANK_LIMIT)
        return FAIL(error, ERROR_INPUT, "net takes 2 to %d ranks, not %" PRIu64, RANK_LIMIT,
                    rank_count);
    if (scheme->pattern == PATTERN_PAIRS && rank_count % 2 != 0)
        return FAIL(error, ERROR_INPUT,
                    "the pattern pairs needs an even number of ranks, not %" PRIu64, rank_count);
    scheme->rank_count = (uint32_t)rank_count;
    return true;
}

size_t scheme_flow_count(const struct scheme *scheme)
{
    return scheme->pattern == PATTERN_PAIRS ? scheme->rank_count / 2 : scheme->rank_count - 1;
}

/* Launchers fill one node before the next, so the two halves of the ranks are on different ones. */
struct flow scheme_flow(const struct scheme *scheme, size_t index)
{
    uint32_t number = (uint32_t)index;
    struct flow flow = {.source = number, .destination = number + scheme->rank_count / 2};
    if (scheme->pattern == PATTERN_ONE_TO_ALL)
        flow = (struct flow){.source = 0, .destination = number + 1};
    if (scheme->pattern == PATTERN_ALL_TO_ONE)
        flow = (struct flow){.source = number + 1, .destination = 0};
    flow.starter = scheme->is_pull ? flow.destination : flow.source;
    flow.owner = scheme->is_pull ? flow.source : flow.destination;
    return flow;
}

bool scheme_is_starter(const struct scheme *scheme, uint32_t rank)
{
    for (size_t i = 0; i < scheme_flow_count(scheme); i++)
        if (scheme_flow(scheme, i).starter == rank)
            return true;
    return false;
}

struct peer_counts scheme_peers(const struct scheme *scheme, uint32_t starter,
                                uint32_t ranks[RANK_LIMIT])
{
    uint32_t first_starter = scheme_flow(scheme, 0).starter;
    struct peer_counts counts = {.leads = starter == first_starter};
    for (size_t i = 0; i < scheme_flow_count(scheme); i++)
        if (scheme_flow(scheme, i).starter == starter)
            ranks[counts.owner_count++] = scheme_flow(scheme, i).owner;
    for (uint32_t rank = 0; rank < scheme->rank_count; rank++)
        if (rank != starter && scheme_is_starter(scheme, rank) &&
            (counts.leads || rank == first_starter))
            ranks[counts.owner_count + counts.fellow_count++] = rank;
    return counts;
}

size_t scheme_shape_count(const struct scheme *scheme)
{
    return scheme->size_count * scheme->batch_count;
}

struct shape scheme_shape(const struct scheme *scheme, size_t index)
{
    return (struct shape){.block_bytes = scheme->sizes_bytes[index / scheme->batch_count],
                          .block_count = (uint32_t)scheme->batches[index % scheme->batch_count]};
}

static uint64_t rotation_bytes(const struct scheme *scheme)
{
    return scheme->sampling.rotation_bytes ? scheme->sampling.rotation_bytes
                                           : DEFAULT_ROTATION_BYTES;
}

/* Rank 0 takes part in every flow, except in pairs. */
static uint64_t most_flows_of_a_rank(const struct scheme *scheme)
{
    return scheme->pattern == PATTERN_PAIRS ? 1 : scheme_flow_count(scheme);
}

struct copy_style scheme_style(const struct scheme *scheme)
{
    struct copy_style style = scheme->style;
    style.queue_count = style.queue_count ? style.queue_count : 1;
    /* Whatever this node's GPUs are, since all ranks must agree. */
    for (size_t i = 0; (scheme->is_from_gpu || scheme->is_to_gpu) && i < scheme->batch_count; i++)
        ucx_style_fit_rocm(&style.ucx, most_flows_of_a_rank(scheme) * style.queue_count,
                           divide_up(scheme->batches[i], style.queue_count));
    return style;
}

uint64_t scheme_buffer_bytes(const struct scheme *scheme)
{
    uint64_t slot_bytes = GUARD_BYTES;
    for (size_t i = 0; i < scheme_shape_count(scheme); i++)
        slot_bytes = max_u64(slot_bytes, shape_slot_bytes(scheme_shape(scheme, i)));
    return round_up(max_u64(rotation_bytes(scheme) / most_flows_of_a_rank(scheme), 1), slot_bytes);
}

void scheme_describe(const struct scheme *scheme, char text[SCHEME_TEXT_BYTES])
{
    const struct copy_style *style = &scheme->style;
    uint64_t first_bytes = scheme->sizes_bytes[0];
    text_format(text, SCHEME_TEXT_BYTES,
                "%s\n--pattern %s\n--operation %s\n--from %s\n--to %s\n-b %s\n-e %s\n-f %" PRIu64
                "\n-n %u\n-w %u\n--queues %u\n--in-flight %u\n--rotate %s\n--batch ",
                scheme->is_simulated ? "a simulated machine" : "a real machine",
                PATTERN_NAMES[scheme->pattern], OPERATION_NAMES[style->ucx.operation],
                scheme->is_from_gpu ? "gpu" : "host", scheme->is_to_gpu ? "gpu" : "host",
                format_size(first_bytes).text,
                format_size(scheme->sizes_bytes[scheme->size_count - 1]).text,
                scheme->sizes_bytes[scheme->size_count > 1] / first_bytes,
                scheme->sampling.iteration_count, scheme->sampling.warmup_count,
                style->queue_count ? style->queue_count : 1, style->ucx.in_flight_count,
                format_size(rotation_bytes(scheme)).text);
    for (size_t i = 0; i < scheme->batch_count; i++)
        text_append(text, SCHEME_TEXT_BYTES, "%s%" PRIu64, i ? "," : "", scheme->batches[i]);
}

bool scheme_plan(const struct scheme *scheme, struct plan *plan, struct error *error)
{
    /* No GPU of this node's model is on these routes; the rows are labelled as they are made. */
    struct listed_route routes[RANK_LIMIT];
    for (size_t i = 0; i < RANK_LIMIT; i++)
        routes[i] = (struct listed_route){
            .route = {{PLACE_NEAR_HOST, 0}, {PLACE_NEAR_HOST, 0}, scheme->is_pull}};
    struct stage *stage;
    struct trial *trial;
    if (!plan_add_stage(plan, PATTERN_NAMES[scheme->pattern], routes, scheme_flow_count(scheme),
                        &stage, error))
        return false;
    stage->buffer_bytes = scheme_buffer_bytes(scheme);
    const struct copy_style style = scheme_style(scheme);
    for (size_t i = 0; i < scheme_shape_count(scheme); i++)
        if (!stage_add_trial(plan, stage, METHOD_UCX, scheme_shape(scheme, i), &style, &trial,
                             error))
            return false;
    return true;
}
