#include "meta/producer/binlog_tools.h"

#include "meta/producer/producer.h"

const struct binlog_tools *described_producer_tools(const char *description)
{
    static const struct binlog_tools mariadb = {"mariadb-binlog", "mariadb", " --start-position="};
    static const struct binlog_tools mysql = {"mysqlbinlog", "mysql", " --exclude-gtids="};
    return described_producer_has_aria(description) ? &mariadb : &mysql;
}
