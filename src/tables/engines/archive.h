/* An ARCHIVE table's .ARZ: a header, a copy of the .frm, and deflate streams with their CRCs. */
#pragma once

#include "tables/engines/table_file.h"

bool archive_check(struct table_file *file, struct error *err);
