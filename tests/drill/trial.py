"""One drill: a copy of a chain, prepared in one way, with every promise checked on the way."""

from __future__ import annotations

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import compare
import stored
from chain import Chain
from judge import judge, judge_datadir
from process import DrillError, Skipped, run
from rows import importing, loading
from tools import EXIT_DAMAGED, VENDOR, Xbprepare, key_options, vendor_prepare

MODES = ("in-place", "output", "restore", "compare", "stored", "extract", "ibd", "export")
SOURCES = ("folder", "stream", "zstd")
XBCRYPT_KEY = "0123456789abcdef0123456789abcdef"
# The chains that lack data from birth, and the finding that must say so ("" for any).
REFUSED = {
    "alter_spanned": "alter-spanned",
    "import_replaced": "table-imported",
    "import_created": "table-imported",
    "import_just_before": "table-imported",
    "database_dropped": "database-dropped",
    "database_recreated": "database-dropped",
    "engine_replaced": "table-file-missing",
    "myisam_recreated": "table-file-missing",
    "rotate_during_close_files": "space-duplicate",
    "rotate_during_open": "",
    "mysql8_unlogged_index": "redo-insufficient",
    "8.0.33/mysql8_moved_column": "redo-insufficient",
}
WHOLE_IN_A_STREAM = ("database_dropped", "database_recreated", "engine_replaced")
# The chains that are refused until the user accepts the loss of a table that the source lacked too.
ACCEPTED = {"oddity": "file-missing:shop.lost"}


@dataclass(frozen=True)
class Method:
    tools: tuple[str, ...]  # taken in turn, one for each step
    mode: str = "in-place"
    source: str = "folder"
    stepwise: bool = False


def snapshot(roots: list[Path]) -> dict[Path, bytes]:
    found = {}
    for path in (path for root in roots for path in (root, *root.rglob("*"))):
        digest = hashlib.sha1()
        if path.is_file():
            with path.open("rb") as stream:
                while block := stream.read(1 << 20):
                    digest.update(block)
        found[path] = digest.digest()
    return found


@contextmanager
def unchanged(roots: list[Path], culprit: str) -> Iterator[None]:
    before = snapshot(roots)
    yield
    after = snapshot(roots)
    if changed := sorted(p for p in before.keys() | after.keys() if before.get(p) != after.get(p)):
        raise DrillError(f"{culprit} changed {len(changed)} files, such as {changed[0]}")


def copy_set(chain: Chain, name: str, source: str, work: Path) -> Path:
    folder, stream = chain.folder / name, chain.folder / f"{name}.xbstream"
    if source == "folder" and folder.exists():
        run("cp", "-a", folder, work)
        return work / name
    if not stream.exists():
        raise Skipped("the chain has no streams")
    if source == "zstd":
        run("zstd", "-1", stream, "-o", work / f"{stream.name}.zst")
        return work / f"{stream.name}.zst"
    run("cp", stream, work)
    return work / stream.name


def is_packed(backup: Path) -> bool:
    return backup.is_file() or any(backup.glob("*.qp")) or any(backup.glob("*.xbcrypt"))


