/* A match names no distance, but a slot in a table of earlier output positions, keyed by a hash of
 * the three bytes there. The decoder must therefore keep the table exactly as the encoder did. */
#include "store/quicklz.h"

#include "support/bytes.h"

enum {
    FLAG_COMPRESSED = 0x01,
    FLAG_LONG_HEADER = 0x02,
    FORMAT_MASK = 0x7c,
    FORMAT_LEVEL_1 = 0x44,
    SHORT_HEADER = 3,
    LONG_HEADER = 9,
    SLOTS = 4096,
    MATCH_MIN = 3,
    EXPANSION_MAX = 255 / 3, /* the longest match, and the bytes that ask for it */
    NO_FLAGS_LEFT = 1,
    WIDE_COPY = 16,
};

#define UNSET UINT32_MAX
#define FLAGS_END_MARK (UINT32_C(1) << 31)

size_t quicklz_header_size(uint8_t first_byte)
{
    return first_byte & FLAG_LONG_HEADER ? LONG_HEADER : SHORT_HEADER;
}

bool quicklz_parse_header(const uint8_t *bytes, struct quicklz_packet *packet)
{
    bool is_long = bytes[0] & FLAG_LONG_HEADER;
    *packet = (struct quicklz_packet){
        .header_size = quicklz_header_size(bytes[0]),
        .size = is_long ? get_le32(bytes + 1) : bytes[1],
        .plain_size = is_long ? get_le32(bytes + 5) : bytes[2],
        .is_compressed = bytes[0] & FLAG_COMPRESSED,
    };
    if ((bytes[0] & FORMAT_MASK) != FORMAT_LEVEL_1 || packet->size < packet->header_size)
        return false;
    uint64_t body = packet->size - packet->header_size;
    return packet->is_compressed ? packet->plain_size <= body * EXPANSION_MAX
                                 : packet->plain_size == body;
}

/* Enters the positions from `from` up to, but not including, `to`. */
static inline void index_positions(uint32_t *table, const uint8_t *out, size_t from, size_t to)
{
    for (size_t at = from; at < to; at++) {
        uint32_t value = get_le16(out + at) | (uint32_t)out[at + 2] << 16;
        table[(value ^ (value >> 12)) % SLOTS] = (uint32_t)at;
    }
}

/* `room` is what is left of the output, all of which may be scribbled on. */
static inline void copy_match(uint8_t *to, const uint8_t *from, size_t length, size_t room)
{
    if (to - from >= WIDE_COPY && room - length >= WIDE_COPY) {
        for (size_t i = 0; i < length; i += WIDE_COPY)
            memcpy(to + i, from + i, WIDE_COPY);
    } else if (length > WIDE_COPY && all_zero(from, min_u64((size_t)(to - from), length))) {
        memset(to, 0, length);
    } else {
        for (size_t i = 0; i < length; i++)
            to[i] = from[i];
    }
}

static inline void copy_literals(uint8_t *to, const uint8_t *from, size_t length, size_t room)
{
    if (length <= WIDE_COPY && room >= WIDE_COPY)
        memcpy(to, from, WIDE_COPY);
    else
        memcpy(to, from, length);
}

static bool decompress(const uint8_t *in, const uint8_t *in_end, uint8_t *out, size_t size)
{
    uint32_t table[SLOTS];
    memset(table, 0xff, sizeof table);
    uint32_t flags = NO_FLAGS_LEFT;
    size_t done = 0;
    size_t indexed = 0;

    while (done < size) {
        size_t left = (size_t)(in_end - in);
        if (flags == NO_FLAGS_LEFT) {
            if (left < sizeof flags)
                return false;
            flags = get_le32(in) | FLAGS_END_MARK;
            in += sizeof flags;
        } else if (!(flags & 1)) {
            size_t length = min_u64((unsigned)__builtin_ctz(flags), size - done);
            if (length > left)
                return false;
            copy_literals(out + done, in, length, min_u64(left, size - done));
            in += length;
            done += length;
            flags >>= length;
            if (done - indexed >= MATCH_MIN) {
                index_positions(table, out, indexed, done - (MATCH_MIN - 1));
                indexed = done - (MATCH_MIN - 1);
            }
        } else {
            if (left < 2)
                return false;
            unsigned word = get_le16(in);
            bool is_long = word % 16 == 0;
            if (is_long && left < 3)
                return false;
            size_t length = is_long ? in[2] : word % 16 + 2;
            uint32_t from = table[word / 16];
            if (from == UNSET || length < MATCH_MIN || length > size - done)
                return false;
            in += 2 + is_long;
            copy_match(out + done, out + from, length, size - done);
            index_positions(table, out, indexed, done + 1);
            indexed = done += length;
            flags >>= 1;
        }
    }
    return true;
}

bool quicklz_decode(const struct quicklz_packet *packet, const uint8_t *bytes, uint8_t *out)
{
    if (packet->is_compressed)
        return decompress(bytes + packet->header_size, bytes + packet->size, out,
                          packet->plain_size);
    memcpy(out, bytes + packet->header_size, packet->plain_size);
    return true;
}
