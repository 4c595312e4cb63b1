/* A table's definition. It has no checksum, but its parts state their lengths and counts. */
#pragma once

#include "tables/engines/table_file.h"

/* How a .frm names the engines that have files of their own. */
enum frm_engine {
    FRM_MYISAM = 9,
    FRM_MERGE = 10,
    FRM_ARCHIVE = 16,
    FRM_CSV = 17,
    FRM_ARIA = 42, /* MySQL gives this number to whichever plugin comes first */
};

enum {
    FRM_AT_FORMAT = 2,
    FRM_AT_ENGINE = 3,
    FRM_AT_TAGS_SIZE = 4,
    FRM_AT_KEYS = 6,
    FRM_AT_FILE_SIZE = 10,
    FRM_AT_ROW_SIZE = 16,
    FRM_AT_CHOICES = 39, /* two bits each: TRANSACTIONAL, PAGE_CHECKSUM, SEQUENCE */
    FRM_AT_ROW_FORMAT = 40,
    FRM_AT_TAGS = 64,
    FRM_FORMAT_MYSQL_4_1 = 9, /* older ones describe a column in another way */

    FRM_COLUMN_ROW_OFFSET = 5, /* counted from 1 */
    FRM_COLUMN_LIST = 12,
    FRM_COLUMN_TYPE = 13,
    FRM_COLUMN_SIZE = 17,
    /* Up to MariaDB 10.1. In place of a list's number, it has the size of its expression. */
    FRM_TYPE_OLD_GENERATED = 245,

    FRM_KEY_PART_COUNT = 4,
    FRM_KEY_SIZE = 8,
    FRM_PART_SIZE = 9,
    FRM_PART_COLUMN_MASK = 0x3FFF,

    PAR_WORD = 4,
};

/* Where the parts of a table's .frm begin. Those from `columns` to `end` follow each other. */
struct frm_layout {
    uint8_t head[FRM_AT_TAGS + 1];
    uint32_t tags_size;
    uint32_t row_size;
    uint32_t column_count; /* 0 in a format from before MySQL 4.1, which has only `form` */
    uint32_t list_count;
    uint32_t key_count;
    uint64_t keys, key_names, form;
    uint64_t columns, names, lists, comments, expressions, end;
};

/* Finds the parts, and checks that the file holds them and that they fit each other. What they mean
 * is for tables/definition/ to say. */
bool frm_locate(struct table_file *file, struct frm_layout *layout, struct error *err);

/* Takes a view's .frm too, whose engine is 0. */
bool frm_check(struct table_file *file, uint8_t *engine, struct error *err);

/* Whether it defines an Aria table whose options rule transactions out. False if unreadable. */
bool frm_is_aria_without_log(struct table_file *file);

/* The list of a table's partitions. */
bool par_check(struct table_file *file, struct error *err);
