/*
 * One-sided UCP between two worker processes; rocm_ipc refuses a peer in its own process. The
 * active side puts, or gets when it holds the destination.
 */
#include <stdlib.h>
#include <string.h>
#include <ucp/api/ucp.h>

#include "base/clock.h"
#include "base/placement.h"
#include "base/text.h"
#include "method/method.h"

struct memory {
    ucp_mem_h handle;
    struct buffer gpu_buffer; /* the runtime's allocation behind GPU memory */
    struct peer_key key;      /* of a remote buffer */
};

/* Closing an endpoint needs its peer to take part, so endpoints are kept for later lanes. */
struct lane {
    struct lane *next;
    bool is_in_use;
    ucp_ep_h endpoint;
    ucp_rkey_h remote_key;
    void *flush_request;
    void *described_request;
    uint64_t described_bytes;
    char path[PATH_TEXT_BYTES];
};

static struct {
    const struct method_config *config;
    ucp_context_h context;
    ucp_worker_h worker;
    struct error no_gpu_memory;
    struct peer_address peer;
    struct lane *lanes;
} state;

static bool check(ucs_status_t status, enum error_kind kind, const char *action,
                  struct error *error)
{
    return status == UCS_OK ||
           FAIL(error, kind, "UCX failed to %s: %s", action, ucs_status_string(status));
}

static ucs_memory_type_t memory_type_of(int gpu)
{
    if (gpu == NO_GPU)
        return UCS_MEMORY_TYPE_HOST;
    return state.config->vendor == VENDOR_AMD ? UCS_MEMORY_TYPE_ROCM : UCS_MEMORY_TYPE_CUDA;
}

/* A UCX without the GPU's memory type would take a GPU pointer for host memory, and crash. */
static bool open_gpu_memory(struct method_info *info, struct error *error)
{
    const struct method_config *config = state.config;
    ucp_context_attr_t attributes = {.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES};
    if (config->gpu_count == 0)
        return FAIL(error, ERROR_UNAVAILABLE, "there is no GPU");
    if (!check(ucp_context_query(state.context, &attributes), ERROR_UNAVAILABLE,
               "list its memory types", error))
        return false;
    const char *platform = config->vendor == VENDOR_AMD ? "ROCm" : "CUDA";
    if (!(attributes.memory_types >> memory_type_of(0) & 1))
        return FAIL(error, ERROR_UNAVAILABLE,
                    "UCX %s can't handle %s memory: it was built without %s%s", info->version,
                    platform, platform,
                    getenv("UCX_TLS") ? ", or UCX_TLS leaves out its GPU transports" : "");
    struct gpu *gpu; /* UCX looks for a current GPU as it creates its worker */
    return RUNTIME_METHOD.open(config, &(struct method_info){0}, error) &&
           gpu_find(&config->gpus[0], &gpu, error);
}

static bool open_ucx(const struct method_config *config, struct method_info *info,
                     struct error *error)
{
    state.config = config;
    TEXT_FORMAT(info->component, "ucx");
    TEXT_FORMAT(info->version, "%s", ucp_get_version_string());
    ucp_params_t parameters = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_RMA};
    if (!check(ucp_init(&parameters, NULL, &state.context), ERROR_UNAVAILABLE, "start", error))
        return false;
    open_gpu_memory(info, &state.no_gpu_memory);
    info->no_gpu_memory = state.no_gpu_memory;
    ucp_worker_params_t worker = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                  .thread_mode = UCS_THREAD_MODE_SINGLE};
    if (check(ucp_worker_create(state.context, &worker, &state.worker), ERROR_UNAVAILABLE,
              "create its worker", error))
        return true;
    ucp_cleanup(state.context);
    return false;
}

static void close_ucx(void)
{
    ucp_worker_destroy(state.worker);
    ucp_cleanup(state.context);
    while (state.lanes) {
        struct lane *next = state.lanes->next;
        free(state.lanes);
        state.lanes = next;
    }
}