class Trial:
    def __init__(self, chain: Chain, method: Method, work: Path) -> None:
        self.chain, self.method, self.work = chain, method, work
        self.sets = {name: copy_set(chain, name, method.source, work) for name in chain.path_to()}
        self.base = self.sets["base"]
        self.options = key_options(chain)
        # Only for the commands up to the first that writes, since the base must remember it.
        self.accept: list[str] = []
        if any(self.base.glob("*.xbcrypt")):
            (work / "xbcrypt.key").write_text(XBCRYPT_KEY)
            self.options += ["--decrypt-key-file", str(work / "xbcrypt.key")]
        if (VENDOR in method.tools or method.mode == "compare") and (
            chain.is_older or is_packed(self.base)
        ):
            raise Skipped("the vendor's program that is at hand cannot read this chain")
        if method.mode in ("output", "restore", "extract", "ibd"):
            run("chmod", "-R", "a-w", *self.sets.values())

    def steps(self) -> list[list[str]]:
        return [[name] for name in self.sets] if self.method.stepwise else [list(self.sets)]

    def incrementals(self, step: list[str]) -> list[Path]:
        return [self.sets[name] for name in step if name != "base"]

    def apply(self, tool: Xbprepare, incrementals: list[Path]) -> None:
        """A base that is packed cannot change in place, so it is prepared into a new folder."""
        inputs = [self.base, *incrementals]
        accept, self.accept = self.accept, []
        if self.method.mode == "output" or is_packed(self.base):
            self.base = self.base.with_name(self.base.name + "-prepared")
            with unchanged(inputs, "apply --output"):
                tool.succeed("verify", *inputs, *accept, when="before apply")
                tool.succeed("apply", *inputs, *accept, "--output", self.base)
        else:
            with unchanged(inputs, "verify"):
                tool.succeed("verify", *inputs, *accept, when="before apply")
            with unchanged(incrementals, "apply"):
                tool.succeed("apply", *inputs, *accept)
        with unchanged([self.base, *incrementals], "the second apply"):
            tool.succeed("verify", self.base, when="after apply")
            tool.succeed("apply", self.base, *incrementals, when="for the second time")

    def prepare(self) -> list[str]:
        for number, step in enumerate(self.steps()):
            tool = self.method.tools[number % len(self.method.tools)]
            try:
                if tool == VENDOR:
                    vendor_prepare(
                        self.chain, [self.base, *self.incrementals(step)], fresh=number == 0
                    )
                else:
                    self.apply(Xbprepare(tool, self.options), self.incrementals(step))
                faults = judge(self.chain, self.base, step[-1])
            except DrillError as error:
                faults = [str(error)]
            if faults:
                return [f"{step[-1]}: {fault}" for fault in faults]
        return compare.faults_beside_hashes(self.chain, self.base)

    def restore(self) -> list[str]:
        tool, inputs = Xbprepare(self.method.tools[0], self.options), list(self.sets.values())
        datadir = self.work / "datadir"
        with unchanged(inputs, "restore"):
            tool.succeed("verify", *inputs, *self.accept, when="before restore")
            tool.succeed("restore", *inputs, *self.accept, "--datadir", datadir)
        faults = [f"a link that no one allowed: {link.name}" for link in datadir.glob("*/*.isl")]
        faults += compare.faults_beside_hashes(self.chain, datadir)
        return faults or judge_datadir(self.chain, datadir)

    def extract(self) -> list[str]:
        inputs = list(self.sets.values())
        with unchanged(inputs, "extract"):
            words: list[object] = [*inputs, *self.options]
            faults = importing.faults_of_ibd if self.method.mode == "ibd" else loading.faults_of_sql
            return faults(self.method.tools[0], self.chain, words, self.work)

    def export(self) -> list[str]:
        if is_packed(self.base):
            raise Skipped("a packed base cannot change in place")
        tool = Xbprepare(self.method.tools[0], self.options)
        return importing.faults_of_export(tool, self.chain, list(self.sets.values()), self.work)

    def stored(self) -> list[str]:
        if is_packed(self.base) or not (self.chain.folder / "base.xbstream").exists():
            raise Skipped("it takes a chain of plain folders, with their streams")
        return stored.faults_of(self.chain, self.method.tools[0], self.work)

    def compare(self) -> list[str]:
        compare.require_comparable(self.chain)
        (self.work / VENDOR).mkdir()
        theirs = [copy_set(self.chain, name, "folder", self.work / VENDOR) for name in self.sets]
        vendor_prepare(self.chain, theirs)
        return self.prepare() or compare.faults_beside_vendor(
            self.base, theirs[0], stepwise=self.method.stepwise
        )

    def refuse(self, code: str) -> list[str]:
        tool, inputs = Xbprepare(self.method.tools[0], self.options), list(self.sets.values())
        faults = []
        with unchanged(inputs, "a refusal"):
            output = ("--output", self.work / "output") if is_packed(self.base) else ()
            for command, options in (("verify", ()), ("apply", output)):
                outcome = tool.attempt(command, *inputs, *options)
                if outcome.status != EXIT_DAMAGED or (code and code not in outcome.errors):
                    faults.append(
                        f"{command} should refuse with {code or 'an error'}, but {outcome}"
                    )
        return faults


def faults_of(chain: Chain, method: Method) -> list[str]:
    name = chain.folder.name
    name = f"{chain.series}/{name}" if f"{chain.series}/{name}" in REFUSED else name
    whole = name not in REFUSED or (name in WHOLE_IN_A_STREAM and method.source != "folder")
    with tempfile.TemporaryDirectory(prefix="drill-") as work:
        trial = Trial(chain, method, Path(work))
        if not whole and method.tools[0] != VENDOR:
            return trial.refuse(REFUSED[name])
        if name in ACCEPTED and method.tools[0] != VENDOR:
            if faults := trial.refuse(ACCEPTED[name].partition(":")[0]):
                return faults
            trial.accept = ["--accept", ACCEPTED[name]]
        modes = {
            "restore": trial.restore,
            "compare": trial.compare,
            "stored": trial.stored,
            "extract": trial.extract,
            "ibd": trial.extract,
            "export": trial.export,
        }
        return modes.get(method.mode, trial.prepare)()
