"""The group `mysql8`: what happens to the database between and during its backups."""

from __future__ import annotations

from collections.abc import Callable

from mysql8.formats import since
from mysql8.recorder import Recorder
from mysql8.statements import churn, create, fill, numbers, own_files, write_throughout
from process import wait_until
from rows import plays

Play = Callable[[Recorder], None]
SCENARIOS: dict[str, Play] = {}


def scenario(play: Play) -> Play:
    SCENARIOS[f"mysql8_{play.__name__}"] = play
    return play


@scenario
def quiet(db: Recorder) -> None:
    """Nothing runs during the copies; the last incremental has no change."""
    for statements in (create("t") + ";" + create("untouched"), churn("t", 1), "DO 0"):
        db.sql(statements)
        db.flush()
        db.backup()


@scenario
def busy(db: Recorder) -> None:
    """Writes and checkpoints during each copy, so that each set's log has changes that nothing else
    has."""
    own_files(db, t="", a="", b="", c="")
    for step, once in enumerate("abc"):
        db.sql(churn("t", 2 * step + 1, 4000))
        db.backup(
            after={
                f"shop/{once}.ibd": churn(once, 1),
                "shop/t.ibd": churn("t", 2 * step + 2, 4000),
                "undo_002": db.flush if once != "c" else "",
            }
        )


@scenario
def open_transaction(db: Recorder) -> None:
    """One transaction is open in two backups and then commits; another is open in the last."""
    files = own_files(db, t="")
    own_files(db, pending="")
    client = db.connect()
    write_throughout(
        db,
        files,
        (
            lambda: client.sql("BEGIN; " + churn("pending", 1)),
            lambda: client.sql(churn("pending", 2)),
            lambda: client.sql("COMMIT; BEGIN; " + churn("pending", 3)),
        ),
    )


@scenario
def log_past_the_end(db: Recorder) -> None:
    """Each log goes on beyond last_lsn, with commits that must not be restored."""
    own_files(db, t="")
    for step in (1, 3, 5):
        db.backup(after={"shop/t.ibd": churn("t", step)}, late=churn("t", step + 1))


@scenario
def rename_swap(db: Recorder) -> None:
    """Between backups tables swap names, rotate, and move to another database."""
    files = own_files(db, t="", u="")
    write_throughout(
        db,
        files,
        (
            create("v"),
            "RENAME TABLE t TO x, u TO t, x TO u; CREATE DATABASE attic; RENAME TABLE v TO attic.v",
            create("t_temp", 300) + "; RENAME TABLE t TO t_old, t_temp TO t",
        ),
    )
    db.sql(create("t_temp", 200) + "; DROP TABLE t_old; RENAME TABLE t TO t_old, t_temp TO t")
    db.backup()  # no flush first: this swap is in the log, and the files have already followed it


@scenario
def create_drop_truncate(db: Recorder) -> None:
    """Also rebuilds, new indexes, partitions, fulltext, MyISAM, and databases that are empty or
    dropped."""
    files = own_files(db, t="", u="")
    write_throughout(
        db,
        files,
        (
            f"{create('gone')}; {create('p', clause='PARTITION BY HASH (id) PARTITIONS 3')};"
            " CREATE DATABASE old;"
            f" {create('old.t', 50)}; {create('m', 50, 'ENGINE=MyISAM')}; FLUSH TABLES m",
            "DROP TABLE gone; TRUNCATE t; ALTER TABLE u ADD INDEX (c, k);"
            " ALTER TABLE p TRUNCATE PARTITION p1;"
            f" {create('f')}; ALTER TABLE f ADD FULLTEXT (c); CREATE DATABASE bare",
            f"DROP DATABASE old; OPTIMIZE TABLE u; DROP TABLE t, m; {create('t', 400)};"
            f" {create('n', 50, 'ENGINE=MyISAM')}; FLUSH TABLES n",
        ),
    )
    db.sql(f"TRUNCATE u; {fill('u', 1, 300)}; {create('newest', 300)}")
    db.backup()  # no flush first: the new spaces' pages are mostly in the log


@scenario
def instant_columns(db: Recorder) -> None:
    """Columns are added, and from 8.0.29 dropped, without a rebuild."""
    files = own_files(db, t="", r="ROW_FORMAT=REDUNDANT")
    later = "ADD y INT DEFAULT 7" + (
        " AFTER id, DROP COLUMN x" if since(db.series, "8.0.29") else ""
    )
    write_throughout(
        db,
        files,
        tuple(
            f"ALTER TABLE t {change}, ALGORITHM=INSTANT; ALTER TABLE r {change}, ALGORITHM=INSTANT"
            for change in (
                "ADD x VARCHAR(20) DEFAULT 'old'",
                later,
                "ADD z CHAR(5) NOT NULL DEFAULT 'z'",
            )
        ),
    )


