
#include <math.h>

#include "base/clock.h"
#include "run/budget.h"
#include "sdma/packet.h"

/* Where nothing is published. The others are the mori project's figures for an MI355X. */
#define ASSUMED_GBPS 50.0
#define SUBMISSION_NS 6000.0
#define PACKET_NS 2000.0

const struct published_rate *published_rate_for(const struct resolved_route *route)
{
    /* Every figure is for a whole GPU on bare metal; a partition has a share of the links. */
    const struct node *gpu = route->executor;
    if (!gpu || gpu->partition_count > 1 || gpu->is_virtual_function)
        return NULL;
    const struct published_rate *rate =
        route->link_class == LINK_CLASS_XGMI   ? &part_of_gpu(gpu)->xgmi
        : route->link_class == LINK_CLASS_HOST ? &part_of_gpu(gpu)->host
                                               : NULL;
    return rate && rate->gbps > 0 ? rate : NULL;
}

double published_gbps_at(double large_copy_gbps, uint64_t bytes, uint64_t chunk_bytes)
{
    uint64_t packet_count = divide_up(bytes, chunk_bytes ? chunk_bytes : DEFAULT_CHUNK_BYTES);
    return (double)bytes / ((double)bytes / large_copy_gbps + PACKET_NS * (double)packet_count);
}

static double link_gbps(const struct resolved_route *route)
{
    const struct published_rate *published = published_rate_for(route);
    return published ? published->gbps : ASSUMED_GBPS;
}

/* The time to move a byte of each GPU end between host and GPU, one route after another. */
static double staging_ns_per_byte(const struct node *gpu)
{
    return gpu ? 1 / link_gbps(
                         &(struct resolved_route){.executor = gpu, .link_class = LINK_CLASS_HOST})
               : 0;
}

static double submission_ns(const struct stage *stage, const struct trial *trial,
                            const struct budget *budget)
{ /* A destination is read back, poisoned again, and that is read back too. */
    const double passes_per_check = 3;
    double copy_ns = 0;
    double check_ns = 0;
    for (size_t i = 0; i < stage->route_count; i++) {
        const struct resolved_route *route = &stage->routes[i].resolved;
        const struct planned_transfer *transfer = &trial->transfers[i];
        if (!transfer_will_run(transfer) || !budget->can_run[transfer->method])
            continue;
        double gbps = published_gbps_at(link_gbps(route), transfer->shape.block_bytes,
                                        transfer->settings.chunk_bytes);
        copy_ns = fmax(copy_ns, SUBMISSION_NS + (double)shape_bytes(transfer->shape) / gbps);
        check_ns += passes_per_check * (double)shape_slot_bytes(transfer->shape) *
                    staging_ns_per_byte(route->destination_gpu);
    }
    const struct load *load = &trial->load;
    if (copy_ns == 0 || load->kind == LOAD_IDLE)
        copy_ns *= load->copy_count;
    else if (load->kind != LOAD_NONE)
        copy_ns += load->launch_count * LOAD_LAUNCH_NS;
    /* Beside a load, each slot of the buffer may get a copy. */
    if (load->kind != LOAD_NONE)
        check_ns *=
            (double)min_u64(MOST_COPIES_PER_REQUEST, stage->routes->buffer_bytes /
                                                         shape_slot_bytes(trial->transfers->shape));
    return copy_ns + (load->is_alone ? 0 : check_ns);
}

double stage_estimate_seconds(const struct plan *plan, const struct stage *stage,
                              const struct budget *budget)
{
    double total_ns = 0;
    FOR_EACH_METHOD (method) {
        for (size_t i = 0; budget->can_run[method] && i < stage->route_count; i++) {
            const struct resolved_route *route = &stage->routes[i].resolved;
            if (stage_methods(stage, i) >> method & 1)
                total_ns += 2 * (double)stage->routes[i].buffer_bytes *
                            (staging_ns_per_byte(route->source_gpu) +
                             staging_ns_per_byte(route->destination_gpu));
        }
    }
    for (size_t i = 0; i < stage->trial_count; i++)

        total_ns += submission_ns(stage, &stage->trials[i], budget) *
                    (trial_iteration_count(plan, &stage->trials[i]) + plan->sampling.warmup_count);
    return total_ns / (double)NS_PER_SECOND;
}
