"""What the clients of a server under load do: each makes random moves until it is stopped."""

from __future__ import annotations

import random
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import ledger
import states
from process import wait_until
from server import Server

# DDL keeps the rows of these, so the ledger covers them.
KEPT = ("t0", "t1", "t2", "t3")
# DDL empties, drops and swaps these.
REPLACED = ("d0", "d1", "d2")
NOT_INNODB = ("a0", "a1", "a2")
LEFT_OUT = "spare.left_out"
LAST_ID = 4000


def fill(table: str, first: int, rows: int, verb: str = "INSERT IGNORE") -> str:
    return (
        f"{verb} INTO {table} (id, k, c, b) SELECT seq, CRC32(seq * {first}) % 9973,"
        f" MD5(seq + {first}), IF(seq % 61, NULL, REPEAT(SHA1(seq), seq % 600))"
        f" FROM shop.seq_{first}_to_{first + rows - 1}"
    )


def create(table: str, clause: str = "") -> str:
    return (
        f"CREATE TABLE IF NOT EXISTS {table} (id INT PRIMARY KEY, k INT, c VARCHAR(100), b BLOB,"
        f" KEY(k), KEY(c)) CHARSET=latin1 {clause}"
    )


@dataclass
class Writer:
    number: int
    dice: random.Random
    has_keys: bool

    def innodb_format(self) -> str:
        formats = ["DYNAMIC", "DYNAMIC", "REDUNDANT", "COMPACT", "DYNAMIC PAGE_COMPRESSED=1"]
        clause = "ROW_FORMAT=" + self.dice.choice([*formats, "COMPRESSED KEY_BLOCK_SIZE=4"])
        if self.has_keys and self.dice.random() < 0.3:
            clause += f" ENCRYPTED=YES ENCRYPTION_KEY_ID={self.dice.choice((1, 7))}"
        return clause

    def other_engine(self) -> str:
        engines = ["Aria TRANSACTIONAL=1"] * 2 + ["Aria TRANSACTIONAL=0", "MyISAM"]
        return "ENGINE=" + self.dice.choice(engines)

    def change(self, table: str) -> tuple[str, str]:
        """Which rows change, and the statement that changes them."""
        first, count = self.dice.randint(1, LAST_ID), self.dice.choice((1, 10, 60, 300))
        rows = f"id BETWEEN {first} AND {first + count - 1}"
        blob = f"IF(id % 29, NULL, REPEAT(MD5(k), {self.dice.randint(1, 900)}))"
        return rows, self.dice.choice(
            [
                *[fill(table, first, count)] * 2,
                f"UPDATE {table} SET k = CRC32(k) % 9973, c = LEFT(SHA2(c, 384), 10 + id % 80)"
                f" WHERE {rows}",
                f"UPDATE {table} SET b = {blob} WHERE {rows}",
                f"DELETE FROM {table} WHERE {rows}",
            ]
        )

    def entered_change(self) -> str:
        table = self.dice.choice(KEPT)
        return ledger.entered(self.number, table, *self.change(table))

    def transaction(self) -> list[str]:
        changes = ";".join(self.entered_change() for _ in range(self.dice.randint(1, 3)))
        end = self.dice.choice(("COMMIT", "COMMIT", "DO SLEEP(0.1); COMMIT", "ROLLBACK"))
        return [f"BEGIN; {changes}; {end}", "ROLLBACK"]

    def xa(self) -> list[str]:
        name = f"'x{self.dice.getrandbits(40)}'"
        return [
            f"""XA START {name}; {self.entered_change()}; XA END {name}; XA PREPARE {name};
            DO SLEEP({self.dice.choice((0, 0.05, 0.3))});
            XA {self.dice.choice(('COMMIT', 'ROLLBACK'))} {name}""",
            f"XA END {name}",
            f"XA ROLLBACK {name}",
        ]

    def statement(self) -> list[str]:
        first = self.dice.randint(1, 600)
        moves = [self.change(table)[1] for table in (*REPLACED, "parts", "flip", LEFT_OUT)]
        moves += [
            f"""REPLACE INTO words SELECT seq, CONCAT(MD5(RAND()), ' hello w', seq % 50),
            POINT(RAND() * 100, RAND() * 100) FROM seq_{first}_to_{first + 30}""",
            "INSERT INTO counted (v) VALUES (NEXTVAL(numbers)), (0)",
        ]
        return [self.dice.choice(moves)]

    def innodb_ddl(self) -> list[str]:
        table, other = self.dice.sample(REPLACED, 2)
        any_table, n = self.dice.choice(KEPT + REPLACED), self.dice.randint(0, 1)
        moves = [
            [f"DROP INDEX i{n} ON {any_table}", f"CREATE INDEX i{n} ON {any_table} (c, k)"],
            [f"OPTIMIZE TABLE {any_table}"],
            [f"ALTER TABLE {any_table} FORCE, ALGORITHM=COPY"],
            [f"ALTER TABLE {table} PAGE_COMPRESSED=0 KEY_BLOCK_SIZE=0 ROW_FORMAT=DYNAMIC"],
            [f"ALTER TABLE {any_table} ADD x{n} INT DEFAULT 5 AFTER k"],
            [f"ALTER TABLE {any_table} DROP x{n}"],
            [
                f"TRUNCATE {table}; SET unique_checks = 0, foreign_key_checks = 0",
                fill(table, 1, self.dice.choice((30, 2000)), "INSERT"),
                "SET unique_checks = 1, foreign_key_checks = 1",
            ],
            [f"RENAME TABLE {table} TO aside, {other} TO {table}, aside TO {other}"],
            [f"DROP TABLE {table}", create(table, self.innodb_format()), fill(table, 1, 300)],
            [f"CREATE OR REPLACE TABLE copy{n} AS SELECT * FROM {table} LIMIT 300"],
            [f"ALTER TABLE parts {self.dice.choice(('TRUNCATE', 'REBUILD'))} PARTITION p{n}"],
            [f"CREATE DATABASE db{n}", create(f"db{n}.t"), fill(f"db{n}.t", 1, 200)],
            [f"DROP DATABASE db{n}"],
            ["OPTIMIZE TABLE words"],
            ["ALTER TABLE words DROP INDEX second", "ALTER TABLE words ADD FULLTEXT second (w)"],
            [
                f"DROP TABLE shared{n}",
                "SET GLOBAL innodb_file_per_table = 0",
                create(f"shared{n}"),
                "SET GLOBAL innodb_file_per_table = 1",
                fill(f"shared{n}", 1, 300),
            ],
        ]
        if self.has_keys:
            moves.append([f"SET GLOBAL innodb_encrypt_tables = {self.dice.choice(('ON', 'OFF'))}"])
        return self.dice.choice(moves)

    def other_statement(self) -> list[str]:
        return [self.change(self.dice.choice(states.TABLES))[1], *states.NOTE]

    def other_statement_or_ddl(self) -> list[str]:
        if self.dice.random() < 0.7:
            return self.other_statement()
        table, other = self.dice.sample(NOT_INNODB, 2)
        n = self.dice.randint(0, 2)
        moves = [
            [f"RENAME TABLE {table} TO away, {other} TO {table}, away TO {other}"],
            [f"TRUNCATE {table}", fill(table, 1, 300)],
            [f"DROP TABLE {table}", create(table, self.other_engine()), fill(table, 1, 300)],
            [f"OPTIMIZE TABLE {table}"],
            [f"ALTER TABLE {table} {self.other_engine()}"],
            [f"ALTER TABLE flip ENGINE={self.dice.choice(('InnoDB', 'Aria', 'MyISAM'))}"],
            [f"ANALYZE TABLE {table} PERSISTENT FOR ALL"],
            [f"FLUSH {self.dice.choice(('TABLES', 'LOGS'))}"],
            [f"CREATE OR REPLACE USER u{n}"],
            [f"CREATE OR REPLACE PROCEDURE p{n}() DO {self.dice.randint(1, 999)}"],
            [f"CREATE OR REPLACE VIEW v{n} AS SELECT 1"],
        ]
        return [batch for change in self.dice.choice(moves) for batch in (change, *states.NOTE)]


