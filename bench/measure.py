"""Times commands up to a synced disk, from a known state of the page cache."""

from __future__ import annotations

import os
import resource
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from process import run

MIB = 1 << 20
BLOCKS_PER_MIB = 2048
WARMING_PASSES = 6
NOBODY = 65534


@dataclass
class Timing:
    seconds: float
    cpu_seconds: float  # of the commands, the kernel's share included
    peak_mib: float
    disk_mib: float  # read from the disk, which shows how warm the cache really was
    written_mib: float  # to any file, even one that is removed before it reaches the disk
    output: str  # of the last command
    bytes_read: int | None = None  # where the caller can tell
    bytes_written: int | None = None


def disk_mib_so_far() -> float:
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock / BLOCKS_PER_MIB


def written_mib_so_far() -> float:
    """Children that have ended count too."""
    counts = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return int(counts["wchar"]) / MIB


def cpu_seconds_so_far() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def warm(folder: Path) -> None:
    """Some machines trim their cache of what was read only once, so it may take several passes."""
    read_all = 'find "$0" -type f -print0 | xargs -0 -P 16 cat >/dev/null'
    for _ in range(WARMING_PASSES):
        before = disk_mib_so_far()
        run("sh", "-c", read_all, folder)
        if disk_mib_so_far() - before < 1:
            return


def settle(folder: Path, cache: str) -> None:
    """Gives the files to the user who will run the commands, and syncs them. Then puts their
    pages all in the cache (`warm`) or all out (`cold`)."""
    if os.geteuid() == 0:
        run("chown", "-R", f"{NOBODY}:{NOBODY}", folder)
    run("sync", "--file-system", folder)
    if cache == "warm":
        warm(folder)
        return
    for parent, _, names in os.walk(folder):
        for name in names:
            with open(os.path.join(parent, name), "rb", buffering=0) as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def as_ordinary_user() -> list[str]:
    """Root keeps one right for its commands: to reach the programs, wherever it has put them."""
    right = "+dac_read_search"
    ids = [f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    rights = [f"--inh-caps={right}", f"--ambient-caps={right}"]
    return [] if os.geteuid() else ["setpriv", *ids, *rights]


def timed(commands: list[list[str]], folder: Path) -> Timing:
    # A child's own peak would start at this interpreter's size; GNU time's child starts small.
    with tempfile.NamedTemporaryFile("r") as peaks:
        output, disk_before, cpu_before = "", disk_mib_so_far(), cpu_seconds_so_far()
        written_before = written_mib_so_far()
        clock = ("time", "--format=%M", "--append", f"--output={peaks.name}", *as_ordinary_user())
        start = time.perf_counter()
        for command in commands:
            output = run(*clock, *command)
        run("sync", "--file-system", folder)
        seconds = time.perf_counter() - start
        peak_mib = max(int(line) for line in peaks) / 1024
        cpu_seconds = cpu_seconds_so_far() - cpu_before
        disk_mib, written_mib = (
            disk_mib_so_far() - disk_before,
            written_mib_so_far() - written_before,
        )
        return Timing(seconds, cpu_seconds, peak_mib, disk_mib, written_mib, output)
