"""Records the data directory of a server that was shut down. No backup program is needed, so this
is how MySQL 5.7's tables are drilled."""

from __future__ import annotations

import json
import shutil
from pathlib import Path
from typing import Any

import contents
from chain import Chain
from library import CACHE, locked
from rows import plays
from server import Connection, Server

NAME = "stopped"


class Recorder:
    stops = True

    def __init__(self, server: Server, series: str) -> None:
        self.server, self.series = server, series
        self.sets: list[dict[str, Any]] = []
        self.connections: list[Connection] = []
        server.sql("CREATE DATABASE shop")

    def sql(self, statements: str) -> list[list[str]]:
        return self.server.sql(statements, "shop")

    def connect(self) -> Connection:
        self.connections.append(self.server.connect("shop"))
        return self.connections[-1]

    def flush(self) -> None:
        """The shutdown does that."""

    def backup(self) -> None:
        """Only the last state is kept."""
        self.sets = [{"name": "base", "parent": None, "contents": contents.tables(self.server)}]


def recorded(series: str, name: str) -> Chain:
    """Of `stopped`, which plays `rows`, or of `stopped-SEED`, a random schema."""
    folder, seed = CACHE / series / name, name.partition("-")[2]
    with locked(folder):
        if not (folder / "chain.json").exists():
            shutil.rmtree(folder, ignore_errors=True)
            record(series, folder, seed)
    return Chain(folder)


def record(series: str, folder: Path, seed: str) -> None:
    folder.mkdir()
    server = Server(series, folder / "base", [])
    server.install()
    with server:
        db = Recorder(server, series)
        try:
            (plays.seeded(int(seed)) if seed else plays.rows)(db)
        finally:
            for connection in db.connections:
                connection.close()
        server.stop()
    about = {"series": series, "producer": "a server", "options": [], "sets": db.sets}
    (folder / "chain.json").write_text(json.dumps(about, indent=1))
