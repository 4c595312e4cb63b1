/* Packets of QuickLZ 1.5 at level 1, as qpress files hold them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct quicklz_packet {
    size_t header_size;
    size_t size; /* with the header */
    size_t plain_size;
    bool is_compressed;
};

size_t quicklz_header_size(uint8_t first_byte);

/* Reads quicklz_header_size() bytes. False for another level, or sizes that cannot be. */
bool quicklz_parse_header(const uint8_t *bytes, struct quicklz_packet *packet);

/* Turns `packet->size` bytes into `packet->plain_size`. False if they are not a valid packet. */
bool quicklz_decode(const struct quicklz_packet *packet, const uint8_t *bytes, uint8_t *out);
