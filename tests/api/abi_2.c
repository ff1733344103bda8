/* What version 2 of the interface added. Nothing here may ever change, as in abi_1.c. */
#include <sdmabench/device.h>
#include <sdmabench/sdmabench.h>
#include <stddef.h>

#define VALUE(name, value) _Static_assert((name) == (value), #name " has changed")
#define CALL(name, result, ...) _Generic(&(name), result (*)(__VA_ARGS__): (void (*)(void))(name))

VALUE(SDMABENCH_WAIT_SLEEP, 0x1U);
VALUE(SDMABENCH_FOR_ADD, 0x1U);
VALUE(SDMABENCH_FOR_AWAIT, 0x2U);

VALUE(sizeof(sdmabench_copy), 40);
VALUE(offsetof(sdmabench_copy, destination), 0);
VALUE(offsetof(sdmabench_copy, destination_offset_bytes), 8);
VALUE(offsetof(sdmabench_copy, source), 16);
VALUE(offsetof(sdmabench_copy, source_offset_bytes), 24);
VALUE(offsetof(sdmabench_copy, bytes), 32);

VALUE(sizeof(sdmabench_device_words), 48);
VALUE(offsetof(sdmabench_device_words, buffer), 0);
VALUE(offsetof(sdmabench_device_words, host_address), 24);
VALUE(offsetof(sdmabench_device_words, await_record), 32);
VALUE(offsetof(sdmabench_device_words, uses), 40);

VALUE(offsetof(struct sdmabench_device_await_record, flag_low), 0);
VALUE(offsetof(struct sdmabench_device_await_record, flag_high), 4);
VALUE(offsetof(struct sdmabench_device_await_record, value), 8);
VALUE(offsetof(struct sdmabench_device_await_record, entered), 12);
VALUE(offsetof(struct sdmabench_device_await_record, passed), 16);
VALUE(offsetof(struct sdmabench_device_await_record, published), 20);

static void (*const volatile CALLS[])(void) = {
    CALL(sdmabench_buffer_trust, sdmabench_status, sdmabench_buffer *),
    CALL(sdmabench_queue_warning, const char *, const sdmabench_queue *),
    CALL(sdmabench_queue_copy_list, sdmabench_status, sdmabench_queue *, const sdmabench_copy *,
         size_t),
    CALL(sdmabench_queue_copy_strided, sdmabench_status, sdmabench_queue *, const sdmabench_copy *,
         uint64_t, uint64_t, uint64_t),
    CALL(sdmabench_queue_fill, sdmabench_status, sdmabench_queue *, sdmabench_buffer *, uint64_t,
         uint64_t, uint32_t),
    CALL(sdmabench_queue_signal64, sdmabench_status, sdmabench_queue *, sdmabench_buffer *,
         uint64_t, uint64_t),
    CALL(sdmabench_queue_add, sdmabench_status, sdmabench_queue *, sdmabench_buffer *, uint64_t,
         uint64_t),
    CALL(sdmabench_queue_await, sdmabench_status, sdmabench_queue *, sdmabench_buffer *, uint64_t,
         uint32_t),
    CALL(sdmabench_queue_try_wait, sdmabench_status, sdmabench_queue *, uint64_t, uint64_t,
         unsigned),
    CALL(sdmabench_queue_export_words, sdmabench_status, sdmabench_queue *, sdmabench_buffer *,
         unsigned, struct sdmabench_device_words *),
    CALL(sdmabench_route_choose_pci, sdmabench_status, const sdmabench_topology *, const char *,
         const char *, unsigned, sdmabench_route **),
};

int main(void)
{
    for (size_t i = 0; i < sizeof CALLS / sizeof *CALLS; i++)
        if (!CALLS[i])
            return 1;
    return 0;
}
