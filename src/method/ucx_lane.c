/* Puts, gets and tagged sends on one endpoint, and the receives that match those sends. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/numbers.h"
#include "base/text.h"
#include "method/ucx.h"

/* Those that UCX did not finish at once, oldest first. Up to `retired_count` they are done. */
struct requests {
    void **items;
    size_t count;
    size_t capacity;
    size_t retired_count;
};

struct lane {
    struct ucx_style style;
    struct endpoint *endpoint;
    ucp_rkey_h remote_key;

    const struct submission *submission; /* NULL once all of it is posted */
    uint64_t posted_count;
    struct requests operations;
    struct requests receives;

    /* Only a request can say which protocol ran, so the first operation of a shape keeps one. */
    void *described_request;
    uint64_t described_bytes;
    bool described_many;
    char path[PATH_TEXT_BYTES];
};

static size_t unfinished_count(const struct requests *requests)
{
    return requests->count - requests->retired_count;
}

static bool reserve(struct requests *requests, size_t more_count, struct error *error)
{
    if (unfinished_count(requests) == 0)
        requests->retired_count = requests->count = 0;
    return ARRAY_RESERVE(requests->items, requests->count + more_count, requests->capacity) ||
           FAIL_NO_MEMORY(error);
}

static bool keep(struct requests *requests, void *request, const char *action, struct error *error)
{
    if (UCS_PTR_IS_ERR(request))
        return ucx_check(UCS_PTR_STATUS(request), ERROR_FAULT, action, error);
    if (request)
        requests->items[requests->count++] = request;
    return true;
}

/* Frees those that are done, except `spared`. */
static bool retire(struct requests *requests, const void *spared, struct error *error)
{
    while (unfinished_count(requests) > 0) {
        void *request = requests->items[requests->retired_count];
        ucs_status_t status = ucp_request_check_status(request);
        if (status == UCS_INPROGRESS)
            break;
        requests->retired_count++;
        if (request != spared)
            ucp_request_free(request);
        if (!ucx_check(status, ERROR_FAULT, "complete a transfer", error))
            return false;
    }
    return true;
}

static void abandon(struct requests *requests, const void *spared)
{
    for (size_t i = requests->retired_count; i < requests->count; i++) {
        ucp_request_cancel(ucx.worker, requests->items[i]);
        if (requests->items[i] != spared)
            ucp_request_free(requests->items[i]);
    }
    free(requests->items);
}

bool ucx_open_lane(const struct lane_spec *spec, struct lane **lane, struct error *error)
{
    if (!(*lane = calloc(1, sizeof **lane)))
        return FAIL_NO_MEMORY(error);
    (*lane)->style = spec->ucx;
    return true;
}

bool ucx_close_lane(struct lane *lane, struct error *error)
{
    (void)error;
    abandon(&lane->receives, NULL); /* some are left over when their sender failed */
    abandon(&lane->operations, lane->described_request);
    if (lane->described_request)
        ucp_request_free(lane->described_request);
    if (lane->remote_key)
        ucp_rkey_destroy(lane->remote_key);
    if (lane->endpoint)
        lane->endpoint->is_in_use = false;
    free(lane);
    return true;
}

/* The end that starts the operations. */
static const struct buffer *origin_of(const struct lane *lane, const struct submission *submission)
{
    return lane->style.operation == OPERATION_GET ? submission->destination : submission->source;
}

static const struct buffer *target_of(const struct lane *lane, const struct submission *submission)
{
    return lane->style.operation == OPERATION_GET ? submission->source : submission->destination;
}

/* Each row of each block is an operation. */
static uint64_t operation_count(const struct submission *submission)
{
    return submission->block_count * max_u64(submission->row_count, 1);
}

struct span {
    uint64_t from;
    uint64_t to;
};

static struct span span_of(const struct submission *submission, uint64_t index)
{
    const struct block *block = &submission->blocks[submission->row_count ? 0 : index];
    uint64_t skipped_bytes = submission->row_count ? index * submission->pitch_bytes : 0;
    return (struct span){submission->source->address + block->source_offset_bytes + skipped_bytes,
                         submission->destination->address + block->destination_offset_bytes +
                             skipped_bytes};
}

