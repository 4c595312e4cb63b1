/* Views and triggers. Each file is a TYPE line and then lines of KEY=VALUE. */
#pragma once

#include "tables/engines/table_file.h"

/* A table's name has at most 64 characters, of at most 3 bytes. */
enum { TRIGGER_TABLE_SIZE = 64 * 3 + 1 };

bool view_definition_check(struct table_file *file, struct error *err);

/* A .TRG, which holds the triggers of one table. */
bool triggers_check(struct table_file *file, struct error *err);

/* A .TRN, which gives the table of one trigger: its name in SQL, with backslash escapes. */
bool trigger_name_check(struct table_file *file, char table[TRIGGER_TABLE_SIZE], struct error *err);
