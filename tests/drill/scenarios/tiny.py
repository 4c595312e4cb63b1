"""The chains in fixtures/, which many tests copy. fixtures/README.md describes their tables."""

from __future__ import annotations

import shutil

from judge import SECRET
from process import wait_until
from recorder import Recorder
from scenarios.common import BINLOG, KEYS, public
from scenarios.registry import scenario

TINY = (
    "--innodb-data-file-path=ibdata1:3M:autoextend",
    "--innodb-autoextend-increment=1",
    "--innodb-undo-tablespaces=0",
)
NOT_NEEDED = (
    "help_category",
    "help_keyword",
    "help_relation",
    "help_topic",
    "time_zone",
    "time_zone_leap_second",
    "time_zone_name",
    "time_zone_transition",
    "time_zone_transition_type",
    "general_log",
    "slow_log",
    "transaction_registry",
)


def slim(db: Recorder) -> None:
    db.sql("DROP DATABASE IF EXISTS sys; DROP TABLE " + ", ".join(f"mysql.{t}" for t in NOT_NEEDED))


def insert(table: str, first: int, rows: int, step: int = 2) -> str:
    """Rows of about 200 bytes that compress well."""
    last = first + (rows - 1) * step
    return (
        f"INSERT INTO {table} SELECT seq, seq * 7 % 1009, RPAD(CONCAT('{SECRET} ', seq), 180, '.')"
        f" FROM shop.seq_{first}_to_{last}_step_{step}"
    )


def create(table: str, rows: int, clause: str = "") -> str:
    return (
        f"CREATE TABLE {table} (id INT PRIMARY KEY, k INT, c VARCHAR(200), KEY(k))"
        f" CHARSET=latin1 {clause}; {insert(table, 2, rows)}"
    )


def change(table: str, step: int) -> str:
    """Changes the 100 ids from step * 100 on, and so leaves most pages alone."""
    span = f"id BETWEEN {step * 100} AND {step * 100 + 99}"
    return (
        f"{insert(table, step * 100 + 1, 50)};"
        f" UPDATE {table} SET k = k + 1 WHERE {span} AND id % 3 = 0;"
        f" DELETE FROM {table} WHERE {span} AND id % 10 = 0"
    )


@scenario("tiny", *TINY, *KEYS, *BINLOG)
def small(db: Recorder) -> None:
    """A little of everything."""

    def write(step: int) -> str:
        return (
            f"{change('secret', step)}; {public(change('busy', step * 3))};"
            f" INSERT INTO parts VALUES ({step * 2 + 1}, 0, ''), ({step * 2 + 1001}, 0, '');"
            f" INSERT INTO `naïve 表` VALUES ({step * 2 + 1}, 0, '');"
            f" INSERT INTO myisam VALUES ({step * 2 + 1}, 0, '');"
            f" INSERT INTO aria VALUES ({step * 2 + 1}, 0, ''); INSERT INTO csv VALUES ({step})"
        )

    slim(db)
    halves = (
        "PARTITION BY RANGE (id) (PARTITION p0 VALUES LESS THAN (100),"
        " PARTITION p1 VALUES LESS THAN MAXVALUE)"
    )
    tables = [
        create("untouched", 2000),
        create("busy", 1200),
        create("a", 100),
        create("b", 200),
        create("rebuilt", 150),
        create("dropped", 20),
        create("parts", 100, halves),
        create("`naïve 表`", 10),
        create("pending", 20),
        create("xa", 20),
        create("myisam", 20, "ENGINE=MyISAM"),
        create("aria", 20, "ENGINE=Aria TRANSACTIONAL=1"),
        "CREATE TABLE csv (a INT NOT NULL) ENGINE=CSV",
    ]
    db.sql(public(";".join(tables)) + ";" + create("secret", 350, "ENCRYPTED=YES"))
    db.flush()
    db.backup(
        after={"shop/busy.ibd": public(change("busy", 1)), "shop/secret.ibd": change("secret", 1)}
    )

    db.sql(write(2) + ";" + public(create("born", 120)))
    db.flush()
    db.backup(
        after={
            "shop/busy.ibd": public(change("busy", 9)),
            "shop/secret.ibd": change("secret", 3),
            "shop/a.ibd": "RENAME TABLE a TO spare, b TO a, spare TO b",
        }
    )

    db.sql(write(4) + "; DROP TABLE dropped")
    db.connect().sql("BEGIN; " + public(insert("pending", 101, 10)))
    db.connect().sql(
        f"XA START 'undecided'; {public(insert('xa', 101, 10))};"
        " XA END 'undecided'; XA PREPARE 'undecided'"
    )
    db.flush()
    db.backup(
        after={
            "shop/busy.ibd": public(change("busy", 15)),
            "shop/secret.ibd": change("secret", 5),
            "shop/rebuilt.ibd": "TRUNCATE rebuilt;" + public(insert("rebuilt", 1, 30)),
        }
    )


