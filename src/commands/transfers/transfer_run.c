/* What the driver of a run must know of a list of transfers before it starts workers. */
#include "commands/run_context.h"
#include "commands/transfers/transfer_list.h"

uint32_t transfer_list_set_up_run(const struct transfer_list *list, uint32_t methods,
                                  struct run_context *run)
{
    uint64_t largest_bytes = 0;
    for (const struct transfer_set *set = list->sets; set != list->sets + list->set_count; set++) {
        for (const struct listed_transfer *item = set->items; item != set->items + set->count;
             item++) {
            uint64_t bytes = item->bytes ? item->bytes : sweep_largest_bytes(&run->sweep);
            largest_bytes = max_u64(largest_bytes, bytes * item->destination_count);
            methods |= 1U << item->method;
            route_list_add(&run->routes, item->placed.route, set->line);
            route_list_add(&run->routes,
                           (struct route){item->placed.executor, item->placed.executor, false},
                           set->line);
        }
    }
    FOR_EACH_METHOD (method)
        run->sweep.has_method[method] = run->sweep.is_named[method] = methods >> method & 1;
    run->settings.timeout_ns =
        max_u64(run->settings.timeout_ns, run_timeout_ns(run->options, largest_bytes));
    return methods;
}
