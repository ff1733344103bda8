#include "worker/protocol.h"

#include <errno.h>
#include <sys/socket.h>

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

bool message_receive(int socket, struct message *message)
{
    struct message_header header;
    if (!receive_all(socket, (char *)&header, sizeof header))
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
