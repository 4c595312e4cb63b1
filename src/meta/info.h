/* The info file: who made a backup, when, and at which binlog position. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The texts point into the parsed text, and are "" where the file has none. */
struct info {
    const char *uuid;
    const char *tool_version;
    const char *tool_command; /* may hold secrets: never shown */
    const char *server_version;
    const char *start_time; /* local time, "YYYY-MM-DD HH:MM:SS" */
    const char *end_time;
    const char *binlog_file;
    const char *gtid;
    uint64_t binlog_position;
    uint64_t from_lsn;
    uint64_t to_lsn;
    bool has_lsns;
    bool partial;
    bool reduced_lock; /* XtraBackup's --lock-ddl=REDUCED */
    bool incremental;
    bool whole; /* it reaches the keys that say what kind of backup this is */
};

/* `text` may be NULL. */
void info_parse(char *text, struct info *out);

/* A version as 100213 for 10.2.13, or 0. */
unsigned info_tool_version(const struct info *info);
unsigned info_server_version(const struct info *info);
