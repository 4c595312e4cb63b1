"""What happens to the database between and during its backups, one module for each group."""

from __future__ import annotations

from scenarios import bench, core, ddl, encryption, formats, sets, spaces, tiny  # noqa: F401
from scenarios.registry import SCENARIOS, Scenario
from scenarios.storm import storm

__all__ = ["SCENARIOS", "Scenario", "find"]


def find(name: str) -> Scenario:
    if name.startswith("storm-"):
        return storm(int(name.removeprefix("storm-")))
    return SCENARIOS[name]
