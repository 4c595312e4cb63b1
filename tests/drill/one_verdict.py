"""The drill for chains taken under load, which may be broken from birth.

At each backup of the chain, `verify`, `apply`, `restore` and `apply` of one backup at a time must
give the same verdict. What they accept, a server must find right. What they refuse, a server must
find wrong once mariadb-backup has prepared it.
"""

from __future__ import annotations

import filecmp
import shutil
import tempfile
from pathlib import Path

from chain import Chain
from judge import BACKUP_ONLY, NO_LOSS, judge
from process import DrillError, run
from tools import EXIT_DAMAGED, Outcome, Xbprepare, key_options, vendor_prepare
from trial import copy_set


def data_files(folder: Path) -> set[Path]:
    names = (path.relative_to(folder) for path in folder.rglob("*"))
    return {name for name in names if not BACKUP_ONLY.match(str(name))}


def same_data(one: Path, other: Path) -> bool:
    names = data_files(one)
    return names == data_files(other) and all(
        (one / name).is_dir() or filecmp.cmp(one / name, other / name, shallow=False)
        for name in names
    )


def vendor_losses(chain: Chain, name: str, work: Path) -> list[str]:
    sets = [copy_set(chain, step, "folder", work) for step in chain.path_to(name)]
    try:
        vendor_prepare(chain, sets)
    except DrillError as error:
        return [str(error)]
    return [fault for fault in judge(chain, sets[0], name) if not NO_LOSS.match(fault)]


class Verdicts:
    def __init__(self, chain: Chain, program: str, work: Path) -> None:
        self.chain, self.tool = chain, Xbprepare(program, key_options(chain))
        self.sets = {name: copy_set(chain, name, "folder", work) for name in chain.path_to()}
        self.stepwise = work / "stepwise"
        run("cp", "-a", self.sets["base"], self.stepwise)
        self.not_yet_applied: list[Path] = []

    def take_step(self, name: str) -> Outcome:
        """A backup that was refused is given again with the next, which may make up for it."""
        self.not_yet_applied += [self.sets[name]] * (name != "base")
        outcome = self.tool.attempt("apply", self.stepwise, *self.not_yet_applied)
        if outcome.status == 0:
            self.not_yet_applied = []
        return outcome

    def outcomes(self, name: str, work: Path) -> dict[str, Outcome]:
        folders = [self.sets[step] for step in self.chain.path_to(name)]
        streams = [self.chain.folder / f"{folder.name}.xbstream" for folder in folders]
        run("cp", "-a", folders[0], work / "apply")
        return {
            "verify": self.tool.attempt("verify", *folders),
            "apply": self.tool.attempt("apply", work / "apply", *folders[1:]),
            "restore": self.tool.attempt(
                "restore",
                *(streams if streams[0].exists() else folders),
                *("--datadir", work / "restore", "--use-memory", "16M"),
            ),
            "stepwise": self.take_step(name),
        }

    def faults_of_results(self, name: str, work: Path) -> list[str]:
        self.tool.succeed("verify", work / "apply", when="of the result")
        self.tool.succeed(
            "restore", self.stepwise, "--datadir", work / "again", when="of the steps"
        )
        faults: list[str] = []
        judged: list[Path] = []
        for result in (work / "restore", work / "again", work / "apply"):
            if not any(same_data(result, other) for other in judged):
                judged.append(result)
                faults += [f"{result.name}: {fault}" for fault in judge(self.chain, result, name)]
        return faults

    def faults_at(self, name: str, work: Path) -> list[str]:
        outcomes = self.outcomes(name, work)
        statuses = {outcome.status for outcome in outcomes.values()}
        if statuses == {0}:
            return self.faults_of_results(name, work)
        if statuses != {EXIT_DAMAGED}:
            return [
                "the verdicts differ: "
                + "; ".join(f"{how} {o if o.status else 'passed'}" for how, o in outcomes.items())
            ]
        losses = vendor_losses(self.chain, name, work)
        if not losses:
            return [f"a good backup is refused: verify {outcomes['verify']}"]
        print(
            f"      {self.chain.series} {self.chain.folder.name} {name} is broken from birth:"
            f" verify {outcomes['verify']}; after mariadb-backup --prepare, {losses[0][:300]}",
            flush=True,
        )
        return []


def faults_of(chain: Chain, program: str) -> list[str]:
    faults = []
    with tempfile.TemporaryDirectory(prefix="drill-") as folder:
        verdicts, work = Verdicts(chain, program, Path(folder)), Path(folder) / "work"
        for name in chain.path_to():
            work.mkdir()
            try:
                faults += [f"{name}: {fault}" for fault in verdicts.faults_at(name, work)]
            except DrillError as error:
                faults.append(f"{name}: {error}")
            shutil.rmtree(work)
    return faults
