"""Tables that are renamed, rebuilt, created and dropped between and during backups."""

from __future__ import annotations

import time

from process import DrillError
from recorder import Recorder
from scenarios.common import KEYS, churn, create, fill, swap
from scenarios.registry import scenario
from scenarios.tiny import import_other_as_t


@scenario("ddl")
def rotate_between(db: Recorder) -> None:
    """LP 932623: names pass from one tablespace to another between backups."""
    db.sql(
        ";".join(
            create(table, 1000 + 100 * n) for n, table in enumerate(("t", "a", "b", "c", "again"))
        )
    )
    for step in (1, 2, 3):
        db.flush()
        db.backup()
        db.sql(
            f"""{swap('t', 't_old')}; RENAME TABLE a TO spare, b TO a, c TO b, spare TO c;
            DROP TABLE again; {create('again', 50 * step)}; {churn('t_old', step, 20)}"""
        )


@scenario("ddl")
def rotate_during(db: Recorder) -> None:
    """The same swaps in the middle of the copy, before and after the files are read."""
    db.sql(";".join(create(table, 1000 + 100 * n) for n, table in enumerate(("t", "a", "b", "c"))))
    for step in (1, 2, 3):
        db.flush()
        db.backup(
            early=swap("c", "c_old"),
            after={
                "shop/t.ibd": swap("t", "t_old") + ";" + churn("t_old", step, 20),
                "shop/a.ibd": "RENAME TABLE a TO spare, b TO a, spare TO b;" + churn("a", step),
            },
        )


def optimize_after_swap(db: Recorder, rows: int) -> None:
    db.sql(create("t", rows, "ENCRYPTED=YES"))
    db.flush()
    db.backup()
    db.sql(
        "CREATE TABLE tmp_t LIKE t; RENAME TABLE t TO z_t, tmp_t TO t;" + fill("t", 9, rows // 10)
    )
    db.flush()
    db.backup(after={"shop/t.ibd": "OPTIMIZE TABLE t"})
    db.sql(fill("z_t", 90000, rows // 100))
    db.backup()


@scenario("ddl", *KEYS)
def optimize_during(db: Recorder) -> None:
    """MDEV-31042: a rebuilt t arrives as t.new while the base's t.ibd must become z_t.ibd."""
    optimize_after_swap(db, 5000)


@scenario("ddl", *KEYS)
def optimize_during_empty(db: Recorder) -> None:
    optimize_after_swap(db, 0)


@scenario("ddl")
def create_drop_during(db: Recorder) -> None:
    fates = ("dropped", "emptied", "moved", "early")
    db.sql(create("t"))
    for step in (1, 2, 3):
        db.sql(
            f"""CREATE DATABASE old{step}; {create(f'old{step}.t', 100)};
            {';'.join(create(f'{name}{step}', 400) for name in fates)}"""
        )
        db.flush()
        db.backup(
            early=f"DROP TABLE early{step}; {create(f'born{step}')}",
            after={
                f"shop/dropped{step}.ibd": f"DROP TABLE dropped{step}",
                f"shop/emptied{step}.ibd": f"TRUNCATE emptied{step};"
                f" {fill(f'emptied{step}', 7, 30)}",
                f"shop/moved{step}.ibd": f"CREATE DATABASE new{step};"
                f" RENAME TABLE moved{step} TO new{step}.t",
                f"old{step}/t.ibd": f"DROP DATABASE old{step}",
                "shop/t.ibd": f"ALTER TABLE t ADD COLUMN x{step} INT DEFAULT {step},"
                f" ADD KEY i{step} (k, c)",
            },
        )
        db.sql(f"DROP DATABASE IF EXISTS new{step - 1}")


@scenario("ddl")
def alter_unfinished(db: Recorder) -> None:
    """MDEV-25899: #sql tables of an ALTER that is still copying, or has just rolled back."""

    def start_alter() -> int:
        connection = db.connect()
        connection.start(
            "ALTER TABLE t ADD slow CHAR(32) AS (MD5(REPEAT(c, 200000))) STORED, ALGORITHM=COPY"
        )
        for _ in range(600):
            if list((db.server.datadir / "shop").glob("#sql*.ibd")):
                time.sleep(0.3)
                return connection.id
            time.sleep(0.05)
        raise DrillError("the ALTER did not start")

    def stop_alter(connection_id: int) -> None:
        db.sql(f"KILL QUERY {connection_id}; LOCK TABLE t WRITE; UNLOCK TABLES")

    db.sql(create("t", 20000) + ";" + create("other"))
    db.flush()
    running = start_alter()
    db.backup()
    db.backup(after={"shop/other.ibd": lambda: stop_alter(running)})
    db.backup(after={"shop/other.ibd": lambda: stop_alter(start_alter())})
    db.backup(after={"shop/other.ibd": start_alter})


@scenario("ddl")
def partitions_and_names(db: Recorder) -> None:
    ranges = (
        "PARTITION BY RANGE (id) (PARTITION p0 VALUES LESS THAN (2000),"
        " PARTITION p1 VALUES LESS THAN (90000))"
    )
    db.sql(
        f"""{create('t')}; {create('parts', 2000, ranges)}; {create('side', 300)};
        {create('`naïve 表.v2`', 200)};
        CREATE TABLE words (id INT PRIMARY KEY, w TEXT, g POINT NOT NULL,
          FULLTEXT(w), SPATIAL(g))"""
    )
    for step in (1, 2, 3):
        db.flush()
        db.backup(
            after={
                "shop/t.ibd": f"""ALTER TABLE parts EXCHANGE PARTITION p0 WITH TABLE side;
            ALTER TABLE parts ADD PARTITION (PARTITION q{step} VALUES LESS THAN ({90000 + step}));
            INSERT INTO words SELECT seq + {step}000, MD5(seq), POINT(seq, seq % 9)
              FROM seq_1_to_900;
            {churn('`naïve 表.v2`', step)}"""
            }
        )
        db.sql("ALTER TABLE parts TRUNCATE PARTITION p1;" + fill("parts", 3000, 100 * step))


@scenario("ddl")
def import_just_before(db: Recorder) -> None:
    """The DISCARD before an import is still in the log, so the backup leaves the table out."""
    db.sql(create("t", 100) + ";" + create("other", 100))
    import_other_as_t(db)
    db.backup()
