/* MyISAM's files. They have no checksums, but the index file's header counts the rows. */
#pragma once

#include "tables/engines/table_file.h"

/* Aria has these too, and numbers them so. */
enum myisam_rows { ROWS_FIXED, ROWS_DYNAMIC, ROWS_COMPRESSED, ROWS_PAGE };

/* What the header of an index file says of its data file. */
struct stated_rows {
    enum myisam_rows format;
    uint32_t row_size; /* of a fixed row */
    uint64_t count;
    uint64_t file_size;
};

struct myisam_header {
    bool current; /* the table was neither open for writing nor marked as crashed */
    uint64_t index_size;
    struct stated_rows rows;
};

bool myisam_read_header(struct table_file *index, struct myisam_header *out, struct error *err);

enum { MYISAM_BLOCK_SIZE_MIN = 16 };

/* A dynamic row is a chain of these. */
struct myisam_block {
    uint64_t size; /* 0 if the bytes are no block */
    uint32_t header_size;
    uint32_t data_size;
    bool starts_row;
    bool goes_on;
    uint64_t next; /* where, in the file */
};

/* From its first MYISAM_BLOCK_SIZE_MIN bytes. */
struct myisam_block myisam_block_at(const uint8_t *bytes);

/* A data file of MyISAM or Aria that is not in pages. */
bool myisam_check_rows(struct table_file *data, const struct stated_rows *rows, struct error *err);
