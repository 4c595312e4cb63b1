/* An Aria table's .MAI and .MAD.
 *
 * mariadb-backup copies a transactional table while it changes, and reads each page again until
 * its checksum is right. So a wrong checksum is always damage. But a page can be blank or beyond
 * the file's end, if recovery will create it from the log.
 */
#pragma once

#include "tables/engines/aria_log.h"
#include "tables/engines/myisam.h"

struct aria_header {
    bool current; /* the table was neither open for writing nor marked as crashed */
    bool crashed;
    bool transactional;
    bool summed;
    bool encrypted;
    uint32_t page_size;
    uint64_t index_start;
    uint64_t index_size;
    uint64_t synced_lsn; /* the server had written all pages at this point of the log */
    uint64_t state_lsn;  /* the copy was made after this point of the log */
    struct stated_rows rows;
};

bool aria_read_header(struct table_file *index, struct aria_header *out, struct error *err);

/* A data file begins with a bitmap page, and has one in every so many. */
uint64_t aria_bitmap_distance(uint32_t page_size);

/* `changes` is what `log` has for the table, or NULL. These two also fail with CODE_ARIA_RECOVERY,
 * if the log does not fit the file. */
bool aria_check_index(struct table_file *index, const struct aria_header *header,
                      const struct aria_log *log, const struct aria_changes *changes,
                      struct error *err);
bool aria_check_data(struct table_file *data, const struct aria_header *header,
                     const struct aria_log *log, const struct aria_changes *changes,
                     struct error *err);