static void release(struct buffer *buffer)
{
    struct memory *memory = buffer->state;
    if (memory->handle)
        ucp_mem_unmap(state.context, memory->handle);
    if (memory->gpu_buffer.address)
        RUNTIME_METHOD.release(&memory->gpu_buffer);
    free(memory);
}

/* UCX allocates the host memory, as in ucx_perftest, so that a local peer can map it directly. */
static bool allocate_and_register(struct buffer *buffer, struct memory *memory, struct error *error)
{
    bool is_host = buffer->spec.gpu == NO_GPU;
    if (!is_host && state.no_gpu_memory.kind != ERROR_NONE) {
        *error = state.no_gpu_memory;
        return false;
    }
    memory->gpu_buffer.spec = buffer->spec;
    memory->gpu_buffer.spec.executor = buffer->spec.gpu; /* peer access is UCX's to arrange */
    if (!is_host && !RUNTIME_METHOD.allocate(&memory->gpu_buffer, error))
        return false;
    ucp_mem_map_params_t parameters = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                      UCP_MEM_MAP_PARAM_FIELD_FLAGS | UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE,
        .address = (void *)memory->gpu_buffer.address,
        .length = buffer->spec.bytes,
        .flags = is_host ? UCP_MEM_MAP_ALLOCATE : 0,
        .memory_type = memory_type_of(buffer->spec.gpu)};
    ucp_mem_attr_t attributes = {.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS};
    placement_prefer(buffer->spec.numa_node);
    bool mapped =
        check(ucp_mem_map(state.context, &parameters, &memory->handle), ERROR_UNAVAILABLE,
              "register a buffer", error) &&
        check(ucp_mem_query(memory->handle, &attributes), ERROR_FAULT, "describe a buffer", error);
    if (mapped && is_host)
        memset(attributes.address, 0, buffer->spec.bytes); /* pages are placed when first touched */
    placement_restore();
    buffer->address = is_host ? (uint64_t)attributes.address : memory->gpu_buffer.address;
    return mapped;
}

static bool allocate(struct buffer *buffer, struct error *error)
{
    struct memory *memory = calloc(1, sizeof *memory);
    if (!memory)
        return FAIL_NO_MEMORY(error);
    buffer->state = memory;
    if (allocate_and_register(buffer, memory, error))
        return true;
    release(buffer);
    return false;
}

static bool own_address(struct peer_address *address, struct error *error)
{
    ucp_worker_attr_t attributes = {.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS};
    if (!check(ucp_worker_query(state.worker, &attributes), ERROR_FAULT, "give its address", error))
        return false;
    bool fits = attributes.address_length <= sizeof address->bytes;
    if (fits)
        memcpy(address->bytes, attributes.address, attributes.address_length);
    ucp_worker_release_address(state.worker, attributes.address);
    return fits || FAIL(error, ERROR_UNAVAILABLE,
                        "UCX's address is too long: name fewer devices in UCX_NET_DEVICES");
}

static bool export_buffer(const struct buffer *buffer, struct peer_key *key, struct error *error)
{
    const struct memory *memory = buffer->state;
    void *packed = NULL;
    size_t packed_bytes = 0;
    if (!check(ucp_rkey_pack(state.context, memory->handle, &packed, &packed_bytes), ERROR_FAULT,
               "pack a remote key", error))
        return false;
    bool fits = packed_bytes <= sizeof key->key;
    if (fits)
        memcpy(key->key, packed, packed_bytes);
    ucp_rkey_buffer_release(packed);
    key->address = buffer->address;
    return fits || FAIL(error, ERROR_UNAVAILABLE,
                        "UCX's remote key is too long: name fewer devices in UCX_NET_DEVICES");
}

static void set_peer(const struct peer_address *address)
{
    state.peer = *address;
}

