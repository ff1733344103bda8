#include "sdma/packet.h"

#include <inttypes.h>

#include "base/text.h"
#include "topology/parts.h"

enum {
    FENCE_UNCACHED = 3 << 16
};
enum {
    RECTANGLE_ELEMENT_SHIFT = 29,
    RECTANGLE_PITCH_SHIFT = 13
};
enum {
    RECTANGLE_MAX_ROW_ELEMENTS = 1 << 14,
    RECTANGLE_MAX_PITCH_ELEMENTS = 1 << 19
};

bool packet_format_for(uint32_t gfx_target_version, struct generation *format, struct error *error)
{
    *format = *generation_of(gfx_target_version);
    if (format->max_copy_bytes == 0)
        return FAIL(error, ERROR_UNAVAILABLE,
                    "the SDMA packets of gfx%u%u%x are not supported, and a wrong packet can hang "
                    "the GPU",
                    gfx_target_version / 10000, gfx_target_version / 100 % 100,
                    gfx_target_version % 100);

    return true;
}

void packet_broadcast(uint32_t *words, uint64_t destination, uint64_t second_destination,
                      uint64_t source, uint64_t bytes)
{
    packet_copy(words, destination, source, bytes);
    words[0] = HEADER_BROADCAST;
    packet_put_address(&words[COPY_WORDS], second_destination);
}

/* Widths and pitches count elements of 1 to 16 bytes. The largest that divides both is fastest. */
static uint32_t element_shift(struct rectangle shape)
{
    return (uint32_t)__builtin_ctzll(shape.row_bytes | shape.destination_pitch_bytes |
                                     shape.source_pitch_bytes | 16);
}

bool packet_rectangle_check(uint64_t destination, uint64_t source, struct rectangle shape,
                            struct error *error)
{
    if (shape.row_bytes == 0 || shape.row_count == 0 ||
        min_u64(shape.destination_pitch_bytes, shape.source_pitch_bytes) < shape.row_bytes)
        return FAIL(error, ERROR_INPUT, "a strided copy needs rows no longer than their pitch");
    if ((destination | source | shape.destination_pitch_bytes | shape.source_pitch_bytes) % 4 != 0)
        return FAIL(error, ERROR_INPUT,
                    "SDMA's strided packet needs addresses and a pitch that are multiples of 4");
    uint32_t shift = element_shift(shape);
    if (shape.row_bytes >> shift > RECTANGLE_MAX_ROW_ELEMENTS ||
        max_u64(shape.destination_pitch_bytes, shape.source_pitch_bytes) >> shift >
            RECTANGLE_MAX_PITCH_ELEMENTS)
        return FAIL(error, ERROR_INPUT,
                    "with rows and a pitch that are multiples of %u bytes, SDMA's strided packet "
                    "takes rows of up to %u bytes and a pitch of up to %u",
                    1U << shift, (unsigned)RECTANGLE_MAX_ROW_ELEMENTS << shift,
                    (unsigned)RECTANGLE_MAX_PITCH_ELEMENTS << shift);
    return true;
}

static void put_rectangle_end(uint32_t *words, uint64_t address, uint64_t pitch_elements)
{
    packet_put_address(words, address);
    words[2] = 0; /* x and y of the first element */
    words[3] = (uint32_t)(pitch_elements - 1) << RECTANGLE_PITCH_SHIFT;
    words[4] = 0; /* the slice pitch, which a 2D copy lacks */
}

void packet_rectangle(uint32_t *words, uint64_t destination, uint64_t source,
                      struct rectangle shape)
{
    uint32_t shift = element_shift(shape);
    words[0] = HEADER_COPY_RECTANGLE | shift << RECTANGLE_ELEMENT_SHIFT;
    put_rectangle_end(&words[1], source, shape.source_pitch_bytes >> shift);
    put_rectangle_end(&words[6], destination, shape.destination_pitch_bytes >> shift);
    words[11] = (uint32_t)(((shape.row_bytes >> shift) - 1) | (shape.row_count - 1) << 16);
    words[12] = 0; /* depth - 1 */
}

void packet_fence(uint32_t *words, const struct generation *format, uint64_t address,
                  uint32_t value)
{
    words[0] = HEADER_FENCE | (format->traits & NEEDS_CACHE_CONTROL ? FENCE_UNCACHED : 0);
    packet_put_address(&words[1], address);
    words[3] = value;
}

void packet_fill(uint32_t *words, uint64_t address, uint32_t pattern, uint64_t bytes)
{
    words[0] = HEADER_FILL;
    packet_put_address(&words[1], address);
    words[3] = pattern;
    words[4] = (uint32_t)(bytes - sizeof pattern);
}

