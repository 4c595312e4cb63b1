"""What happens to the database between and during its backups, one module for each group."""

from __future__ import annotations

from scenarios import (  # noqa: F401
    bench,
    core,
    ddl,
    encryption,
    extraction,
    formats,
    losses,
    sets,
    spaces,
    tiny,
    unfinished,
)
from scenarios.load import load
from scenarios.registry import SCENARIOS, Scenario
from scenarios.storm import storm

__all__ = ["SCENARIOS", "Scenario", "SEEDED", "find"]

SEEDED = {"storm": storm, "load": load, "schema": extraction.schema}


def find(name: str) -> Scenario:
    kind, _, seed = name.partition("-")
    return SEEDED[kind](int(seed)) if kind in SEEDED else SCENARIOS[name]
