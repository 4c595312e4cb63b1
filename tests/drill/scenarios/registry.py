"""The table of scenarios."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from recorder import Recorder
from server import MARIADB_SERIES

Play = Callable[[Recorder], None]


def write_keys(folder: Path) -> None:
    (folder / "keys.txt").write_text(f"1;{'a1' * 32}\n7;{'5c' * 16}\n")


@dataclass(frozen=True)
class Scenario:
    group: str
    play: Play
    options: tuple[str, ...]  # the server's; {chain} stands for the chain's folder
    series: tuple[str, ...] = MARIADB_SERIES
    keys: Callable[[Path], None] = write_keys
    # If set, the server starts on a copy of a cached data directory that these options made.
    installed_with: tuple[str, ...] = ()
    tries: int = 1  # to record it


SCENARIOS: dict[str, Scenario] = {}


def scenario(
    group: str,
    *options: str,
    name: str = "",
    series: tuple[str, ...] = MARIADB_SERIES,
    keys: Callable[[Path], None] = write_keys,
) -> Callable[[Play], Play]:
    def register(play: Play) -> Play:
        SCENARIOS[name or play.__name__] = Scenario(group, play, options, series, keys)
        return play

    return register
