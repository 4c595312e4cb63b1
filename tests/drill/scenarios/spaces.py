"""Tablespaces that shrink, lie elsewhere, or have unusually large numbers."""

from __future__ import annotations

import pages
from process import DrillError, run, wait_until
from recorder import Recorder
from scenarios.common import churn, create, write_during_backup
from scenarios.registry import scenario

UNDO = (
    "--innodb-undo-tablespaces=2",
    "--innodb-max-undo-log-size=10M",
    "--loose-innodb-purge-rseg-truncate-frequency=1",
    "--innodb-log-file-size=96M",
)
DICTIONARY_HEADER_PAGE = 7
MAX_SPACE_ID_AT = 62


def grow_undo(db: Recorder) -> None:
    db.sql(
        """CREATE TABLE IF NOT EXISTS bulk (id INT PRIMARY KEY, c VARCHAR(4000)) CHARSET=latin1;
        INSERT IGNORE INTO bulk SELECT seq, REPEAT('a', 4000) FROM seq_1_to_200; BEGIN;"""
        + ";".join(
            f"UPDATE bulk SET c = REPEAT('{letter}', 4000)" for letter in "bcdefghijklmnopqrstu"
        )
        + "; COMMIT"
    )
    db.flush()


def truncate_undo(db: Recorder) -> None:
    def truncated() -> bool:
        db.sql("UPDATE t SET k = k + 1 LIMIT 1")  # Purge truncates only when it has work to do.
        return db.status("Innodb_undo_truncations") > before

    before = db.status("Innodb_undo_truncations")
    db.sql("SET GLOBAL innodb_undo_log_truncate = ON")
    wait_until(truncated, "an undo tablespace to be truncated")
    db.sql("SET GLOBAL innodb_undo_log_truncate = OFF")


@scenario("spaces", *UNDO)
def undo_truncated_between(db: Recorder) -> None:
    db.sql(create("t"))
    grow_undo(db)
    write_during_backup(db, 1)
    truncate_undo(db)
    write_during_backup(db, 3)


@scenario("spaces", *UNDO)
def undo_truncated_during(db: Recorder) -> None:
    db.sql(create("t"))
    for _ in range(2):
        grow_undo(db)
        db.backup(after={"shop/t.ibd": lambda: truncate_undo(db)})
    write_during_backup(db, 1)


@scenario(
    "spaces",
    "--innodb-data-file-path=ibdata1:12M:autoextend:autoshrink",
    "--innodb-autoextend-increment=8",
    series=("11.8",),
)
def system_shrunk(db: Recorder) -> None:
    """The server cuts ibdata1 when it restarts between two backups."""
    system = db.server.datadir / "ibdata1"
    db.sql(
        f"""{create('t')}; SET GLOBAL innodb_file_per_table = 0; {create('inside')};
        CREATE TABLE bulk (c LONGBLOB);
        INSERT INTO bulk SELECT REPEAT('a', 1000000) FROM seq_1_to_24"""
    )
    write_during_backup(db, 1)
    before = system.stat().st_size
    db.sql("DROP TABLE bulk; SET GLOBAL innodb_fast_shutdown = 0")
    db.restart()
    if system.stat().st_size >= before:
        raise DrillError("the system tablespace did not shrink")
    write_during_backup(db, 3)
    db.sql(churn("inside", 5))
    write_during_backup(db, 5)


@scenario("spaces")
def data_directory(db: Recorder) -> None:
    """Tables outside the data directory: one from the start, one made between backups."""
    clause = f"DATA DIRECTORY='{db.server.private}/elsewhere'"
    db.sql(create("t", clause=clause) + ";" + create("inside", 100))
    write_during_backup(db, 1)
    db.sql(create("later", 500, clause))
    write_during_backup(db, 3)
    db.sql("RENAME TABLE later TO renamed")
    write_during_backup(db, 5)


@scenario("spaces")
def large_space_ids(db: Recorder) -> None:
    """The dictionary's counter is set as if 70 million tables had come and gone."""

    def raise_counter() -> None:
        pages.patch(
            db.server.datadir / "ibdata1",
            DICTIONARY_HEADER_PAGE,
            MAX_SPACE_ID_AT,
            (70_000_000).to_bytes(4, "big"),
        )

    db.restart(meanwhile=raise_counter)
    db.sql(create("t") + ";" + create("rebuilt", 300))
    if (
        int(db.sql("SELECT MAX(space) FROM information_schema.innodb_sys_tables")[0][0])
        < 70_000_000
    ):
        raise DrillError("the server did not take the new counter")
    write_during_backup(db, 1)
    db.backup(
        after={"shop/t.ibd": f"OPTIMIZE TABLE rebuilt; {create('born', 300)}; RENAME TABLE t TO u"}
    )


@scenario(
    "slow",
    "--innodb-page-size=64k",
    "--innodb-log-file-size=512M",
    "--innodb-buffer-pool-size=512M",
    "--innodb-doublewrite=0",
    "--innodb-flush-log-at-trx-commit=2",
)
def past_4_gib(db: Recorder) -> None:
    """Deltas and redo for pages beyond 4 GiB, in a file that is mostly holes."""
    db.keep_streams = False
    db.sql(
        create("t", clause="PAGE_COMPRESSED=1 PAGE_COMPRESSION_LEVEL=1")
        + "; ALTER TABLE t MODIFY b LONGBLOB"
    )
    db.sql(
        ";".join(
            f"INSERT INTO t (id, b) VALUES (-{n}, REPEAT('a', 15000000))" for n in range(1, 290)
        )
    )
    for step in (1, 2):
        grow = "INSERT INTO t (id, b) VALUES ({}, REPEAT('b', 9000000))"
        db.sql(grow.format(-1000 - step))
        db.flush()
        db.backup(after={"shop/t.ibd": grow.format(-2000 - step)})
    table = db.folder / "base" / "shop" / "t.ibd"
    run("fallocate", "--dig-holes", table)
    if table.stat().st_size <= 1 << 32:
        raise DrillError("the table is too small")
