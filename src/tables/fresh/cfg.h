/* The .cfg file, by which IMPORT TABLESPACE finds a file's indexes and tests its columns. */
#pragma once

#include "support/text.h"
#include "tables/fresh/table.h"

void cfg_put(struct text *out, const struct table_shape *shape, const struct written_table *file);
