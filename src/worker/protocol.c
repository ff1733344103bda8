#include "worker/protocol.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"

static bool send_all(int socket, const char *data, size_t bytes)
{
    while (bytes > 0) {
        ssize_t sent_bytes = send(socket, data, bytes, MSG_NOSIGNAL);
        if (sent_bytes < 0 && errno == EINTR)
            continue;
        if (sent_bytes < 0)
            return false;
        data += sent_bytes;
        bytes -= (size_t)sent_bytes;
    }
    return true;
}

static bool receive_all(int socket, char *data, size_t bytes)
{
    while (bytes > 0) {
        ssize_t got_bytes = recv(socket, data, bytes, 0);
        if (got_bytes < 0 && errno == EINTR)
            continue;
        if (got_bytes <= 0)
            return false;
        data += got_bytes;
        bytes -= (size_t)got_bytes;
    }
    return true;
}

bool message_send(int socket, enum message_type type, const struct message_part *parts,
                  size_t part_count)
{
    struct message_header header = {.type = type};
    for (size_t i = 0; i < part_count; i++)
        header.bytes += parts[i].bytes;
    bool sent = send_all(socket, (const char *)&header, sizeof header);
    for (size_t i = 0; sent && i < part_count; i++)
        sent = send_all(socket, parts[i].data, parts[i].bytes);
    return sent;
}

union descriptor_note {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

/* Moves a message's first byte, which a descriptor can travel with. */
static bool pass_first_byte(int socket, bool is_sending, void *byte, int *descriptor)
{
    union descriptor_note note = {.header = {CMSG_LEN(sizeof *descriptor), .cmsg_level = SOL_SOCKET,
                                             .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&note.header), descriptor, sizeof *descriptor);
    struct msghdr envelope = {.msg_iov = &(struct iovec){byte, 1},
                              .msg_iovlen = 1,
                              .msg_control = note.bytes,
                              .msg_controllen = is_sending && *descriptor < 0 ? 0 : sizeof note};
    ssize_t moved_bytes =
        TEMP_FAILURE_RETRY(is_sending ? sendmsg(socket, &envelope, MSG_NOSIGNAL)
                                      : recvmsg(socket, &envelope, MSG_CMSG_CLOEXEC));
    if (moved_bytes == 1 && envelope.msg_controllen >= CMSG_LEN(sizeof *descriptor))
        memcpy(descriptor, CMSG_DATA(&note.header), sizeof *descriptor);
    return moved_bytes == 1;
}

bool message_send_shared(int socket, enum message_type type, const struct shared_buffer *shared)
{
    struct message_header header = {type, sizeof *shared};
    int descriptor = shared->handle.descriptor;
    bool sent = pass_first_byte(socket, true, &header, &descriptor) &&
                send_all(socket, (const char *)&header + 1, sizeof header - 1) &&
                send_all(socket, (const char *)shared, sizeof *shared);
    if (descriptor >= 0)
        close(descriptor);
    return sent;
}

bool message_receive(int socket, struct message *message)
{
    struct message_header header;
    message->descriptor = -1;
    if (!pass_first_byte(socket, false, &header, &message->descriptor) ||
        !receive_all(socket, (char *)&header + 1, sizeof header - 1))
        return false;
    message->body = array_grow(message->body, header.bytes, &message->capacity_bytes, 1);
    if (message->capacity_bytes < header.bytes)
        return false;
    message->type = (enum message_type)header.type;
    message->bytes = header.bytes;
    return receive_all(socket, message->body, header.bytes);
}

const char *protocol_build(void)
{
    static char text[32];
    TEXT_FORMAT(text, "%s/%zu", SDMABENCH_VERSION,
                sizeof(struct open_request) + sizeof(struct transfer_spec) +
                    sizeof(struct copy_settings) + sizeof(struct copy_request) +
                    sizeof(struct transfer_report) + sizeof(struct sample));
    return text;
}

bool buffer_specs_match(const struct buffer_spec *a, const struct buffer_spec *b)
{
    return a->gpu == b->gpu && a->numa_node == b->numa_node && a->executor == b->executor &&
           a->kind == b->kind && a->bytes == b->bytes;
}

static bool holds_both_ends(const struct transfer_spec *spec)
{
    return spec->holds_source && spec->holds_destination && !spec->is_left_out;
}

bool transfer_spec_is_way_back(const struct transfer_spec *held, const struct transfer_spec *wanted)
{
    return holds_both_ends(held) && holds_both_ends(wanted) &&
           held->source.gpu != held->destination.gpu &&
           buffer_specs_match(&held->source, &wanted->destination) &&
           buffer_specs_match(&held->destination, &wanted->source);
}
