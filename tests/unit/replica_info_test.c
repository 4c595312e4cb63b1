/* The forms of the file that --slave-info writes, and the command that follows from each. */
#include <criterion/criterion.h>
#include <stdio.h>

#include "cli/output/replay.h"

#define MARIADB "MariaDB 10.11.18"
#define PERCONA "Percona XtraBackup 8.0.35"

Test(replica_info, the_replay_starts_in_the_sources_binlog_or_is_not_given)
{
    static const struct {
        const char *producer;
        const char *text;
        unsigned count;
        const char *command;
    } cases[] = {
        {MARIADB, "", 0,
         "mariadb-binlog --start-position=4 own.000001 <later binlogs> | mariadb --binary-mode"},
        {MARIADB,
         "\xEF\xBB\xBF"
         "CHANGE MASTER TO MASTER_LOG_FILE='s.000002', MASTER_LOG_POS=77;\r\n",
         1, "mariadb-binlog --start-position=77 s.000002 <later binlogs> | mariadb --binary-mode"},
        {MARIADB,
         "SET GLOBAL gtid_slave_pos = '0-1-5';\nCHANGE MASTER 'a' TO master_use_gtid = slave_pos;",
         1, "mariadb-binlog --start-position=0-1-5 <binlogs> | mariadb --binary-mode"},
        {PERCONA,
         "CHANGE REPLICATION SOURCE TO SOURCE_LOG_FILE='a b;$(c).01', SOURCE_LOG_POS=9 FOR CHANNEL "
         "'x';",
         1, "mysqlbinlog --start-position=9 'a b;$(c).01' <later binlogs> | mysql --binary-mode"},
        {PERCONA,
         "SET GLOBAL gtid_purged='a:1-5, b:1,\nc:2';\nCHANGE MASTER TO MASTER_AUTO_POSITION=1;", 1,
         "mysqlbinlog --exclude-gtids='a:1-5,b:1,c:2' <binlogs> | mysql --binary-mode"},
        {PERCONA, "SET GLOBAL gtid_purged='a:1-5,\n", 1, ""},
        {MARIADB, "CHANGE MASTER TO MASTER_LOG_FILE='s.000002', MASTER_LOG_POS=", 1, ""},
        {MARIADB,
         "CHANGE MASTER 'a' TO MASTER_LOG_FILE='a.000001', MASTER_LOG_POS=4;\n"
         "CHANGE MASTER 'b' TO MASTER_LOG_FILE='b.000001', MASTER_LOG_POS=4;\n",
         2, ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct restore_point point = {.binlog_file = "./own.000001", .binlog_position = 4};
        char *text = strdup(cases[i].text);
        snprintf(point.producer, sizeof point.producer, "%s", cases[i].producer);
        replica_info_parse(text, &point.source);
        free(text);
        cr_expect_eq(point.source.count, cases[i].count, "case %zu", i);
        struct sentence command = replay_command(&point);
        cr_expect_str_eq(command.text, cases[i].command);
    }
}
