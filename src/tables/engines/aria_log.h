/* Reads the part of the Aria log that a server's recovery will read, without replaying it.
 *
 * The log has no checksums. But each page names itself and is filled exactly by its chunks, and
 * the records tell what recovery will do to each table. Fails with CODE_ARIA_LOG.
 */
#pragma once

#include "meta/aria.h"
#include "support/vec.h"
#include "tables/engines/table_file.h"

/* An Aria LSN is a log's number and an offset in that log. */
static inline uint64_t aria_lsn(uint32_t log, uint64_t offset)
{
    return (uint64_t)log << 32 | offset;
}

static inline uint64_t get_aria_lsn(const uint8_t *at)
{
    return aria_lsn(get_le32(at) & 0xFFFFFF, get_le32(at + 3));
}

enum aria_file { ARIA_DATA, ARIA_INDEX };

/* The pages of one file that recovery may create. */
struct aria_new_pages {
    uint64_t any_lsn;      /* a copy from before this LSN may lack any page */
    VEC(uint64_t) numbers; /* sorted */
};

bool aria_lists_page(const struct aria_new_pages *pages, uint64_t number);

/* What the log holds for one table. */
struct aria_changes {
    const char *table; /* "db/t", or "db/t#P#p0" */

    struct aria_new_pages new_pages[2];

    bool exists; /* at the log's end */

    /* The last of each kind of event, or 0. */
    uint64_t changed_lsn; /* of a page */
    uint64_t created_lsn; /* CREATE or TRUNCATE */
    uint64_t optimized_lsn;
    uint64_t optimized_then_changed_lsn; /* an OPTIMIZE that a change follows */
    uint64_t renamed_lsn;                /* to this name */

    /* The last change while the table had another name. */
    const struct aria_changes *former;
    uint64_t former_changed_lsn;

    struct aria_changes *next;
};

struct aria_log {
    struct aria_changes *tables; /* a list */
    void *by_name;               /* the same, as a tsearch tree */
    bool left_out;               /* the backup program did not copy the log */
    bool known;                  /* `tables` has every table that recovery changes */
    uint64_t end_lsn;            /* after the last page */
    bool ends_in_record;
    uint32_t number; /* of the log that was read last, which is the one at fault after a failure */
};

struct aria_log_files {
    bool (*open)(void *context, uint32_t number, struct source *out, struct error *err);
    void *context;
};

/* The log must be freed in any case. */
bool aria_log_read(struct aria_log *log, const struct aria_control *control,
                   const struct aria_log_files *files, struct error *err);
void aria_log_free(struct aria_log *log);

/* NULL if the log does not name the table. Thread-safe. */
const struct aria_changes *aria_log_changes(const struct aria_log *log, const char *table);
