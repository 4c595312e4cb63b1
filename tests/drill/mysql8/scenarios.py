"""The group `mysql8`: what happens to the database between and during its backups."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from judge import SECRET
from mysql8.formats import since
from mysql8.recorder import Recorder
from mysql8.redo import Redo
from mysql8.statements import churn, create, fill, numbers, own_files, write_throughout
from process import wait_until
from rows import imports, plays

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
def weeks(db: Recorder) -> None:
    """Two full backups, with incrementals and differentials. Tables go in the first week: one with
    its own file, one that never had one, and one that has just left its file."""
    own_files(db, t="", coupons="", moved="")
    db.sql("CREATE TABLESPACE common ADD DATAFILE 'common.ibd'")
    db.sql(create("shared", 50, "TABLESPACE common"))
    ddl = {3: "ALTER TABLE moved TABLESPACE innodb_system", 5: "DROP TABLE coupons, shared, moved"}
    for step, parent in enumerate(("", "", "", "base", "", "full", "", "base"), 1):
        db.sql(churn("t", step) + "; " + ddl.get(step, "DO 0"))
        db.flush()
        db.sql("DO SLEEP(1)")  # No two end in the same second.
        db.backup(after={"shop/t.ibd": churn("t", step + 8)}, parent=parent, full=parent == "full")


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


def ddl_during_copies(db: Recorder, lock: str) -> None:
    own_files(db, t="", u="", v="", gone0="", gone1="", gone2="")
    for step in range(3):
        db.flush()
        db.backup(
            lock=lock,
            after={
                "shop/t.ibd": (
                    f"RENAME TABLE t TO x, u TO t, x TO u; DROP TABLE gone{step}; TRUNCATE v;"
                    f" {fill('v', step, 200)};"
                    f" {create(f'new{step}', 200)}; {churn('t', step + 1)}; {churn('u', step + 2)}"
                )
            },
        )


@scenario
def reduced_lock(db: Recorder) -> None:
    """--lock-ddl=REDUCED: swaps, drops, a truncation and new tables during each copy."""
    ddl_during_copies(db, "REDUCED")


@scenario
def no_lock(db: Recorder) -> None:
    """--lock-ddl=OFF: only the log tells of the swaps, drops and new tables during each copy."""
    ddl_during_copies(db, "OFF")


@scenario
def unlogged_index(db: Recorder) -> None:
    """Without a lock, an index is built after its table was copied. This must be refused."""
    own_files(db, t="")
    db.flush()
    db.backup(lock="OFF", after={"shop/t.ibd": "ALTER TABLE t ADD INDEX (c, k)"})


@scenario
def moved_column(db: Recorder) -> None:
    """An instant ALTER moves a column. 8.0.33 does not log that, and must be refused."""
    db.sql(
        "CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT);"
        f" INSERT INTO t {numbers(1, 500)} SELECT n, n, -n FROM s;"
        " ALTER TABLE t MODIFY b INT AFTER id, ADD x INT, ALGORITHM=INSTANT"
    )
    db.flush()
    db.backup(after={"shop/t.ibd": "UPDATE t SET b = 7"})


@scenario
def ends_inside_ddl(db: Recorder) -> None:
    """Each backup ends inside a TRUNCATE: with the old file renamed, then with the new one made."""

    def truncate(last_record: bytes) -> None:
        redo = Redo(db.server.datadir)
        db.sql("TRUNCATE t")
        end = db.status()["LSN"]
        db.sql("FLUSH NO_WRITE_TO_BINLOG ENGINE LOGS")
        db.point["LSN"] = redo.boundary_after(last_record, end)

    own_files(db, t="")
    for record in (rb"t\.ibd\0..\./shop/#sql-ib", rb"[\x21\xa1].{6,8}\0\x0d\./shop/t\.ibd\0"):
        db.sql(churn("t", 1))
        db.flush()
        db.backup(lock="OFF", late=partial(truncate, record))


@scenario
def checkpoint_past_the_end(db: Recorder) -> None:
    """to_lsn is above last_lsn, as before XtraBackup 8.0.23. No delta has what lies between."""

    def go_on(table: str) -> None:
        db.sql(churn(table, 1))
        db.flush()
        db.point["LSN_checkpoint"] = db.status()["LSN_checkpoint"]

    own_files(db, a="", b="", c="")
    for table in "abc":
        db.backup(late=partial(go_on, table))


@scenario
def unfinished_commit(db: Recorder) -> None:
    """A transaction is prepared under an id like those of the server's own commits."""
    own_files(db, t="")
    xid = f"X'{b'MySQLXid'.hex()}{'01' * 16}'"
    db.connect().sql(f"XA START {xid}; {churn('t', 1)}; XA END {xid}; XA PREPARE {xid}")
    db.backup()


@scenario
def page_tracking(db: Recorder) -> None:
    """The deltas lack the pages that were written during their backup, though files had them."""

    def write(step: int) -> None:
        db.sql(churn("t", step, 3000))
        db.flush()

    db.tracks_pages = True
    own_files(db, t="", u="")
    for step in (1, 3, 5):
        db.sql(f"{churn('u', step)}; {create(f'new{step}', 200)}")
        db.flush()
        db.backup(after={"ibdata1": partial(write, step)})


@scenario
def encrypted(db: Recorder) -> None:
    """Tables, the dictionary, redo and undo; the master key rotates; one key is only in the log."""
    secret = "ENCRYPTION='Y'"
    db.sql(
        f"ALTER TABLESPACE mysql {secret}; CREATE TABLE map"
        f" (p POINT NOT NULL SRID 0, c TEXT, SPATIAL (p)) {secret}"
    )

    def places(first: int) -> str:
        point = "POINT(CRC32(n) % 999, n)"
        return f"INSERT INTO map {numbers(first, 1500)} SELECT {point}, '{SECRET}' FROM s"

    files = own_files(
        db,
        t=secret,
        zip=f"{secret} KEY_BLOCK_SIZE=4",
        holes=f"{secret} COMPRESSION='zlib'",
        clear="",
    )
    write_throughout(db, files, (places(1), "ALTER INSTANCE ROTATE INNODB MASTER KEY"))
    db.backup(
        lock="OFF",
        after={"shop/map.ibd": f"{places(2000)}; {create('young', 300, secret)}; {churn('t', 6)}"},
    )


scenario(plays.rows)
scenario(imports.imports)
