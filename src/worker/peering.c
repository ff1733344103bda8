/* The requests that only a method which copies between processes gets. */
#include <stdlib.h>

#include "worker/worker.h"

struct peer_exports *peering_export(struct worker *worker, struct error *error)
{
    const struct peer_calls *peer = worker->method->peer;
    struct peer_exports *exports = calloc(1, peer_exports_bytes(worker->transfer_count));
    if (!(exports ? peer->own_address(&exports->address, error) : FAIL_NO_MEMORY(error))) {
        free(exports);
        return NULL;
    }
    for (size_t i = 0; i < worker->transfer_count; i++) {
        struct transfer *transfer = &worker->transfers[i];
        if (transfer_is_sound(transfer) && transfer->spec.is_copied_elsewhere)
            peer->export_buffer(transfer->spec.holds_source ? &transfer->source
                                                            : &transfer->destination,
                                &exports->keys[i], &transfer->report->error);
    }
    return exports;
}

bool peering_connect(struct worker *worker, const struct peer_counts *counts, struct error *error)
{
    const struct peer_calls *peer = worker->method->peer;
    const struct peer_address *addresses = (const struct peer_address *)(counts + 1);
    const struct peer_key *keys =
        (const struct peer_key *)(addresses + counts->owner_count + counts->starter_count);
    if (!peer->set_peers(*counts, addresses, error))
        return false;
    for (size_t i = 0; i < worker->transfer_count; i++) {
        struct transfer *transfer = &worker->transfers[i];
        struct buffer *remote =
            transfer->spec.holds_source ? &transfer->destination : &transfer->source;
        if (transfer_is_sound(transfer) && keys[i].address != 0)
            peer->import_buffer(remote, &keys[i], &transfer->report->error);
    }
    return true;
}

void peering_expect(struct worker *worker, const struct copy_request *request)
{
    for (uint32_t i = 0; i < request->count; i++) {
        if (!timing_prepare(worker, request, i))
            return;
        for (size_t j = 0; j < worker->transfer_count; j++) {
            struct transfer *transfer = &worker->transfers[j];
            for (uint32_t k = 0; k < transfer->stripe_count && transfer_is_sound(transfer); k++)
                if (transfer->stripes[k].has_work)
                    worker->method->peer->expect(transfer->stripes[k].lane,
                                                 &transfer->stripes[k].submission,
                                                 &transfer->report->error);
        }
        worker_show_life(worker);
    }
}

void peering_settle(struct worker *worker)
{
    for (size_t i = 0; i < worker->transfer_count && !worker->has_hung; i++) {
        struct transfer *transfer = &worker->transfers[i];
        uint32_t receiving_count = transfer->spec.is_copied_elsewhere ? transfer->stripe_count : 0;
        for (uint32_t j = 0; j < receiving_count && transfer_is_sound(transfer); j++)
            if (!method_wait(worker->method, transfer->stripes[j].lane, worker->config.timeout_ns,
                             &transfer->report->error))
                worker_blame(worker, transfer, STEP_COPY, NULL);
    }
}

bool peering_meet(struct worker *worker)
{
    struct error error;
    if (!worker->method->peer || worker->method->peer->meet(&error))
        return true;
    for (size_t i = 0; i < worker->transfer_count; i++) {
        if (transfer_is_active(&worker->transfers[i])) {
            worker->reports[i].error = error;
            worker_blame(worker, &worker->transfers[i], STEP_COPY, NULL);
        }
    }
    return false;
}
