"""Backups while clients run random transactions and DDL.

The clients stop between two statements, with their transactions open, only while a backup's last
LSN is fixed. What is committed then is exactly what the backup must restore to.
"""

from __future__ import annotations

import random
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from mysql8.recorder import Recorder
from mysql8.statements import create, fill
from process import DrillError, wait_until

TABLES = ("a", "b", "c", "d")
CLAUSES = (
    "",
    "ROW_FORMAT=REDUNDANT",
    "ROW_FORMAT=COMPACT",
    "KEY_BLOCK_SIZE=4",
    "PARTITION BY HASH (id) PARTITIONS 2",
)
DDL_BETWEEN_BACKUPS = 5
PAUSE_S = 0.08


def change(dice: random.Random) -> str:
    table, first = dice.choice(TABLES), dice.randrange(1, 3000)
    rows = f"id BETWEEN {first} AND {first + dice.randrange(300)}"
    return dice.choice(
        [
            "BEGIN",
            "COMMIT",
            "COMMIT",
            "ROLLBACK",
            fill(table, first, dice.randrange(1, 200)),
            f"INSERT INTO {table} (k, c) VALUES ({first}, 'counted')",
            f"UPDATE {table} SET k = k + 1, c = REPEAT('u', {first % 100}) WHERE {rows}",
            f"UPDATE {table} SET b = REPEAT(SHA2(id, 256), {first % 500}) WHERE {rows} LIMIT 3",
            f"DELETE FROM {table} WHERE {rows}",
        ]
    )


def ddl(dice: random.Random) -> str:
    table, other = dice.sample(TABLES, 2)
    return dice.choice(
        [
            f"RENAME TABLE {table} TO x, {other} TO {table}, x TO {other}",
            f"TRUNCATE {table}",
            f"ALTER TABLE {table} FORCE",
            f"ALTER TABLE {table} ADD INDEX both_columns (c, k)",
            f"ALTER TABLE {table} DROP INDEX both_columns",
            f"ALTER TABLE {table} ADD extra INT DEFAULT 7",
            f"ALTER TABLE {table} DROP extra",
            f"DROP TABLE IF EXISTS {table}; {create(table, 300, dice.choice(CLAUSES))}",
        ]
    )


class Client:
    """Goes on after an error, since deadlocks and timeouts are part of the load."""

    def __init__(self, db: Recorder, seed: float, runs_ddl: bool) -> None:
        self.connection, self.dice = db.connect("--force"), random.Random(seed)
        self.connection.sql("SET lock_wait_timeout = 1, innodb_lock_wait_timeout = 1")
        self.next_statement = ddl if runs_ddl else change
        self.busy = threading.Lock()
        self.succeeded = 0

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(PAUSE_S):
            with self.busy:
                answer = self.connection.sql(
                    f"{self.next_statement(self.dice)}; SELECT @@error_count"
                )
            self.succeeded += answer[-1:] == ["0"]


def load(seed: int, db: Recorder) -> None:
    dice, stop = random.Random(seed), threading.Event()
    db.sql(";".join(create(table, clause=dice.choice(CLAUSES)) for table in TABLES))
    clients = [Client(db, dice.random(), runs_ddl=n == 0) for n in range(dice.randint(3, 5))]

    @contextmanager
    def standstill() -> Iterator[None]:
        with ExitStack() as held:
            for client in clients:
                held.enter_context(client.busy)
            yield

    db.standstill = standstill
    with ThreadPoolExecutor(len(clients)) as pool:
        running = [pool.submit(client.run, stop) for client in clients]
        try:
            for _ in range(3):
                goal = clients[0].succeeded + dice.randint(1, DDL_BETWEEN_BACKUPS)
                wait_until(lambda: clients[0].succeeded >= goal, "DDL")
                db.backup(late=lambda: time.sleep(0.1))
        finally:
            stop.set()
    for client, outcome in zip(clients, running):
        outcome.result()
        if not client.succeeded:
            raise DrillError("every statement of a client failed")
