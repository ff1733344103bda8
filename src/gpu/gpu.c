#include "gpu/gpu.h"

#include <ctype.h>
#include <string.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/placement.h"
#include "base/units.h"
#include "gpu/table.h"

struct gpu_table gpu_calls;

static enum gpu_vendor open_vendor;
static struct gpu gpus[GPU_LIMIT];
static const struct gpu *current_gpu;

/* Held streams wait for the count to rise. It is in pinned memory, which is never freed. */
static volatile uint32_t *go_count;

bool gpu_check(int status, const char *action, struct error *error)
{
    if (status == 0)
        return true;
    bool is_lack = status == GPU_OUT_OF_MEMORY || status == GPU_NOT_SUPPORTED;
    return FAIL(error, is_lack ? ERROR_UNAVAILABLE : ERROR_FAULT, "%s failed to %s: %s",
                gpu_calls.name, action, gpu_calls.error_name(status));
}

bool gpu_open(enum gpu_vendor vendor, struct error *error)
{
    if (vendor == VENDOR_NONE)
        return FAIL(error, ERROR_UNAVAILABLE, "there is no GPU");
    if (open_vendor == vendor)
        return true;
    if (!(vendor == VENDOR_AMD ? hip_load : cuda_load)(&gpu_calls, error))
        return false;
    open_vendor = vendor;
    return true;
}

const char *gpu_runtime_name(void)
{
    return gpu_calls.name ? gpu_calls.name : "";
}

const char *gpu_runtime_version(void)
{
    return gpu_calls.version;
}

static bool count_devices(int *count, struct error *error)
{
    if (!gpu_check(gpu_calls.device_count(count), "count its GPUs", error))
        return false;
    if (*count > GPU_LIMIT)
        *count = GPU_LIMIT;
    return true;
}