def start_with_bystander(db: Recorder) -> None:
    slim(db)
    db.sql(create("other", 100))


@scenario("tiny", *TINY, series=("10.11",))
def alter_spanned(db: Recorder) -> None:
    """An ALTER IGNORE copies most rows of t before the base, and ends after it."""
    start_with_bystander(db)
    db.sql(create("t", 1500))
    # A prepared transaction whose client has left holds a row lock but no metadata lock, so the
    # ALTER starts, and then waits at that row for as long as we like.
    db.sql("XA START 'gate'; UPDATE t SET k = 0 WHERE id = 2800; XA END 'gate'; XA PREPARE 'gate'")
    alter = db.connect()
    alter.start(
        "SET innodb_lock_wait_timeout = 600; ALTER IGNORE TABLE t ADD x INT, ALGORITHM=COPY"
    )
    wait_until(lambda: db.status("Innodb_row_lock_current_waits"), "the ALTER to reach the row")
    db.flush()
    db.backup()
    db.sql("XA ROLLBACK 'gate'")
    alter.sql("DO 0")
    db.flush()
    db.backup()


def import_other_as_t(db: Recorder) -> None:
    shop = db.server.datadir / "shop"
    db.sql("ALTER TABLE t DISCARD TABLESPACE")
    export = db.connect()
    export.sql("FLUSH TABLES other FOR EXPORT")
    for suffix in (".ibd", ".cfg"):
        shutil.copy(shop / f"other{suffix}", shop / f"t{suffix}")
    export.sql("UNLOCK TABLES")
    db.sql("ALTER TABLE t IMPORT TABLESPACE")


@scenario("tiny", *TINY, series=("10.11",))
def import_replaced(db: Recorder) -> None:
    """Between the backups, t is discarded and another file is imported in its place."""
    start_with_bystander(db)
    db.sql(create("t", 300))
    db.flush()
    db.backup()
    import_other_as_t(db)
    db.flush()
    db.backup()


@scenario("tiny", *TINY, series=("10.11",))
def import_created(db: Recorder) -> None:
    """Between the backups, t is created and a file is imported into it."""
    start_with_bystander(db)
    db.flush()
    db.backup()
    db.sql("CREATE TABLE t LIKE other")
    import_other_as_t(db)
    db.flush()
    db.backup()


@scenario("tiny", *TINY, series=("10.11",))
def database_dropped(db: Recorder) -> None:
    """During the base, old.t becomes shop.moved and `old` is dropped. Only the stream keeps it."""
    start_with_bystander(db)
    db.sql(f"CREATE DATABASE old; {create('old.t', 200)}; {create('old.gone', 10)}")
    db.flush()
    db.backup(after={"old/t.ibd": "RENAME TABLE old.t TO shop.moved; DROP DATABASE old"})


@scenario("tiny", *TINY, series=("10.11",))
def oddity(db: Recorder) -> None:
    """The server has lacked lost.ibd since before the base."""
    start_with_bystander(db)
    db.sql(create("lost", 50))
    db.absent = ["lost"]
    db.restart(meanwhile=(db.server.datadir / "shop" / "lost.ibd").unlink)
    for step in (1, 2):
        db.sql(change("other", step))
        db.flush()
        db.backup()
