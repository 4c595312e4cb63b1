"""What happens to the tables. The same plays run on every server."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

from rows import objects, tables, truth
from rows.columns import Dialect
from rows.tables import Table
from server import Connection, Server

LAX = "SET GLOBAL sql_mode = '', GLOBAL time_zone = '+02:00', GLOBAL innodb_strict_mode = OFF"


class Database(Protocol):
    """What all recorders have."""

    server: Server
    series: str
    sets: list[dict[str, Any]]

    def sql(self, statements: str) -> list[list[str]]:
        ...

    def connect(self) -> Connection:
        ...

    def flush(self) -> None:
        ...

    def backup(self) -> None:
        ...


def play(db: Database, made: list[Table], last_change: str = "DO 0") -> None:
    """Two backups. In the second, purge is held back, a third of the tables have changes of an
    open transaction, and a third those of a prepared one."""
    db.sql(LAX)
    db.sql(";".join(f"{table.create()}; {table.insert(1, table.rows)}" for table in made))
    db.flush()
    db.backup()
    for table in made:
        for step, alter in enumerate(table.alters):
            db.sql(f"ALTER TABLE {table.name} {alter}; {table.change(step + 5)}")
    db.connect().sql("START TRANSACTION WITH CONSISTENT SNAPSHOT")
    db.sql(";".join(table.change(1) for table in made))
    for name, share, more in (("open", made[0::3], last_change), ("undecided", made[1::3], "DO 0")):
        changes = ";".join(table.change(step) for table in share for step in (2, 3))
        # A server that stops takes back all that is not prepared.
        prepare = name == "undecided" or getattr(db, "stops", False)
        ending = f"XA END '{name}'; XA PREPARE '{name}'" if prepare else "DO 0"
        db.connect().sql(f"XA START '{name}'; {changes}; {more}; {ending}")
    db.sql("FLUSH NO_WRITE_TO_BINLOG ENGINE LOGS")
    known = truth.read(db.server)
    db.backup()
    db.sets[-1].update(known)


def rows(db: Database) -> None:
    """Every type, row format and kind of key, instant columns, partitions, views and triggers."""
    dialect = Dialect(db.series)
    db.sql(objects.create(dialect))
    made = [*tables.of_every_type(dialect), *tables.of_every_shape(dialect)]
    play(db, made, objects.unfinished(dialect))


def rows_encrypted(db: Database) -> None:
    """Tables, undo and log are encrypted."""
    wanted = ("format_", "in_system", "part_hash", "instant_dropped_dynamic")
    play(db, [t for t in tables.of_every_shape(Dialect(db.series)) if t.name.startswith(wanted)])


def random_schema(seed: int, db: Database) -> None:
    play(db, list(tables.at_random(Dialect(db.series), seed)))


def seeded(seed: int) -> Callable[[Database], None]:
    return partial(random_schema, seed)