static bool import_buffer(struct buffer *buffer, const struct peer_key *key, struct error *error)
{
    struct memory *memory = calloc(1, sizeof *memory);
    if (!memory)
        return FAIL_NO_MEMORY(error);
    memory->key = *key;
    buffer->state = memory;
    buffer->address = key->address;
    return true;
}

static void serve(void)
{
    ucp_worker_progress(state.worker);
}

static bool open_lane(const struct lane_spec *spec, struct lane **lane, struct error *error)
{
    (void)spec;
    struct lane *found = state.lanes;
    while (found && found->is_in_use)
        found = found->next;
    if (!found) {
        ucp_ep_params_t parameters = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                      .address = (const ucp_address_t *)state.peer.bytes};
        ucp_ep_h endpoint;
        if (!check(ucp_ep_create(state.worker, &parameters, &endpoint), ERROR_UNAVAILABLE,
                   "reach the other process", error))
            return false;
        if (!(found = malloc(sizeof *found)))
            return FAIL_NO_MEMORY(error);
        *found = (struct lane){.next = state.lanes, .endpoint = endpoint};
        state.lanes = found;
    }
    found->is_in_use = true;
    found->described_bytes = 0;
    *lane = found;
    return true;
}

static bool close_lane(struct lane *lane, struct error *error)
{
    (void)error;
    if (lane->remote_key)
        ucp_rkey_destroy(lane->remote_key);
    lane->remote_key = NULL;
    lane->is_in_use = false;
    return true;
}

static bool arm(struct lane *lane, const struct submission *submission, struct error *error)
{
    if (submission->second_destination)
        return FAIL(error, ERROR_UNAVAILABLE, "only sdma has a broadcast");
    bool is_get = submission->source->is_remote;
    const struct buffer *local = is_get ? submission->destination : submission->source;
    const struct memory *remote = (is_get ? submission->source : submission->destination)->state;
    const struct memory *memory = local->state;
    if (memory->gpu_buffer.address && !gpu_select(memory->gpu_buffer.state, error))
        return false;
    return lane->remote_key ||
           check(ucp_ep_rkey_unpack(lane->endpoint, remote->key.key, &lane->remote_key),
                 ERROR_UNAVAILABLE, "open the other process's buffer", error);
}

static bool build(struct lane *lane, const struct submission *submission, struct error *error)
{
    (void)lane, (void)submission, (void)error;
    return true; /* UCP takes operations one at a time, so there is nothing to prepare */
}

static bool post_one(struct lane *lane, const struct submission *submission, struct block block,
                     struct error *error)
{
    bool is_get = submission->source->is_remote;
    const struct buffer *local = is_get ? submission->destination : submission->source;
    uint64_t from = submission->source->address + block.source_offset_bytes;
    uint64_t to = submission->destination->address + block.destination_offset_bytes;
    uint64_t bytes = submission->block_bytes;
    /* Only a request can say which protocol ran, so the first operation of a size asks for one. */
    bool describes = lane->described_bytes != bytes;
    ucp_request_param_t parameters = {.op_attr_mask =
                                          UCP_OP_ATTR_FIELD_MEMH | UCP_OP_ATTR_FIELD_MEMORY_TYPE |
                                          (describes ? UCP_OP_ATTR_FLAG_NO_IMM_CMPL : 0),
                                      .memh = ((const struct memory *)local->state)->handle,
                                      .memory_type = memory_type_of(local->spec.gpu)};
    void *request =
        is_get
            ? ucp_get_nbx(lane->endpoint, (void *)to, bytes, from, lane->remote_key, &parameters)
            : ucp_put_nbx(lane->endpoint, (void *)from, bytes, to, lane->remote_key, &parameters);
    if (UCS_PTR_IS_ERR(request))
        return check(UCS_PTR_STATUS(request), ERROR_FAULT, is_get ? "get" : "put", error);
    lane->described_bytes = bytes;
    if (describes)
        lane->described_request = request;
    else if (request)
        ucp_request_free(request); /* the flush covers it */
    return true;
}

