/* The rows of InnoDB's SYS_ tables, which are in the REDUNDANT format. */
#pragma once

#include "view/reader.h"

/* Each is the place of its root's number on the dictionary's header page. */
enum sys_table { SYS_TABLES = 70, SYS_INDEXES = 82 };

enum sys_tables_field {
    TABLE_NAME = 0,
    TABLE_TRANSACTION = 1,
    TABLE_ROLL_POINTER = 2,
    TABLE_ID = 3,
    TABLE_COLUMNS = 4,
    TABLE_TYPE = 5,
    TABLE_FLAGS = 7,
    TABLE_SPACE = 9,
};

enum { SYS_FIELDS_MAX = 10 };

struct sys_field {
    const uint8_t *bytes;
    uint32_t size; /* 0 for NULL, and for a field that the row lacks */
};

struct sys_row {
    struct sys_field fields[SYS_FIELDS_MAX];
    uint32_t count;
    bool deleted;
};

typedef bool sys_row_visit(void *context, const struct sys_row *row, struct error *err);

/* The rows of one plain page, in order. Fails with CODE_DICTIONARY_DAMAGED. */
bool sys_page_rows(const uint8_t *page, uint32_t size, sys_row_visit *visit, void *context,
                   struct error *err);

/* All the rows of a table. Also fails with CODE_KEY_MISSING. `visit` must not use the reader. */
bool sys_table_rows(struct view_reader *reader, enum sys_table table, sys_row_visit *visit,
                    void *context, struct error *err);

/* A big-endian number of `size` bytes. False if the field has another size. */
bool sys_row_number(const struct sys_row *row, unsigned field, uint32_t size, uint64_t *out);