static ucp_request_param_t parameters_for(const struct submission *submission,
                                          const struct buffer *local)
{
    /* With MULTI_SEND, as in ucx_perftest's bandwidth tests, UCX chooses for rate over latency.
     * The datatype is the default, but without it UCX 1.16's ucp_put_nbx takes the length of a
     * put with NO_IMM_CMPL to be 0. */
    return (ucp_request_param_t){
        .op_attr_mask = UCP_OP_ATTR_FIELD_MEMH | UCP_OP_ATTR_FIELD_MEMORY_TYPE |
                        UCP_OP_ATTR_FIELD_DATATYPE |
                        (operation_count(submission) > 1 ? UCP_OP_ATTR_FLAG_MULTI_SEND : 0),
        .datatype = ucp_dt_make_contig(1),
        .memh = ((const struct memory *)local->state)->handle,
        .memory_type = ucx_memory_type(local->spec.gpu)};
}

static bool select_gpu_of(const struct buffer *buffer, struct error *error)
{
    const struct memory *memory = buffer->state;
    return !memory->runtime_buffer.address || gpu_select(memory->runtime_buffer.state, error);
}

bool ucx_arm(struct lane *lane, const struct submission *submission, struct error *error)
{
    if (submission->further_count > 0)
        return FAIL(error, ERROR_UNAVAILABLE, "only sdma has a broadcast");
    const struct buffer *target = target_of(lane, submission);
    const size_t flush_count = 1;
    if (!reserve(&lane->operations, operation_count(submission) + flush_count, error) ||
        !select_gpu_of(target, error) || !select_gpu_of(origin_of(lane, submission), error) ||
        (!lane->endpoint && !ucx_take_endpoint(target, &lane->endpoint, error)))
        return false;
    if (lane->style.operation == OPERATION_SEND)
        return target->is_remote || ucx_expect(lane, submission, error);
    return lane->remote_key || ucx_open_key(lane->endpoint, target, &lane->remote_key, error);
}

bool ucx_expect(struct lane *lane, const struct submission *submission, struct error *error)
{
    if (!reserve(&lane->receives, operation_count(submission), error) ||
        !select_gpu_of(submission->destination, error))
        return false;
    ucp_request_param_t parameters = parameters_for(submission, submission->destination);
    for (uint64_t i = 0; i < operation_count(submission); i++) {
        uint64_t to = span_of(submission, i).to;
        if (!keep(&lane->receives,
                  ucp_tag_recv_nbx(ucx.worker, (void *)to, submission->block_bytes, to, UINT64_MAX,
                                   &parameters),
                  "post a receive", error))
            return false;
    }
    return true;
}

static void *start_operation(const struct lane *lane, struct span span, bool is_last,
                             const ucp_request_param_t *parameters)
{
    ucp_ep_h endpoint = lane->endpoint->handle;
    uint64_t bytes = lane->submission->block_bytes;
    switch (lane->style.operation) {
    case OPERATION_GET:
        return ucp_get_nbx(endpoint, (void *)span.to, bytes, span.from, lane->remote_key,
                           parameters);
    case OPERATION_SEND:
        /* An eager send finishes before it arrives. Sends are matched in order, so it is enough
         * that the last one waits for its receiver. */
        return (is_last ? ucp_tag_send_sync_nbx : ucp_tag_send_nbx)(endpoint, (void *)span.from,
                                                                    bytes, span.to, parameters);
    default:
        return ucp_put_nbx(endpoint, (void *)span.from, bytes, span.to, lane->remote_key,
                           parameters);
    }
}

static bool has_room(const struct lane *lane)
{
    return lane->style.in_flight_count == 0 ||
           unfinished_count(&lane->operations) < lane->style.in_flight_count;
}

