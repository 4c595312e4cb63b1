/* All that differs between the programs that make backups, and between their servers. Code in the
 * folders after meta/ asks for a property by its name, and never who made a backup. */
#pragma once

#include "innodb/page/page.h"

/* When a prepare writes InnoDB's binlog position to a file of its own. */
enum position_file { POSITION_FILE_NEVER, POSITION_FILE_IF_BINLOG, POSITION_FILE_ALWAYS };

/* What the server's CHECKSUM TABLE makes of a STORED generated column. */
enum generated_sum { GENERATED_SUM_UNKNOWN, GENERATED_SUM_AS_NULL, GENERATED_SUM_AS_VALUE };

struct producer {
    const char *tool_name;
    const char *server_name;
    enum dialect dialect; /* of its pages */

    /* Its backups */
    const char *log_file;
    bool has_markers;            /* DDL is recorded in .del, .ren and .new files */
    bool copies_all_first_files; /* it copies each tablespace that is there when it begins */
    bool always_copies_aria_log;
    bool copies_again;      /* a .new replaces the earlier copy with its space id */
    bool copies_binlog;     /* the one that it opened by a rotation, and an index of it */
    bool lists_space_paths; /* in a file of its own; there are no .isl files */

    /* Its own prepare */
    bool prepare_stamps_end;    /* the start LSN that it leaves is the true end of the log */
    bool prepare_empties_log;   /* before it marks the backup as prepared */
    bool prepare_changes_pages; /* beyond the log: it merges buffered changes, under new LSNs */
    bool prepare_rolls_back;    /* unless it was told not to, which leaves no trace */
    bool prepare_leaves_stubs;  /* in place of a tablespace whose file it misses */
    enum position_file position_file;

    /* Its server */
    bool has_sys_tables;  /* the dictionary is in the system tablespace */
    bool has_par_files;   /* for partitioned InnoDB tables too */
    bool has_mariadb_sql; /* in its statements, its collations and its CHECKSUM TABLE */
    enum generated_sum generated_sum;
    bool has_aria;               /* the engine */
    bool needs_aria;             /* for the tables of its accounts */
    bool needs_prepared_log;     /* it does not start without a log */
    bool needs_start_log;        /* see redo/container/start_log.h */
    bool segments_have_position; /* rollback segments hold binlog and Galera positions */
    bool segments_have_counter;  /* rollback segments hold the highest transaction id */
    bool roots_have_counter;     /* a clustered root holds the highest AUTO_INCREMENT value */
    bool logs_every_change;      /* a page gets no new LSN without a record */
    bool purge_needs_files;      /* its purge can crash if a tablespace is missing */
};

struct backup;

/* From the backup's list of files, its info and checkpoints files and its log's header. */
struct producer producer_of(const struct backup *backup);

/* Gives a role to the files whose names mean something only in this producer's backups. */
void producer_assign_roles(struct backup *backup);

/* For the text of backup_describe_producer(), which is all that a journal keeps of the producer. */
bool described_producer_has_aria(const char *description);
