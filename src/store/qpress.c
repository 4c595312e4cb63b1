/* A qpress archive of one file: a header, blocks of one QuickLZ packet each, and a trailer. */
#include <inttypes.h>
#include <isa-l/igzip_lib.h>

#include "store/decoder.h"
#include "store/quicklz.h"
#include "support/path.h"

enum {
    /* "qpress10", block size (8), 'F', name length (4); then the name and a NUL. */
    HEADER_TYPE = 16,
    HEADER_NAME_LENGTH = 17,
    HEADER_SIZE = 21,
    /* "NEWBNEWB", offset in the plain file (8), Adler-32 of the packet (4). */
    BLOCK_OFFSET = 8,
    BLOCK_ADLER = 16,
    BLOCK_HEADER_SIZE = 20,
    /* "ENDSENDS" and 8 unused bytes. */
    TRAILER_SIZE = 16,
};

struct qpress {
    struct reader reader;
    uint64_t produced;
};

static bool damaged(uint64_t position, const char *what, struct error *err)
{
    return error_set(err, CODE_PACKED_DAMAGED, "qpress: %s at byte %" PRIu64, what, position);
}

static bool read_trailer(struct reader *reader, struct error *err)
{
    struct reader *input = reader->input;
    reader_consume(input, TRAILER_SIZE);
    reader->ended = true;
    return reader_fill(input, 1, err) &&
           (reader_available(input) == 0 || damaged(input->position, "data after the end", err));
}

static bool read_packet(struct qpress *self, uint32_t adler, struct error *err)
{
    struct reader *input = self->reader.input;
    uint64_t position = input->position;
    struct quicklz_packet packet;
    const uint8_t *bytes;
    if (!reader_need(input, 1, err) ||
        !reader_need(input, quicklz_header_size(*reader_bytes(input)), err))
        return false;
    if (!quicklz_parse_header(reader_bytes(input), &packet) || packet.size > DECODER_BLOCK_MAX ||
        packet.plain_size > DECODER_BLOCK_MAX)
        return damaged(position, "a packet with an impossible header", err);
    if (!reader_take(input, packet.size, &bytes, err))
        return false;
    if (isal_adler32(1, bytes, packet.size) != adler)
        return damaged(position, "a packet that fails its checksum", err);

    uint8_t *room = reader_room(&self->reader, packet.plain_size);
    if (!room)
        return error_no_memory(err);
    if (!quicklz_decode(&packet, bytes, room))
        return damaged(position, "a packet that cannot be decoded", err);
    self->reader.end += packet.plain_size;
    self->produced += packet.plain_size;
    return true;
}

static bool produce_block(struct reader *reader, struct error *err)
{
    struct qpress *self = (struct qpress *)reader;
    struct reader *input = reader->input;
    uint64_t position = input->position;
    if (!reader_need(input, TRAILER_SIZE, err))
        return false;
    if (reader_starts_with(input, "ENDSENDS"))
        return read_trailer(reader, err);
    if (!reader_starts_with(input, "NEWBNEWB"))
        return damaged(position, "no block", err);

    const uint8_t *header;
    if (!reader_take(input, BLOCK_HEADER_SIZE, &header, err))
        return false;
    if (get_le64(header + BLOCK_OFFSET) != self->produced)
        return damaged(position, "a block out of order", err);
    return read_packet(self, get_le32(header + BLOCK_ADLER), err);
}

bool qpress_push(struct reader **stack, struct error *err)
{
    const uint8_t *header;
    if (!reader_take(*stack, HEADER_SIZE, &header, err))
        return false;
    uint32_t name_length = get_le32(header + HEADER_NAME_LENGTH);
    if (header[HEADER_TYPE] != 'F' || name_length >= PATH_MAX)
        return damaged(HEADER_TYPE, "no file", err);
    return reader_skip(*stack, name_length + 1, err) &&
           (reader_push(stack, sizeof(struct qpress), produce_block) || error_no_memory(err));
}
