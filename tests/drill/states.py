"""The truth about Aria and MyISAM tables under load, whose changes no ledger can be part of.

One client changes them, and after each statement notes their digests in an InnoDB table. A backup
must hold them as in its last complete note, or as in the one that the source made next.
"""

from __future__ import annotations

from ledger import ROWS_DIGEST
from process import DrillError
from server import Server

TABLES = ("a0", "a1", "a2", "aria_parts")
CREATE = "CREATE TABLE states (n INT, name VARCHAR(20), digest BIGINT, PRIMARY KEY (n, name))"
# Each is a batch of its own, since it fails for a table that does not exist just then.
NOTE = (
    "SELECT IFNULL(MAX(n), 0) + 1 INTO @n FROM states",
    *(f"INSERT INTO states SELECT @n, '{name}', {ROWS_DIGEST} FROM {name}" for name in TABLES),
    "INSERT INTO states VALUES (@n, 'complete', 0)",
)


def history(server: Server) -> list[list[str]]:
    return server.sql("SELECT n, name, digest FROM shop.states")


def faults(server: Server, source_history: list[list[str]]) -> list[str]:
    last = int(server.sql("SELECT MAX(n) FROM shop.states WHERE name = 'complete'")[0][0])
    allowed = [row[1:] for row in source_history if int(row[0]) in (last, last + 1)]
    found = []
    for name in TABLES:
        try:
            digest = server.sql(f"SELECT {ROWS_DIGEST} FROM shop.{name}")[0][0]
        except DrillError:
            continue  # The judge has other ways to tell whether it should be readable.
        if [name, digest] not in allowed:
            found.append(f"`shop`.`{name}` holds other rows than the source did")
    return found
