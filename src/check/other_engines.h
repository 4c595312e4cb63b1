/* The parts of check_table_files(). */
#pragma once

#include "check/checking.h"
#include "tables/engines/aria_log.h"

/* Reports what is wrong with the last backup's log. `log` starts zeroed; the caller frees it. */
bool read_aria_log(const struct checking *checking, struct aria_log *log, struct error *err);

bool check_rocksdb(const struct checking *checking, struct error *err);
