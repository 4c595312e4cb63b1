"""The workload of MySQL 8 that bench/ times."""

from __future__ import annotations

from mysql8.recorder import Recorder
from mysql8.statements import numbers
from process import DrillError

NAME = "mysql8_heavy_redo"
SOURCE_OPTIONS = [
    "--innodb-buffer-pool-size=3G",
    "--innodb-redo-log-capacity=2G",
    "--innodb-flush-log-at-trx-commit=2",
    "--innodb-doublewrite=0",
    "--innodb-io-capacity=20000",
    "--innodb-io-capacity-max=40000",
]
TABLES = ("w0", "w1", "w2", "w3")
ROWS = 400_000
LOG_BYTES_AT_LEAST = 500_000_000


def heavy_redo(db: Recorder) -> None:
    """One full backup, whose log rewrites every row after the files were copied."""
    unlogged = "SET sql_log_bin = 0;"
    for table in TABLES:
        db.sql(
            f"{unlogged} CREATE TABLE {table} (id INT PRIMARY KEY, k INT, c CHAR(120),"
            f" pad CHAR(60), KEY(k)) CHARSET=latin1; INSERT INTO {table} {numbers(1, ROWS)}"
            " SELECT n, n DIV 4, SHA2(n, 384), SHA1(n) FROM s"
        )
    db.flush()
    updates = (f"UPDATE {table} SET k = k + 1, c = SHA2(c, 384)" for table in TABLES)
    db.backup(after={"undo_002": unlogged + ";".join(updates)})
    size = (db.folder / "base/xtrabackup_logfile").stat().st_size
    if size < LOG_BYTES_AT_LEAST:
        raise DrillError(f"the log has only {size} bytes")
