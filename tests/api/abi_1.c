/*
 * Version 1 of the interface, as programs already built rely on it. Nothing here may ever change:
 * if this file stops compiling or linking, the change to the library is what is wrong.
 */
#include <sdmabench/device.h>
#include <sdmabench/sdmabench.h>
#include <stddef.h>

#define VALUE(name, value) _Static_assert((name) == (value), #name " has changed")
#define SIZE(type, bytes) _Static_assert(sizeof(type) == (bytes), #type " has changed")
#define MEMBER(type, member, offset_bytes) \
    _Static_assert(offsetof(type, member) == (offset_bytes) && \
                       _Generic(((type *)0)->member, uint64_t: 1, default: 0), \
                   #type "." #member " has changed")
#define CALL(name, result, ...) _Generic(&(name), result (*)(__VA_ARGS__): (void (*)(void))(name))

VALUE(SDMABENCH_OK, 0);
VALUE(SDMABENCH_INVALID, 1);
VALUE(SDMABENCH_UNAVAILABLE, 2);
VALUE(SDMABENCH_BUSY, 3);
VALUE(SDMABENCH_CORRUPT, 4);
VALUE(SDMABENCH_HUNG, 5);
VALUE(SDMABENCH_FAULT, 6);
VALUE(SDMABENCH_EXECUTOR, 0);
VALUE(SDMABENCH_ENGINE, 1);
VALUE(SDMABENCH_CHUNK_BYTES, 2);
VALUE(SDMABENCH_RING_BYTES, 3);
VALUE(SDMABENCH_TIMEOUT_NS, 4);
VALUE(SDMABENCH_ALLOW_EXPERIMENTAL, 5);
VALUE(SDMABENCH_WITHOUT_HIP, 6);
VALUE(SDMABENCH_STRIPE_COUNT, 7);
VALUE(SDMABENCH_STRIPE, 8);
VALUE(SDMABENCH_DEVICE_OK, 0);
VALUE(SDMABENCH_DEVICE_INVALID, 1);
VALUE(SDMABENCH_DEVICE_UNAVAILABLE, 2);
VALUE(SDMABENCH_DEVICE_HUNG, 5);
VALUE(SDMABENCH_HOST, -1);
VALUE(SDMABENCH_ROUTE_PULL, 0x1U);
VALUE(SDMABENCH_ROUTE_RUNG_BY_GPU, 0x2U);
VALUE(SDMABENCH_UNKNOWN, -1);
VALUE(SDMABENCH_BUFFER_UNCACHED, 0x1U);
VALUE(SDMABENCH_TIMESTAMP_SLOTS, 64);

SIZE(sdmabench_status, 4);
SIZE(sdmabench_setting, 4);
SIZE(sdmabench_device_status, 4);

SIZE(struct sdmabench_device_queue, 80);
MEMBER(struct sdmabench_device_queue, ring, 0);
MEMBER(struct sdmabench_device_queue, ring_bytes, 8);
MEMBER(struct sdmabench_device_queue, read_pointer, 16);
MEMBER(struct sdmabench_device_queue, write_pointer, 24);
MEMBER(struct sdmabench_device_queue, doorbell, 32);
MEMBER(struct sdmabench_device_queue, cursors, 40);
MEMBER(struct sdmabench_device_queue, hang_flag, 48);
MEMBER(struct sdmabench_device_queue, chunk_bytes, 56);
MEMBER(struct sdmabench_device_queue, timeout_ns, 64);
MEMBER(struct sdmabench_device_queue, key, 72);

SIZE(struct sdmabench_device_buffer, 24);
MEMBER(struct sdmabench_device_buffer, address, 0);
MEMBER(struct sdmabench_device_buffer, bytes, 8);
MEMBER(struct sdmabench_device_buffer, key, 16);

SIZE(struct sdmabench_device_cursors, 32);
MEMBER(struct sdmabench_device_cursors, reserved_bytes, 0);
MEMBER(struct sdmabench_device_cursors, published_bytes, 8);
MEMBER(struct sdmabench_device_cursors, read_bytes, 16);
MEMBER(struct sdmabench_device_cursors, has_hung, 24);

static void (*const volatile CALLS[])(void) = {
    CALL(sdmabench_version, const char *, void),
    CALL(sdmabench_error_message, const char *, void),
    CALL(sdmabench_topology_load, sdmabench_status, const char *, sdmabench_topology **),
    CALL(sdmabench_topology_free, void, sdmabench_topology *),
    CALL(sdmabench_topology_gpu_count, int, const sdmabench_topology *),
    CALL(sdmabench_topology_gpu_pci, const char *, const sdmabench_topology *, int),
    CALL(sdmabench_topology_find_gpu, sdmabench_status, const sdmabench_topology *, const char *,
         int *),
    CALL(sdmabench_route_choose, sdmabench_status, const sdmabench_topology *, int, int, unsigned,
         sdmabench_route **),
    CALL(sdmabench_route_free, void, sdmabench_route *),
    CALL(sdmabench_route_rule, const char *, const sdmabench_route *),
    CALL(sdmabench_route_reason, const char *, const sdmabench_route *),
    CALL(sdmabench_route_warning, const char *, const sdmabench_route *),
    CALL(sdmabench_route_get, int64_t, const sdmabench_route *, sdmabench_setting),
    CALL(sdmabench_route_set, sdmabench_status, sdmabench_route *, sdmabench_setting, int64_t),
    CALL(sdmabench_tuning_load, sdmabench_status, const sdmabench_topology *, const char *,
         sdmabench_tuning **),
    CALL(sdmabench_tuning_free, void, sdmabench_tuning *),
    CALL(sdmabench_tuning_warning, const char *, const sdmabench_tuning *),
    CALL(sdmabench_route_tune, sdmabench_status, sdmabench_route *, const sdmabench_tuning *,
         const char *, uint64_t, const char **),
    CALL(sdmabench_buffer_allocate, sdmabench_status, const sdmabench_topology *, int, uint64_t,
         unsigned, sdmabench_buffer **),
    CALL(sdmabench_buffer_register, sdmabench_status, const sdmabench_topology *, int, void *,
         uint64_t, sdmabench_buffer **),
    CALL(sdmabench_buffer_pointer, void *, const sdmabench_buffer *),
    CALL(sdmabench_buffer_free, sdmabench_status, sdmabench_buffer *),
    CALL(sdmabench_queue_open, sdmabench_status, const sdmabench_route *, sdmabench_queue **),
    CALL(sdmabench_queue_close, sdmabench_status, sdmabench_queue *),
    CALL(sdmabench_queue_copy, sdmabench_status, sdmabench_queue *, sdmabench_buffer *, uint64_t,
         sdmabench_buffer *, uint64_t, uint64_t),
    CALL(sdmabench_queue_signal, sdmabench_status, sdmabench_queue *, sdmabench_buffer *, uint64_t,
         uint32_t),
    CALL(sdmabench_queue_fence, sdmabench_status, sdmabench_queue *, uint64_t *),
    CALL(sdmabench_queue_timestamp, sdmabench_status, sdmabench_queue *, unsigned),
    CALL(sdmabench_queue_submit, sdmabench_status, sdmabench_queue *),
    CALL(sdmabench_queue_poll, sdmabench_status, sdmabench_queue *, uint64_t),
    CALL(sdmabench_queue_wait, sdmabench_status, sdmabench_queue *, uint64_t, uint64_t),
    CALL(sdmabench_queue_elapsed_ns, sdmabench_status, sdmabench_queue *, unsigned, unsigned,
         int64_t *),
    CALL(sdmabench_queue_export, sdmabench_status, sdmabench_queue *,
         struct sdmabench_device_queue *),
    CALL(sdmabench_queue_export_buffer, sdmabench_status, sdmabench_queue *, sdmabench_buffer *,
         struct sdmabench_device_buffer *),
};

int main(void)
{
    for (size_t i = 0; i < sizeof CALLS / sizeof *CALLS; i++)
        if (!CALLS[i])
            return 1;
    return 0;
}
