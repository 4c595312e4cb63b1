/* What packing and unpacking a compressed page share. */
#pragma once

#include "innodb/record/zip.h"

/* A record's entry in the trailer */
enum { ENTRY_SIZE = 2, ENTRY_ORIGIN_MASK = 0x3FFF, ENTRY_OWNER = 0x4000, ENTRY_DELETED = 0x8000 };

/* Numbers in the description and the log have two bytes if the first has this bit. */
enum { ZIP_NUMBER_LONG = 0x80 };

struct cut_outs {
    struct rec_size size; /* of the whole record */
    unsigned count;
    struct cut_out {
        uint16_t start; /* in the frame */
        uint16_t size;
    } ranges[REC_FIELDS_MAX + 2]; /* rising: the column, then the BLOB pointers */
};

/* Copies between the frame and bytes that leave parts of it out, in either direction. */
struct transfer {
    uint8_t *frame;
    uint32_t at; /* in the frame */
    uint8_t *packed;
    size_t left; /* of the packed bytes */
    bool to_frame;
};

static inline bool zip_open_frame(struct zip_page *zip, struct index_page *frame)
{
    return index_open(frame, zip->frame, zip->frame_size, true);
}

/* These two return the number's size. Reading yields 0 if it does not lie within `size` bytes. */
unsigned zip_read_number(const uint8_t *bytes, size_t size, unsigned *value);
unsigned zip_write_number(uint8_t *bytes, unsigned value, bool two_bytes);

/* Sets the layout and the size of the column, from the description and the frame's level. */
bool zip_read_description(struct zip_page *zip);

bool zip_cut_outs_of_fields(const struct zip_page *zip, uint32_t rec,
                            const struct rec_fields *fields, struct cut_outs *out);
bool zip_cut_outs(const struct zip_page *zip, const struct index_page *frame, uint32_t rec,
                  struct cut_outs *out);

/* Transfers a record as the log has it: its variable header backwards, then its data. */
bool zip_transfer_rec(struct transfer *transfer, uint32_t rec, const struct cut_outs *cut_outs);

/* Transfers the heap as the stream has it. Towards the frame, it may end before the last records.
 */
bool zip_transfer_heap(const struct zip_page *zip, const struct index_page *frame,
                       struct transfer *transfer);
