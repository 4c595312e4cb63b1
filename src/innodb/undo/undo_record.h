/* Takes an undo record apart. The parts must be taken in the order of the functions here. Each is
 * false if the record contradicts itself, and what it gives points into the page. */
#pragma once

#include "support/bytes.h"

enum undo_type {
    UNDO_INSERT = 11,
    UNDO_UPDATE = 12,
    UNDO_UPDATE_DELETED = 13, /* an insert that took the place of a delete-marked record */
    UNDO_DELETE_MARK = 14,
    UNDO_EMPTY = 15, /* a whole load into an empty table */
};

struct undo_record {
    unsigned type;
    uint64_t serial; /* within its transaction */
    uint64_t table;
    bool has_patches;
    bool met_virtual;
    const uint8_t *at; /* the next part */
    const uint8_t *end;
};

/* What the row's system fields were before the change. */
struct undo_version {
    bool deleted;
    uint64_t transaction;
    uint64_t roll_pointer;
};

struct undo_value {
    const uint8_t *bytes;
    uint32_t size;
    bool null;
    const uint8_t *pointer; /* to the rest of a long value, or NULL */
};

struct undo_field {
    bool is_virtual;   /* then nothing else is set */
    uint64_t position; /* in the clustered record */
    struct undo_value value;
    uint64_t patch_count;
};

/* The old bytes of a part of a long value. */
struct undo_patch {
    uint64_t offset;
    uint64_t size;
    const uint8_t *bytes;
};

bool undo_record_open(struct undo_record *record, const uint8_t *page, uint32_t size,
                      uint32_t offset);

/* False, too, unless it is an update or a delete mark. */
bool undo_take_version(struct undo_record *record, struct undo_version *out);
/* Once for each field of the key. */
bool undo_take_value(struct undo_record *record, struct undo_value *out);
bool undo_take_field_count(struct undo_record *record, uint64_t *out);
/* Each field is followed by its patches. */
bool undo_take_field(struct undo_record *record, struct undo_field *out);
bool undo_take_patch(struct undo_record *record, struct undo_patch *out);
