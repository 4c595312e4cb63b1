"""Backups of a small server under concurrent load, with settings and moves drawn from a seed.

The writers race with each other and with the backup, so no two recordings of a seed are the same.
"""

from __future__ import annotations

import random
import time

import ledger
import states
from judge import failed_checks
from process import DrillError
from recorder import Recorder
from scenarios.common import BINLOG, CRC32, KEYS
from scenarios.registry import Scenario
from scenarios.writers import KEPT, LEFT_OUT, NOT_INNODB, REPLACED, Move, Writer
from scenarios.writers import create, fill, running

SMALL_SERVER = (
    "--innodb-log-file-size=8M",
    "--innodb-log-buffer-size=2M",
    "--innodb-lock-wait-timeout=1",
    "--innodb-strict-mode=0",
    "--loose-innodb-change-buffering=all",
    "--key-buffer-size=1M",
    "--aria-pagecache-buffer-size=4M",
    "--aria-log-file-size=8M",
    "--aria-checkpoint-interval=1",
    "--aria-checkpoint-log-activity=0",
)
# Each filter, and what it takes out of the contents besides the table that is left out.
FILTERS: dict[str, list[str]] = {
    "--tables-exclude=^spare[.]left_out": [],
    "--databases-exclude=spare": ["schema spare"],
    "--databases=mysql performance_schema sys shop db0 db1": ["schema spare"],
}


def some(dice: random.Random, chance: float, *options: str) -> tuple[str, ...]:
    return options if dice.random() < chance else ()


def file_options(dice: random.Random) -> tuple[str, ...]:
    """Those that shape a new data directory."""
    return (
        f"--innodb-page-size={dice.choice(['16k'] * 6 + ['4k', '8k'])}",
        f"--innodb-undo-tablespaces={dice.choice((0, 0, 2))}",
        *some(dice, 0.25, CRC32),
    )


def key_options(dice: random.Random) -> tuple[str, ...]:
    """Aria's tables stay in clear, since mariadb-backup fails on those that are encrypted."""
    return (
        *KEYS,
        "--innodb-encryption-threads=1",
        *some(dice, 0.5, "--innodb-encrypt-tables=ON"),
        *some(dice, 0.5, "--innodb-encrypt-log=ON"),
        *some(dice, 0.3, "--file-key-management-encryption-algorithm=aes_ctr"),
    )


def run_options(dice: random.Random) -> tuple[str, ...]:
    return (
        *SMALL_SERVER,
        f"--innodb-buffer-pool-size={dice.choice((6, 8, 8, 16))}M",
        f"--innodb-flush-log-at-trx-commit={dice.choice((0, 1, 2))}",
        *some(dice, 0.5, "--innodb-max-dirty-pages-pct=5", "--innodb-max-dirty-pages-pct-lwm=1"),
        *some(dice, 0.3, "--innodb-undo-log-truncate=ON", "--innodb-max-undo-log-size=10M"),
        *some(dice, 0.3, "--innodb-immediate-scrub-data-uncompressed=ON"),
        *some(dice, 0.3, "--innodb-doublewrite=0"),
        *some(dice, 0.3, *BINLOG),
    )


def create_tables(db: Recorder, writer: Writer) -> None:
    clauses = {table: writer.innodb_format() for table in KEPT + REPLACED}
    clauses |= {table: writer.other_engine() for table in NOT_INNODB}
    clauses |= {
        "parts": "PARTITION BY HASH(id) PARTITIONS 2",
        "aria_parts": f"{writer.other_engine()} PARTITION BY HASH(id) PARTITIONS 2",
        "flip": "",
        LEFT_OUT: "",
    }
    statements = [
        "CREATE DATABASE spare",
        ledger.CREATE,
        *(create(table, clause) for table, clause in clauses.items()),
        *(ledger.entered(0, table, "TRUE", fill(table, 1, 2000)) for table in KEPT),
        *(fill(table, 1, 300) for table in clauses if table not in KEPT),
        states.CREATE,
        *states.NOTE,
        "CREATE SEQUENCE numbers NOCACHE",
        "CREATE TABLE counted (id INT AUTO_INCREMENT PRIMARY KEY, v INT)",
        # The server cannot encrypt a spatial index in every format.
        f"""CREATE TABLE words (id INT PRIMARY KEY, w TEXT, g POINT NOT NULL, FULLTEXT(w)
        {'' if writer.has_keys else ', SPATIAL(g)'})""",
    ]
    db.sql(";".join(statements))


def choose_moves(dice: random.Random) -> list[Move]:
    moves: list[Move] = [Writer.transaction, Writer.transaction, Writer.statement]
    moves += [Writer.innodb_ddl] * dice.choice((0, 1, 1, 2, 2))
    moves += [Writer.xa] * dice.choice((0, 1))
    others: list[Move] = [Writer.other_statement, *[Writer.other_statement_or_ddl] * 2]
    return moves + dice.sample(others, dice.choice((0, 1, 1, 1)))


def load(seed: int) -> Scenario:
    settings = random.Random(seed)
    files, keys = file_options(settings), some(settings, 0.35, *key_options(settings))

    def play(db: Recorder) -> None:
        dice = random.Random(f"moves {seed}")
        create_tables(db, Writer(0, dice, bool(keys)))
        writers = [
            (Writer(number, random.Random(dice.random()), bool(keys)), move)
            for number, move in enumerate(choose_moves(dice), 1)
        ]
        chosen = dice.choice([*FILTERS, "--databases-exclude=lost+found", *[""] * 4])
        db.backup_options = (f"--parallel={dice.choice((1, 4, 4))}", *[chosen] * bool(chosen))
        db.absent = ["left_out"] * (chosen in FILTERS)
        streamed = dice.random() < 0.3
        with running(db.server, writers):
            for _ in range(dice.choice((2, 2, 3))):
                time.sleep(dice.choice((0.1, 0.4)))
                at_start = ledger.entries(db.server)
                entry = db.backup_at_full_speed(streamed)
                entry["ledger"] = [at_start, ledger.entries(db.server)]
        history = states.history(db.server)
        for entry in db.sets:
            entry["states"] = history
        held = db.held()
        for key in FILTERS.get(chosen, []):
            del held[key]
        db.backup_at_full_speed(streamed)["contents"] = held
        tables = [key.removeprefix("table ") for key in held if key.startswith("table ")]
        if faults := failed_checks(db.server, tables):
            raise DrillError(f"the source itself is damaged: {faults[0]}")

    # Such load now and then crashes the server itself, or makes it damage an index.
    options = (*files, *keys, *run_options(settings))
    return Scenario("loads", play, options, installed_with=files, tries=3)
