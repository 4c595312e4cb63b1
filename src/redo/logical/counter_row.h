/* The rows of mysql.innodb_dynamic_metadata, in which MySQL 8 stores AUTO_INCREMENT counters. A row
 * has a table's id and version, and the items of a TABLE_DYNAMIC_META record. */
#pragma once

#include "redo/records.h"

/* In mysql.ibd. A server has these numbers built in, as it needs them before its dictionary. */
enum { COUNTERS_ROOT = 5, COUNTERS_INDEX = 2 };

/* Whether it is a page of that table, and on which level. */
bool counter_page_level(const uint8_t *page, unsigned *level);

/* The page one level down in which a table's row belongs. PAGE_NONE if that cannot be read. */
uint32_t counter_page_child(uint8_t *page, uint32_t size, uint64_t table);

/* Fills in the version and the value of `counter->table`. False if the leaf has none. */
bool counter_page_read(uint8_t *page, uint32_t size, struct log_note *counter);

/* Makes a leaf hold at least this NOTE_COUNTER. False, with the leaf left as it was, if it does so
 * already, has no room, or is not understood. `spare` has room for two pages. */
bool counter_page_raise(uint8_t *page, uint32_t size, const struct log_note *counter,
                        uint8_t *spare);
