"""The truth about a backup that was taken while many writers ran.

Nobody can read the tables at the very moment that such a backup stands for. So each transaction
also enters into a ledger how it changed its table's digest. In any state that the source ever
committed, the ledger and the tables agree, and the count of entries says how late that state is.
"""

from __future__ import annotations

from server import Server

ROWS_DIGEST = "BIT_XOR(CRC32(CONCAT_WS(',', id, k, c, b)))"
CREATE = """CREATE TABLE ledger (writer INT, name VARCHAR(20), entries INT, digest BIGINT UNSIGNED,
    PRIMARY KEY (writer, name))"""


def entered(writer: int, table: str, rows: str, change: str) -> str:
    """For use in a transaction. `change` may touch only the rows that match `rows`."""
    return f"""SELECT {ROWS_DIGEST} INTO @old FROM {table} WHERE {rows} FOR UPDATE; {change};
        SELECT {ROWS_DIGEST} INTO @new FROM {table} WHERE {rows} FOR UPDATE;
        INSERT INTO ledger VALUES ({writer}, '{table}', 1, @old ^ @new)
        ON DUPLICATE KEY UPDATE entries = entries + 1, digest = digest ^ @old ^ @new"""


def entries(server: Server) -> int:
    return int(server.sql("SELECT SUM(entries) FROM shop.ledger")[0][0])


def faults(server: Server, at_start: int, at_end: int) -> list[str]:
    """The source had so many entries when the backup started, and when it ended."""
    found = []
    if not at_start <= (count := entries(server)) <= at_end:
        found.append(f"the ledger has {count} entries, not {at_start} to {at_end}")
    # A prepared transaction must be whole too, which only shows once it is committed.
    for *_, name in server.sql("XA RECOVER"):
        server.sql(f"XA COMMIT '{name}'")
    expected = server.sql("SELECT name, BIT_XOR(digest) FROM shop.ledger GROUP BY name")
    held = server.sql(";".join(f"SELECT {ROWS_DIGEST} FROM {t}" for t, _ in expected), "shop")
    return found + [
        f"the rows of {table} are not those that the ledger records"
        for (table, digest), (actual,) in zip(expected, held, strict=True)
        if digest != actual
    ]
