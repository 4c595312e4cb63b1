"""Records the chains of the stand-in into the cache."""

from __future__ import annotations

import json
import shutil
import tempfile
from pathlib import Path

from chain import Chain
from library import CACHE, locked
from mysql8 import bench
from mysql8.load import load
from mysql8.recorder import Recorder
from mysql8.scenarios import SCENARIOS
from process import run
from rows import plays
from server import KEYRING, Server

DEFAULT_SERIES = "8.4.2"
LOAD = "mysql8_load"
SCHEMA = "mysql8_schema"
OPTIONS = [
    "--gtid-mode=ON",
    "--enforce-gtid-consistency=ON",
    "--cte-max-recursion-depth=1000000",
    "--innodb-flush-method=fsync",
    "--auto-generate-certs=OFF",
    "--sha256-password-auto-generate-rsa-keys=OFF",
    "--caching-sha2-password-auto-generate-rsa-keys=OFF",
]
# The log is copied at a backup's end, so it must hold all that is written meanwhile.
SOURCE_OPTIONS = [*OPTIONS, "--innodb-redo-log-capacity=128M"]
JUDGE_OPTIONS = [*OPTIONS, "--innodb-redo-log-capacity=16M", "--performance-schema=OFF"]
# So that pages are written while they are being copied.
SMALL_POOL = "--innodb-buffer-pool-size=8M"
ENCRYPTED_LOGS = ["--innodb-redo-log-encrypt=ON", "--innodb-undo-log-encrypt=ON"]


def installed(series: str) -> Path:
    folder = CACHE / series / "installed"
    with locked(folder), tempfile.TemporaryDirectory(prefix="drill-") as datadir:
        if not folder.exists():
            Server(series, Path(datadir), []).install()
            run("cp", "-aT", datadir, f"{folder}.part")
            Path(f"{folder}.part").rename(folder)
    return folder


def record(series: str, name: str, folder: Path) -> None:
    seed = name.partition("-")[2]
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    keys = [f"{KEYRING}{folder}/keyring", *ENCRYPTED_LOGS] if "encrypted" in name else []
    tuning = bench.SOURCE_OPTIONS if name == bench.NAME else [SMALL_POOL] * bool(seed)
    with tempfile.TemporaryDirectory(prefix="drill-") as datadir:
        run("cp", "-aT", installed(series), datadir)
        with Server(series, Path(datadir), SOURCE_OPTIONS + keys + tuning) as server:
            db = Recorder(server, series, folder)
            try:
                if name.startswith(SCHEMA):
                    plays.random_schema(int(seed), db)
                elif seed:
                    load(int(seed), db)
                elif name == bench.NAME:
                    bench.heavy_redo(db)
                else:
                    SCENARIOS[name](db)
            finally:
                for connection in db.connections:
                    connection.close()
    about = {
        "series": series,
        "producer": "stand-in",
        "options": JUDGE_OPTIONS + keys,
        "sets": db.sets,
    }
    (folder / "chain.json").write_text(json.dumps(about, indent=1))


def recorded(series: str, name: str) -> Chain:
    """Records a scenario's chain, unless the cache has it."""
    folder = CACHE / series / name
    with locked(folder):
        if not (folder / "chain.json").exists():
            record(series, name, folder)
    return Chain(folder)
