/* MyISAM's files. They have no checksums, but the index file's header counts the rows. */
#pragma once

#include "tables/engines/table_file.h"

/* Aria has these too, and numbers them so. */
enum row_format { ROWS_FIXED, ROWS_DYNAMIC, ROWS_COMPRESSED, ROWS_PAGE };

/* What the header of an index file says of its data file. */
struct stated_rows {
    enum row_format format;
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

/* A data file of MyISAM or Aria that is not in pages. */
bool myisam_check_rows(struct table_file *data, const struct stated_rows *rows, struct error *err);
