"""Statements that are still running when a backup ends."""

from __future__ import annotations

import contents
from process import wait_until
from recorder import Recorder
from scenarios.common import ENCRYPT_ALL, churn, create, fill
from scenarios.registry import scenario
from server import Connection

WORDS = (
    "CREATE TABLE words (FTS_DOC_ID BIGINT UNSIGNED PRIMARY KEY, a TEXT, b TEXT);"
    " INSERT INTO words SELECT seq, MD5(seq), SHA1(seq) FROM seq_1_to_300"
)


def wait_for_state(db: Recorder, connection: Connection, state: str) -> None:
    query = (
        "SELECT 1 FROM information_schema.processlist"
        f" WHERE id = {connection.id} AND state = '{state}'"
    )
    wait_until(lambda: db.sql(query), state)


def end_backup_during(db: Recorder, table: str, change: str) -> None:
    """One backup that ends with the ALTER's work done and not committed, and one after that."""
    # The backup leaves out the files that such an ALTER makes, and a server names them in its log.
    db.absent = ["#sql", "FTS_"]
    db.sql("CREATE TABLE IF NOT EXISTS late (id INT)")
    db.flush()
    before = contents.definitions(db.server) | contents.tables(db.server, db.absent)
    reader, alter = db.connect(), db.connect()
    reader.sql(f"BEGIN; SELECT COUNT(*) FROM {table}")
    alter.start(f"ALTER TABLE {table} {change}")
    wait_for_state(db, alter, "Waiting for table metadata lock")

    def let_it_work() -> None:
        reader.sql("COMMIT")
        wait_for_state(db, alter, "Waiting for backup lock")
        db.sql("FLUSH NO_WRITE_TO_BINLOG ENGINE LOGS")

    # A rebuilt table is copied once the backup has blocked DDL and made its last list of files.
    db.backup(after={"shop/late.ibd": "TRUNCATE late", "shop/late.new": let_it_work})
    db.sets[-1]["contents"] = before
    alter.sql("DO 0")
    db.flush()
    db.backup()


@scenario("unfinished")
def index_unfinished(db: Recorder) -> None:
    """A backup ends during CREATE INDEX."""
    db.sql(create("t", 20000))
    end_backup_during(db, "t", "ADD KEY added (c, k)")


# The backup program of 10.5 fails an assertion when a file is created so late.
@scenario("unfinished", series=("10.11", "11.8"))
def fulltext_unfinished(db: Recorder) -> None:
    """Backups end during a table's first ADD FULLTEXT, its second, and its rebuild."""
    db.sql(WORDS)
    for change in ("ADD FULLTEXT (a)", "ADD FULLTEXT (b)", "DROP KEY b, FORCE"):
        end_backup_during(db, "words", change)


@scenario("unfinished")
def load_unfinished(db: Recorder) -> None:
    """A backup ends during loads into empty tables; one of those has a row changed since."""
    loads = []
    for table, then in (
        ("t", "SELECT COUNT(*) FROM t"),
        ("changed", "DELETE FROM changed LIMIT 1"),
    ):
        db.sql(create(table, 0))
        loads.append(db.connect())
        loads[-1].sql(
            "SET unique_checks = 0, foreign_key_checks = 0; BEGIN;"
            f" {fill(table, 1, 20000).replace('IGNORE', '')}; {then}"
        )
    db.flush()
    db.backup()
    for load in loads:
        load.sql("COMMIT")
    db.backup()


@scenario("unfinished", *ENCRYPT_ALL, name="alter_across_encrypted", series=("10.11",))
@scenario("unfinished")
def alter_across_backups(db: Recorder) -> None:
    """An ALTER starts during the base and ends after inc1. Only their logs hold its early pages."""
    db.absent = ["#sql"]
    db.sql(create("t", 6000) + ";" + create("other", 100))
    # A prepared transaction whose client has left holds a row lock but no metadata lock.
    for gate, row in (("first", 6001), ("second", 12001)):
        db.sql(
            f"XA START '{gate}'; UPDATE t SET k = 0 WHERE id = {row};"
            f" XA END '{gate}'; XA PREPARE '{gate}'"
        )
    db.flush()
    alter = db.connect()

    def copy_up_to_gate(step: int) -> None:
        if step == 1:
            alter.start(
                "SET innodb_lock_wait_timeout = 600;"
                " ALTER IGNORE TABLE t ADD x INT, ALGORITHM=COPY, LOCK=SHARED"
            )
        else:
            db.sql("XA ROLLBACK 'first'")
        wait_until(lambda: db.status("Innodb_row_lock_waits") == step, "the ALTER to reach a gate")
        db.flush()
        # A dirty page holds the checkpoint back, so that the next log begins within this one.
        db.sql(churn("other", step, 20))

    db.backup(after={"shop/other.ibd": lambda: copy_up_to_gate(1)})
    db.backup(after={"shop/other.ibd": lambda: copy_up_to_gate(2)})
    db.sql("XA ROLLBACK 'second'")
    alter.sql("DO 0")
    db.flush()
    db.backup()
