"""The workloads that bench/ times."""

from __future__ import annotations

import shutil

from recorder import Recorder
from scenarios.common import KEYS
from scenarios.registry import scenario


BENCH = (
    "--innodb-buffer-pool-size=3G",
    "--innodb-log-file-size=2G",
    "--innodb-flush-log-at-trx-commit=2",
    "--innodb-doublewrite=0",
    "--innodb-io-capacity=20000",
    "--innodb-io-capacity-max=40000",
)


def wide(table: str, rows: int) -> str:
    return (
        f"CREATE TABLE {table} (id INT PRIMARY KEY, k INT, c CHAR(120), pad CHAR(60),"
        " KEY(k)) CHARSET=latin1;"
        f" INSERT INTO {table} SELECT seq, seq DIV 4, SHA2(seq, 384), SHA1(seq)"
        f" FROM seq_1_to_{rows}"
    )


def touch(tables: int, first: int, last: int, stride: int) -> str:
    return ";".join(
        f"UPDATE w{n} JOIN seq_{first}_to_{last}_step_{stride} ON id = seq"
        " SET k = k + 1, c = SHA2(c, 384)"
        for n in range(tables)
    )


@scenario("bench", *BENCH)
def daily_chain(db: Recorder) -> None:
    """1.3 GB, and six incrementals that each change one hot tenth of it and a little more."""
    db.sql(";".join(wide(f"w{n}", 600_000) for n in range(8)))
    for day in range(7):
        db.sql(touch(8, 1 + day, 60_000, 40) + ";" + touch(8, 60_001 + day * 900, 600_000, 7000))
        db.flush()
        db.backup(after={"shop/w0.ibd": touch(8, 1 + day, 60_000, 100)})


@scenario("bench", *BENCH, *KEYS, "--innodb-encrypt-tables=ON")
def daily_chain_encrypted(db: Recorder) -> None:
    db.keep_streams = False
    daily_chain(db)


@scenario("bench", *BENCH)
def heavy_redo(db: Recorder) -> None:
    """One full backup of 600 MB, taken while every row was rewritten."""
    db.sql(";".join(wide(f"w{n}", 500_000) for n in range(4)))
    db.flush()
    db.backup(after={"shop/w0.ibd": touch(4, 1, 500_000, 1)})


@scenario("bench", *BENCH)
def many_tables(db: Recorder) -> None:
    """10,000 small tables and two incrementals that each change one in a hundred."""
    db.backup_options = ("--open-files-limit=20000",)
    db.sql(
        ";".join(
            f"CREATE TABLE m{n} (id INT PRIMARY KEY); INSERT INTO m{n} VALUES (0)"
            for n in range(10_000)
        )
    )
    for day in (1, 2, 3):
        db.sql(";".join(f"INSERT INTO m{n} VALUES ({day})" for n in range(day, 10_000, 100)))
        db.flush()
        db.backup()


@scenario("scale", *BENCH)
def daily_chain_tenfold(db: Recorder) -> None:
    """daily_chain, beside nine times as much data that never changes."""
    db.keep_streams = False
    db.sql(wide("model", 600_000))
    shop = db.server.datadir / "shop"
    for n in range(71):
        # Importing a copy of the file is several times as fast as inserting the rows.
        db.sql(f"CREATE TABLE cold{n} LIKE model; ALTER TABLE cold{n} DISCARD TABLESPACE")
        export = db.connect()
        export.sql("FLUSH TABLES model FOR EXPORT")
        for suffix in (".ibd", ".cfg"):
            shutil.copy(shop / f"model{suffix}", shop / f"cold{n}{suffix}")
        export.sql("UNLOCK TABLES")
        db.sql(f"ALTER TABLE cold{n} IMPORT TABLESPACE")
    daily_chain(db)


@scenario("scale", *BENCH)
def heavy_redo_one_table(db: Recorder) -> None:
    """heavy_redo with all its rows in one table."""
    db.keep_streams = False
    db.sql(wide("w0", 2_000_000))
    db.flush()
    db.backup(after={"shop/w0.ibd": touch(1, 1, 2_000_000, 1)})


@scenario("scale", *BENCH)
def heavy_redo_scattered(db: Recorder) -> None:
    """heavy_redo_one_table in no order, so that each change is to another page than the last."""
    db.keep_streams = False
    db.sql(wide("w0", 2_000_000))
    db.flush()
    rewrite = (
        "SET tmp_table_size = 2000000000, max_heap_table_size = 2000000000;"
        "UPDATE seq_1_to_2000000 STRAIGHT_JOIN w0 ON id = seq * 1236067 MOD 2000000 + 1"
        " SET k = k + 1, c = SHA2(c, 384)"
    )
    db.backup(after={"shop/w0.ibd": rewrite})


@scenario("scale", *BENCH)
def long_chain(db: Recorder) -> None:
    """170 MB, and 30 incrementals that each change the same tenth of it and a little more."""
    db.keep_streams = False
    db.sql(";".join(wide(f"w{n}", 300_000) for n in range(2)))
    for day in range(31):
        db.sql(touch(2, 1 + day, 30_000, 40) + ";" + touch(2, 30_001 + day * 200, 300_000, 7000))
        db.flush()
        db.backup(after={"shop/w0.ibd": touch(2, 1 + day, 30_000, 100)})


@scenario("scale", *BENCH[2:])
def two_large_tables(db: Recorder) -> None:
    """daily_chain at an eighth of its size, with three incrementals."""
    db.sql(";".join(wide(f"w{n}", 300_000) for n in range(2)))
    for day in range(4):
        db.sql(touch(2, 1 + day, 15_000, 40) + ";" + touch(2, 30_001 + day * 200, 300_000, 7000))
        db.flush()
        db.backup(after={"shop/w0.ibd": touch(2, 1 + day, 15_000, 100)})


def table_farm(db: Recorder, count: int) -> None:
    """A rename swap, and a change to one table in a hundred, before each of two incrementals."""
    db.keep_streams = False
    db.backup_options = ("--close-files",)
    for first in range(0, count, 5000):
        last = min(first + 5000, count)
        db.sql(";".join(f"CREATE TABLE m{n} (id INT PRIMARY KEY)" for n in range(first, last)))
    for day in (1, 2, 3):
        db.sql(";".join(f"INSERT INTO m{n} VALUES ({day})" for n in range(day, count, 100)))
        db.sql(f"RENAME TABLE m{day} TO spare, m0 TO m{day}, spare TO m0")
        db.flush()
        db.backup()


# With pages of 4 KiB the larger chain takes 6 GB rather than 16, for the same number of files.
FARM = (*BENCH, "--innodb-page-size=4k", "--innodb-stats-persistent=0")


@scenario("scale", *FARM)
def tables_10000(db: Recorder) -> None:
    table_farm(db, 10_000)


@scenario("scale", *FARM)
def tables_133441(db: Recorder) -> None:
    table_farm(db, 133_441)
