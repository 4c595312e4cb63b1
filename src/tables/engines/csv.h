/* The CSV engine: a .CSV with a line for each row, and a .CSM that counts them. */
#pragma once

#include "tables/engines/table_file.h"

/* `rows` is 0 if the table was open for writing, so that its count is out of date. */
bool csv_read_count(struct table_file *meta, uint64_t *rows, struct error *err);

bool csv_check_rows(struct table_file *data, uint64_t rows, struct error *err);
