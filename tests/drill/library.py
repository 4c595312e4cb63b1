"""Where chains come from: recorded on demand into a cache, or unpacked from fixtures/."""

from __future__ import annotations

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import scenarios
from chain import Chain
from process import PROJECT, DrillError, Skipped, run
from recorder import Recorder
from server import Server

CACHE = Path(os.environ.get("DRILL_CACHE") or Path.home() / ".cache" / "xbprepare-drill")
FIXTURES = PROJECT / "fixtures"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (folder.parent / f".{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def installed(series: str, options: tuple[str, ...]) -> Path:
    """A new data directory, less its bulk: the help texts and the views of `sys`."""
    folder = CACHE / series / ("installed" + "".join(options).replace("--innodb", ""))
    with locked(folder), tempfile.TemporaryDirectory(prefix="drill-") as datadir:
        if not folder.exists():
            server = Server(series, Path(datadir), [*options, "--innodb-log-file-size=8M"])
            server.install()
            with server:
                server.sql("DROP DATABASE IF EXISTS sys; TRUNCATE mysql.help_topic")
                server.stop()
            run("cp", "-aT", datadir, f"{folder}.part")
            os.rename(f"{folder}.part", folder)
    return folder


def record(series: str, scenario: scenarios.Scenario, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    scenario.keys(folder)
    with tempfile.TemporaryDirectory(prefix="drill-") as datadir:
        server = Server(series, Path(datadir), [o.format(chain=folder) for o in scenario.options])
        if scenario.installed_with:
            run("cp", "-aT", installed(series, scenario.installed_with), datadir)
        else:
            server.install()
        with server:
            recorder = Recorder(server, series, folder)
            scenario.play(recorder)
            recorder.finish(scenario.options)


def recorded(series: str, name: str) -> Chain:
    """Records a scenario's chain, unless the cache has it."""
    scenario = scenarios.find(name)
    if series not in scenario.series:
        raise Skipped(f"only for {', '.join(scenario.series)}")
    folder = CACHE / series / name
    with locked(folder):
        tries_left = scenario.tries
        while not (folder / "chain.json").exists():
            tries_left -= 1
            try:
                record(series, scenario, folder)
            except DrillError as error:
                if not tries_left:
                    raise
                print(f"      recording {series} {name} again: {str(error)[:300]}", flush=True)
    return Chain(folder)


def fixture_names() -> list[str]:
    """Such as `pxb-2.4/busy`."""
    names = [line.split()[0] for line in (FIXTURES / "index").read_text().splitlines()]
    return [name for name in names if not name.startswith("released/")]  # those are no chains


def fixture(name: str) -> Chain:
    return Chain(Path(run(FIXTURES / "unpack", name, PROJECT / "build" / "fixtures").strip()))
