"""Ways to break a chain, and the promises that every repair of it must keep."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path
from unittest import mock

import support

import library
import tools
from judge import SECRET

PAGE = 16384


def overwrite(file: Path, offset: int, data: bytes) -> None:
    with file.open("r+b") as stream:
        stream.seek(offset)
        stream.write(data)


def read(file: Path, offset: int, size: int) -> bytes:
    with file.open("rb") as stream:
        stream.seek(offset)
        return stream.read(size)


def flip(file: Path, offset: int) -> None:
    overwrite(file, offset, bytes([read(file, offset, 1)[0] ^ 0x10]))


def flip_page(file: Path, slot: int) -> None:
    """Leaves the page's header and trailer as they were."""
    flip(file, slot * PAGE + 5000)


def wipe_page(file: Path, slot: int) -> None:
    overwrite(file, slot * PAGE, bytes(PAGE))


def cut(file: Path, size: int) -> None:
    with file.open("r+b") as stream:
        stream.truncate(size)


def page_lsn(file: Path, slot: int) -> int:
    return int.from_bytes(read(file, slot * PAGE + 16, 8), "big")


def space_id(file: Path) -> int:
    return int.from_bytes(read(file, 38, 4), "big")


def delta_pages(delta: Path) -> list[int]:
    """The page numbers of a delta of one cluster. That at index i is stored in slot i + 1."""
    count = delta.stat().st_size // PAGE - 1
    return [int.from_bytes(read(delta, 4 + 4 * i, 4), "big") for i in range(count)]


def checkpoints(folder: Path) -> Path:
    return next(folder.glob("*_checkpoints"))


def recorded_chain(case: support.Case, series: str, scenario: str) -> support.Copy:
    """A copy of a drill's chain, for what no fixture has."""
    with mock.patch.object(library, "fixture", lambda _: library.recorded(series, scenario)):
        return case.chain(scenario)


def vendor(chain: support.Copy, incremental: Path | None = None) -> int:
    """Runs the vendor's prepare on the base, or with one incremental, and tells its status."""
    sets = [chain.base, incremental] if incremental else [chain.base]
    for folder in sets:
        tools.point_at_local_files(chain.record, folder)
    command = tools.vendor_commands(chain.record, sets)[-1]
    return subprocess.run(command, capture_output=True, timeout=support.RUN_LIMIT_S).returncode


def die_among_deltas(chain: support.Copy, incremental: Path) -> None:
    """The vendor goes in the order of the folder, and stops at a delta that it cannot parse."""
    names = [name for name in os.listdir(incremental / "shop") if name.endswith(".delta")]
    last = incremental / "shop" / [name for name in names if "rebuilt" not in name][-1]
    flip(last, 0)
    status = vendor(chain, incremental)
    flip(last, 0)
    assert status != 0 and not (incremental / "ibdata1.delta").exists()


class RepairCase(support.Case):
    def spare(self, folder: Path) -> Path:
        """A copy of a set as it is now."""
        copy = self.folder / f"spare-{len(list(self.folder.iterdir()))}" / folder.name
        copy.parent.mkdir()
        support.copy_tree(folder, copy)
        return copy

    def words(
        self, chain: support.Copy, sets: list[Path] | None, donors: tuple[Path, ...]
    ) -> tuple[list[object], list[object]]:
        given: list[object] = [*(sets or chain.sets), *chain.keys]
        return given, [word for donor in donors for word in ("--donor", donor)]

    def heal(
        self,
        chain: support.Copy,
        *donors: Path,
        sets: list[Path] | None = None,
        up_to: str | None = None,
        was_refused: bool = True,
        accept: str | None = None,
    ) -> str:
        """Repairs, undoes, repairs, applies and judges. Tells what the repair said it did."""
        given, offered = self.words(chain, sets, donors)
        self.assertEqual(support.run("verify", *given).status, int(was_refused))
        broken = support.snapshot(self.folder)
        if accept:
            self.refuse(1, accept, "repair", *given, *offered, "--dry-run")
            offered += ["--accept", accept]

        planned = self.succeed("repair", *given, *offered, "--dry-run")
        self.assertEqual(support.snapshot(self.folder), broken, "a dry run changed something")
        done = self.succeed("repair", *given, *offered)
        deeds = [f for f in done.findings() if f["code"] == "repaired"]
        self.assertTrue(deeds, done)
        self.assertEqual(deeds, [f for f in planned.findings() if f["code"] == "repaired"])

        repaired = support.snapshot(self.folder)
        base = str(chain.base.relative_to(self.folder))
        changed = {name for name, _ in repaired.items() ^ broken.items()}
        self.assertEqual([name for name in changed if not name.startswith(base + "/")], [])
        self.assertEqual(list(chain.base.glob(".xbprepare/**/*.ibd")), [])
        for name in changed if chain.keys else ():
            file = self.folder / name
            if file.is_file() and not re.search("ibdata|ib_logfile|aria_log", name):
                self.assertFalse(SECRET.encode() in file.read_bytes(), f"{name} is in clear")

        self.assertNotIn("repaired", self.succeed("repair", *given, *offered).codes())
        self.assertEqual(support.snapshot(self.folder), repaired, "a second repair did something")
        self.succeed("repair", *given, "--undo")
        self.assertEqual(support.snapshot(self.folder), broken, "--undo left a difference")

        self.succeed("repair", *given, *offered)
        self.succeed("apply", *given)
        self.assertEqual(chain.judge(chain.base, up_to), [])
        return "\n".join(deed["message"] for deed in deeds)

    def give_up(self, chain: support.Copy, *donors: Path, sets: list[Path] | None = None) -> str:
        """The repair must fail and change nothing. Tells why it said so."""
        given, offered = self.words(chain, sets, donors)
        broken = support.snapshot(self.folder)
        result = support.run("repair", *given, *offered)
        self.assertEqual(result.status, 1, result)
        self.assertNotIn("repaired", result.codes(), result)
        self.assertEqual(support.snapshot(self.folder), broken)
        reasons = [f["message"] for f in result.findings() if f["code"] == "not-repairable"]
        self.assertTrue(reasons, result)
        return "\n".join(reasons)

    def prepare(self, chain: support.Copy, count: int) -> None:
        """Applies the first sets in place."""
        self.succeed("apply", *chain.sets[:count], *chain.keys)