# A move is a list of batches. An error, such as a deadlock, ends its batch, and the next one runs.
Move = Callable[[Writer], list[str]]


def keep_moving(
    client: subprocess.Popen[str], writer: Writer, move: Move, stop: threading.Event
) -> None:
    assert client.stdin and client.stdout
    while not stop.wait(writer.dice.choice((0, 0.02, 0.1))):
        client.stdin.write("//\n".join([*move(writer), "SELECT '<done>'", ""]))
        client.stdin.flush()
        if "<done>\n" not in client.stdout:
            return


@contextmanager
def running(server: Server, writers: list[tuple[Writer, Move]]) -> Iterator[None]:
    stop = threading.Event()
    clients = [
        subprocess.Popen(
            [*server.client, "--force", "--unbuffered", "--delimiter=//", "shop"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        for _ in writers
    ]
    threads = [
        threading.Thread(target=keep_moving, args=(client, *writer, stop))
        for client, writer in zip(clients, writers, strict=True)
    ]
    for thread in threads:
        thread.start()
    try:
        yield
        stop.set()
        # A client whose server has died waits for ever.
        wait_until(
            lambda: server.process.poll() is not None or not any(t.is_alive() for t in threads),
            "the writers to end",
        )
    finally:
        stop.set()
        for client, thread in zip(clients, threads, strict=True):
            client.kill()
            thread.join()
            client.communicate()
