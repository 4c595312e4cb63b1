/* An index page of REC_FORMAT=COMPRESSED. It is the packed form of an ordinary compact page, its
 * frame, and record records address the frame. As stored it has:
 *
 *   the frame's header
 *   a zlib stream: a description of the fields, a full flush, and the heap as it once was
 *   the modification log: the records that were written since, and a zero byte
 *   zeros
 *   the trailer, downwards from the end: an entry for each record, each record's column, BLOB
 * pointers
 *
 * A record's column is its system columns or its child pointer. That and its BLOB pointers, the
 * cut-outs, are only in the trailer. Its fixed header is nowhere, and is rebuilt from the entries.
 *
 * A page is unpacked once, changed in the frame while the log grows as it did in the server, and
 * packed once. Every function is false if the page contradicts itself, or if memory ran out. */
#pragma once

#include "innodb/record/fields.h"

enum {
    ZIP_FRAME_MAX = 16384,
    ZIP_RECS_MAX = ZIP_FRAME_MAX / COMPACT_FIXED_SIZE,
    ZIP_DESCRIPTION_MAX = 2 * (REC_FIELDS_MAX + 1),
    /* Another zlib than the server's may give a longer stream, so the two may outgrow the page for
     * a while. No stream is much longer than the frame, and no log longer than the page. */
    ZIP_BODY_MAX = 3 * ZIP_FRAME_MAX,
};

struct zip_page {
    bool unpacked;
    bool out_of_memory; /* why a function failed */
    uint32_t frame_size;
    uint32_t column_size;     /* 0 on the leaves of a secondary index */
    struct rec_layout layout; /* from the description, where neighbouring fields may be merged */
    uint32_t description_size;
    uint32_t body_size;
    uint32_t rec_count; /* live and free */
    struct zip_rec {
        uint16_t origin;
        bool live;
    } recs[ZIP_RECS_MAX]; /* by heap number; valid only while packing or unpacking */
    uint8_t codes[REC_FIELDS_MAX * FIELD_CODE_SIZE];
    uint8_t description[ZIP_DESCRIPTION_MAX];
    uint8_t body[ZIP_BODY_MAX];  /* the stream and the log, without the final zero */
    uint8_t heap[ZIP_FRAME_MAX]; /* as the stream has it */
    uint8_t frame[ZIP_FRAME_MAX];
};

bool zip_unpack(struct zip_page *zip, const uint8_t *page, uint32_t size, uint32_t frame_size);
bool zip_pack(struct zip_page *zip, uint8_t *page, uint32_t size);

/* Describes the fields anew, for the frame's level. The stream is stale until zip_compress(). */
bool zip_describe(struct zip_page *zip, const struct rec_layout *layout);

/* Makes a new stream from the frame, and empties the log. */
bool zip_compress(struct zip_page *zip, int level);

/* Adds a record of the frame to the log. */
bool zip_log_rec(struct zip_page *zip, uint32_t rec);

/* Zeroes what the packed page does not keep of a deleted record. */
bool zip_clear_rec(struct zip_page *zip, uint32_t rec);
