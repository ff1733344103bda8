#include "support/support.h"

#include "base/clock.h"
#include "sdma/paper_queue.h"
#include "sdma/queue_control.h"

struct paper_queue *paper_queue(uint32_t gfx_target_version)
{
    static struct paper_queue paper;
    static struct queue_control control;
    struct error error;
    paper = (struct paper_queue){
        .queue = {.gpu = &paper.gpu,
                  .config = {.timeout_ns = NS_PER_MS},
                  .name = "gpu0 engine 2",
                  .control_buffer = {.address = (uint64_t)&control},
                  .ring = {paper.words, sizeof paper.words, &paper.read_pointer,
                           &paper.write_pointer, &paper.doorbell, 0, 0, 0}},
        .source = {UINT64_C(0x7f00fffff000), 16 * GIB, {true}, .owner = 0},
        .destination = {UINT64_C(0x7e0000000000), 16 * GIB, {true}, .owner = 0}};
    assert_true(packet_format_for(gfx_target_version, &paper.gpu.format, &error));
    assert_true(sdma_queue_set_chunk(&paper.queue, 0, &error));
    ring_start(&paper.queue.ring);
    return &paper;
}
