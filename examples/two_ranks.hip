/*
 * Two processes that each see one GPU send each other a message, with a put and a signal.
 *
 *   ROCR_VISIBLE_DEVICES=5 ./two_ranks a b & ROCR_VISIBLE_DEVICES=2 ./two_ranks b a
 *
 * Each writes its handle to the first file, which must be new, and reads the other's from the
 * second. A real job would use MPI or its own launcher for that.
 */
#include <hip/hip_runtime.h>
#include <sdmabench/device.h>
#include <sdmabench/sdmabench.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CHECK(call) \
    if (call) { fprintf(stderr, "%s failed: %s\n", #call, sdmabench_error_message()); exit(1); }

struct card {
    hipIpcMemHandle_t inbox;
    char pci[32]; /* both call their GPU number 0, so only the address tells them apart */
    uint32_t message;
};

static bool swap_cards(const char *own_path, const card *own, const char *peer_path, card *peer)
{
    FILE *file = fopen(own_path, "wbx");
    if (!file || fwrite(own, sizeof *own, 1, file) != 1 || fclose(file))
        return false;
    bool is_read = false;
    for (int attempt = 0; attempt < 6000 && !is_read; attempt++, usleep(10000)) {
        if ((file = fopen(peer_path, "rb"))) {
            is_read = fread(peer, sizeof *peer, 1, file) == 1;
            fclose(file);
        }
    }
    return is_read;
}

/* An inbox is a signal and then a message. */
__global__ void exchange(sdmabench_device_queue queue, sdmabench_device_buffer peer_inbox,
                         sdmabench_device_buffer outbox, const uint32_t *inbox, uint32_t *answer)
{
    if (sdmabench_device_put_signal(queue, peer_inbox, 4, outbox, 0, 4, peer_inbox, 0, 1) == 0 &&
        sdmabench_device_wait(inbox, 1, 60000000000) == 0)
        *answer = inbox[1];
}

int main(int count, char **arguments)
{
    if (count != 3) {
        fprintf(stderr, "usage: two_ranks OWN_FILE PEER_FILE\n");
        return 2;
    }
    card own = {}, peer;
    uint32_t *inbox, *outbox, *peer_inbox, *answer;
    own.message = (uint32_t)getpid();
    CHECK(hipExtMallocWithFlags((void **)&inbox, 8, hipDeviceMallocUncached));
    CHECK(hipMalloc(&outbox, 4) || hipMemcpy(outbox, &own.message, 4, hipMemcpyDefault));
    CHECK(hipMemset(inbox, 0, 8) || hipHostMalloc(&answer, 4) || hipDeviceSynchronize());
    CHECK(hipIpcGetMemHandle(&own.inbox, inbox) || hipDeviceGetPCIBusId(own.pci, sizeof own.pci, 0));
    CHECK(!swap_cards(arguments[1], &own, arguments[2], &peer));
    CHECK(hipIpcOpenMemHandle((void **)&peer_inbox, peer.inbox, hipIpcMemLazyEnablePeerAccess));

    sdmabench_topology *topology;
    sdmabench_route *route;
    sdmabench_queue *queue;
    sdmabench_buffer *to, *from;
    sdmabench_device_queue device_queue;
    sdmabench_device_buffer device_to, device_from;
    CHECK(sdmabench_topology_load(NULL, &topology));
    CHECK(sdmabench_route_choose_pci(topology, own.pci, peer.pci, SDMABENCH_ROUTE_RUNG_BY_GPU, &route));
    CHECK(sdmabench_queue_open(route, &queue) || sdmabench_queue_export(queue, &device_queue));
    CHECK(sdmabench_buffer_register(topology, 0, peer_inbox, 8, &to));
    CHECK(sdmabench_buffer_register(topology, 0, outbox, 4, &from));
    CHECK(sdmabench_queue_export_buffer(queue, to, &device_to));
    CHECK(sdmabench_queue_export_buffer(queue, from, &device_from));
    if (sdmabench_queue_warning(queue))
        fprintf(stderr, "%s\n", sdmabench_queue_warning(queue));

    *answer = 0;
    exchange<<<1, 1>>>(device_queue, device_to, device_from, inbox, answer);
    CHECK(hipDeviceSynchronize() || sdmabench_queue_close(queue));
    printf("%s to %s on engine %d (%s): the message that came back is %s\n", own.pci, peer.pci,
           (int)sdmabench_route_get(route, SDMABENCH_ENGINE), sdmabench_route_rule(route),
           *answer == peer.message ? "right" : "WRONG");

    CHECK(sdmabench_buffer_free(to) || sdmabench_buffer_free(from) || hipIpcCloseMemHandle(peer_inbox));
    sdmabench_route_free(route);
    sdmabench_topology_free(topology);
    return *answer != peer.message;
}
