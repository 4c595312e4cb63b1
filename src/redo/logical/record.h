/* Decodes one legacy record. Records have no length, so only decoding one finds the next. */
#pragma once

#include "innodb/record/fields.h"
#include "redo/records.h"

/* The first byte of a record */
enum { LEGACY_SINGLE = 0x80 /* it is a whole mtr */, LEGACY_TYPE_MASK = 0x7F };

/* MySQL 8 kept the records of 5.7, but gave some type numbers other meanings, and added forms. */
enum record_syntax { SYNTAX_5_7, SYNTAX_8 };

/* What a record does. Several types can share an action. */
enum record_action {
    ACTION_INVALID,

    /* These name no page. */
    ACTION_END,
    ACTION_DUMMY,
    ACTION_CHECKPOINT,
    ACTION_TABLE_METADATA,

    /* On a file */
    ACTION_FILE_NAME,
    ACTION_FILE_CREATE,
    ACTION_FILE_RENAME,
    ACTION_FILE_DELETE,
    ACTION_TRUNCATE,
    ACTION_INDEX_LOAD,
    ACTION_FILE_EXTEND,

    /* On the bytes of a page */
    ACTION_INIT,
    ACTION_INIT_ALWAYS, /* as MySQL 5.6 has it: it overrides even a newer image */
    ACTION_FREE,
    ACTION_WRITE_NUMBER,
    ACTION_WRITE_STRING,
    ACTION_MEMSET,
    ACTION_BITMAP_INIT,
    ACTION_CRYPT_DATA,
    ACTION_UNDO_INIT,
    ACTION_UNDO_APPEND,
    ACTION_UNDO_ERASE_END,
    ACTION_UNDO_LOG_CREATE,
    ACTION_UNDO_LOG_REUSE,
    ACTION_UNDO_LOG_DISCARD,
    ACTION_CREATE_INDEX_PAGE,

    /* On its index records */
    ACTION_INSERT,
    ACTION_INSERT_LIST,
    ACTION_DELETE,
    ACTION_DELETE_TO_END,
    ACTION_DELETE_FROM_START,
    ACTION_REORGANIZE,
    ACTION_MARK_MINIMUM,
    ACTION_MARK_SECONDARY,
    ACTION_MARK_CLUSTERED,
    ACTION_UPDATE,

    /* Only with REC_FORMAT=COMPRESSED */
    ACTION_ZIP_IMAGE,
    ACTION_ZIP_WRITE_HEADER,
    ACTION_ZIP_WRITE_COLUMN,
    ACTION_ZIP_COMPRESS,
    ACTION_ZIP_REORGANIZE,

    ACTION_FIRST_ON_FILE = ACTION_FILE_NAME,
    ACTION_FIRST_ON_PAGE = ACTION_INIT,
    ACTION_FIRST_ON_RECS = ACTION_INSERT,
    ACTION_FIRST_ON_ZIP = ACTION_ZIP_IMAGE,
};

/* The index record format that a record needs its page to have. */
enum rec_form {
    FORM_ANY,
    FORM_REDUNDANT,
    FORM_COMPACT,
    FORM_COMPACT_WITH_LAYOUT,
    FORM_IN_LAYOUT, /* from MySQL 8.0.29 on, a layout comes with either format, and says which */
};

struct legacy_type {
    const char *name;
    enum record_action action;
    enum rec_form form;
    unsigned size; /* of what it writes, where the type decides that */
    enum page_type creates;
};

/* Bytes that are still to be read. After the first failure, all reads yield zeros or NULL. */
struct record_parser {
    const uint8_t *at;
    const uint8_t *end;
    enum mtr_status status;
    enum record_syntax syntax;
};

struct bytes {
    const uint8_t *at;
    uint32_t size;
};

/* New values for the system columns of an index record. */
struct system_columns {
    bool keep; /* they are to be ignored */
    uint32_t field;
    uint64_t transaction;
    const uint8_t *roll_pointer;
};

/* What instant ALTERs did to the fields of an index. The log lists fields in the table's present
 * order, and has an entry for each that records store elsewhere, or only in some row versions. */
struct field_history {
    bool present;
    bool unnumbered; /* the entries do not say which fields they are about */
    bool has_move;   /* some entry is for a field that was neither added nor dropped */
    struct bytes entries;
};

struct history_entry {
    uint32_t field;
    uint32_t position;
    struct field_life life;
};

struct legacy_record {
    const struct legacy_type *type;
    enum record_syntax syntax;
    bool compact; /* unless the type's form is FORM_ANY */
    uint32_t space;
    uint32_t page;
    struct rec_layout layout; /* in the log's order, if there is a history */
    struct field_history history;
    uint32_t offset;    /* in the page: where to write, or the origin of an index record */
    uint32_t length;    /* of a range, or of a list of changes */
    uint64_t value;     /* a number to write, LSN, id, flags, mark, info bits or zlib level */
    struct bytes bytes; /* to write; a path; a list of differences or changes */
    struct bytes more;  /* the new path; the trailer of an image */
    struct system_columns system;
};

/* The body of ACTION_TABLE_METADATA, which is in a record's `bytes`. */
struct table_metadata {
    uint64_t table;
    uint64_t version;
    uint64_t counter;             /* 0 if it tells of indexes instead */
    struct bytes corrupt_indexes; /* of CORRUPT_INDEX_SIZE each: a space id and an index id */
};

enum { CORRUPT_INDEX_SIZE = 12 };

/* A new index record, as the first bytes of its predecessor and then literal ones. */
struct rec_difference {
    bool same_form;       /* as the predecessor; the next three are then not given */
    uint8_t bits;         /* info bits and status */
    uint32_t header_size; /* all of it */
    uint32_t shared;
    struct bytes literal;
};

struct field_change {
    uint32_t field;
    bool null;
    struct bytes bytes;
};

enum { ZIP_IMAGE_LINKS_SIZE = 8 }; /* an image begins with the links to the neighbouring pages */

static inline struct record_parser parser_of(enum record_syntax syntax, const uint8_t *bytes,
                                             size_t size)
{
    return (struct record_parser){bytes, bytes + size, MTR_WHOLE, syntax};
}

/* Never NULL, but the action may be ACTION_INVALID. */
const struct legacy_type *legacy_type_of(enum record_syntax syntax, uint8_t first_byte);

/* Each is false, with the reason in `in->status`, unless it has read a whole, valid item. */
bool read_legacy_record(struct record_parser *in, struct legacy_record *out);
bool read_difference(struct record_parser *in, struct rec_difference *out);
bool read_change(struct record_parser *in, struct field_change *out);
bool read_history_entry(struct record_parser *in, bool numbered, struct history_entry *out);
bool read_metadata_item(struct record_parser *in, struct table_metadata *out); /* adds to `out` */
bool read_table_metadata(struct record_parser *in, struct table_metadata *out);
