"""Times commands up to a synced disk, from a known state of the page cache."""

from __future__ import annotations

import os
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from process import run

MIB = 1 << 20


@dataclass
class Timing:
    seconds: float
    peak_mib: float
    output: str  # of the last command


def settle(folder: Path, cache: str) -> None:
    """Syncs the files, then puts their pages all in the cache (`warm`) or all out (`cold`)."""
    run("sync", "--file-system", folder)
    buffer = bytearray(MIB)
    for parent, _, names in os.walk(folder):
        for name in names:
            with open(os.path.join(parent, name), "rb", buffering=0) as file:
                if cache == "cold":
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
                else:
                    while file.readinto(buffer):
                        pass


def timed(commands: list[list[str]], folder: Path) -> Timing:
    # A child's own peak would start at this interpreter's size; GNU time's child starts small.
    with tempfile.NamedTemporaryFile("r") as peaks:
        output = ""
        start = time.perf_counter()
        for command in commands:
            output = run("time", "--format=%M", "--append", f"--output={peaks.name}", *command)
        run("sync", "--file-system", folder)
        seconds = time.perf_counter() - start
        return Timing(seconds, max(int(line) for line in peaks) / 1024, output)
