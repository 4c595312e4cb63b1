/* A server's own log. Unlike a backup's, it goes round in its files. It is never replayed here. */
#pragma once

#include "support/source.h"

/* ib_logfile0 and those after it in order, or the files of #innodb_redo in any. */
struct server_log {
    size_t file_count;
    bool (*open)(const void *context, size_t index, struct source *out, struct error *err);
    const void *context;
};

/* Whether it ends at its last checkpoint, as a shutdown or a prepare leaves it. Fails as
 * log_read_header() does if that cannot be told. */
bool server_log_is_clean(const struct server_log *log, bool *is_clean, struct error *err);
