#include "steps.h"

#define SDMA "bench --method sdma "
#define WITHIN_GPU0 "--route host:gpu0 --route gpu0:host --route gpu0:gpu0 "
#define FEW_SMALL_COPIES "-b 64K -e 64K -n 2"
#define FEW_LARGE_COPIES "-b 16M -e 16M -n 5 --rotate 64M"
#define PATTERN(name_, pattern) \
    {.name = (name_), \
     .wants_every_gpu = true, \
     .needs_peer = true, \
     .arguments = SDMA "--pattern " pattern, \
     .on_hardware = FEW_LARGE_COPIES, \
     .simulated = FEW_SMALL_COPIES}
#define METHOD(name_) \
    {.name = (name_), \
     .wants_every_gpu = true, \
     .is_optional = true, \
     .arguments = "bench --method " name_, \
     .on_hardware = "-e 64M -n 5", \
     .simulated = FEW_SMALL_COPIES}

const struct suite_step STEPS[] = {
    {"capture", .wants_every_gpu = true, .makes_no_queue = true,
     .arguments = "topo --save capture"},
    {"open", .wants_every_gpu = true, .makes_no_queue = true, .probe = probe_open},
    {"doctor", .wants_every_gpu = true, .makes_no_queue = true, .arguments = "doctor"},
    {"fence", .probe = probe_fence},
    {"small_copy", .arguments = SDMA WITHIN_GPU0 "-b 4K -e 4K -n 2"},

    {"timestamp_rate", .makes_no_queue = true, .probe = probe_timestamp_rate},
    {"timestamp_order", .probe = probe_timestamp_order},
    {"fence_order", .probe = probe_fence_order},
    {"ring_wrap", .probe = probe_ring_wrap},
    {"queue_memory", .needs_pinning = true, .probe = probe_queue_memory},
    {"queue_slots", .needs_pinning = true, .probe = probe_queue_slots},
    {"queue_listing", .probe = probe_queue_listing},
    {"odd_sizes", .arguments = SDMA WITHIN_GPU0 "-b 1 -e 1M -f 7 --misalign 1,3 -n 2"},
    {"batch", .arguments = SDMA WITHIN_GPU0 "-b 4K -e 4K --batch 64 -n 2"},
    {"fine_memory", .arguments = SDMA WITHIN_GPU0 "--memory fine " FEW_SMALL_COPIES},
    {"uncached_memory", .arguments = SDMA WITHIN_GPU0 "--memory uncached " FEW_SMALL_COPIES},

    {"links", .wants_every_gpu = true, .arguments = "check"},
    {"pull", .wants_every_gpu = true, .needs_peer = true, .arguments = SDMA "--pattern ring --pull",
     .on_hardware = FEW_LARGE_COPIES, .simulated = FEW_SMALL_COPIES},
    {"large_copy", .arguments = SDMA "--route gpu0:gpu0 -n 1 -w 0",
     .on_hardware = "-b 1025M -e 1025M", .simulated = "-b 9M -e 9M"},
    {"strided", .is_optional = true,
     .arguments = SDMA "--route gpu0:gpu0 --row-bytes 256 -b 64K -e 64K -n 2"},

    PATTERN("bidir", "bidir"),
    PATTERN("one_to_all", "one-to-all"),
    PATTERN("all_to_one", "all-to-one"),
    PATTERN("all_to_all", "all-to-all"),

    METHOD("runtime"),
    METHOD("kernel"),
    METHOD("ucx"),
    METHOD("sdma-gpu"),
    METHOD("rocr"),
    {"same_as_rocr", .needs_pinning = true, .is_optional = true,
     .arguments = "bench --method sdma,rocr --engine 0 " WITHIN_GPU0,
     .on_hardware = "-b 256M -e 256M", .simulated = "-b 8M -e 8M -n 2", .judge = judge_agreement},

    /* It goes to engines that AMD's own software may never use. */
    {"every_engine", .needs_pinning = true, .probe = probe_every_engine},

    {"large_packet", .needs_consent = true,
     .arguments = SDMA "--route gpu0:gpu0 --chunk 1G -n 1 -w 0", .on_hardware = "-b 1G -e 1G",
     .simulated = "-b 9M -e 9M"},
    {"broadcast", .wants_every_gpu = true, .needs_peer = true, .needs_consent = true,
     .is_optional = true,
     .arguments = SDMA "--route gpu0:gpu1 --route gpu0:gpu0 --broadcast " FEW_SMALL_COPIES},

    /* The library's other packets. Only the last can keep a healthy engine waiting. */
    {"signal64", .probe = probe_signal64},
    {"fill", .probe = probe_fill},
    {"atomic_add", .probe = probe_atomic_add},
    {"await", .is_optional = true, .probe = probe_await},
};

const size_t SUITE_STEP_COUNT = COUNT_OF(STEPS);
