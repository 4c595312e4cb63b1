"""Drills of how much disk a compressed or piped backup needs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import library
from judge import judge_datadir
from process import Skipped, attempt, run
from trial import copy_set

SERIES, CHAIN = "10.11", "two_large_tables"
DISK_LIMIT = 1.15  # all three in times the result
RESTORE_LIMIT = 1.4
VERIFY_LIMIT = 0.5


def allocated(folder: Path) -> int:
    return int(run("du", "--summarize", "--block-size=1", folder).split()[0])


def bytes_written(*command: object) -> int:
    """To any file, as the kernel counts them. A shell's count includes its children's."""
    counts = run("sh", "-ec", '"$@" --quiet >&2; cat /proc/$$/io', "sh", *command)
    return int(re.findall(r"wchar: (\d+)", counts)[0])


@contextmanager
def small_disk(folder: Path, size: int) -> Iterator[None]:
    folder.mkdir()
    if (
        os.geteuid()
        or attempt("mount", "-t", "tmpfs", "-o", f"size={size}", "x", folder).returncode
    ):
        raise Skipped("it takes root to mount a small file system")
    try:
        yield
    finally:
        run("umount", folder)


def tight_disk(program: str, work: Path) -> list[str]:
    """A full backup is restored from a pipe on a file system of 1.15 times the result."""
    chain = library.recorded(SERIES, CHAIN)
    base, disk = copy_set(chain, "base", "zstd", work), work / "disk"
    run(program, "restore", chain.folder / "base", "--datadir", work / "model")
    result = allocated(work / "model")
    restore = ("sh", "-c", 'zstd -dc "$1" | "$0" restore - --datadir "$2"', program, base)
    with small_disk(disk, int(result * DISK_LIMIT)):
        (disk / "other").write_bytes(b"x" * (result // 2))
        refusal = attempt(*restore, disk / "data")
        if "no-space" not in refusal.stdout or (disk / "data").exists():
            return [f"with too little room, restore said {refusal.stdout}"]
        (disk / "other").unlink()
        run(*restore, disk / "data")
        run("mount", "-o", f"remount,size={4 * result}", disk)  # A server makes a log of its own.
        return judge_datadir(chain, disk / "data", "base")


def little_written(program: str, work: Path) -> list[str]:
    """From streams in zstd, restore writes little more than the result, and verify far less."""
    chain = library.recorded(SERIES, CHAIN)
    sets = [copy_set(chain, name, "zstd", work) for name in chain.path_to()]
    datadir = work / "datadir"
    runs = (
        (("restore", "--datadir", datadir), RESTORE_LIMIT),
        (("verify",), VERIFY_LIMIT),
        (("inspect",), VERIFY_LIMIT),
    )
    faults = []
    for words, limit in runs:
        if (share := bytes_written(program, *words, *sets) / allocated(datadir)) > limit:
            faults.append(f"{words[0]} wrote {share:.2f} times the result")
    return faults or judge_datadir(chain, datadir)