void packet_poll(uint32_t *words, uint64_t address, uint32_t value)
{
    const uint32_t retry_for_ever = 0xfff;
    const uint32_t interval = 4;
    words[0] = HEADER_POLL_EQUAL;
    packet_put_address(&words[1], address);
    words[3] = value;
    words[4] = UINT32_MAX; /* the bits to compare */
    words[5] = retry_for_ever << 16 | interval;
}

void packet_atomic_add(uint32_t *words, uint64_t address, uint64_t amount)
{
    words[0] = HEADER_ATOMIC_ADD;
    packet_put_address(&words[1], address);
    packet_put_address(&words[3], amount);
    words[5] = words[6] = words[7] = 0; /* for operations that compare, and loop */
}

void packet_timestamp(uint32_t *words, uint64_t address)
{
    words[0] = HEADER_TIMESTAMP;
    packet_put_address(&words[1], address);
}

void packet_cache_control(uint32_t *words, bool is_before_copy)
{
    const uint32_t write_back = 0x80400000;
    const uint32_t invalidate = 0x43800000;
    words[0] = HEADER_CACHE_CONTROL;
    words[1] = 0;
    words[2] = write_back | (is_before_copy ? invalidate : 0);
    words[3] = 0;
    words[4] = 0;
}

static uint64_t address_at(const uint32_t *words)
{
    return words[0] | (uint64_t)words[1] << 32;
}

size_t packet_describe(const uint32_t *words, size_t word_count, char *text, size_t text_bytes)
{
    uint32_t header = words[0];
    uint32_t operation = header & 0xffff;
    if (header == HEADER_NOP) {
        text_format(text, text_bytes, "NOP");
        return 1;
    }
    size_t copy_words = header == HEADER_BROADCAST ? BROADCAST_WORDS : COPY_WORDS;
    if (operation == HEADER_COPY && word_count >= copy_words) {
        text_format(text, text_bytes,
                    "COPY_LINEAR %" PRIu64 " bytes from %#" PRIx64 " to %#" PRIx64,
                    (uint64_t)words[1] + 1, address_at(&words[3]), address_at(&words[5]));
        if (header == HEADER_BROADCAST)
            text_append(text, text_bytes, " and %#" PRIx64, address_at(&words[COPY_WORDS]));
        return copy_words;
    }
    if (operation == HEADER_COPY_RECTANGLE && word_count >= RECTANGLE_WORDS) {
        text_format(text, text_bytes,
                    "COPY_RECT %u rows of %u bytes from %#" PRIx64 " to %#" PRIx64,
                    (words[11] >> 16) + 1,
                    ((words[11] & 0xffff) + 1) << (header >> RECTANGLE_ELEMENT_SHIFT),
                    address_at(&words[1]), address_at(&words[6]));
        return RECTANGLE_WORDS;
    }
    if (operation == HEADER_FENCE && word_count >= FENCE_WORDS) {
        text_format(text, text_bytes, "FENCE value %u to %#" PRIx64, words[3],
                    address_at(&words[1]));
        return FENCE_WORDS;
    }
    if (header == HEADER_FILL && word_count >= FILL_WORDS) {
        text_format(text, text_bytes, "CONST_FILL %u bytes at %#" PRIx64, words[4] + 4,
                    address_at(&words[1]));
        return FILL_WORDS;
    }
    if (header == HEADER_POLL_EQUAL && word_count >= POLL_WORDS) {
        text_format(text, text_bytes, "POLL_REGMEM for value %u at %#" PRIx64, words[3],
                    address_at(&words[1]));
        return POLL_WORDS;
    }
    if (header == HEADER_ATOMIC_ADD && word_count >= ATOMIC_WORDS) {
        text_format(text, text_bytes, "ATOMIC add of %" PRIu64 " to %#" PRIx64,
                    address_at(&words[3]), address_at(&words[1]));
        return ATOMIC_WORDS;
    }
    if (header == HEADER_TIMESTAMP && word_count >= TIMESTAMP_WORDS) {
        text_format(text, text_bytes, "TIMESTAMP to %#" PRIx64, address_at(&words[1]));
        return TIMESTAMP_WORDS;
    }
    if (header == HEADER_CACHE_CONTROL && word_count >= CACHE_CONTROL_WORDS) {
        text_format(text, text_bytes, "GCR control %#x", words[2]);
        return CACHE_CONTROL_WORDS;
    }
    text_format(text, text_bytes, "an unknown packet with header %#010x", header);
    return 0;
}
