/* Where the fields of the transaction system's pages are: the list of rollback segments on
 * PAGE_TRX_SYS, each segment's header, and the undo pages that its slots lead to. */
#pragma once

#include "innodb/page/page.h"

/* Each entry is a space id and a page number, which is PAGE_NONE if the entry is unused. */
enum { TRX_SYS_AT_SEGMENTS = 56, TRX_SYS_SEGMENTS = 128, TRX_SYS_ENTRY_SIZE = 8 };

/* MySQL 8 lists the segments of each undo tablespace in that space, by their page numbers alone. */
enum { PAGE_SEGMENT_ARRAY = 3, PAGE_TYPE_SEGMENT_ARRAY = 21, ARRAY_AT_SEGMENTS = 56 };

enum rollback_segment_offset {
    SEGMENT_AT_FORMAT = 38, /* 0 since MariaDB 10.3, which keeps more behind the slots */
    SEGMENT_AT_HISTORY_LENGTH = 46,
    SEGMENT_AT_HISTORY_FIRST = 50,
    SEGMENT_AT_HISTORY_LAST = 56,
    SEGMENT_AT_SPACE = 62,
    SEGMENT_AT_SLOTS = 72, /* page numbers, which fill a quarter of the page */
};

enum undo_offset {
    UNDO_AT_KIND = 38,
    UNDO_AT_START = 40, /* of the newest log's records */
    UNDO_AT_END = 42,   /* the first free byte */
    UNDO_AT_PREVIOUS = 44,
    UNDO_AT_NEXT = 50,
    UNDO_HEADER_END = 56,

    /* Only the first page of a segment has these. Its first log follows them. */
    UNDO_AT_STATE = 56,
    UNDO_AT_LAST_LOG = 58,
    UNDO_SEGMENT_HEADER_END = 86,
};

enum { UNDO_STATE_ACTIVE = 1, UNDO_STATE_CACHED = 2, UNDO_STATE_PREPARED = 5 };
/* From 8.0.29, MySQL has two more states for the steps of being prepared. */
enum { UNDO_STATE_LAST_PREPARED = 7 };

/* From the start of an undo log */
enum undo_log_offset {
    LOG_AT_TRANSACTION = 0,
    LOG_AT_COMMIT_NUMBER = 8,
    LOG_AT_NEEDS_PURGE = 16,
    LOG_AT_FIRST_RECORD = 18,
    LOG_AT_FLAGS = 20,
    LOG_AT_NEXT = 30,
    LOG_AT_PREVIOUS = 32,
    LOG_HEADER_SIZE = 46,
};