static bool post_more(struct lane *lane, struct error *error)
{
    const struct submission *submission = lane->submission;
    uint64_t count = operation_count(submission);
    enum ucx_operation operation = lane->style.operation;
    for (; lane->posted_count < count && has_room(lane); lane->posted_count++) {
        ucp_request_param_t parameters = parameters_for(submission, origin_of(lane, submission));
        bool describes =
            lane->described_bytes != submission->block_bytes || lane->described_many != (count > 1);
        parameters.op_attr_mask |= describes ? UCP_OP_ATTR_FLAG_NO_IMM_CMPL : 0;
        void *request = start_operation(lane, span_of(submission, lane->posted_count),
                                        lane->posted_count + 1 == count, &parameters);
        if (!keep(&lane->operations, request, OPERATION_NAMES[operation], error))
            return false;
        if (describes) {
            lane->described_request = request;
            lane->described_bytes = submission->block_bytes;
            lane->described_many = count > 1;
        }
    }
    if (lane->posted_count < count)
        return true;
    lane->submission = NULL;
    /* A finished put means only that its source may be reused; the flush means that it arrived. */
    return operation != OPERATION_PUT ||
           keep(&lane->operations,
                ucp_ep_flush_nbx(lane->endpoint->handle, &(ucp_request_param_t){0}), "flush",
                error);
}

bool ucx_post(struct lane *lane, const struct submission *submission, struct error *error)
{
    lane->submission = submission;
    lane->posted_count = 0;
    return post_more(lane, error);
}

static bool is_waiting(const struct lane *lane)
{
    return unfinished_count(&lane->operations) + unfinished_count(&lane->receives) > 0;
}

bool ucx_poll(struct lane *lane, enum lane_state *state, struct error *error)
{
    if (is_waiting(lane))
        ucp_worker_progress(ucx.worker);
    if (!retire(&lane->operations, lane->described_request, error) ||
        !retire(&lane->receives, NULL, error) || (lane->submission && !post_more(lane, error)))
        return false;
    *state = lane->submission || is_waiting(lane) ? LANE_WAITING : LANE_DONE;
    return true;
}

/*
 * UCX's text is "{flags} put from ... length N <protocol and transports> R MB/s T us"
 * (ucp_proto_config_info_str). With UCX_PROTO_ENABLE=n, the default before 1.16, it has neither
 * that estimate nor a protocol.
 */
static const char *find_protocol(char *text)
{
    char *estimate = strstr(text, " MB/s ");
    const char *length = strstr(text, " length ");
    if (!estimate || !length)
        return NULL;
    while (estimate > length && estimate[-1] != ' ')
        estimate--;
    estimate[-1] = '\0';
    const char *protocol = strchr(length + strlen(" length "), ' ');
    return protocol ? protocol + 1 : NULL;
}

static void read_protocol(struct lane *lane, const struct submission *submission)
{
    enum ucx_operation operation = lane->style.operation;
    char text[512] = "";
    ucp_request_attr_t attributes = {.field_mask = UCP_REQUEST_ATTR_FIELD_INFO_STRING |
                                                   UCP_REQUEST_ATTR_FIELD_INFO_STRING_SIZE,
                                     .debug_string = text,
                                     .debug_string_size = sizeof text};
    ucp_request_query(lane->described_request, &attributes);
    ucp_request_free(lane->described_request);
    lane->described_request = NULL;
    const char *protocol = find_protocol(text);
    /* The receiver of a rendezvous chooses, and only a debug build of UCX can be asked what. The
     * sender's forecast takes the receiver's memory to be of the same kind as its own. */
    bool is_forecast = protocol && operation == OPERATION_SEND && strstr(protocol, "rendezvous");
    bool is_mixed =
        (submission->source->spec.gpu == NO_GPU) != (submission->destination->spec.gpu == NO_GPU);
    TEXT_FORMAT(lane->path, "UCX %s: %s%s%s", OPERATION_NAMES[operation],
                is_forecast && is_mixed ? "unknown; between like memories it would be " : "",
                protocol ? protocol : "unknown",
                is_forecast && !is_mixed ? " (as the sender expects)" : "");
}

void ucx_describe_path(struct lane *lane, const struct submission *submission,
                       char text[PATH_TEXT_BYTES])
{
    if (lane->described_request)
        read_protocol(lane, submission);
    text_format(text, PATH_TEXT_BYTES, "%s", lane->path[0] ? lane->path : "unknown");
}