static bool post(struct lane *lane, const struct submission *submission, struct error *error)
{
    uint64_t row_count = submission->row_count ? submission->row_count : 1;
    for (size_t i = 0; i < submission->block_count; i++) {
        struct block block = submission->blocks[i];
        for (uint64_t row = 0; row < row_count; row++) {
            if (!post_one(lane, submission, block, error))
                return false;
            block.source_offset_bytes += submission->pitch_bytes;
            block.destination_offset_bytes += submission->pitch_bytes;
        }
    }
    /* A finished put means only that its source may be reused; the flush means that it arrived. */
    void *request = ucp_ep_flush_nbx(lane->endpoint, &(ucp_request_param_t){0});
    if (UCS_PTR_IS_ERR(request))
        return check(UCS_PTR_STATUS(request), ERROR_FAULT, "flush", error);
    lane->flush_request = request;
    return true;
}

static bool poll_lane(struct lane *lane, enum lane_state *lane_state, struct error *error)
{
    *lane_state = LANE_DONE;
    if (!lane->flush_request)
        return true;
    ucp_worker_progress(state.worker);
    ucs_status_t status = ucp_request_check_status(lane->flush_request);
    if (status == UCS_INPROGRESS) {
        *lane_state = LANE_WAITING;
        return true;
    }
    ucp_request_free(lane->flush_request);
    lane->flush_request = NULL;
    return check(status, ERROR_FAULT, "complete a transfer", error);
}

static void explain_hang(struct lane *lane, struct error *error)
{
    (void)lane;
    error_set(error, ERROR_HANG, "UCX did not finish within %g s",
              seconds_from_ns(state.config->timeout_ns));
}

static bool device_times(struct lane *lane, struct lane *origin, double *start_ns, double *end_ns,
                         struct error *error)
{
    (void)lane, (void)origin, (void)error;
    *start_ns = *end_ns = 0;
    return true;
}

/* UCX's text is "{flags} put from ... length N <protocol and transports> R MB/s T us". */
static void read_protocol(struct lane *lane, const char *operation)
{
    char text[512] = "";
    ucp_request_attr_t attributes = {.field_mask = UCP_REQUEST_ATTR_FIELD_INFO_STRING |
                                                   UCP_REQUEST_ATTR_FIELD_INFO_STRING_SIZE,
                                     .debug_string = text,
                                     .debug_string_size = sizeof text};
    ucp_request_query(lane->described_request, &attributes);
    ucp_request_free(lane->described_request);
    lane->described_request = NULL;

    char *estimate = strstr(text, " MB/s ");
    while (estimate && estimate > text && estimate[-1] != ' ')
        estimate--;
    if (estimate && estimate > text)
        estimate[-1] = '\0';
    const char *length = strstr(text, " length ");
    const char *protocol = length ? strchr(length + strlen(" length "), ' ') : NULL;
    TEXT_FORMAT(lane->path, "%s: %s", operation, protocol ? protocol + 1 : "unknown");
}

static void describe_path(struct lane *lane, const struct submission *submission,
                          char text[PATH_TEXT_BYTES])
{
    if (lane->described_request)
        read_protocol(lane, submission->source->is_remote ? "UCX get" : "UCX put");
    text_format(text, PATH_TEXT_BYTES, "%s", lane->path[0] ? lane->path : "unknown");
}

const struct method UCX_METHOD = {
    .open = open_ucx,
    .close = close_ucx,
    .allocate = allocate,
    .release = release,
    .open_lane = open_lane,
    .close_lane = close_lane,
    .arm = arm,
    .build = build,
    .post = post,
    .poll = poll_lane,
    .explain_hang = explain_hang,
    .device_times = device_times,
    .describe_path = describe_path,
    .staging = {&RUNTIME_METHOD, &KERNEL_METHOD},
    .peer = &(const struct peer_calls){own_address, export_buffer, set_peer, import_buffer, serve},
};