@scenario
def json_and_blobs(db: Recorder) -> None:
    """Partial updates of large JSON values, and BLOBs of many pages; plain and compressed."""

    def change(table: str, step: int) -> str:
        return (
            f"INSERT INTO {table} {numbers(step * 10, 4)} SELECT n, JSON_OBJECT('n', 'aaaa',"
            " 'text', REPEAT(SHA2(n, 256), 900), 'list', JSON_ARRAY(1, 2, 3)),"
            " REPEAT(SHA2(n, 512), 700 * (n % 10 + 1)) FROM s;"
            f" UPDATE {table} SET j = JSON_SET(j, '$.n', 'b{step}');"
            f" UPDATE {table} SET j = JSON_REMOVE(j, '$.list[0]');"
            f" UPDATE {table} SET j = JSON_REPLACE(j, '$.text', REPEAT('{step}', 30000 -"
            f" {step})) WHERE id % 2;"
            f" DELETE FROM {table} WHERE id = {step * 10 - 8}"
        )

    for table, clause in (("t", ""), ("z", "KEY_BLOCK_SIZE=8")):
        db.sql(f"CREATE TABLE {table} (id INT PRIMARY KEY, j JSON, b LONGBLOB) {clause}")
    for step in (1, 3, 5):
        db.sql(change("t", step) + ";" + change("z", step))
        db.flush()
        db.backup(after={f"shop/{table}.ibd": change(table, step + 1) for table in "tz"})


@scenario
def compressed(db: Recorder) -> None:
    """ROW_FORMAT=COMPRESSED, and page compression with zlib and lz4."""
    write_throughout(
        db,
        own_files(
            db,
            z1="KEY_BLOCK_SIZE=1",
            z4="KEY_BLOCK_SIZE=4",
            z8="KEY_BLOCK_SIZE=8",
            zlib="COMPRESSION='zlib'",
            lz4="COMPRESSION='lz4'",
        ),
    )


@scenario
def tablespaces(db: Recorder) -> None:
    """General, system and undo tablespaces; undo is truncated, made and dropped between backups."""

    def truncate(name: str, then: str) -> None:
        db.sql(
            "SET GLOBAL innodb_purge_rseg_truncate_frequency = 1;"
            f" ALTER UNDO TABLESPACE {name} SET INACTIVE"
        )
        wait_until(
            lambda: db.sql(
                f"SELECT 1 FROM information_schema.innodb_tablespaces WHERE name = '{name}'"
                " AND state = 'empty'"
            ),
            "the truncation",
        )
        db.sql(then)

    db.sql(
        "CREATE TABLESPACE general ADD DATAFILE 'common.ibd';"
        " CREATE UNDO TABLESPACE extra ADD DATAFILE 'extra.ibu';"
        f"{create('g', clause='TABLESPACE general')}; {create('h', clause='TABLESPACE general')};"
        f"{create('s', clause='TABLESPACE innodb_system')}"
    )
    write_throughout(
        db,
        {"common.ibd": "g", "ibdata1": "s"},
        (
            "",
            lambda: truncate(
                "innodb_undo_001", "ALTER UNDO TABLESPACE innodb_undo_001 SET ACTIVE; DROP TABLE h"
            ),
            lambda: truncate(
                "extra",
                "DROP UNDO TABLESPACE extra; CREATE UNDO TABLESPACE more ADD DATAFILE 'more.ibu'",
            ),
        ),
    )


@scenario
def reduced_lock(db: Recorder) -> None:
    """--lock-ddl=REDUCED: swaps, drops, a truncation and new tables during each copy."""
    own_files(db, t="", u="", v="", gone0="", gone1="", gone2="")
    for step in range(3):
        db.flush()
        db.backup(
            lock="REDUCED",
            after={
                "shop/t.ibd": (
                    f"RENAME TABLE t TO x, u TO t, x TO u; DROP TABLE gone{step}; TRUNCATE v;"
                    f" {fill('v', step, 200)};"
                    f" {create(f'new{step}', 200)}; {churn('t', step + 1)}; {churn('u', step + 2)}"
                )
            },
        )


scenario(plays.rows)
