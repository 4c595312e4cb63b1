"""Drills that give the program a whole folder of backups, and leave the choice to it."""

from __future__ import annotations

import json
import re
import shutil
from pathlib import Path
from typing import Any

import library
import mysql8.library
from chain import Chain
from judge import judge_datadir
from process import DrillError, attempt, run
from trial import unchanged

KINDS = ["full", "incremental", "incremental", "differential", "incremental"]
KINDS += ["full", "incremental", "differential"]


def lay_out(chain: Chain, folder: Path, packed: bool) -> dict[str, Path]:
    """As a nightly job leaves them, with names that sort against the order of time."""
    paths = {}
    for number, name in enumerate(chain.sets):
        night, source = folder / f"night{99 - number}", chain.folder / name
        (night / "lsn").mkdir(parents=True)
        (night / "backup.log").write_text("completed OK!\n")
        for file in ("xtrabackup_checkpoints", "xtrabackup_info"):
            shutil.copy(source / file, night / "lsn")
        paths[name] = night / ("backup.zst" if packed else "backup")
        if not packed:
            run("cp", "-a", source, paths[name])
        elif source.with_suffix(".xbstream").exists():
            run("zstd", "-1", source.with_suffix(".xbstream"), "-o", paths[name])
        else:
            run("tar", "--zstd", "-cf", paths[name], "-C", source, ".")
    return paths


def report_of(program: str, *words: object) -> Any:
    done = attempt(program, *words, "--json")
    if done.returncode != 0:
        raise DrillError(f"{words} exited {done.returncode}: {done.stdout[-1500:]}")
    return json.loads(done.stdout)


def end_time(backup: Path) -> str:
    return str(re.findall("end_time = (.*)", (backup / "xtrabackup_info").read_text())[0])


def faults_of_lost_tables(
    chain: Chain, program: str, folder: Path, paths: dict[str, Path]
) -> list[str]:
    """inspect and extract find the last backup that had each table, as the source recorded it."""
    faults, names = [], list(chain.sets)
    for key in chain.sets["base"]["contents"]:
        if not key.startswith("table "):
            continue
        table, output = key.removeprefix("table "), folder.with_name("table.sql")
        having = [name for name in names if key in chain.sets[name]["contents"]]
        expected = [str(paths[name]) for name in names[len(having) - 1 :][:2]]
        (stay,) = report_of(program, "inspect", folder, "--table", table)["whereabouts"]
        if [stay[end]["set"] for end in ("last", "gone") if end in stay] != expected:
            faults.append(f"inspect says of {table}: {stay}")
        report = report_of(program, "extract", folder, "--table", table, "--output", output)
        warned = any(finding["code"] == "not-newest" for finding in report["findings"])
        if (report["chosen"][-1], warned) != (expected[0], having != names):
            faults.append(f"for {table}, extract chose {report['chosen']}, and warned: {warned}")
        output.unlink()
    return faults


def restore_from(chain: Chain, program: str, work: Path, packed: bool, names: str) -> list[str]:
    """Every restore point gets the right chain. A server judges those that are named."""
    folder, datadir, faults = work / f"backups-{packed}", work / "datadir", []
    paths = lay_out(chain, folder, packed)
    with unchanged([folder], "a command on the folder"):
        points = report_of(program, "verify", folder)["restore_points"]
        rows = [(Path(point["set"]), point["kind"], point["state"]) for point in points]
        if rows != [(path, kind, "restores") for path, kind in zip(paths.values(), KINDS)]:
            faults.append(f"verify lists {rows}")
        faults += faults_of_lost_tables(chain, program, folder, paths)
        for name in chain.sets:
            is_last, is_judged = name == list(chain.sets)[-1], name in names.split()
            options = [] if is_last else ["--until", end_time(chain.folder / name)]
            options += [] if is_judged else ["--dry-run", "--quick"]
            chosen = report_of(program, "restore", folder, "--datadir", datadir, *options)["chosen"]
            if chosen != [str(paths[step]) for step in chain.path_to(name)]:
                faults.append(f"for {name}, restore chose {chosen}")
            if is_judged:
                faults += [f"{name}: {fault}" for fault in judge_datadir(chain, datadir, name)]
                shutil.rmtree(datadir)
    shutil.rmtree(folder)
    return faults


def both_forms(chain: Chain, program: str, work: Path) -> list[str]:
    return restore_from(chain, program, work, False, "inc4 inc7") + restore_from(
        chain, program, work, True, "inc2 inc4 inc6"
    )


def folder_of_weeks(program: str, work: Path) -> list[str]:
    """restore FOLDER, among fulls, incrementals and differentials, as folders and in zstd."""
    return both_forms(library.recorded("10.11", "weeks"), program, work)


def folder_of_mysql8(program: str, work: Path) -> list[str]:
    """The same for MySQL 8, where the zstd files hold tars."""
    chain = mysql8.library.recorded(mysql8.library.DEFAULT_SERIES, "mysql8_weeks")
    return both_forms(chain, program, work)


FOLDER_CHECKS = {check.__name__: check for check in (folder_of_weeks, folder_of_mysql8)}
