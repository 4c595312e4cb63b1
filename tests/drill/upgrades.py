"""Chains that go on across an upgrade of the server which changed the format of its log."""

from __future__ import annotations

import json
import shutil
from functools import partial
from pathlib import Path

import library
import mysql8.library
import mysql8.recorder
from chain import Chain
from folders import report_of
from judge import judge, judge_datadir
from process import run
from recorder import Recorder
from scenarios.common import churn, create
from server import Server

TABLE = "dynamic"


def add_incrementals(db: Recorder | mysql8.recorder.Recorder, old: Chain) -> None:
    db.sets = list(old.sets.values())
    for name in old.sets:
        run("cp", "-a", old.folder / name, db.folder)
    for step in (7, 9):
        # These changes are in the new log alone, so a page can need both logs.
        db.backup(after={f"shop/{TABLE}.ibd": f"UPDATE {TABLE} SET k = k + {step} WHERE id % 2"})


def go_on(old: Chain, series: str, work: Path) -> Chain:
    """Starts a newer MariaDB on what the old one left, and continues its chain."""
    (folder := work / "backups").mkdir()
    with Server(series, work / "source", []) as server:
        db = Recorder(server, series, folder)
        run("cp", "-a", old.folder / list(old.sets)[-1], server.private)
        add_incrementals(db, old)
        db.finish(())
    chain = Chain(folder)
    chain.series = old.series  # that of its system tables
    return chain


def restored(program: str, fixture: str, work: Path) -> Chain:
    """Where the old backup program is not at hand, the old server's files come from a fixture."""
    old = library.fixture(fixture)
    sets = (old.folder / name for name in old.sets)
    report_of(program, "restore", *sets, "--datadir", work / "source")
    return old


def faults_across(chain: Chain, program: str, work: Path) -> list[str]:
    folder, datadir, faults = chain.folder, work / "datadir", []
    report_of(program, "verify", folder)
    for name in list(chain.sets)[-2:]:
        report_of(program, "restore", folder, "--until", folder / name, "--datadir", datadir)
        faults += [f"{name}: {fault}" for fault in judge_datadir(chain, datadir, name)]
        shutil.rmtree(datadir)
    report_of(program, "apply", *(folder / name for name in chain.sets))
    return faults + [f"in place: {fault}" for fault in judge(chain, folder / "base")]


def change_behind_the_copy(db: Recorder, step: int) -> None:
    """Only this backup's log will have these changes: they are before its last checkpoint."""
    db.sql(churn(TABLE, step))
    db.flush()
    db.sql("DO SLEEP(2)")


def from_10_5(series: str, program: str, work: Path) -> list[str]:
    (old := work / "old").mkdir()
    server = Server("10.5", work / "source", [])
    server.install()
    with server:
        db = Recorder(server, "10.5", old)
        db.sql(create(TABLE))
        for step in (1, 3):
            db.flush()
            db.backup(after={f"shop/{TABLE}.ibd": partial(change_behind_the_copy, db, step)})
        db.finish(())
        server.stop()
    return faults_across(go_on(Chain(old), series, work), program, work)


def upgrade_to_10_5(program: str, work: Path) -> list[str]:
    """From MariaDB 10.4: the records change from logical to physical."""
    old = restored(program, "mariadb-10.4/busy", work)
    return faults_across(go_on(old, "10.5", work), program, work)


def upgrade_to_10_11(program: str, work: Path) -> list[str]:
    """From MariaDB 10.5: the log loses its blocks."""
    return from_10_5("10.11", program, work)


def upgrade_to_11_8(program: str, work: Path) -> list[str]:
    """The same, and the server also drops its change buffer and makes undo tablespaces."""
    return from_10_5("11.8", program, work)


def upgrade_to_mysql8(program: str, work: Path) -> list[str]:
    """From MySQL 5.7 and XtraBackup 2.4, to MySQL 8.0 and the stand-in."""
    old, series = restored(program, "pxb-2.4/busy", work), "8.0.33"
    with Server(old.series, work / "source", [*old.options, "--innodb-fast-shutdown=0"]) as server:
        server.stop()
    (folder := work / "backups").mkdir()
    with Server(series, work / "source", mysql8.library.SOURCE_OPTIONS) as server:
        add_incrementals(db := mysql8.recorder.Recorder(server, series, folder), old)
    about = {"series": series, "producer": "stand-in", "options": mysql8.library.JUDGE_OPTIONS}
    (folder / "chain.json").write_text(json.dumps(about | {"sets": db.sets}))
    return faults_across(Chain(folder), program, work)


UPGRADE_CHECKS = {
    check.__name__: check
    for check in (upgrade_to_10_5, upgrade_to_10_11, upgrade_to_11_8, upgrade_to_mysql8)
}
