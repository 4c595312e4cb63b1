"""The tables and writes that scenarios are made of."""

from __future__ import annotations

from judge import SECRET
from recorder import Recorder

KEYS = ("--plugin-load-add=file_key_management", "--file-key-management-filename={chain}/keys.txt")
ENCRYPT_ALL = (*KEYS, "--innodb-encrypt-tables=ON", "--innodb-encrypt-log=ON")
CRC32 = "--innodb-checksum-algorithm=crc32"
BINLOG = ("--log-bin=binlog", "--server-id=1")


def create(table: str, rows: int = 2000, clause: str = "") -> str:
    return (
        f"CREATE TABLE {table} (id INT PRIMARY KEY, k INT, c VARCHAR(100), b BLOB, KEY(k), KEY(c))"
        f" CHARSET=latin1 {clause}; {fill(table, 1, rows)}"
    )


def fill(table: str, first: int, rows: int) -> str:
    if not rows:
        return "DO 0"
    return (
        f"INSERT IGNORE INTO {table} (id, k, c, b) SELECT seq * 3 + {first % 3}, CRC32(seq) % 9973,"
        f" CONCAT(MD5(seq), '{SECRET}'), IF(seq % 97, NULL, REPEAT(SHA1(seq), seq % 700))"
        f" FROM shop.seq_{first}_to_{first + rows - 1}"
    )


def churn(table: str, step: int, rows: int = 900) -> str:
    """Inserts that split pages, updates that resize rows, and deletes that merge pages."""
    return (
        f"{fill(table, step * 500, rows)};"
        f" UPDATE {table} SET k = k + 1, c = LEFT(CONCAT({step}, c), 30 + id % 60)"
        f" WHERE id % 7 = {step % 7}; DELETE FROM {table} WHERE id % 11 = {step % 11}"
        f" OR id BETWEEN {step * 700} AND {step * 700 + 600}"
    )


def swap(table: str, old: str, rows: int = 300) -> str:
    return (
        f"CREATE TABLE {table}_temp LIKE {table}; {fill(table + '_temp', 5, rows)};"
        f" DROP TABLE IF EXISTS {old}; RENAME TABLE {table} TO {old}, {table}_temp TO {table}"
    )


def public(statements: str) -> str:
    """For a table that may be stored in clear on a server that has keys."""
    return statements.replace(SECRET, "public")


def write_throughout(db: Recorder, tables: dict[str, str]) -> None:
    """Three backups. Each table changes before, and again after, each copy of its file."""
    db.sql(";".join(create(table, clause=clause) for table, clause in tables.items()))
    db.sql(create("pending", 500))
    for step in (1, 3, 5):
        db.sql(";".join(churn(table, step) for table in tables))
        db.flush()
        unfinished = db.connect()
        unfinished.sql("BEGIN; " + churn("pending", step))
        files = {
            path.name.partition("#")[0].removesuffix(".ibd"): f"shop/{path.name}"
            for path in (db.server.datadir / "shop").glob("*.ibd")
        }
        db.backup(
            early=";".join(churn(table, step + 1) for table in tables if table not in files),
            after={files[table]: churn(table, step + 1) for table in tables if table in files},
        )
        unfinished.sql("ROLLBACK")


def three_row_formats(db: Recorder) -> None:
    write_throughout(
        db, {kind: f"ROW_FORMAT={kind}" for kind in ("redundant", "compact", "dynamic")}
    )


def write_during_backup(db: Recorder, step: int) -> None:
    """One backup, with writes to table t before and after its copy."""
    db.sql(churn("t", step))
    db.flush()
    db.backup(after={"shop/t.ibd": churn("t", step + 1)})
