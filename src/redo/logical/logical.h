/* The parts of records_legacy(). Those that apply a record are false if it does not fit. */
#pragma once

#include "innodb/record/zip.h"
#include "redo/logical/record.h"

enum mtr_status legacy_split(const uint8_t *bytes, size_t available, struct mtr_parts *out,
                             size_t *size, struct error *err);

/* For the records that need no knowledge of index records, except those that initialise the page.
 */
bool legacy_change_bytes(uint8_t *page, uint32_t size, const struct legacy_record *record);

/* An index page, and all that a record needs to change its index records. */
struct rec_editor {
    struct index_page page;
    const struct rec_layout *layout;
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
