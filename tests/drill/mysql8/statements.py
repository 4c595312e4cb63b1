"""Tables and changes that the scenarios share."""

from __future__ import annotations

from mysql8.recorder import Action, Recorder


def numbers(first: int, count: int) -> str:
    last = first + count - 1
    return (
        f"WITH RECURSIVE s (n) AS (SELECT {first}"
        f" UNION ALL SELECT n + 1 FROM s WHERE n < {last})"
    )


def fill(table: str, first: int, rows: int) -> str:
    return (
        f"INSERT IGNORE INTO {table} (id, k, c, b) {numbers(first, rows)} SELECT n * 3 +"
        f" {first % 3},"
        f" CRC32(n) % 9973, CONCAT(LEFT(SHA2(n, 256), 32), '-and-some-padding'),"
        " IF(n % 97, NULL, REPEAT(SHA2(n, 256), n % 400)) FROM s"
    )


def create(table: str, rows: int = 1000, clause: str = "") -> str:
    return (
        f"CREATE TABLE {table} (id INT AUTO_INCREMENT PRIMARY KEY, k INT, c VARCHAR(100), b"
        " BLOB, KEY(k), KEY(c))"
        f" CHARSET=latin1 {clause}; {fill(table, 1, rows)}"
    )


def churn(table: str, step: int, rows: int = 600) -> str:
    """Inserts that split pages and raise AUTO_INCREMENT, updates that resize rows, deletes that
    merge pages."""
    return (
        f"{fill(table, 500 + step * 500, rows)};"
        f" UPDATE {table} SET k = k + 1, c = LEFT(CONCAT({step}, c), 30 + id % 60) WHERE id %"
        f" 7 = {step % 7};"
        f" DELETE FROM {table} WHERE id % 11 = {step % 11} OR id BETWEEN {step * 700} AND"
        f" {step * 700 + 600}"
    )


def write_throughout(
    db: Recorder, files: dict[str, str], between: tuple[Action, ...] = ("", "", "")
) -> None:
    """A backup after each of `between`. Each table changes before, and again after, each copy of
    its file."""
    for step, action in enumerate(between):
        db.act(action)
        db.sql(";".join(churn(table, 2 * step + 1) for table in files.values()))
        db.flush()
        db.backup(after={file: churn(table, 2 * step + 2) for file, table in files.items()})


def own_files(db: Recorder, **clauses: str) -> dict[str, str]:
    db.sql(";".join(create(table, clause=clause) for table, clause in clauses.items()))
    return {f"shop/{table}.ibd": table for table in clauses}
