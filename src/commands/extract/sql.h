/* The parts of the SQL format that other formats' scripts share. */
#pragma once

#include "commands/extract/format.h"

/* Sets up the session as tables/definition/sql_text.h wants it, and without foreign key checks. */
void sql_put_session(struct text *out);
void sql_put_session_end(struct text *out);
/* Creates the database unless it is there, and makes it the current one. */
bool sql_put_database(struct text *out, const struct extraction *extraction, const char *name,
                      const char *folder, struct error *err);

/* CREATE TABLE and the rows. If it fails, a file is as it was. */
bool sql_write_table(struct extraction *extraction, struct sink *sink, const struct table *table,
                     uint64_t *rows, struct error *err);
