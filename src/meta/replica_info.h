/* The file that --slave-info adds to the backup of a replica: SQL that names the place, in its
 * source's binlog, up to which it had applied. */
#pragma once

#include "innodb/undo/undo_log.h"

enum { GTID_TEXT_MAX = 4096 };

/* The position is given only if there is one source, and it could be read whole. */
struct source_position {
    unsigned count;             /* of sources; 0 if the server was no replica, or it is not told */
    char file[BINLOG_NAME_MAX]; /* "" if it replicates by GTID */
    uint64_t position;
    char gtid[GTID_TEXT_MAX];
};

/* Cuts up `text`, which may be NULL. */
void replica_info_parse(char *text, struct source_position *out);
