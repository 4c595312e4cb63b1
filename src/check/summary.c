#include "check/summary.h"

#include <stdio.h>

#include "chain/chain.h"
#include "meta/text.h"

/* FILE, POSITION and GTIDS, between tabs. MySQL's GTIDs may go on over further lines. */
static void read_binlog_info(const struct backup *backup, struct restore_point *out)
{
    char *text;
    struct error ignored;
    if (!backup_read_text(backup, backup_find_metadata(backup, "binlog_info"), &text, &ignored))
        return;
    char *cursor = text;
    char *rest = text_next_line(&cursor);
    const char *file = strsep(&rest, "\t");
    const char *position = strsep(&rest, "\t");
    uint64_t number;
    if (position && text_to_u64(position, &number)) {
        snprintf(out->binlog_file, sizeof out->binlog_file, "%s", file);
        out->binlog_position = number;
        *out->gtid = '\0';
        for (; rest; rest = text_next_line(&cursor)) {
            size_t length = strlen(out->gtid);
            snprintf(out->gtid + length, sizeof out->gtid - length, "%s", rest);
        }
    }
    free(text);
}

static void read_replica_info(const struct backup *backup, struct source_position *out)
{
    char *text;
    struct error ignored;
    if (!backup_read_text(backup, backup_find_metadata(backup, "slave_info"), &text, &ignored)) {
        out->count = 1;
        return;
    }
    replica_info_parse(text, out);
    free(text);
}

void restore_point_of_backup(const struct backup *backup, struct restore_point *out)
{
    *out = (struct restore_point){
        .moment = backup_end_time(backup),
        .lsn = backup_end_lsn(backup),
        .binlog_position = backup->info.binlog_position,
    };
    snprintf(out->backup, sizeof out->backup, "%s", backup->name);
    backup_describe_producer(backup, out->producer, sizeof out->producer);
    snprintf(out->time, sizeof out->time, "%s", backup->info.end_time);
    snprintf(out->binlog_file, sizeof out->binlog_file, "%s", backup->info.binlog_file);
    snprintf(out->gtid, sizeof out->gtid, "%s", backup->info.gtid);
    read_binlog_info(backup, out);
    read_replica_info(backup, &out->source);
}
