/* The parts of records_legacy() and records_mysql8(). Those that apply a record are false if it
 * does not fit. */
#pragma once

#include "innodb/record/zip.h"
#include "redo/logical/record.h"

enum mtr_status legacy_split(enum record_syntax syntax, const uint8_t *bytes, size_t available,
                             struct mtr_parts *out, size_t *size, struct error *err);

/* For the records that need no knowledge of index records, except those that initialise the page.
 */
bool legacy_change_bytes(uint8_t *page, uint32_t size, const struct legacy_record *record);

/* A layout with a history, as records store its fields. */
struct stored_layout {
    struct rec_layout layout;
    uint16_t positions[REC_FIELDS_MAX]; /* by the log's number of a field */
    uint8_t codes[REC_FIELDS_MAX * FIELD_CODE_SIZE];
    struct field_life lives[REC_FIELDS_MAX];
};

/* False if the record's history leaves a field's place open, or contradicts itself. */
bool stored_layout_of(const struct legacy_record *record, struct stored_layout *out);

static inline bool page_has_recs(const uint8_t *page)
{
    unsigned type = page_type(page);
    return type == PAGE_TYPE_BTREE || type == PAGE_TYPE_RTREE || type == PAGE_TYPE_SDI;
}

/* An index page, and all that a record needs to change its index records. */
struct rec_editor {
    struct index_page page;
    const struct rec_layout *layout;
    const uint16_t *positions; /* as in struct stored_layout; NULL if they equal the numbers */
    enum dialect dialect;
    struct zip_page *zip; /* if `page` is its frame, and its rules apply; else NULL */
    uint8_t *spare;       /* room for a copy of the page */
};

/* For ACTION_INSERT and ACTION_INSERT_LIST. */
bool legacy_insert(struct rec_editor *editor, const struct legacy_record *record);
bool legacy_reorganize(struct rec_editor *editor);

/* For the three actions that delete. */
bool legacy_delete(struct rec_editor *editor, const struct legacy_record *record);

/* For ACTION_UPDATE and the three actions that mark. */
bool legacy_update(struct rec_editor *editor, const struct legacy_record *record);
