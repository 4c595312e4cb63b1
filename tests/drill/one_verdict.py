"""The drill for chains taken under load, which may be broken from birth.

At each backup of the chain, `verify`, `apply`, `restore` and `apply` of one backup at a time must
give the same verdict. What they accept, a server must find right. What they refuse, a server must
find wrong once mariadb-backup has prepared it. Streams get a verdict of their own, since they can
hold files that mbstream deletes when it extracts them.
"""

from __future__ import annotations

import filecmp
import re
import shutil
import tempfile
from pathlib import Path

from chain import Chain
from judge import BACKUP_ONLY, NO_LOSS, judge
from process import DrillError, run
from tools import EXIT_DAMAGED, Outcome, Xbprepare, key_options, vendor_prepare
from trial import copy_set

GONE = re.compile(r"the source had `(.+)`\.`(.+)`, which is gone")
STALE = re.compile(r"`(.+)`\.`(.+)` holds other rows than the source did")
ARIA_AT_BASE = 12
ARIA_BASE_AT_TRANSACTIONAL = 106


def data_files(folder: Path) -> set[Path]:
    names = (path.relative_to(folder) for path in folder.rglob("*"))
    return {name for name in names if not BACKUP_ONLY.match(str(name))}


def same_data(one: Path, other: Path) -> bool:
    names = data_files(one)
    return names == data_files(other) and all(
        (one / name).is_dir() or filecmp.cmp(one / name, other / name, shallow=False)
        for name in names
    )


def is_logged(database: Path, table: str) -> bool:
    """Whether it is an Aria table with TRANSACTIONAL=1, which its index file's base part says."""
    for file in database.glob(f"{table}[.#]*MAI"):
        head = file.read_bytes()
        base = int.from_bytes(head[ARIA_AT_BASE : ARIA_AT_BASE + 2], "big")
        return bool(head[base + ARIA_BASE_AT_TRANSACTIONAL])
    return False


def losses(chain: Chain, prepared: Path, name: str) -> list[str]:
    return [fault for fault in judge(chain, prepared, name) if not NO_LOSS.match(fault)]


def vendor_losses(chain: Chain, name: str, work: Path) -> list[str]:
    sets = [copy_set(chain, step, "folder", work) for step in chain.path_to(name)]
    try:
        vendor_prepare(chain, sets)
    except DrillError as error:
        return [str(error)]
    return losses(chain, sets[0], name)


def bearing_out(refusal: Outcome, found: list[str]) -> str | None:
    """A loss that is about what was refused, for any other proves nothing."""
    signs = [r"\W+".join(table.split(".")) + r"(\b|#)" for table in refusal.tables]
    if refusal.errors.keys() & {"aria-recovery", "aria-log"}:
        signs.append("Aria recovery|Aria log apply|got signal")
    return next((loss for loss in found if any(re.search(sign, loss) for sign in signs)), None)


def disagreement(outcomes: dict[str, Outcome]) -> list[str]:
    if {outcome.status for outcome in outcomes.values()} in (set(), {0}, {EXIT_DAMAGED}):
        return []
    said = (f"{how} {outcome if outcome.status else 'passed'}" for how, outcome in outcomes.items())
    return ["the verdicts differ: " + "; ".join(said)]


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

    def note(self, name: str, text: str) -> None:
        print(f"      {self.chain.series} {self.chain.folder.name} {name} {text}", flush=True)

    def folders(self, name: str) -> list[Path]:
        return [self.sets[step] for step in self.chain.path_to(name)]

    def of_folders(self, name: str, work: Path) -> dict[str, Outcome]:
        folders = self.folders(name)
        run("cp", "-a", folders[0], work / "apply")
        return {
            "verify": self.tool.attempt("verify", *folders),
            "apply": self.tool.attempt("apply", work / "apply", *folders[1:]),
            "restore": self.tool.attempt(
                "restore", *folders, "--datadir", work / "restore", "--use-memory", "16M"
            ),
            "stepwise": self.take_step(name),
        }

    def of_streams(self, name: str, work: Path) -> dict[str, Outcome]:
        streams = [self.chain.folder / f"{step}.xbstream" for step in self.chain.path_to(name)]
        if not streams[0].exists():
            return {}
        return {
            "verify": self.tool.attempt("verify", *streams),
            "restore": self.tool.attempt("restore", *streams, "--datadir", work / "streams"),
        }

    def unproven(self, name: str, refusal: Outcome, work: Path) -> list[str]:
        work.mkdir()
        found = vendor_losses(self.chain, name, work)
        if not found:
            return [f"a good backup is refused: verify {refusal}"]
        proof = bearing_out(refusal, found)
        if not proof:
            # The vendor's result fails for another reason, which may hide this one.
            accept = [f"--accept={code}" for code in refusal.errors]
            forced = work / "forced"
            if not self.tool.attempt(
                "restore", *self.folders(name), *accept, "--datadir", forced
            ).status:
                proof = bearing_out(refusal, losses(self.chain, forced, name))
        if not proof:
            return [f"no server bears out that verify {refusal}; the vendor's result: {found[0]}"]
        self.note(name, f"is broken from birth, {' '.join(refusal.errors)}: {proof[:300]}")
        return []

    def is_traceless(self, name: str, fault: str) -> bool:
        """Whether mariadb-backup deleted every file of a table. A folder cannot show that."""
        gone = GONE.fullmatch(fault)
        return bool(gone and not any((self.sets[name] / gone[1]).glob(f"{gone[2]}[.#]*")))

    def is_stale_copy(self, name: str, fault: str) -> bool:
        """Whether mariadb-backup copied the wrong rows of a table that has no log to show it."""
        stale = STALE.fullmatch(fault)
        return bool(stale and not is_logged(self.sets[name] / stale[1], stale[2]))

    def faults_of_results(self, name: str, results: list[Path]) -> list[str]:
        faults: list[str] = []
        judged: list[Path] = []
        for result in results:
            if any(same_data(result, other) for other in judged):
                continue
            judged.append(result)
            for fault in judge(self.chain, result, name):
                if result.name != "streams" and self.is_traceless(name, fault):
                    self.note(name, f"lost a table without a trace: {fault}")
                elif self.is_stale_copy(name, fault):
                    self.note(name, f"has a stale table without a trace: {fault}")
                else:
                    faults.append(f"{result.name}: {fault}")
        return faults

    def faults_at(self, name: str, work: Path) -> list[str]:
        faults, results = [], []
        folders = self.of_folders(name, work)
        streams = self.of_streams(name, work)
        if differences := disagreement(folders) + disagreement(streams):
            return differences
        if streams and streams["verify"].status == 0:
            results.append(work / "streams")
        elif streams and streams["verify"].errors.keys() != folders["verify"].errors.keys():
            faults += self.unproven(name, streams["verify"], work / "streams-proof")
        if folders["verify"].status == 0:
            self.tool.succeed("verify", work / "apply", when="of the result")
            self.tool.succeed("restore", self.stepwise, "--datadir", work / "steps", when="of it")
            results += [work / "restore", work / "steps", work / "apply"]
        else:
            faults += self.unproven(name, folders["verify"], work / "proof")
        return faults + self.faults_of_results(name, results)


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
