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

struct aria_page_change {
    uint64_t lsn;
    uint64_t page;
    enum aria_file file;
};

/* A table's changes under all its names. */
struct aria_page_changes {
    VEC(struct aria_page_change) list;
    uint64_t unlisted_lsn; /* of the last change that is not in the list */
};

/* What the log holds for one table. */
struct aria_changes {
    const char *table; /* "db/t", or "db/t#P#p0" */

    struct aria_new_pages new_pages[2];
    struct aria_page_changes pages;

    bool exists;       /* at the log's end */
    bool in_rename;    /* a table was renamed to this name, or from it */
    uint64_t identity; /* follows a table through its renames: its first stamp's LSN, or 0 */

    /* The last of each kind of event, or 0. */
    uint64_t changed_lsn;  /* of a page */
    uint64_t created_lsn;  /* CREATE or TRUNCATE */
    uint64_t replaced_lsn; /* a DROP, a RENAME, or a change that a TRUNCATE follows */
    uint64_t loaded_lsn;   /* a committed bulk load, whose rows are not in the log */
    uint64_t optimized_lsn;
    uint64_t optimized_then_changed_lsn; /* an OPTIMIZE that a change follows */
    uint64_t renamed_lsn;                /* to this name */

    uint16_t emptied_by; /* the transaction that last deleted all rows, as a bulk load does first */

    /* The last change while the table had another name. */
    const struct aria_changes *former;
    uint64_t former_changed_lsn;

    struct aria_changes *next;
};

/* CREATE, RENAME and REPAIR write their LSN into the table's header. So it tells whose a copy is.
 */
struct aria_stamp {
    uint64_t lsn;
    uint64_t identity;
};

struct aria_log {
    VEC(struct aria_stamp) stamps; /* sorted */
    struct aria_changes *tables;   /* a list */
    void *by_name;                 /* the same, as a tsearch tree */
    bool left_out;                 /* the backup program did not copy the log */
    bool known;                    /* `tables` has every table that recovery changes */
    uint64_t end_lsn;              /* after the last page */
    uint64_t dropped_lsn;          /* of the last DROP, which an ALTER that rebuilds also logs */
    bool ends_in_record;
    uint32_t first_needed; /* recovery reads no log with a lower number; 0 if that is not known */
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

/* The identity of the table that was stamped at this LSN, or 0. */
uint64_t aria_log_identity(const struct aria_log *log, uint64_t lsn);

/* NULL if the log does not name the table. Thread-safe. */
const struct aria_changes *aria_log_changes(const struct aria_log *log, const char *table);
