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


@dataclass
class Timing:
    seconds: float
    cpu_seconds: float  # of the commands, the kernel's share included
    peak_mib: float
    disk_mib: float  # read from the disk, which shows how warm the cache really was
    output: str  # of the last command
    bytes_read: int | None = None  # where the caller can tell
    bytes_written: int | None = None


def disk_mib_so_far() -> float:
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock / BLOCKS_PER_MIB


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
    """Syncs the files, then puts their pages all in the cache (`warm`) or all out (`cold`)."""
    run("sync", "--file-system", folder)
    if cache == "warm":
        warm(folder)
        return
    for parent, _, names in os.walk(folder):
        for name in names:
            with open(os.path.join(parent, name), "rb", buffering=0) as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def timed(commands: list[list[str]], folder: Path) -> Timing:
    # A child's own peak would start at this interpreter's size; GNU time's child starts small.
    with tempfile.NamedTemporaryFile("r") as peaks:
        output, disk_before, cpu_before = "", disk_mib_so_far(), cpu_seconds_so_far()
        start = time.perf_counter()
        for command in commands:
            output = run("time", "--format=%M", "--append", f"--output={peaks.name}", *command)
        run("sync", "--file-system", folder)
        seconds = time.perf_counter() - start
        peak_mib = max(int(line) for line in peaks) / 1024
        cpu_seconds = cpu_seconds_so_far() - cpu_before
        return Timing(seconds, cpu_seconds, peak_mib, disk_mib_so_far() - disk_before, output)