static bool read_pci_address(int device, char text[PCI_TEXT_BYTES], struct error *error)
{
    memset(text, 0, PCI_TEXT_BYTES);
    int status = gpu_calls.pci_address(text, PCI_TEXT_BYTES - 1, device);
    for (char *letter = text; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return gpu_check(status, "give a PCI address", error);
}

bool gpu_list(struct node nodes[GPU_LIMIT], bool reaches[GPU_LIMIT][GPU_LIMIT], uint32_t *count,
              struct error *error)
{
    int device_count = 0;
    if (!gpu_calls.describe)
        return FAIL(error, ERROR_INPUT, "%s's GPUs are described by KFD", gpu_calls.name);
    if (!count_devices(&device_count, error))
        return false;
    for (int device = 0; device < device_count; device++) {
        if (!read_pci_address(device, nodes[device].pci, error) ||
            !gpu_check(gpu_calls.describe(device, &nodes[device]), "describe a GPU", error))
            return false;
        for (int peer = 0; peer < device_count; peer++) {
            int can = 0;
            reaches[device][peer] =
                peer != device && gpu_calls.can_access_peer(&can, device, peer) == 0 && can;
        }
    }
    *count = (uint32_t)device_count;
    return true;
}

bool gpu_select(struct gpu *gpu, struct error *error)
{
    if (gpu != current_gpu && !gpu_check(gpu_calls.select(gpu), "select a GPU", error))
        return false;
    current_gpu = gpu;
    return true;
}

bool gpu_find(const struct node *model, struct gpu **gpu, struct error *error)
{
    int device_count = 0;
    int match_count = 0;
    if (!count_devices(&device_count, error))
        return false;
    for (int device = 0; device < device_count; device++) {
        char pci[PCI_TEXT_BYTES];
        if (!read_pci_address(device, pci, error))
            return false;
        if (strcmp(pci, model->pci) != 0)
            continue;
        match_count++;
        *gpu = &gpus[device];
        gpus[device].ordinal = device;
        gpus[device].vendor = open_vendor;
        gpus[device].model = *model;
    }
    if (match_count != 1)
        return FAIL(error, ERROR_UNAVAILABLE, "%s %s lists %d GPUs at %s, where gpu%d (%s) is",
                    gpu_calls.name, gpu_calls.version, match_count, model->pci,
                    model->visible_index, model->gfx);
    return gpu_select(*gpu, error);
}

bool gpu_enable_peer(struct gpu *gpu, struct gpu *peer, struct error *error)
{
    int can = 0;
    if (gpu == peer)
        return true;
    if (gpu_calls.can_access_peer(&can, gpu->ordinal, peer->ordinal) != 0 || !can)
        return FAIL(error, ERROR_UNAVAILABLE, "no peer path: %s gives gpu%d no access to gpu%d",
                    gpu_calls.name, gpu->model.visible_index, peer->model.visible_index);
    if (!gpu_select(gpu, error))
        return false;
    int status = gpu_calls.enable_peer(peer);
    return status == GPU_PEER_ALREADY_ENABLED || gpu_check(status, "enable peer access", error);
}

static bool check_allocation(int status, uint64_t address, uint64_t bytes, const char *what,
                             struct error *error)
{
    /* HIP answers success and no memory for a kind that the GPU lacks. */
    return gpu_check(status == 0 && address == 0 ? GPU_NOT_SUPPORTED : status, "allocate", error) ||
           FAIL_WITHIN(error, "%s of %s", format_size_rounded(bytes).text, what);
}

bool gpu_allocate(struct gpu *gpu, enum memory_kind memory, uint64_t bytes, uint64_t *address,
                  struct error *error)
{
    static const char *const NAMES[] = {"GPU memory", "fine-grained GPU memory",
                                        "uncached GPU memory", "managed memory"};
    memory = memory < COUNT_OF(NAMES) ? memory : MEMORY_COARSE;
    *address = 0;
    gpu_let_streams_go();
    if (!gpu_select(gpu, error))
        return false;
    int status = gpu_calls.allocate_device(address, bytes, memory);
    return check_allocation(status, *address, bytes, NAMES[memory], error);
}

bool gpu_allocate_host_as(struct gpu *gpu, enum memory_kind memory, int numa_node, uint64_t bytes,
                          uint64_t *address, struct error *error)
{
    unsigned flags = memory == MEMORY_NONCOHERENT     ? gpu_calls.noncoherent_host_flags
                     : memory == MEMORY_HOST_UNCACHED ? gpu_calls.uncached_host_flags
                                                      : gpu_calls.host_flags;
    *address = 0;
    if (flags == 0)
        return FAIL(error, ERROR_UNAVAILABLE, "%s %s has no %s host memory", gpu_calls.name,
                    gpu_calls.version, memory == MEMORY_NONCOHERENT ? "non-coherent" : "uncached");
    gpu_let_streams_go();
    if (!gpu_select(gpu, error))
        return false;
    flags |= placement_prefer(numa_node) ? gpu_calls.host_placement_flags : 0;
    int status = gpu_calls.allocate_host(address, bytes, flags);
    placement_restore();
    return check_allocation(status, *address, bytes, "pinned host memory", error);
}

bool gpu_allocate_host(struct gpu *gpu, int numa_node, uint64_t bytes, uint64_t *address,
                       struct error *error)
{
    return gpu_allocate_host_as(gpu, MEMORY_COHERENT, numa_node, bytes, address, error);
}

void gpu_free(struct gpu *gpu, uint64_t address)
{
    gpu_let_streams_go();
    if (address && gpu_select(gpu, &(struct error){0}))
        gpu_calls.free_device(address);
}

void gpu_free_host(struct gpu *gpu, uint64_t address)
{
    gpu_let_streams_go();
    if (address && gpu_select(gpu, &(struct error){0}))
        gpu_calls.free_host(address);
}

bool gpu_export(struct gpu *gpu, uint64_t address, void *handle, struct error *error)
{
    return gpu_select(gpu, error) &&
           gpu_check(gpu_calls.ipc_export(handle, address), "make an IPC handle", error);
}

bool gpu_import(struct gpu *gpu, const void *handle, uint64_t *address, struct error *error)
{
    const unsigned with_peer_access = 1;
    const struct gpu_ipc_handle *given = handle;
    return gpu_select(gpu, error) &&
           gpu_check(gpu_calls.ipc_import(address, *given, with_peer_access), "open an IPC handle",
                     error);
}

void gpu_drop_import(struct gpu *gpu, uint64_t address)
{
    gpu_let_streams_go();
    if (gpu_select(gpu, &(struct error){0}))
        gpu_calls.ipc_close(address);
}

bool gpu_stream_open(struct gpu *gpu, struct gpu_stream *stream, struct error *error)
{
    *stream = (struct gpu_stream){.gpu = gpu};
    if (gpu_select(gpu, error) &&
        gpu_check(gpu_calls.stream_create(&stream->handle, GPU_STREAM_NON_BLOCKING),
                  "create a stream", error) &&
        gpu_check(gpu_calls.event_create(&stream->start_event, 0), "create an event", error) &&
        gpu_check(gpu_calls.event_create(&stream->end_event, 0), "create an event", error))
        return true;
    gpu_stream_close(stream);
    return false;
}

void gpu_stream_close(struct gpu_stream *stream)
{
    gpu_let_streams_go();
    if (stream->gpu && gpu_select(stream->gpu, &(struct error){0})) {
        if (stream->start_event)
            gpu_calls.event_destroy(stream->start_event);
        if (stream->end_event)
            gpu_calls.event_destroy(stream->end_event);
        if (stream->handle)
            gpu_calls.stream_destroy(stream->handle);
    }
    *stream = (struct gpu_stream){0};
}

void gpu_stream_hold(struct gpu_stream *stream)
{
    const unsigned until_at_least = 0;
    struct error ignored;
    uint64_t address;
    if (!gpu_calls.wait_for_count || !gpu_select(stream->gpu, &ignored))
        return;
    if (!go_count && gpu_allocate_host(stream->gpu, -1, sizeof *go_count, &address, &ignored)) {
        go_count = (uint32_t *)address;
        *go_count = 0;
    }
    /* If this fails the stream is not held, which costs only a little accuracy. */
    if (go_count)
        gpu_calls.wait_for_count(stream->handle, (uint64_t)go_count, *go_count + 1, until_at_least);
}

void gpu_let_streams_go(void)
{
    if (go_count)
        *go_count += 1;
}

static bool record(struct gpu_stream *stream, void *event, struct error *error)
{
    return gpu_select(stream->gpu, error) &&
           gpu_check(gpu_calls.event_record(event, stream->handle), "record an event", error);
}

bool gpu_stream_mark_start(struct gpu_stream *stream, struct error *error)
{
    return record(stream, stream->start_event, error);
}

bool gpu_stream_mark_end(struct gpu_stream *stream, struct error *error)
{
    return record(stream, stream->end_event, error);
}

bool gpu_stream_has_ended(struct gpu_stream *stream, bool *ended, struct error *error)
{
    int status = gpu_calls.event_query(stream->end_event);
    *ended = status == 0;
    return status == GPU_NOT_READY || gpu_check(status, "finish its work", error);
}

bool gpu_stream_is_idle(struct gpu_stream *stream, bool *is_idle, struct error *error)
{
    int status = gpu_calls.stream_query(stream->handle);
    *is_idle = status == 0;
    return status == GPU_NOT_READY || gpu_check(status, "finish its work", error);
}

bool gpu_stream_finish(struct gpu_stream *stream, uint64_t timeout_ns, struct error *error)
{
    if (!gpu_stream_mark_end(stream, error))
        return false;
    struct spin spin = {.timeout_ns = timeout_ns};
    for (bool in_time = true, ended = false; in_time;) {
        in_time = spin_again(&spin);
        if (!gpu_stream_has_ended(stream, &ended, error))
            return false;
        if (ended)
            return true;
    }
    return FAIL(error, ERROR_HANG, "a kernel on gpu%d did not finish within %g s",
                stream->gpu->model.visible_index, seconds_from_ns(timeout_ns));
}

static bool elapsed_ns(void *from, void *to, double *duration_ns, struct error *error)
{
    float duration_ms = 0;
    int status = from == to ? 0 : gpu_calls.event_elapsed_ms(&duration_ms, from, to);
    *duration_ns = (double)duration_ms * (double)NS_PER_MS;
    return gpu_check(status, "time its events", error);
}

bool gpu_stream_times(const struct gpu_stream *stream, const struct gpu_stream *origin,
                      double *start_ns, double *end_ns, struct error *error)
{
    return gpu_select(stream->gpu, error) &&
           elapsed_ns(origin->start_event, stream->start_event, start_ns, error) &&
           elapsed_ns(origin->start_event, stream->end_event, end_ns, error);
}

bool gpu_copy(struct gpu_stream *stream, uint64_t destination, uint64_t source, uint64_t bytes,
              struct error *error)
{
    return gpu_select(stream->gpu, error) &&
           gpu_check(gpu_calls.copy(destination, source, bytes, stream->handle), "copy", error);
}

bool gpu_copy_by_engine(struct gpu_stream *stream, uint64_t destination, uint64_t source,
                        uint64_t bytes, struct error *error)
{
    if (!gpu_calls.copy_by_engine)
        return gpu_copy(stream, destination, source, bytes, error);
    return gpu_select(stream->gpu, error) &&
           gpu_check(gpu_calls.copy_by_engine(destination, source, bytes, stream->handle), "copy",
                     error);
}

bool gpu_copy_rows(struct gpu_stream *stream, uint64_t destination, uint64_t source,
                   uint64_t row_bytes, uint64_t row_count, uint64_t pitch_bytes,
                   struct error *error)
{
    gpu_let_streams_go(); /* the driver may make a copy of each row */
    return gpu_select(stream->gpu, error) &&
           gpu_check(gpu_calls.copy_rows(destination, source, row_bytes, row_count, pitch_bytes,
                                         stream->handle),
                     "copy rows", error);
}

bool gpu_has_batch_call(void)
{
    return gpu_calls.copy_batch != NULL;
}

bool gpu_copy_batch(struct gpu_stream *stream, uint64_t *destinations, uint64_t *sources,
                    size_t *sizes_bytes, size_t count, struct error *error)
{
    gpu_let_streams_go(); /* the calls block once the stream is full */
    if (gpu_has_batch_call())
        return gpu_select(stream->gpu, error) &&
               gpu_check(
                   gpu_calls.copy_batch(destinations, sources, sizes_bytes, count, stream->handle),
                   "copy a batch", error);
    for (size_t i = 0; i < count; i++)
        if (!gpu_copy(stream, destinations[i], sources[i], sizes_bytes[i], error))
            return false;
    return true;
}
