/* MySQL 8's dictionary: ordinary InnoDB tables in mysql.ibd. Each partition and each table of a
 * FULLTEXT index has a row of its own in mysql.tablespaces, and each index names such a row. So a
 * tablespace stands for its tables in `struct dictionary`, and mysql.tables is not needed. */
#pragma once

#include "tables/btree.h"
#include "tables/dictionary.h"

/* Appends the tables and the indexes, unsorted. Fails as dictionary_read() does. */
bool data_dictionary_read(struct dictionary *dictionary, struct view_reader *reader,
                          const struct transactions *transactions, struct error *err);

/* The value of `key` in a text such as "id=4;root=3;". It is empty if there is none. */
struct record_field data_dictionary_value(const uint8_t *text, size_t size, const char *key);
/* The same for a number. False if it has none. */
bool data_dictionary_number(const uint8_t *text, size_t size, const char *key, uint64_t *out);
