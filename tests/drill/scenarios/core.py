"""Writes between and during backups, with no DDL."""

from __future__ import annotations

from recorder import Recorder
from scenarios.common import BINLOG, churn, create, three_row_formats
from scenarios.registry import scenario


@scenario("core")
def quiet(db: Recorder) -> None:
    db.sql(create("t") + ";" + create("untouched"))
    for step in (1, 2, 3):
        db.sql(churn("t", step))
        db.flush()
        db.backup()


@scenario("core")
def busy(db: Recorder) -> None:
    three_row_formats(db)


@scenario("core")
def unflushed(db: Recorder) -> None:
    """No page is written out, so the tables exist only in the redo log."""
    for step in (1, 2, 3):
        db.sql(create(f"t{step}") + ";" + churn("t1", step))
        db.backup()


@scenario("core")
def innodb_idle(db: Recorder) -> None:
    """Only other engines change, so the backups can have equal LSNs."""
    db.sql(create("t") + "; CREATE TABLE myisam (a INT) ENGINE=MyISAM")
    for step in (1, 2, 3):
        db.sql(f"INSERT INTO myisam VALUES ({step}); CREATE USER u{step}; DO SLEEP(1)")
        db.flush()
        db.backup()


@scenario("core")
def differential(db: Recorder) -> None:
    db.sql(create("t"))
    for step, parent in enumerate((None, "base", "base", "inc2"), 1):
        db.flush()
        db.backup(after={"shop/t.ibd": churn("t", step)}, parent=parent)


@scenario("core", *BINLOG)
def engines(db: Recorder) -> None:
    db.sql(
        f"""{create('t')}; {create('aria', clause='ENGINE=Aria TRANSACTIONAL=1')};
        {create('myisam', clause='ENGINE=MyISAM')}; {create('gone', 10, 'ENGINE=MyISAM')};
        CREATE TABLE csv (a INT NOT NULL) ENGINE=CSV; CREATE VIEW v AS SELECT id FROM t;
        CREATE TRIGGER bump BEFORE INSERT ON t FOR EACH ROW SET NEW.k = NEW.k + 1"""
    )
    for step in (1, 2, 3):
        db.flush()
        db.backup(
            after={
                "shop/t.ibd": f"""{churn('t', step)}; {churn('aria', step)};
                {churn('myisam', step)};
            INSERT INTO csv VALUES ({step}); CREATE USER u{step};
            CREATE PROCEDURE p{step}() DO {step}"""
            }
        )
        db.sql("DROP TABLE IF EXISTS gone; DROP VIEW IF EXISTS v; DROP TRIGGER IF EXISTS bump")
