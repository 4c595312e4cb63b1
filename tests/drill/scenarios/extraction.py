"""The tables that `extract` must get out. `rows/` has the plays, which MySQL's drills share."""

from __future__ import annotations

from rows import imports, plays
from scenarios.common import ENCRYPT_ALL
from scenarios.registry import Scenario, scenario

scenario("extraction")(plays.rows)
scenario("extraction", *ENCRYPT_ALL)(plays.rows_encrypted)
scenario("importing")(imports.imports)


def schema(seed: int) -> Scenario:
    """Twelve random tables. The seed also picks the page size."""
    page_size = ("16k", "8k", "16k", "4k")[seed % 4]
    return Scenario("schemas", plays.seeded(seed), (f"--innodb-page-size={page_size}",))
