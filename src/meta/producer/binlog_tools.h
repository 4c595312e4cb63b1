/* The programs that replay the binlog of a backup's server. */
#pragma once

struct binlog_tools {
    const char *reader;
    const char *client;
    const char *after_gtid; /* the reader's option that leaves out a GTID set, after a blank */
};

/* For the text of backup_describe_producer(). */
const struct binlog_tools *described_producer_tools(const char *description);
