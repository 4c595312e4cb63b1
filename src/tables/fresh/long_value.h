/* Writes a long value of a fresh tablespace into a chain of BLOB pages, piece by piece. */
#pragma once

#include "innodb/record/fields.h"
#include "tables/fresh/space.h"

/* The caller fills in `space`, and closes it in any case. It serves one value after another. */
struct blob_writer {
    struct fresh_space *space;
    struct z_stream_s *stream; /* for ROW_FORMAT=COMPRESSED */
    uint8_t *page;
    uint32_t first;
    uint32_t number;
    uint32_t end; /* of the data in `page` */
    uint32_t size;
};

bool blob_begin(struct blob_writer *blob, struct error *err);
bool blob_add(struct blob_writer *blob, const uint8_t *bytes, uint32_t size, struct error *err);
bool blob_end(struct blob_writer *blob, uint8_t pointer[BLOB_POINTER_SIZE], struct error *err);
void blob_close(struct blob_writer *blob);
